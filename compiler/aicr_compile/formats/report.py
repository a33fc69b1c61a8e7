"""The JSON report as typed values. schemas/report.schema.json is made from these."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from aicr_compile.core.constraints import ConstraintResult
from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.core.model import Model, read_model
from aicr_compile.formats.bundle import Digest, NodeName
from aicr_compile.formats.campaign import ReportedCampaign
from aicr_compile.formats.record import ClusterIdentity, FailedNode
from aicr_compile.formats.threshold import Threshold
from aicr_compile.formats.topology import Cause, CauseKind, NodeGroup

Verdict = Literal["pass", "fail", "inconclusive", "skipped"]
NodeStatus = Literal["faulty", "suspect", "untested", "healthy"]
STATUSES: tuple[NodeStatus, ...] = ("faulty", "suspect", "untested", "healthy")  # the worst first
CURVE_METRIC = "busbw"  # every run has this key among its metrics, and it is what a curve plots


class QuotedLine(Model):
    """A line of launcher.log."""

    line: int
    text: str
    node: str | UnsetType = UNSET  # whose pod the line names


class ReportedFinding(Model):
    """One thing that the evidence shows, or lacks."""

    verdict: Literal["pass", "fail", "inconclusive", "note"]
    message: str
    next: str  # what to look at
    lines: list[QuotedLine]
    code: str = "uncoded"  # its kind. Reports of release 110e90f have none


class ReportedRank(Model):
    """A rank of an NCCL benchmark."""

    rank: int
    host: str
    device: int
    bus_id: str
    gpu: str


class CurvePoint(Model):
    """Bus bandwidth in GB/s at one message size."""

    bytes: int
    busbw: float


class ReportedGpu(Model):
    """One GPU, with each field where it is known."""

    node: str | UnsetType = UNSET
    uuid: str | UnsetType = UNSET
    index: int | UnsetType = UNSET
    serial: str | UnsetType = UNSET
    bus_id: str | UnsetType = UNSET
    vbios: str | UnsetType = UNSET
    driver: str | UnsetType = UNSET

    def describe(self) -> str:
        """For a reader."""
        known = (self.uuid, self.serial and f"serial {self.serial}", self.bus_id and f"bus {self.bus_id}")
        name = "GPU" if self.index is UNSET else f"GPU {self.index}"
        details = ", ".join(part for part in known if part)
        return name + (f" ({details})" if details else "") + (f" of {self.node}" if self.node else "")


class ReportedIteration(Model):
    """One round of a burn-in."""

    seconds: int  # from the first one's start to its own
    verdict: str
    figure: float | None


class OtherFailure(Model):
    """That the same run failed in another attempt."""

    attempt: str
    finished_at: str
    reason: str


class ReportedAttempt(Model):
    """One `run` or `collect` of the bundle."""

    id: str
    started_at: str
    cluster: ClusterIdentity
    cut_short: bool = False


class ReportedMetric(Model):
    """Something that a run measured, and that has no threshold."""

    name: str
    unit: str
    more_is_better: bool


class ReportedRun(Model):
    """The verdict on one run, or on a check that was skipped."""

    name: str
    check: str
    verdict: Verdict
    metrics: dict[str, float | None]
    reasons: list[str]
    findings: list[ReportedFinding]
    nodes: list[str]
    thresholds: list[Threshold]  # that of the check's own name first
    namespace: str | UnsetType = UNSET
    workload_digest: str | UnsetType = UNSET
    evidence: Literal["full", "log-only", "none"] | UnsetType = UNSET
    transport: str | UnsetType | None = UNSET
    images: list[str] | UnsetType = UNSET
    nccl_version: str | UnsetType | None = UNSET
    ranks: list[ReportedRank] | UnsetType = UNSET
    curve: list[CurvePoint] | UnsetType = UNSET
    started_at: str | UnsetType = UNSET
    finished_at: str | UnsetType = UNSET
    faulty_gpus: list[ReportedGpu] | UnsetType = UNSET  # those that its output singles out
    gpus: list[ReportedGpu] | UnsetType = UNSET  # In a sweep they stand with the nodes.
    iterations: list[ReportedIteration] | UnsetType = UNSET
    failed_nodes: list[FailedNode] | UnsetType = UNSET
    other_failures: list[OtherFailure] | UnsetType = UNSET
    outlier: bool | UnsetType = UNSET
    misplaced: bool | UnsetType = UNSET  # it is no test of the nodes that it names
    previous: bool | UnsetType = UNSET  # of an earlier round
    gpus_per_node: int | UnsetType = UNSET
    max_bytes: int | UnsetType = UNSET
    step: int | UnsetType = UNSET  # of a campaign
    stage: str | UnsetType = UNSET
    no_floor: list[ReportedMetric] | UnsetType = UNSET  # so these are compared with like runs
    repaired: list[str] | UnsetType = UNSET  # those of its nodes that have been repaired since
    to_repeat: bool | UnsetType = UNSET  # It failed before a repair, and its pair has had no result since.

    def __post_init__(self) -> None:
        self.metrics = {CURVE_METRIC: None} | self.metrics

    @property
    def headline(self) -> Threshold | None:
        """The threshold that has the check's own name, which tables show."""
        return next(iter(self.thresholds), None)

    @property
    def measure(self) -> ReportedMetric | None:
        """What that threshold is of; or, with no floor, the check's first metric."""
        if headline := self.headline:
            return ReportedMetric(headline.metric, headline.unit, headline.is_floor)
        return next(iter(self.no_floor or ()), None)

    @property
    def figure(self) -> float | None:
        """What was measured of that."""
        return self.metrics.get(measure.name) if (measure := self.measure) else None

    @property
    def is_superseded(self) -> bool:
        """Whether a repair has made it history. A pass still counts for the other nodes."""
        return bool(self.repaired) and self.verdict != "pass"


