"""Holds runs against like runs of the fleet: a note for an outlier, and a verdict where there is no floor."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median, median_high
from typing import NamedTuple

from msgspec import UNSET

from aicr_compile.core.markup import count
from aicr_compile.evaluator.findings import FAIL, NOTE, PASS, Finding
from aicr_compile.evaluator.results import add_finding, findings_of, reported_finding, set_findings
from aicr_compile.formats.campaign import DOUBT
from aicr_compile.formats.report import ReportedMetric, ReportedRun
from aicr_compile.formats.topology import Layout

FAR_OFF = 0.15  # of the median of like runs. That is several times the spread of a sound fleet
_LIKE_SIZE = 0.8  # so that a group which has lost a node still has peers
PEER_CODES = ("no-floor", "like-runs-met", "like-runs-missed")


class Likeness(NamedTuple):
    """What makes the figures of two runs comparable."""

    check: str
    depth: int  # of the narrowest group that holds the run; -1 if none does
    size: int


def likeness(run: ReportedRun, layout: Layout) -> Likeness:
    """Runs of one node are all alike, wherever they are."""
    depth = layout.depth.get(layout.enclosing(run.nodes), -1) if len(run.nodes) > 1 else -1
    return Likeness(run.check, depth, len(run.nodes))


def judge_without_floors(runs: Sequence[ReportedRun], layouts: Mapping[str, Layout]) -> None:
    """Earlier runs are judged again, since each step brings more to compare them with."""
    for run in runs:
        if any(finding.code in PEER_CODES for finding in run.findings):
            set_findings(run, [finding for finding in findings_of(run) if finding.code not in PEER_CODES])
    sound = [(run, likeness(run, layouts[run.check])) for run in runs if run.verdict == PASS]
    fleet = _Fleet(sound)
    for run, like in sound:
        if metrics := run.no_floor or ():
            compared = filter(None, (fleet.compare(run, like, metric) for metric in metrics))
            findings = sorted(compared, key=lambda finding: finding.verdict != FAIL)[:1]
            message = f"there is no floor for {count(like.size, 'node')}"
            message += "" if findings else ", and no like run to compare it with"
            for finding in (*findings, Finding("no-floor", NOTE, message, "Give a floor for this size.")):
                add_finding(run, finding)


def fell_behind_in(run: ReportedRun, metric: ReportedMetric) -> bool:
    """Whether it failed against like runs, by this metric."""
    return any(
        finding.code == "like-runs-missed" and finding.message.startswith(f"{metric.name} is ")
        for finding in run.findings
    )


class _Fleet:
    """The figures of the runs that had nothing else wrong."""

    def __init__(self, runs: Iterable[tuple[ReportedRun, Likeness]]) -> None:
        self._figures: dict[Likeness, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for run, like in runs:
            for name, value in run.metrics.items():
                if value is not None:
                    self._figures[like][name].append(value)
        self._usual: dict[tuple[Likeness, str, bool], float | None] = {}

    def compare(self, run: ReportedRun, like: Likeness, metric: ReportedMetric) -> Finding | None:
        key = (like, metric.name, run.stage == DOUBT)
        if key not in self._usual:
            self._usual[key] = self._median(like, metric, with_larger=run.stage == DOUBT)
        if (usual := self._usual[key]) is None or (value := run.metrics.get(metric.name)) is None:
            return None
        said = f"{metric.name} is {value:.2f} {metric.unit}".rstrip()
        if (usual - value if metric.more_is_better else value - usual) <= FAR_OFF * abs(usual):
            return Finding("like-runs-met", PASS, f"{said}, and like runs have {usual:.2f}")
        message = f"{said}, more than {FAR_OFF:.0%} worse than the {usual:.2f} of like runs"
        return Finding("like-runs-missed", FAIL, message, "Look at these nodes and their links.")

    def _median(self, like: Likeness, metric: ReportedMetric, with_larger: bool) -> float | None:
        """Most runs of a doubt may be slow, so they must also keep up with larger and wider runs."""
        sign = 1 if metric.more_is_better else -1
        near: list[float] = []
        medians = []
        for other, by_metric in self._figures.items():
            if other.check != like.check or not (
                values := [sign * v for v in by_metric.get(metric.name, ())]
            ):
                continue
            if other.depth == like.depth and _is_near(like.size, other.size):
                near += values
            elif with_larger and other.depth <= like.depth and other.size > like.size > 2:
                medians.append(median_high(values))
        medians += [median_high(near)] if len(near) > 1 else []
        return sign * max(medians) if medians else None


def _is_near(size: int, other: int) -> bool:
    """One node more can only have been slower."""
    return min(size, other) >= _LIKE_SIZE * max(size, other) or other == size + 1 > 3


def flag_outliers(runs: Sequence[ReportedRun], layouts: Mapping[str, Layout]) -> None:
    """Marks passing runs far worse than their peers. A few bad runs cannot move the modified z-score."""
    peers: dict[Likeness, list[tuple[ReportedRun, float]]] = defaultdict(list)
    for run in runs:
        run.outlier = UNSET
        if run.verdict == PASS and (figure := run.figure) is not None:
            peers[likeness(run, layouts[run.check])].append((run, figure))
    for group in peers.values():
        if len(group) < 5:
            continue
        middle = median(figure for _, figure in group)
        spread = median(abs(figure - middle) for _, figure in group) / 0.6745
        # A very even fleet has almost no spread, so a run must also be 5% off to count.
        margin = max(3.5 * spread, 0.05 * abs(middle))
        for run, figure in group:
            measure = run.measure
            if measure and (middle - figure if measure.more_is_better else figure - middle) > margin:
                side = "below" if measure.more_is_better else "above"
                _flag(run, f"it passed, but far {side} the median of its peers, {middle:.2f} {measure.unit}")


def _flag(run: ReportedRun, message: str) -> None:
    run.outlier = True
    if not any(finding.code == "outlier" for finding in run.findings):
        finding = Finding("outlier", NOTE, message.rstrip(), "Look at these nodes and their links.")
        run.reasons.insert(0, finding.message)
        run.findings.insert(0, reported_finding(finding))
