"""Wording that the report formats share."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import UNSET

from aicr_compile.core.duration import format_duration
from aicr_compile.core.errors import abbreviate
from aicr_compile.core.moments import moment_of
from aicr_compile.formats.attempt import UNRECORDED
from aicr_compile.formats.report import (
    QuotedLine,
    Report,
    ReportedFinding,
    ReportedIteration,
    ReportedNode,
    ReportedRun,
)

SIMULATED = "SIMULATED: this evidence comes from stand-ins, not from GPUs."


class Style(NamedTuple):
    """What a reader may ask of a format that is for people."""

    verbose: bool = False
    colour: bool = False


class Case(NamedTuple):
    """Something that counts beside the runs, for formats that list tests."""

    suite: str
    name: str
    verdict: str
    message: str


def when(report: Report) -> str:
    """From the first run's start to the last one's end; or, where none ran, when the attempt began."""
    stamps = [stamp for run in report.runs for stamp in (run.started_at, run.finished_at) if stamp]
    stamps = stamps or ([report.attempt.started_at] if report.attempt else [])
    moments = sorted(moment for stamp in stamps if (moment := moment_of(stamp)) is not None)
    ends = (
        f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M}" for moment in (*moments[:1], *moments[-1:])
    )
    return f"{' to '.join(dict.fromkeys(ends))} UTC" if moments else "not recorded"


def where(report: Report) -> str:
    """The cluster."""
    return (report.cluster and report.cluster.describe()) or "not recorded"


def origin(report: Report) -> list[tuple[str, str]]:
    """Labelled lines on which evidence this is."""
    lines = [("Date", when(report)), ("Cluster", where(report))]
    if campaign := report.campaign:
        lines.append(
            (
                "Campaign",
                f"{campaign.name}, {'done at' if campaign.done else 'not done after'} step {campaign.step}",
            )
        )
    if report.attempt and report.attempts and (report.attempt.id != UNRECORDED or len(report.attempts) > 1):
        number = report.attempts.index(report.attempt) + 1 if report.attempt in report.attempts else "?"
        lines.append(("Attempt", f"{report.attempt.id} ({number} of {len(report.attempts)})"))
    return lines


def counted_verdict(run: ReportedRun) -> str:
    """For formats that list tests. What an earlier round left open counts through its nodes alone."""
    return "skipped" if run.is_superseded or (run.previous and run.verdict == "inconclusive") else run.verdict


def figure(run: ReportedRun) -> str:
    """The run's main measurement."""
    return amount(run.figure, run.measure.unit) if run.measure else "-"


def amount(value: float | None, unit: str) -> str:
    """With its unit."""
    if value is None:
        return "-"
    return f"{value:.2f} {unit}" if unit == "GB/s" else f"{value:.6g} {unit}".rstrip()


def place_of(quote: QuotedLine) -> str:
    """Its line's number, and the node that it is about."""
    return f"{quote.line} {quote.node}" if quote.node else str(quote.line)


def needs(run: ReportedRun) -> str:
    """The bound on that measurement."""
    return f"{run.headline.operator} {run.headline.effective:.12g}" if run.headline else "-"


def facts(run: ReportedRun) -> Iterator[tuple[str, str]]:
    """Labelled lines on what was asked, and what ran."""
    for threshold in run.thresholds:
        yield "floor" if threshold.is_floor else "limit", f"{threshold.metric} {threshold.describe()}"
    if run.nodes:
        yield "nodes", abbreviate(run.nodes, 16)
    if run.evidence in ("full", "log-only"):
        yield "image", ", ".join(run.images or ()) or "not recorded"
    if run.nccl_version:
        yield "NCCL", run.nccl_version
    for gpu in run.faulty_gpus or ():
        yield "faulty", gpu.describe()
    if drivers := sorted({gpu.driver for gpu in run.gpus or () if gpu.driver}):
        yield "driver", ", ".join(drivers)
    if run.iterations:
        yield "rounds", _over_time(run.iterations)


