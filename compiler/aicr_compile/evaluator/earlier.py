"""Evidence from before: a sweep's earlier rounds by today's thresholds, and evidence that is too old."""

import re
from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from aicr_compile.core.duration import format_duration
from aicr_compile.core.moments import moment_of
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, PASS, Finding
from aicr_compile.evaluator.parsers.interface import Figure, Reading
from aicr_compile.evaluator.peers import PEER_CODES, fell_behind_in
from aicr_compile.evaluator.results import findings_of, set_findings
from aicr_compile.evaluator.thresholds import judge_thresholds
from aicr_compile.formats.bundle import describe_change
from aicr_compile.formats.demand import Demand
from aicr_compile.formats.report import ReportedMetric, ReportedRun
from aicr_compile.formats.threshold import Threshold

_SET_ASIDE = ("evidence-too-old", "settings-changed")  # Such a run counts for nothing, by any threshold.
# How a report from before finding codes worded a comparison.
_UNCODED_COMPARISON = re.compile(r", which (meets|misses) [<>=!]")


def judged_again(run: ReportedRun, thresholds: Sequence[Threshold]) -> ReportedRun:
    """A run of an earlier round. Its figures stand, and so does all else that was found."""
    again = replace(run, previous=True, thresholds=list(thresholds))
    if list(thresholds) == run.thresholds or any(finding.code in _SET_ASIDE for finding in run.findings):
        return again
    findings = findings_of(run)
    floorless = _left_to_like_runs(run, thresholds)
    again.no_floor = floorless or UNSET
    kept = [finding for finding in findings if not _is_comparison(finding)]
    # With no comparison, its figures were missing or only provisional.
    if len(kept) == len(findings) and run.verdict != "pass":
        return again
    units = {item.name: item.unit for item in floorless} | {item.metric: item.unit for item in thresholds}
    figures = {
        name: [Figure(value, f"{name} was {value:.12g} {units[name]}".rstrip(), "Test these nodes again.")]
        for name, value in run.metrics.items()
        if value is not None and name in units
    }
    demand = Demand(
        [{"name": item.name} for item in floorless],
        [threshold.limit for threshold in thresholds],
        hosts=len(run.nodes),
    )
    comparisons = judge_thresholds(Reading(figures, []), demand)
    set_findings(again, [*kept, *comparisons, *_eased(findings, comparisons)])
    return again


def _left_to_like_runs(run: ReportedRun, thresholds: Sequence[Threshold]) -> list[ReportedMetric]:
    """With no threshold, all that it was judged by. A floor for one metric clears no failure on another."""
    if not thresholds:
        had = [ReportedMetric(item.metric, item.unit, item.is_floor) for item in run.thresholds]
        return [*had, *(run.no_floor or ())]
    covered = {item.metric for item in thresholds}
    return [item for item in run.no_floor or () if item.name not in covered and fell_behind_in(run, item)]


def _eased(before: Sequence[Finding], comparisons: Sequence[Finding]) -> list[Finding]:
    """A failure does not turn into a pass without a word: a forgotten --data lowers a floor too."""
    if any(finding.verdict != PASS for finding in comparisons):
        return []
    notes = [finding for finding in before if finding.code == "threshold-eased"]
    return notes or [
        Finding("threshold-eased", NOTE, f"it failed before the thresholds changed: {finding.message}")
        for finding in before
        if finding.code in ("threshold-missed", "like-runs-missed") and finding.verdict == FAIL
    ]


def compacted(run: ReportedRun) -> ReportedRun:
    """An earlier step's run keeps its figures and its doubts, but not its ranks, its curve or its proofs."""
    run.ranks, run.curve = UNSET, UNSET
    if proofs := [finding for finding in findings_of(run) if finding.verdict == PASS]:
        kept = [finding for finding in findings_of(run) if finding.verdict != PASS]
        if len(proofs) > 1 or proofs[0].code != "passed-earlier":
            set_findings(run, [*kept, Finding("passed-earlier", PASS, "its step's report has its proofs")])
    return run


def _is_comparison(finding: Finding) -> bool:
    if finding.code in (
        "threshold-met",
        "threshold-missed",
        "threshold-eased",
        "metric-measured",
        *PEER_CODES,
    ):
        return True
    return str(finding.code) == "uncoded" and bool(_UNCODED_COMPARISON.search(finding.message))


def discount_if_old(run: ReportedRun, max_age: float, now: float) -> None:
    """Old evidence neither clears a node nor blames it. Undated evidence may be of any age."""
    finished = moment_of(run.finished_at or "")
    if run.evidence not in ("full", "log-only") or (finished is not None and now - finished <= max_age):
        return
    age = "has no date, so it may be" if finished is None else f"is from {run.finished_at}, which is"
    message = f"its evidence {age} older than {format_duration(max_age)}"
    _set_aside(run, Finding("evidence-too-old", INCONCLUSIVE, message, "Run it again."))


def discount_changed_settings(
    runs: Sequence[ReportedRun], before: Sequence[str], today: Sequence[str]
) -> bool:
    """If a check that passed with other settings now fails wherever it runs, they are the likelier cause.

    Returns whether any run was set aside for that.
    """
    if list(before) == list(today):
        return False
    new = [run for run in runs if not run.previous]
    passed_before = {run.check for run in runs if run.previous and run.verdict == PASS}
    broken = passed_before - {run.check for run in new if run.verdict == PASS}
    doubtful = [run for run in new if run.check in broken and run.verdict == FAIL and len(run.nodes) > 1]
    message = f"no run of its check has passed since the flags changed {describe_change(before, today)}"
    for run in doubtful:
        _set_aside(run, Finding("settings-changed", INCONCLUSIVE, message, "Build with the earlier flags."))
    return bool(doubtful)


def _set_aside(run: ReportedRun, why: Finding) -> None:
    history = [finding._replace(verdict=NOTE) for finding in findings_of(run) if finding.verdict != PASS]
    set_findings(run, [why, *history])
