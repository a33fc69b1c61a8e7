"""evaluate."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from aicr_compile.api.bare_log import Log, LogRules, judge_bare_logs, log_files
from aicr_compile.api.evaluating import judge_bundle, read_rules
from aicr_compile.api.patches import write_patches
from aicr_compile.api.rma import write_rma
from aicr_compile.cli.flags import DataFolders, OutputFile, ReportFormat, Tolerance, pairs
from aicr_compile.cli.guard import refuse_inside_bundle, refuse_overwriting
from aicr_compile.cli.output import BY_VERDICT, emit, say, wants_colour, warn
from aicr_compile.cli.parameters import Argument, Option
from aicr_compile.core.errors import input_error
from aicr_compile.core.files import real_path
from aicr_compile.core.markup import count
from aicr_compile.evaluator.evaluate import Evaluation
from aicr_compile.evaluator.quarantine import quarantine_files
from aicr_compile.formats.bundle import INDEX
from aicr_compile.formats.stored import StoredBundle
from aicr_compile.formats.threshold import parse_tolerance
from aicr_compile.reports import check_format, render
from aicr_compile.reports.common import Style

_FORMAT_OF_SUFFIX = {".json": "json", ".html": "html", ".csv": "csv", ".md": "markdown", ".xml": "junit"}


def evaluate_command(
    paths: Annotated[
        list[Path] | None, Argument(metavar="[DIR]", help="A bundle; or, after --log, more logs.")
    ] = None,
    evidence: Annotated[Path | None, Option(metavar="DIR", help="What `run` or `collect` saved.")] = None,
    snapshot: Annotated[
        Path | None, Option(metavar="FILE", help="An aicr Snapshot, for the recipe's constraints.")
    ] = None,
    previous: Annotated[
        Path | None, Option(metavar="REPORT", help="The JSON report of the round or step before.")
    ] = None,
    quarantine: Annotated[
        Path | None, Option(metavar="DIR", help="Write patches for the faulty nodes here.")
    ] = None,
    rma: Annotated[
        Path | None, Option(metavar="DIR", help="Write a folder here for each faulty node, for its vendor.")
    ] = None,
    attempt: Annotated[
        str | None, Option(metavar="ID", help="Its id, or its number from 1. Default: the latest.")
    ] = None,
    max_age: Annotated[
        str | None, Option(metavar="DURATION", help="Older evidence is inconclusive. Such as 24h.")
    ] = None,
    tolerance: Tolerance = None,
    strict: Annotated[
        bool,
        Option(
            "--strict", help="Also count failures of other attempts, and constraints that warn or go unread."
        ),
    ] = False,
    log: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A log, a folder of logs, or - for stdin. Repeatable."),
    ] = None,
    check: Annotated[
        str | None,
        Option("--as", metavar="CHECK", help="The check that wrote it. Default: an NCCL all-reduce."),
    ] = None,
    transport: Annotated[str | None, Option(metavar="NAME", help="Such as efa, ib or any.")] = None,
    nodes: Annotated[int | None, Option(metavar="N", help="The hosts that must take part.")] = None,
    threshold: Annotated[
        list[str] | None,
        Option(metavar="EXPR", help='Such as ">= 300" or "algbw >= 150". Repeatable.'),
    ] = None,
    accelerator: Annotated[
        str | None, Option(metavar="NAME", help="The GPU, for its usual count and shipped floors.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Such as gpusPerNode or dcgmLevel."),
    ] = None,
    data: DataFolders = None,
    form: ReportFormat = "text",
    output: OutputFile = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="As text, also show every node and run.")
    ] = False,
) -> None:
    """Judge evidence, offline. The exit code is the verdict.

    \b
    Examples:
      aicr-compile evaluate out --evidence evidence --format html -o report.html
      aicr-compile evaluate --log nccl.log --transport efa --nodes 2 --threshold ">= 300"
      aicr-compile evaluate --log fio.log --as disk-read --data site --threshold ">= 2000"
    """
    check_format(form)
    allowed = None if tolerance is None else parse_tolerance(tolerance)
    for_log = {
        "--transport": transport,
        "--nodes": nodes,
        "--threshold": threshold or None,
        "--as": check,
        "--accelerator": accelerator,
        "--set": settings or None,
    }
    for_bundle = {
        "DIR": next((path for path in paths or () if (path / INDEX).exists()), None),
        "--attempt": attempt,
        "--max-age": max_age,
        "--evidence": evidence,
        "--snapshot": snapshot,
        "--previous": previous,
        "--quarantine": quarantine,
        "--rma": rma,
        "--tolerance": None if check else allowed or None,
    }
    if log:
        _refuse_given(for_bundle, "this goes with a bundle, not with --log")
        rules = LogRules(
            check, threshold or (), transport, nodes, allowed, accelerator or "", pairs("--set", settings)
        )
        report = judge_bare_logs(_logs([*log, *(paths or ())], output, data or ()), rules, data or ())
    else:
        _refuse_given(for_log | {"--data": data or None}, "this goes with --log only")
        if not paths or len(paths) > 1 or not evidence:
            raise input_error("evaluate", "it needs one bundle and --evidence DIR, or --log FILE")
        bundle = StoredBundle(paths[0])
        refuse_overwriting(output, (snapshot, previous))
        _check_folders(bundle, evidence, quarantine, rma)
        chosen = read_rules(snapshot, previous, allowed, strict, attempt, max_age)
        evaluation = judge_bundle(bundle.index, evidence, chosen)
        _write_folders(evaluation, bundle, evidence, quarantine, rma)
        report = evaluation.report
    if output and form == "text" and (meant := _FORMAT_OF_SUFFIX.get(output.suffix.lower())):
        warn("-o", f"{output} gets plain text", f"add --format {meant}")
    emit(render(report, form, Style(verbose, wants_colour(output))), output)
    raise SystemExit(BY_VERDICT[report.verdict])


def _refuse_given(flags: Mapping[str, object], why: str) -> None:
    for flag, value in flags.items():
        if value is not None:
            raise input_error(flag, why)


def _check_folders(bundle: StoredBundle, evidence: Path, quarantine: Path | None, rma: Path | None) -> None:
    for flag, folder in (("--quarantine", quarantine), ("--rma", rma)):
        if not folder:
            continue
        refuse_inside_bundle(flag, folder)
        if not bundle.index.sweep:
            raise input_error(flag, "only a sweep can tell which node is at fault", "build with --sweep")
    if rma and real_path(rma).is_relative_to(real_path(evidence)):
        raise input_error("--rma", f"{rma} is inside the evidence", "name a place beside it")


def _write_folders(
    evaluation: Evaluation, bundle: StoredBundle, evidence: Path, quarantine: Path | None, rma: Path | None
) -> None:
    if quarantine:
        files = quarantine_files(evaluation, bundle.index)
        write_patches(files, quarantine)
        say(f"wrote {len(files) - 1} patch(es) to {quarantine}; nothing was applied")
    if rma:
        say(f"wrote {count(write_rma(evaluation, bundle, [evidence], rma), 'folder')} to {rma}")


def _logs(paths: Sequence[Path], output: Path | None, data: Sequence[Path]) -> list[Log]:
    files = [found for path in dict.fromkeys(paths) if str(path) != "-" for found in log_files(path)]
    from_stdin = Path("-") in paths
    if from_stdin and sys.stdin is None:
        raise input_error("--log", "standard input is closed")
    refuse_overwriting(output, [*files, "/dev/stdin" if from_stdin else None], data)
    return [*files, sys.stdin.buffer] if from_stdin else [*files]
