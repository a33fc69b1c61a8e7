"""CTRF, laid out as aicr writes it."""

import json
from collections import Counter
from datetime import UTC, datetime

from aicr_compile.formats.report import Report
from aicr_compile.reports.answer import answer_of
from aicr_compile.reports.common import SIMULATED, counted_verdict, other_cases, plain_lines, span
from aicr_compile.version import __version__

_STATUS = {"pass": "passed", "fail": "failed", "skipped": "skipped", "inconclusive": "other"}


def _answer(report: Report) -> dict[str, object]:
    answer = answer_of(report)
    return {
        "verdict": report.verdict,
        **{name.lower(): value for name, value in answer.origin},
        "tested": answer.tested,
        "notTested": answer.not_tested,
        "causes": [value for name, value in answer.labelled() if name == "Cause"],
        "notes": report.notes,
    }


def render(report: Report) -> str:
    """The whole report, in this format."""
    tests = []
    for run in report.runs:
        start, stop = span(run) or (0, 0)
        test = {
            "name": run.name,
            "status": _STATUS[counted_verdict(run)],
            "duration": round((stop - start) * 1000),
            "suite": ["performance"],
        }
        extra = {name: str(value) for name, value in run.metrics.items() if value is not None}
        extra |= {"skipReason": run.reasons[0]} if counted_verdict(run) == "skipped" else {}
        tests.append(
            test
            | {"message": "; ".join(run.reasons), "stdout": plain_lines(run)}
            | ({"extra": extra} if extra else {})
        )
    for suite, name, verdict, message in other_cases(report):
        # aicr lists no test for a constraint that holds, nor for one that it cannot read.
        if suite in ("nodes", "groups") or verdict in ("fail", "inconclusive"):
            tests.append(
                {
                    "name": name,
                    "status": _STATUS[verdict],
                    "duration": 0,
                    "suite": [suite],
                    "message": message,
                }
            )
    moments = [moment for run in report.runs for moment in span(run) or ()] or [datetime.now(UTC).timestamp()]
    counts = Counter(test["status"] for test in tests)
    summary = {
        "tests": len(tests),
        **{status: counts[status] for status in ("passed", "failed", "skipped", "pending", "other")},
    }
    results = {
        "tool": {"name": "aicr-compile", "version": __version__},
        "summary": summary | {"start": round(min(moments) * 1000), "stop": round(max(moments) * 1000)},
        "extra": _answer(report),
        "tests": tests,
    } | ({"environment": {"testEnvironment": SIMULATED}} if report.simulated else {})
    stamp = datetime.fromtimestamp(max(moments), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    document = {
        "reportFormat": "CTRF",
        "specVersion": "0.0.1",
        "timestamp": stamp,
        "generatedBy": "aicr-compile",
        "results": results,
    }
    return json.dumps(document, indent=2) + "\n"
