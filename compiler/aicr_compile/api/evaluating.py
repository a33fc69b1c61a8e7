"""Evaluating, for programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from aicr_compile import reports
from aicr_compile.api.bare_log import LogRules, judge_bare_log
from aicr_compile.evaluator.evaluate import Evaluation, evaluate_bundle
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.snapshot import Snapshot
from aicr_compile.formats.files import read_sweep_report
from aicr_compile.formats.report import report_from
from aicr_compile.formats.stored import StoredBundle
from aicr_compile.formats.threshold import parse_tolerance


def evaluate(
    bundle: str | Path,
    evidence: str | Path,
    *,
    snapshot: str | Path | None = None,
    previous: str | Path | None = None,
    tolerance: float | None = None,
    strict: bool = False,
) -> dict[str, Any]:
    """The report, as `evaluate --format json` prints it."""
    checked = None if tolerance is None else parse_tolerance(str(tolerance))
    return evaluate_stored(
        StoredBundle(Path(bundle)), evidence, snapshot, previous, checked, strict
    ).report.as_json()


def evaluate_stored(
    bundle: StoredBundle,
    evidence: str | Path,
    snapshot: str | Path | None,
    previous: str | Path | None,
    tolerance: float | None,
    strict: bool,
) -> Evaluation:
    """Opens the files, and judges."""
    return evaluate_bundle(
        bundle.index,
        EvidenceFolder(Path(evidence)),
        snapshot=Snapshot(Path(snapshot)) if snapshot else None,
        previous=read_sweep_report(Path(previous)) if previous else None,
        tolerance=tolerance,
        strict=strict,
    )


def evaluate_log(
    log: str | Path | BinaryIO,
    *,
    transport: str | None = None,
    nodes: int | None = None,
    threshold: str | Sequence[str] = (),
    data: Sequence[str | Path] = (),
    check: str | None = None,
    tolerance: float | None = None,
    accelerator: str = "",
    parameters: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The report on one log, by the rules of `check`. With none, it is an all-reduce, with no tolerance."""
    thresholds = [threshold] if isinstance(threshold, str) else threshold
    checked = None if tolerance is None else parse_tolerance(str(tolerance))
    return judge_bare_log(
        log, LogRules(check, thresholds, transport, nodes, checked, accelerator, parameters or {}), data
    ).as_json()


def render_report(report: dict[str, Any], name: str) -> str:
    """A report that `evaluate` returned, in the format of that name."""
    return reports.render(report_from(report, "the report"), name)
