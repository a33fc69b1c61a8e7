"""run and collect."""

import os
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

from aicr_compile.api.evaluating import judge_bundle
from aicr_compile.api.running import RunRequest, attempts_on_file, carry_out, find_resumption, gather
from aicr_compile.applier.runner import RunOptions, rehearse_bundle
from aicr_compile.applier.session import Session
from aicr_compile.cli.cluster import CopySecret, TeardownTimeout, cluster_flags, exit_for
from aicr_compile.cli.flags import BundleFolder, ReportFormat, Tolerance, namespaced
from aicr_compile.cli.guard import refuse_inside_bundle
from aicr_compile.cli.output import BY_VERDICT, INCONCLUSIVE, OK, emit, say, wants_colour
from aicr_compile.cli.parameters import Option, with_flags
from aicr_compile.cli.progress import Progress
from aicr_compile.core.duration import parse_duration
from aicr_compile.core.errors import input_error
from aicr_compile.core.files import check_writable
from aicr_compile.evaluator.evaluate import Rules
from aicr_compile.evaluator.rounds import refuse_foreign_report
from aicr_compile.formats.files import read_sweep_report
from aicr_compile.formats.stored import StoredBundle
from aicr_compile.formats.threshold import parse_tolerance
from aicr_compile.reports import check_format, render
from aicr_compile.reports.common import Style

Verbose = Annotated[
    bool, Option("--verbose", "-v", help="Say every change in each run's state, and report every run.")
]
Adjustment = Callable[[Session], Session]


class Owning(NamedTuple):
    """What the flags say of runs that this process creates."""

    options: RunOptions
    adjust: Adjustment


def waiting_flags(
    timeout: Annotated[
        str | None,
        Option(metavar="DURATION", help="For each run, such as 30m. Default: its deadline in the bundle."),
    ] = None,
    queue_timeout: Annotated[
        str | None, Option(metavar="DURATION", help="For a run to be admitted. Default: the bundle's, or 1h.")
    ] = None,
    grace: Annotated[
        str,
        Option(metavar="DURATION", help="How long a pod may be unschedulable, or unable to pull its image."),
    ] = "45s",
) -> Adjustment:
    """How long to wait for runs. From the session's opening on, a signal only asks to stop."""
    limit = parse_duration(timeout, "--timeout") if timeout else None
    queue_limit = parse_duration(queue_timeout, "--queue-timeout") if queue_timeout else None
    seconds = parse_duration(grace, "--grace")
    return lambda session: replace(
        _stopped_by_signals(session), timeout=limit, queue_timeout=queue_limit, grace=seconds
    )


def owning_flags(
    skip_preflight: Annotated[
        bool, Option("--skip-preflight", help="Do not check rights, constraints and controllers first.")
    ] = False,
    copy_secret: CopySecret = None,
    teardown_timeout: TeardownTimeout = "3m",
    lease_duration: Annotated[
        str, Option(metavar="DURATION", help="How soon after a crash a run can be reclaimed.")
    ] = "60s",
) -> Owning:
    """How to create runs, and to tear them down."""
    secrets = [namespaced("--copy-secret", text) for text in copy_secret or ()]
    teardown = parse_duration(teardown_timeout, "--teardown-timeout")
    lease = max(2, round(parse_duration(lease_duration, "--lease-duration")))
    return Owning(
        RunOptions(skip_preflight, copy_secrets=secrets),
        lambda session: replace(session, teardown_timeout=teardown, lease_seconds=lease),
    )


def _stopped_by_signals(session: Session) -> Session:
    """So that evidence is saved and teardown runs."""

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
    return session


def _check_evidence_folder(evidence: Path) -> None:
    refuse_inside_bundle("--evidence", evidence)
    check_writable(evidence)


def _resume_command(*more: str) -> str:
    words = sys.argv[1:]
    return shlex.join(["aicr-compile", *words, *([] if "--resume" in words else ["--resume"]), *more])


