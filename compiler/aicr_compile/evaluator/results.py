"""One run's entry in the report."""

from collections.abc import Sequence
from typing import cast

from msgspec import UNSET

from aicr_compile.evaluator.codes import Code
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, PASS, Finding, Quote, overall
from aicr_compile.evaluator.judging import Judgement
from aicr_compile.formats.bundle import SkippedCheck
from aicr_compile.formats.report import (
    CurvePoint,
    QuotedLine,
    ReportedFinding,
    ReportedIteration,
    ReportedRank,
    ReportedRun,
)
from aicr_compile.formats.threshold import Threshold

_ORDER = (FAIL, INCONCLUSIVE, NOTE, PASS)


def reported_run(
    name: str,
    check: str,
    thresholds: Sequence[Threshold],
    findings: Sequence[Finding],
    judgement: Judgement | None = None,
) -> ReportedRun:
    """The verdict follows from the findings. `judgement` adds what the output measured."""
    entry = ReportedRun(
        name, check, INCONCLUSIVE, judgement.metrics if judgement else {}, [], [], [], list(thresholds)
    )
    set_findings(entry, findings)
    if judgement and judgement.iterations:
        entry.iterations = [
            ReportedIteration(item.start.seconds, item.verdict, item.figure) for item in judgement.iterations
        ]
    reading = judgement.reading if judgement else None
    if reading and reading.curve is not None:
        entry.curve = [CurvePoint(size, value) for size, value in sorted(reading.curve.items())]
    if reading and reading.ranks is not None:
        entry.nccl_version = reading.library_version
        entry.ranks = [
            ReportedRank(rank.number, rank.host, rank.device, rank.bus, rank.gpu) for rank in reading.ranks
        ]
    return entry


def set_findings(entry: ReportedRun, findings: Sequence[Finding]) -> None:
    """And with them its verdict and its reasons."""
    entry.verdict = overall(findings)
    ordered = sorted(findings, key=lambda finding: _ORDER.index(finding.verdict))
    entry.reasons = [
        _reason(finding) for finding in ordered if entry.verdict == PASS or finding.verdict != PASS
    ]
    entry.findings = [reported_finding(finding) for finding in ordered]


def findings_of(entry: ReportedRun) -> list[Finding]:
    """Back from a report, which may be another release's."""
    return [
        Finding(
            cast(Code, item.code),
            item.verdict,
            item.message,
            item.next,
            tuple(Quote(said.line, said.text, said.node or "") for said in item.lines),
        )
        for item in entry.findings
    ]


def add_finding(entry: ReportedRun, finding: Finding) -> None:
    """Its verdict may change."""
    set_findings(entry, [*findings_of(entry), finding])


def reported_skip(skipped: SkippedCheck) -> ReportedRun:
    """A check that has no run still has an entry."""
    return ReportedRun(skipped.check, skipped.check, "skipped", {}, [skipped.reason], [], [], [])


def reported_finding(finding: Finding) -> ReportedFinding:
    """As the report stores it."""
    lines = [QuotedLine(said.line, said.text, said.node or UNSET) for said in finding.lines]
    return ReportedFinding(finding.verdict, finding.message, finding.next, lines, finding.code)


def _reason(finding: Finding) -> str:
    numbers = [str(said.line) for said in finding.lines]
    if not numbers:
        return finding.message
    return f"{finding.message} (log {'lines' if len(numbers) > 1 else 'line'} {', '.join(numbers)})"
