"""Evidence from before: a sweep's earlier rounds by today's thresholds, and evidence that is too old."""

import re
from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from aicr_compile.core.duration import format_duration
from aicr_compile.core.moments import moment_of
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, PASS, Finding
from aicr_compile.evaluator.parsers.interface import Figure, Reading
from aicr_compile.evaluator.peers import PEER_CODES
from aicr_compile.evaluator.results import findings_of, set_findings
from aicr_compile.evaluator.thresholds import judge_thresholds
from aicr_compile.formats.demand import Demand
from aicr_compile.formats.report import ReportedRun
from aicr_compile.formats.threshold import Threshold

# How a report from before finding codes worded a comparison.
_UNCODED_COMPARISON = re.compile(r", which (meets|misses) [<>=!]")


def judged_again(run: ReportedRun, thresholds: Sequence[Threshold]) -> ReportedRun:
    """A run of an earlier round. Its figures stand, and so does all else that was found.

    `thresholds` is empty only for a run that had none.
    """
    again = replace(run, previous=True, thresholds=list(thresholds))
    if list(thresholds) == run.thresholds:
        return again
    findings = findings_of(run)
    again.no_floor = UNSET
    kept = [finding for finding in findings if not _is_comparison(finding)]
    # With no comparison, its figures were missing or only provisional.
    if len(kept) == len(findings) and run.verdict != "pass":
        return again
    units = {item.metric: item.unit for item in thresholds}
    figures = {
        name: [Figure(value, f"{name} was {value:.12g} {units[name]}".rstrip(), "Test these nodes again.")]
        for name, value in run.metrics.items()
        if value is not None and name in units
    }
    demand = Demand([], [threshold.limit for threshold in thresholds], hosts=len(run.nodes))
    comparisons = judge_thresholds(Reading(figures, []), demand)
    set_findings(again, [*kept, *comparisons, *_eased(findings, comparisons)])
    return again


def _eased(before: Sequence[Finding], comparisons: Sequence[Finding]) -> list[Finding]:
    """A failure does not turn into a pass without a word: a forgotten --data lowers a floor too."""
    if any(finding.verdict != PASS for finding in comparisons):
        return []
    notes = [finding for finding in before if finding.code == "threshold-eased"]
    return notes + [
        Finding("threshold-eased", NOTE, f"by an earlier threshold it failed: {finding.message}")
        for finding in before
        if finding.code == "threshold-missed" and finding.verdict == FAIL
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
    history = [finding._replace(verdict=NOTE) for finding in findings_of(run) if finding.verdict != "pass"]
    set_findings(run, [Finding("evidence-too-old", INCONCLUSIVE, message, "Run it again."), *history])