class ReportedNode(Model):
    """The verdict on one node of a sweep: its worst, and that of each check."""

    name: NodeName
    status: NodeStatus
    reason: str
    checks: dict[str, NodeStatus]
    gpus: list[ReportedGpu] | UnsetType = UNSET
    odd_versions: list[str] | UnsetType = UNSET  # how its driver or VBIOS differs from most of the fleet's
    shortage: str | UnsetType = UNSET  # of devices, which makes it faulty until it is repaired
    repaired_at: int | UnsetType = UNSET  # the campaign's step
    left_out: list[str] | UnsetType = UNSET  # of these checks of the latest bundle
    gone: bool | UnsetType = UNSET  # The latest bundle's inventory lacked it.


class ReportedGroup(NodeGroup):
    """The verdict on a switch, a rack or an NVLink domain."""

    value: str
    status: NodeStatus
    reason: str


class ReportedCause(Model):
    """Why runs failed; or, among the doubts, why they may have."""

    kind: CauseKind
    check: str
    nodes: list[str]
    groups: list[str]  # each as LABEL=PATH, with slashes between the values of its path
    runs: list[str]  # the failures that it explains
    message: str
    next: str

    @property
    def cause(self) -> Cause:
        """Without its evidence."""
        return Cause(self.kind, tuple(self.nodes), tuple(self.groups))


class Coverage(Model):
    """What one check tested. Runs that a repair has superseded are left out."""

    check: str
    nodes: int  # with a run that passed or failed
    largest: int  # the most nodes in such a run
    runs: dict[Verdict, int]


def coverage_of(runs: Iterable[ReportedRun]) -> list[Coverage]:
    """Of each check, in the order of their first runs."""
    by_check: dict[str, list[ReportedRun]] = defaultdict(list)
    for run in runs:
        by_check[run.check] += [] if run.is_superseded else [run]
    found = []
    for check, own in by_check.items():
        conclusive = [run.nodes for run in own if run.verdict in ("pass", "fail")]
        verdicts = dict(Counter(run.verdict for run in own))
        found.append(
            Coverage(check, len(set().union(*conclusive)), max(map(len, conclusive), default=0), verdicts)
        )
    return found


class Report(Model):
    """What `evaluate --format json` prints."""

    format_version: Literal[1]
    verdict: Verdict
    summary: str
    runs: list[ReportedRun]
    strict: bool = False
    bundle_digest: Digest | UnsetType = UNSET
    criteria: dict[str, str] | UnsetType = UNSET
    attempt: ReportedAttempt | UnsetType = UNSET  # the one that this is about
    attempts: list[ReportedAttempt] | UnsetType = UNSET  # all of the bundle's, the oldest first
    cluster: ClusterIdentity | UnsetType = UNSET
    simulated: bool | UnsetType = UNSET
    constraints: list[ConstraintResult] = []
    notes: list[str] = []
    nodes: list[ReportedNode] | UnsetType = UNSET  # of a sweep
    retest: int | UnsetType = UNSET
    flags: list[str] | UnsetType = UNSET  # the --set and --fabric that its runs are known to work with
    groups: list[ReportedGroup] | UnsetType = UNSET
    causes: list[ReportedCause] | UnsetType = UNSET
    doubts: list[ReportedCause] | UnsetType = UNSET
    campaign: ReportedCampaign | UnsetType = UNSET
    coverage: list[Coverage] | UnsetType = UNSET

    def as_json(self) -> dict[str, Any]:
        """The answer comes first, and the long lists last."""
        data = super().as_json()
        last = ("causes", "doubts", "groups", "nodes", "runs")
        return {key: data[key] for key in (*(key for key in data if key not in last), *last) if key in data}

    def pairs_to_repeat(self, repaired: Collection[str]) -> list[ReportedRun]:
        """The failed pairs that a repair must be tried against: of these nodes, or an earlier one.

        Any healthy partner shows that a node is sound. Only the same pair shows it of a switch or a path.
        """
        by_a_node = {name for cause in self.causes or () if cause.cause.is_a_node for name in cause.runs}

        def is_superseded_now(run: ReportedRun) -> bool:
            return run.verdict == "fail" and not run.repaired and any(node in repaired for node in run.nodes)

        return [
            run
            for run in self.runs
            if run.to_repeat or (len(run.nodes) == 2 and is_superseded_now(run) and run.name not in by_a_node)
        ]

    def unfinished_business(self) -> dict[str, str]:
        """What keeps it from passing though no run or node does: each demand, and how it is missed."""
        found = {}
        if self.campaign and not self.campaign.done:
            found["the campaign is done"] = f"the campaign is not done: step {self.campaign.step + 1} follows"
        elif self.campaign:
            for stage in self.campaign.stages:
                if stage.missing:
                    message = f"{count(len(stage.missing), 'node')} did not pass the stage {stage.name}"
                    found[f"every node passed {stage.name}"] = f"{message}: {abbreviate(stage.missing)}"
        if self.strict and any(run.no_floor and run.verdict == "pass" for run in self.runs):
            found["every run had a floor"] = "--strict takes no run that had no floor"
        return found


def report_from(data: Any, source: str) -> Report:
    """Raises InputError for data that is not a report."""
    return read_model(Report, "report", data, source)
