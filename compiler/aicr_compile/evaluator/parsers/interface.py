"""What a parser is: it turns a run's output into figures and findings. It holds no threshold."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from aicr_compile.evaluator.findings import Finding, Quote
from aicr_compile.evaluator.parsers.gpus import Gpu
from aicr_compile.formats.demand import Demand, Metric

if TYPE_CHECKING:
    from aicr_compile.formats.record import RunRecord  # not in the gate


class Exit(NamedTuple):
    """How the judged container ended, for a log that does not say."""

    status: int
    timed_out: bool


class Output(NamedTuple):
    """What a run left. The gate, and a bare log, have only the first."""

    log: Iterable[bytes] | None
    exit: Exit | None = None
    record: "RunRecord | None" = None
    node_names: Sequence[str] = ()  # those that the run was to use


class Figure(NamedTuple):
    """One finite measurement of a metric. Of several, the comparator takes the worst."""

    value: float
    statement: str  # such as "bus bandwidth at 16 GiB is 480.00 GB/s"
    advice: str  # should it miss its threshold
    lines: tuple[Quote, ...] = ()


class Rank(NamedTuple):
    """One GPU of a benchmark, as its log lists it."""

    number: int
    group: int
    host: str
    pid: int
    device: int
    bus: str
    gpu: str
    quote: Quote


class Reading(NamedTuple):
    """What a parser found."""

    figures: Mapping[str, Sequence[Figure]]  # by metric
    findings: list[Finding]
    ending: Finding | None = None  # why the run ended badly, if the output shows that it did
    exit_status: int | None = None  # the program's
    provisional: bool = False  # the figures are shown but not judged, and a finding says why
    misplaced: bool = False  # it was no test of the nodes that it names
    # For the report:
    curve: Mapping[int, float] | None = None  # by message size
    ranks: Sequence[Rank] | None = None
    library_version: str | None = None
    culprit: Rank | None = None
    explains_exit: bool = False  # its findings say why the program's exit status is not 0
    gpus: Sequence[Gpu] = ()  # the node's
    faulty_gpus: Sequence[Gpu] = ()  # where every failure lies with these, and not with the node as a whole


class Parser(NamedTuple):
    """A module offers one as PARSER."""

    read: Callable[[Output, Demand], Reading]
    refuse: Callable[[Metric], str | None]  # why it cannot give this metric, if it cannot
    # Whether a check with these metrics runs an NCCL collective, and so must prove it and its transport.
    runs_collective: Callable[[Sequence[Metric]], bool] = lambda metrics: False
    needs_objects: str | None = None  # the family that run.json must hold; so no gate or bare log will do
    needs_metrics: bool = True  # Otherwise its own findings can pass a run.
    settings: Sequence[str] = ()  # the parameters that it reads from the demand
    repeats: bool = False  # --set duration makes a burn-in of its checks


def refuse_other_metrics(units: Mapping[str, str]) -> Callable[[Metric], str | None]:
    """For a parser that gives just these metrics, in these units."""

    def refuse(metric: Metric) -> str | None:
        if metric["name"] not in units:
            return f"it gives only {', '.join(units)}"
        if metric.get("unit", units[metric["name"]]) != units[metric["name"]]:
            return f"it gives that in {units[metric['name']] or 'no unit'}, not in {metric['unit']}"
        if "pattern" in metric or "path" in metric:
            return "it takes no `pattern` or `path`"
        return None

    return refuse