@with_flags(open_session=cluster_flags, waiting=waiting_flags, owning=owning_flags)
def run_command(
    open_session: Callable[[], Session],
    waiting: Adjustment,
    owning: Owning,
    folder: BundleFolder,
    evidence: Annotated[Path | None, Option(metavar="DIR", help="Where to save the evidence.")] = None,
    resume: Annotated[
        bool,
        Option(
            "--resume",
            help="Continue the last attempt: skip what passed or failed, and take over what is live.",
        ),
    ] = False,
    attempt: Annotated[
        str | None, Option(metavar="ID", help="With --resume: another attempt's id, or its number from 1.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Stop after the preflight and a server-side dry run.")
    ] = False,
    keep: Annotated[bool, Option("--keep", help="Leave the namespaces for `cleanup`.")] = False,
    previous: Annotated[
        Path | None, Option(metavar="REPORT", help="The JSON report of the round or step before.")
    ] = None,
    tolerance: Tolerance = None,
    form: ReportFormat = "text",
    verbose: Verbose = False,
) -> None:
    """Apply a bundle, wait, save the evidence, tear down, and judge.

    \b
    Examples:
      aicr-compile run out --evidence evidence
      aicr-compile run out --evidence evidence --resume
      aicr-compile run out --dry-run
    """
    check_format(form)
    bundle = StoredBundle(folder)
    earlier = read_sweep_report(previous) if previous else None
    allowed = None if tolerance is None else parse_tolerance(tolerance)
    if earlier:
        refuse_foreign_report(earlier, bundle.index)
    if attempt and not resume:
        raise input_error("--attempt", "this goes with --resume")
    if dry_run and resume:
        raise input_error("--resume", "a dry run is no attempt, and resumes none", "drop one of the two")

    def session() -> Session:
        return owning.adjust(waiting(open_session()))

    if dry_run:
        rehearse_bundle(session(), bundle, owning.options)
        say("the dry run passed; nothing was created")
        return
    if not evidence:
        raise input_error("--evidence", "run needs a folder for the evidence", "add --evidence DIR")
    _check_evidence_folder(evidence)
    resumption = find_resumption(bundle.index, evidence, attempt) if resume else None
    if resumption:
        settled = f"{len(resumption.settled):,} of {len(bundle.index.runs):,}"
        say(f"resuming the attempt {resumption.attempt.id}: {settled} runs are settled")
    else:
        _warn_of_starting_over(bundle, evidence)
    options = owning.options._replace(keep=keep)
    cluster = (earlier and earlier.cluster) or None
    with Progress(bundle.index, evidence, allowed, verbose) as progress:
        made, outcome = carry_out(
            session, RunRequest(bundle, evidence, options, resumption, cluster), progress
        )
    code = OK
    if outcome.saved or resumption:
        rules = Rules(previous=earlier, tolerance=allowed, attempt=made.id)
        report = judge_bundle(bundle.index, evidence, rules).report
        emit(render(report, form, Style(verbose, wants_colour())))
        code = BY_VERDICT[report.verdict]
    leaving = exit_for(outcome.problems_to_say(), code)
    if outcome.cut_short:
        say(f"this attempt was cut short. To continue it: {_resume_command()}")
    raise leaving


def _warn_of_starting_over(bundle: StoredBundle, evidence: Path) -> None:
    attempts = attempts_on_file(bundle.index, evidence)
    if attempts and attempts[-1].cut_short and len(bundle.index.runs) > 1:
        command = _resume_command("--attempt", attempts[-1].id)
        say(f"note: the last attempt was cut short, and this starts over. To continue that one: {command}")


@with_flags(open_session=cluster_flags, waiting=waiting_flags)
def collect_command(
    open_session: Callable[[], Session],
    waiting: Adjustment,
    folder: BundleFolder,
    evidence: Annotated[Path, Option(metavar="DIR", help="Where to save the evidence.")],
    wait: Annotated[
        bool, Option("--wait", help="Wait for each run to appear and to finish, following its logs.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Save the evidence of a bundle that something else applied. It only reads.

    \b
    Example:
      aicr-compile collect out --evidence evidence --wait
    """
    bundle = StoredBundle(folder)
    _check_evidence_folder(evidence)
    with Progress(bundle.index, evidence, None, verbose) as progress:
        outcome = gather(lambda: waiting(open_session()), bundle, evidence, wait, progress)
    for text in outcome.unfinished:
        say(f"warning: {text}")
    raise exit_for(outcome.problems_to_say(), INCONCLUSIVE if outcome.unfinished else OK)