def _over_time(iterations: Sequence[ReportedIteration]) -> str:
    """The worst of each tenth of a burn-in."""
    size = math.ceil(len(iterations) / 10)
    told = []
    for start in range(0, len(iterations), size):
        worst = min(iterations[start : start + size], key=lambda item: (item.verdict, item.figure or 0))
        shown = "" if worst.figure is None else f"{worst.figure:.6g}"
        verdict = "" if shown and worst.verdict == "pass" else worst.verdict
        told.append(" ".join(filter(None, (f"{format_duration(worst.seconds)}:", shown, verdict))))
    return f"{len(iterations):,}; " + ", ".join(told)


def findings(run: ReportedRun) -> list[ReportedFinding]:
    """Those behind the verdict. A skipped check has only its reason."""
    found = [item for item in run.findings if run.verdict == "pass" or item.verdict != "pass"]
    verdict = "note" if run.verdict == "skipped" else run.verdict
    return found or [ReportedFinding(verdict, reason, "", []) for reason in run.reasons]


def with_code(finding: ReportedFinding) -> str:
    """Its message, and the code to look up in docs/troubleshooting.md, unless it passed."""
    if finding.verdict == "pass" or finding.code == "uncoded":
        return finding.message
    return f"{finding.message} [{finding.code}]"


def plain_lines(run: ReportedRun) -> list[str]:
    """Its facts and findings, with no markup."""
    lines = [f"{name}: {value}" for name, value in facts(run)]
    for finding in findings(run):
        lines.append(f"{finding.verdict}: {with_code(finding)}")
        lines += [f"  line {place_of(quote)}: {quote.text}" for quote in finding.lines]
        lines += [f"  next: {finding.next}"] if finding.next else []
    return lines


def noteworthy(report: Report) -> list[ReportedRun]:
    """Every run, or of a sweep only those that need a look, failures first."""
    if report.nodes is UNSET:
        return list(report.runs)
    runs = [run for run in report.runs if run.verdict != "pass" or run.outlier or run.other_failures]
    runs = [run for run in runs if not run.is_superseded]
    return sorted(runs, key=lambda run: ("fail", "skipped", "inconclusive", "pass").index(run.verdict))


def unsettled_nodes(report: Report) -> list[ReportedNode]:
    """The faulty, then the suspect, then the untested."""
    return sorted(
        (node for node in report.nodes or () if node.status != "healthy"), key=lambda node: node.status
    )


def other_cases(report: Report) -> Iterator[Case]:
    """The constraints, a sweep's nodes, and that checks were skipped: CI shows a skip itself as green."""
    soft = (
        {"not-checked": "inconclusive", "warning": "fail"}
        if report.strict
        else {"not-checked": "skipped", "warning": "skipped"}
    )
    for item in report.constraints:
        message = f"{item.status.replace('-', ' ')}: expected {item.expected}; {item.detail}"
        yield Case("readiness", item.name, soft.get(item.status, item.status), message)
    for node in report.nodes or ():
        verdict = {"healthy": "pass", "untested": "inconclusive"}.get(node.status, "fail")
        yield Case("nodes", node.name, verdict, f"{node.status}: {node.reason}")
    for group in report.groups or ():
        verdict = {"healthy": "pass", "untested": "skipped"}.get(group.status, "fail")
        yield Case("groups", group.id, verdict, f"{group.status}: {group.reason}")
    if report.verdict != "inconclusive":
        return
    for demand, message in report.unfinished_business().items():
        yield Case("coverage", demand, "inconclusive", message)
    if skipped := [run.check for run in report.runs if run.verdict == "skipped"]:
        yield Case("coverage", "every check ran", "inconclusive", f"skipped: {abbreviate(skipped)}")


def span(run: ReportedRun) -> tuple[float, float] | None:
    """When a run started and ended, in seconds since the epoch."""
    start = moment_of(run.started_at or "")
    stop = moment_of(run.finished_at or "")
    return None if start is None or stop is None else (start, max(start, stop))
