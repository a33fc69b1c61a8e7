"""Everything that the compiler reads, as values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from aicr_compile.core.errors import Diagnostic
from aicr_compile.core.located import Located
from aicr_compile.formats.demand import Metric
from aicr_compile.formats.report import Report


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


class ParserFacts(NamedTuple):
    """What the compiler is told of one of the evaluator's parsers."""

    refuse: Callable[[Metric], str | None]  # why it cannot give this metric, if it cannot
    runs_collective: Callable[[Sequence[Metric]], bool]
    needs_objects: str | None  # the family of objects that it reads, beside the log
    needs_metrics: bool
    settings: Sequence[str]
    repeats: bool
    gate_source: Mapping[str, str]  # empty unless the bundle may be gated


class Sources(NamedTuple):
    """`load` reads the files, and `api` adds the parsers."""

    layers: Sequence[Layer]  # ours first
    recipe: Located | None = None
    inventory: Dump | None = None
    previous_report: Report | None = None
    trainer_manifests: Sequence[Located] = ()
    crds: Sequence[Dump] = ()
    parsers: Mapping[str, ParserFacts] = {}
    remarks: Sequence[Diagnostic] = ()
