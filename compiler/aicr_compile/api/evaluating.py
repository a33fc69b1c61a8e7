from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from aicr_compile.compiler.load.catalog import load_catalog
from aicr_compile.core.errors import input_error, suggest
from aicr_compile.core.threshold import parse_threshold, parse_tolerance
from aicr_compile.evaluator.evaluate import Evaluation, evaluate_bundle, evaluate_one_log
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.logfile import chunks_of
from aicr_compile.evaluator.snapshot import Snapshot
from aicr_compile.formats.report import read_report
from aicr_compile.formats.stored import StoredBundle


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
    return evaluate_stored(StoredBundle(Path(bundle)), evidence, snapshot, previous, checked, strict).report


def evaluate_stored(
    bundle: StoredBundle,
    evidence: str | Path,
    snapshot: str | Path | None,
    previous: str | Path | None,
    tolerance: float | None,
    strict: bool,
) -> Evaluation:
    return evaluate_bundle(
        bundle.manifest,
        EvidenceFolder(Path(evidence)),
        snapshot=Snapshot(Path(snapshot)) if snapshot else None,
        previous=read_report(Path(previous)) if previous else None,
        tolerance=tolerance,
        strict=strict,
    )


def evaluate_log(
    log: str | Path | BinaryIO, *, transport: str, nodes: int, threshold: str, data: Sequence[str | Path] = ()
) -> dict[str, Any]:
    """The report on any nccl-tests log, with no tolerance. `data` folders may add transports."""
    transports, wanted = load_catalog(data)["transports"], transport.strip().lower()
    if wanted not in transports:
        raise input_error("--transport", f"unknown transport {transport!r}", suggest(wanted, transports))
    if nodes < 2:
        raise input_error("--nodes", f"a fabric joins at least 2 nodes, not {nodes}")
    source = Path(log) if isinstance(log, str) else log
    name = source.name if isinstance(source, Path) else "standard input"
    return evaluate_one_log(
        name,
        chunks_of(source),
        transports[wanted].plain(),
        nodes,
        parse_threshold(threshold, "--threshold", "GB/s"),
    )
