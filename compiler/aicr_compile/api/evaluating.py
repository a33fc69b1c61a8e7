"""Evaluating, for programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aicr_compile import reports
from aicr_compile.api.bare_log import Log, LogRules, judge_bare_logs
from aicr_compile.compiler.plan.campaign.step import look_ahead
from aicr_compile.core.duration import parse_duration
from aicr_compile.evaluator.evaluate import Evaluation, Rules, evaluate_bundle
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.snapshot import Snapshot
from aicr_compile.formats.bundle import Bundle
from aicr_compile.formats.files import read_sweep_report
from aicr_compile.formats.report import report_from
from aicr_compile.formats.stored import StoredBundle
from aicr_compile.formats.threshold import parse_tolerance
from aicr_compile.reports.common import Style


def evaluate(
    bundle: str | Path,
    evidence: str | Path,
    *,
    snapshot: str | Path | None = None,
    previous: str | Path | None = None,
    tolerance: float | None = None,
    strict: bool = False,
    attempt: str | int | None = None,
    max_age: str | None = None,
) -> dict[str, Any]:
    """The report, as `evaluate --format json` prints it. `max_age` is a duration, such as "24h"."""
    stored = StoredBundle(Path(bundle))
    rules = read_rules(snapshot, previous, tolerance, strict, attempt, max_age)
    return judge_bundle(stored.index, Path(evidence), rules).report.as_json()


def judge_bundle(bundle: Bundle, evidence: Path, rules: Rules) -> Evaluation:
    """The evaluator's report. Of a campaign, only the planner can say whether it is done."""
    return evaluate_bundle(bundle, EvidenceFolder(evidence), rules, look_ahead)


def read_rules(
    snapshot: str | Path | None,
    previous: str | Path | None,
    tolerance: float | None,
    strict: bool,
    attempt: str | int | None,
    max_age: str | None,
) -> Rules:
    """Opens the files, and checks the values."""
    return Rules(
        snapshot=Snapshot(Path(snapshot)) if snapshot else None,
        previous=read_sweep_report(Path(previous)) if previous else None,
        tolerance=None if tolerance is None else parse_tolerance(str(tolerance)),
        strict=strict,
        attempt=None if attempt is None else str(attempt),
        max_age=None if max_age is None else parse_duration(max_age, "--max-age"),
    )


def evaluate_log(
    log: Log | Sequence[Log],
    *,
    transport: str | None = None,
    nodes: int | None = None,
    threshold: str | float | Sequence[str] = (),
    data: str | Path | Sequence[str | Path] = (),
    check: str | None = None,
    tolerance: float | None = None,
    accelerator: str = "",
    parameters: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The report on logs, or folders of them. With no `check`, each is an all-reduce, with no tolerance."""
    logs = list(log) if isinstance(log, Sequence) and not isinstance(log, str) else [log]
    thresholds = [str(threshold)] if isinstance(threshold, str | int | float) else threshold
    folders = [data] if isinstance(data, str | Path) else data
    checked = None if tolerance is None else parse_tolerance(str(tolerance))
    return judge_bare_logs(
        logs, LogRules(check, thresholds, transport, nodes, checked, accelerator, parameters or {}), folders
    ).as_json()


def render_report(report: dict[str, Any], name: str, *, verbose: bool = False) -> str:
    """A report that `evaluate` returned, in the format of that name."""
    return reports.render(report_from(report, "the report"), name, Style(verbose))
