"""run and collect."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from aicr_compile.applier.attempt import attempting, note_cluster
from aicr_compile.applier.collect import collect_bundle
from aicr_compile.applier.runner import RunOptions, run_bundle
from aicr_compile.applier.session import Session
from aicr_compile.cli.cluster import CopySecret, TeardownTimeout, cluster_flags, exit_for
from aicr_compile.cli.flags import BundleFolder, ReportFormat, Tolerance, namespaced, with_flags
from aicr_compile.cli.guard import refuse_inside_bundle
from aicr_compile.cli.output import BY_VERDICT, INCONCLUSIVE, OK, emit, say
from aicr_compile.core.duration import parse_duration
from aicr_compile.core.errors import input_error
from aicr_compile.core.files import check_writable
from aicr_compile.evaluator.evaluate import Rules, evaluate_bundle
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.files import read_sweep_report
from aicr_compile.formats.stored import StoredBundle
from aicr_compile.formats.threshold import parse_tolerance
from aicr_compile.reports import check_format, render

Evidence = Annotated[Path, Option(metavar="DIR", help="Where to save the evidence.")]


Timeout = Annotated[
    str | None,
    Option(metavar="DURATION", help="For each run, such as 30m. Default: its deadline in the bundle."),
]


Grace = Annotated[
    str, Option(metavar="DURATION", help="How long a pod may be unschedulable, or unable to pull its image.")
]


def _limits(timeout: str | None, grace: str) -> tuple[float | None, float]:
    return parse_duration(timeout, "--timeout") if timeout else None, parse_duration(grace, "--grace")


def _for_runs(session: Session, timeout: float | None, grace: float) -> Session:
    """From here on a signal only asks to stop, so that evidence is saved and teardown runs."""

    def on_signal(number: int, frame: object) -> None:
        if not session.stop.is_set():
            session.stop.set()
        with suppress(OSError):  # Not through sys.stderr, whose lock this thread may hold.
            os.write(2, b"interrupted: saving evidence and tearing down, please wait\n")

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and not (
            name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        ):
            signal.signal(number, on_signal)
    if sys.platform != "win32":  # Each run of a wave holds a few connections open.
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    return replace(session, timeout=timeout, grace=grace)


def _check_evidence_folder(evidence: Path) -> None:
    refuse_inside_bundle("--evidence", evidence)
    check_writable(evidence)


@contextmanager
def _attempt_on(
    open_session: Callable[[], Session], bundle: StoredBundle, evidence: Path | None
) -> Iterator[tuple[Session, Attempt | None]]:
    """With no evidence folder it is a dry run, which is no attempt."""
    if not evidence:
        yield open_session(), None
        return
    _check_evidence_folder(evidence)
    with attempting(bundle.index, evidence) as attempt:
        session = open_session()
        note_cluster(attempt, session.kube, evidence)
        yield session, attempt


@with_flags(open_session=cluster_flags)
def run_command(
    open_session: Callable[[], Session],
    folder: BundleFolder,
    evidence: Annotated[Path | None, Option(metavar="DIR", help="Where to save the evidence.")] = None,
    timeout: Timeout = None,
    skip_preflight: Annotated[
        bool, Option("--skip-preflight", help="Do not check rights, constraints and controllers first.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Stop after the preflight and a server-side dry run.")
    ] = False,
    keep: Annotated[bool, Option("--keep", help="Leave the namespaces for `cleanup`.")] = False,
    copy_secret: CopySecret = None,
    grace: Grace = "45s",
    teardown_timeout: TeardownTimeout = "3m",
    lease_duration: Annotated[
        str, Option(metavar="DURATION", help="How long after a crash a run can be reclaimed.")
    ] = "60s",
    previous: Annotated[
        Path | None, Option(metavar="REPORT", help="The JSON report of a sweep's earlier rounds.")
    ] = None,
    tolerance: Tolerance = None,
    form: ReportFormat = "text",
) -> None:
    """Apply a bundle, wait, save the evidence, tear down, and judge.

    \b
    Examples:
      aicr-compile run out --evidence evidence
      aicr-compile run out --dry-run
    """
    check_format(form)
    bundle, earlier = StoredBundle(folder), read_sweep_report(previous) if previous else None
    allowed = None if tolerance is None else parse_tolerance(tolerance)
    if not dry_run and not evidence:
        raise input_error("--evidence", "run needs a folder for the evidence", "add --evidence DIR")
    if earlier and not bundle.index.sweep:
        raise input_error("--previous", "only a sweep has earlier rounds to merge")
    secrets = [namespaced("--copy-secret", text) for text in copy_secret or ()]
    limits = _limits(timeout, grace)
    teardown_seconds = parse_duration(teardown_timeout, "--teardown-timeout")
    lease_seconds = max(2, round(parse_duration(lease_duration, "--lease-duration")))
    with _attempt_on(open_session, bundle, None if dry_run else evidence) as (session, attempt):
        if earlier and earlier.cluster and attempt and earlier.cluster.differs_from(attempt.cluster):
            raise input_error("--previous", f"the report is of another cluster, {earlier.cluster.describe()}")
        session = replace(
            _for_runs(session, *limits), teardown_timeout=teardown_seconds, lease_seconds=lease_seconds
        )
        options = RunOptions(evidence or Path(), attempt, skip_preflight, keep, secrets)
        outcome = run_bundle(session, bundle, options)
    if not attempt:
        say("the dry run passed; nothing was created")
    if not attempt or not outcome.saved:
        raise exit_for(outcome.problems)
    rules = Rules(previous=earlier, tolerance=allowed, attempt=attempt.id)
    report = evaluate_bundle(bundle.index, EvidenceFolder(options.evidence), rules).report
    emit(render(report, form))
    raise exit_for(outcome.problems, BY_VERDICT[report.verdict])


@with_flags(open_session=cluster_flags)
def collect_command(
    open_session: Callable[[], Session],
    folder: BundleFolder,
    evidence: Evidence,
    wait: Annotated[
        bool, Option("--wait", help="Wait for each run to appear and to finish, following its logs.")
    ] = False,
    timeout: Timeout = None,
    grace: Grace = "45s",
) -> None:
    """Save the evidence of a bundle that something else applied. It only reads.

    \b
    Example:
      aicr-compile collect out --evidence evidence --wait
    """
    bundle = StoredBundle(folder)
    limits = _limits(timeout, grace)
    with _attempt_on(open_session, bundle, evidence) as (session, attempt):
        assert attempt
        results = collect_bundle(_for_runs(session, *limits), bundle, evidence, attempt, wait)
    unfinished = [result.unfinished for result in results if result.unfinished]
    for text in unfinished:
        say(f"warning: {text}")
    raise exit_for(
        [result.problem for result in results if result.problem], INCONCLUSIVE if unfinished else OK
    )
