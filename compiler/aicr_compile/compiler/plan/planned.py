"""What planning gives: checks with everything settled, and their runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.plan.inventory import Node
from aicr_compile.compiler.plan.qualify import QualifiedCheck
from aicr_compile.compiler.plan.requested import RequestedCheck
from aicr_compile.compiler.plan.scopes import SCOPES
from aicr_compile.compiler.plan.scopes.interface import Group
from aicr_compile.compiler.plan.shape import Shape
from aicr_compile.compiler.plan.timing import BurnIn
from aicr_compile.core.located import Json, Located
from aicr_compile.formats.bundle import ExcludedNode, SkippedCheck, Sweep
from aicr_compile.formats.campaign import SizeFloor
from aicr_compile.formats.demand import BURN_IN_SECONDS, WITHIN_NODE, Settings
from aicr_compile.formats.threshold import Threshold


class PlannedCheck(NamedTuple):
    """A check, with everything settled but its nodes' names."""

    qualified: QualifiedCheck
    shape: Shape
    node_count: int
    burn_in: BurnIn | None = None

    @property
    def request(self) -> RequestedCheck:
        """What the recipe wants of it."""
        return self.qualified.request

    @property
    def name(self) -> str:
        """The check's."""
        return self.qualified.name

    @property
    def floors(self) -> list[SizeFloor]:
        """By size. The check's own thresholds hold for the size of its scope, and are never scaled."""
        scope = SCOPES[self.qualified.parts.scope]
        usual = SizeFloor(scope.size, None if scope.whole else scope.size, self.request.thresholds)
        return [*self.request.sized, usual]

    def on(self, size: int, thresholds: list[Threshold]) -> "PlannedCheck":
        """The same, for runs on so many nodes."""
        request = self.request._replace(thresholds=thresholds)
        return self._replace(qualified=self.qualified._replace(request=request), node_count=size)

    @property
    def key(self) -> tuple[str, int]:
        """What its runs must have in common to be rendered once."""
        return self.name, self.node_count

    @property
    def deadline_seconds(self) -> int:
        """The bound on a whole run: its timeout, and time to schedule and pull images."""
        return int(self.request.timeout.value + self.parameter("startupSeconds").value)

    @property
    def settings(self) -> Settings:
        """What its parser must know, beyond the thresholds."""
        values = ((name, self.shape.parameters.get(name)) for name in self.qualified.parts.parser.settings)
        settings: Settings = {name: found.value for name, found in values if found}
        if within := self.request.check.entry.string("withinNode"):
            settings[WITHIN_NODE] = within
        if self.burn_in:
            settings[BURN_IN_SECONDS] = self.burn_in.duration.value
        return settings

    def parameter(self, name: str) -> Located:
        """Raises InputError if it has no value."""
        return self.shape.parameters.require(name, self.request.at)


class PlannedRun(NamedTuple):
    """One check on one group of nodes."""

    name: str
    check: PlannedCheck
    node_names: Group
    wave: int
    stage: str = ""  # of a campaign

    @property
    def worst_gpu_hours(self) -> float:
        """If it lasts until its deadline."""
        return self.check.node_count * self.check.shape.gpus * self.check.deadline_seconds / 3600


class Placement(NamedTuple):
    """What the user says of where pods may go."""

    selector: Located
    avoided: Sequence[str]
    tolerations: Sequence[Json]


class Plan(NamedTuple):
    """The runs, by wave and name, and what has none."""

    runs: list[PlannedRun]
    skipped: list[SkippedCheck]
    excluded: list[ExcludedNode]
    nodes: Mapping[str, Node]  # empty without an inventory
    placement: Placement
    sweep: Sweep | None
    used_parameters: set[str]  # rendering adds to it
