"""One run's entry in the report."""

from collections.abc import Sequence

from aicr_compile.core.located import Json
from aicr_compile.evaluator.judge.model import FAIL, INCONCLUSIVE, NOTE, PASS, Finding, Run, overall

SKIPPED = "skipped"
_ORDER = (FAIL, INCONCLUSIVE, NOTE, PASS)


def result(name: str, check: str, findings: Sequence[Finding], metrics: Json, log: Run | None = None) -> Json:
    verdict = overall(list(findings))
    ordered = sorted(findings, key=lambda finding: _ORDER.index(finding.verdict))
    entry: Json = {
        "name": name,
        "check": check,
        "verdict": verdict,
        "metrics": {"busbw": None} | metrics,
        "reasons": [_reason(finding) for finding in ordered if verdict == PASS or finding.verdict != PASS],
        "findings": [_reported(finding) for finding in ordered],
        "nodes": [],
        "thresholds": [],
    }
    if log:
        worst: dict[int, float] = {}
        for row in log.rows:
            if 0 <= row.busbw < 1e12:
                worst[row.size] = min(row.busbw, worst.get(row.size, row.busbw))
        entry["curve"] = [{"bytes": size, "busbw": busbw} for size, busbw in sorted(worst.items())]
        entry["ncclVersion"] = log.version
        entry["ranks"] = [
            {"rank": r.number, "host": r.host, "device": r.device, "busId": r.bus, "gpu": r.gpu}
            for r in log.ranks.values()
        ]
    return entry


def skipped(check: str, reason: str) -> Json:
    return result(check, check, [], {}) | {"verdict": SKIPPED, "reasons": [reason]}


def _reported(finding: Finding) -> Json:
    lines = [line._asdict() for line in finding.lines]
    return {"verdict": finding.verdict, "message": finding.message, "next": finding.next, "lines": lines}


def _reason(finding: Finding) -> str:
    numbers = [str(line.line) for line in finding.lines]
    return finding.message + (
        f" (log line{'s' * (len(numbers) > 1)} {', '.join(numbers)})" if numbers else ""
    )
