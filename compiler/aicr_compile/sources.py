"""Everything that the compiler reads, as values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from aicr_compile.core.errors import Diagnostic
from aicr_compile.core.node import Json, Node


class Layer(NamedTuple):
    """One data folder. Overlays and mixins are keyed by their path in it, without the suffix."""

    overlays: Mapping[str, Sequence[Node]]
    mixins: Mapping[str, Sequence[Node]]
    catalog: Sequence[Node]
    locks: Sequence[Node]
    registry: Sequence[Node]
    runtimes: Mapping[str, Node]  # users' own TrainingRuntimes, by `accelerator/service`


class Dump(NamedTuple):
    """A file that a program wrote, without positions."""

    file: str
    documents: Sequence[Any]


class Sources(NamedTuple):
    layers: Sequence[Layer]  # ours first
    recipe: Node | None = None
    inventory: Dump | None = None
    previous_report: Json | None = None
    trainer_manifests: Sequence[Node] = ()
    crds: Sequence[Dump] = ()
    gate_source: Mapping[str, str] = {}
    remarks: Sequence[Diagnostic] = ()
