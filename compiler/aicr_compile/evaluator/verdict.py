"""The report's own verdict, its summary and its caveats."""

from collections import Counter
from collections.abc import Iterator, Sequence

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, PASS
from aicr_compile.formats.report import STATUSES, Report, ReportedRun, coverage_of


def _is_open(run: ReportedRun) -> bool:
    """An earlier round's open question is settled if its nodes are."""
    return run.verdict in (INCONCLUSIVE, "skipped") and not run.previous


def concluded(report: Report) -> Report:
    """The same report, with those three."""
    runs: Counter[str] = Counter("superseded" if run.is_superseded else run.verdict for run in report.runs)
    groups: Counter[str] = Counter(group.status for group in report.groups or ())
    nodes: Counter[str] = Counter(node.status for node in report.nodes or ())
    constraints: Counter[str] = Counter(item.status for item in report.constraints)
    if runs[FAIL] or nodes["faulty"] or constraints["fail"] or (report.strict and constraints["warning"]):
        report.verdict = FAIL
    elif (
        any(map(_is_open, report.runs))
        or nodes["untested"]
        or (report.strict and constraints["not-checked"])
        or report.unfinished_business()
    ):
        report.verdict = INCONCLUSIVE
    else:
        report.verdict = PASS
    tallies = (
        _tally("node", nodes, STATUSES),
        _tally("group", groups, STATUSES),
        _tally("run", runs, (FAIL, INCONCLUSIVE, "skipped", PASS, "superseded")),
        _tally("constraint", constraints, ("fail", "warning", "not-checked", "pass")),
    )
    report.coverage = coverage_of(report.runs)
    report.summary = "; ".join(filter(None, tallies))
    report.notes += report.unfinished_business().values() if report.verdict == INCONCLUSIVE else ()
    report.notes += _caveats(report.runs)
    return report


def _caveats(runs: Sequence[ReportedRun]) -> Iterator[str]:
    """What a reader must know even of runs that passed, whose details a large report leaves out."""
    caveats = {
        "failed in another attempt": [run for run in runs if run.other_failures],
        "had only a log, which does not show when, where or in what image it ran": [
            run for run in runs if run.evidence == "log-only"
        ],
        "had no floor, and could only be compared with like runs": [
            run for run in runs if run.no_floor and run.verdict == PASS
        ],
        "failed at first, and passed only once the thresholds were changed": [
            run
            for run in runs
            if run.verdict == PASS and any(item.code == "threshold-eased" for item in run.findings)
        ],
        "failed before a repair, and the same pair has had no result since": [
            run for run in runs if run.to_repeat
        ],
        "had no proof of the transport": [
            run for run in runs if any(item.code == "transport-waived" for item in run.findings)
        ],
    }
    for text, found in caveats.items():
        if found:
            yield f"{count(len(found), 'run')} {text}: {abbreviate(run.name for run in found)}"


def _tally(noun: str, counts: Counter[str], order: Sequence[str]) -> str:
    parts = ", ".join(f"{counts[key]:,} {key.replace('-', ' ')}" for key in order if counts[key])
    return f"{count(counts.total(), noun)}: {parts}" if counts else ""
