"""What a workload is: a way to turn a planned check into objects that Kubernetes runs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.expand import Lookup
from aicr_compile.compiler.options import RenderOptions
from aicr_compile.compiler.plan.inventory import Node, Taint
from aicr_compile.compiler.plan.planned import Placement, PlannedCheck
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.core.errors import Position, Problems
from aicr_compile.core.located import Json, KeyPath, Located
from aicr_compile.formats.bundle import JobKind, Queueing, RunObjects, Saving


class Context(NamedTuple):
    """What the checks of one bundle are rendered with."""

    catalog: Catalog
    options: RenderOptions
    placement: Placement
    retest: int
    step: int  # of a campaign
    problems: Problems


class Site(NamedTuple):
    """All that a run's objects take from its nodes, apart from their names. Most runs share one."""

    named: bool
    hami: bool
    taints: tuple[Taint, ...] | None  # None without an inventory


class Fetch(NamedTuple):
    """Something that a run downloads, and that no digest can cover."""

    what: str
    why: str
    at: Position
    is_image: bool = False


class Draft(NamedTuple):
    """What the catalog or the user wrote, with its parameters filled in.

    It is validated before anything is merged onto it, since that would supply what a misspelt name lacks.
    """

    manifest: Located
    lookup: Lookup
    fetches: Sequence[Fetch] = ()
    is_whole: bool = True  # it should fit its schema already


# Gives a run's objects its nodes' names; or, where it has none, keeps it off those to avoid.
PlaceOnNodes = Callable[[RunObjects[Json], Sequence[str]], RunObjects[Json]]


class Rendered(NamedTuple):
    """One check at one site, with a placeholder namespace and no node names."""

    objects: RunObjects[Located]
    # The same without anything that holds a threshold, where some does. Evidence is matched to this.
    unjudged: RunObjects[Located] | None
    image_path: KeyPath  # of the image under test, in the runtime or else in the job
    place_on_nodes: PlaceOnNodes
    saving: Saving
    green: str  # in Markdown: what it means, and does not, that the job succeeded
    selector: dict[str, str]
    max_bytes: int | None = None
    gated: bool = False
    queueing: Queueing | None = None
    has_server: bool = False  # whose pods an operator keeps running


def taints_of_any(nodes: Sequence[Node], problems: Problems) -> tuple[Taint, ...]:
    """For pods that tolerate whatever their nodes carry, whatever its value."""
    return tuple(sorted({taint._replace(value="") for node in nodes for taint in node.taints}))


class Workload(NamedTuple):
    """A module offers one as WORKLOAD."""

    traits: WorkloadTraits
    job: JobKind
    draft: Callable[[Context, PlannedCheck], Draft]
    finish: Callable[[Context, PlannedCheck, Site, Draft], Rendered]
    taints: Callable[[Sequence[Node], Problems], tuple[Taint, ...]] = taints_of_any
