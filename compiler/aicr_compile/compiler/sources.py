"""Everything that the compiler reads, as values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from aicr_compile.core.errors import Diagnostic
from aicr_compile.core.located import Json, Located


class Layer(NamedTuple):
    """One data folder. Overlays and mixins are keyed by their path in it, without the suffix."""

    overlays: Mapping[str, Sequence[Located]]
    mixins: Mapping[str, Sequence[Located]]
    catalog: Sequence[Located]
    locks: Sequence[Located]
    registry: Sequence[Located]
    runtimes: Mapping[str, Located]  # users' own TrainingRuntimes, by `accelerator/service`


class Dump(NamedTuple):
    """A file that a program wrote, without positions."""

    file: str
    documents: Sequence[Any]


class Sources(NamedTuple):
    layers: Sequence[Layer]  # ours first
    recipe: Located | None = None
    inventory: Dump | None = None
    previous_report: Json | None = None
    trainer_manifests: Sequence[Located] = ()
    crds: Sequence[Dump] = ()
    gate_source: Mapping[str, str] = {}
    remarks: Sequence[Diagnostic] = ()
