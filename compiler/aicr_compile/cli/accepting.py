"""accept."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from aicr_compile.api.accepting import Acceptance, accept
from aicr_compile.applier.session import Session
from aicr_compile.cli.cluster import cluster_flags, exit_for
from aicr_compile.cli.flags import ReportFormat
from aicr_compile.cli.guard import refuse_inside_bundle
from aicr_compile.cli.input_flags import Given, input_flags
from aicr_compile.cli.output import BY_VERDICT, INCONCLUSIVE, emit, say, wants_colour
from aicr_compile.cli.parameters import Option, with_flags
from aicr_compile.cli.progress import Progress
from aicr_compile.cli.running import Adjustment, Owning, Verbose, owning_flags, waiting_flags
from aicr_compile.core.errors import input_error
from aicr_compile.reports import check_format, render
from aicr_compile.reports.common import Style


@with_flags(given=input_flags, open_session=cluster_flags, waiting=waiting_flags, owning=owning_flags)
def accept_command(
    given: Given,
    open_session: Callable[[], Session],
    waiting: Adjustment,
    owning: Owning,
    folder: Annotated[
        Path, Option("--dir", metavar="DIR", help="Where to keep every step, and the reports.")
    ],
    form: ReportFormat = "text",
    verbose: Verbose = False,
) -> None:
    """Build, run and evaluate a campaign until it is done. Run it again to go on.

    \b
    Examples:
      aicr-compile accept --intent training --campaign acceptance --dir delivery
      aicr-compile accept --intent training --campaign acceptance --dir delivery --repaired gpu-17
    """
    check_format(form)
    inputs = given.inputs
    if not inputs.campaign:
        raise input_error("--campaign", "accept needs a campaign", "add --campaign acceptance, or fabric")
    if inputs.previous:
        raise input_error("--previous", "accept finds the earlier steps in --dir")
    refuse_inside_bundle("--dir", folder)
    session = owning.adjust(waiting(open_session()))
    task = Acceptance(
        inputs,
        folder,
        owning.options,
        session,
        lambda bundle, evidence: Progress(bundle, evidence, None, verbose),
    )
    report, stopped_by, problems = accept(task)
    if stopped_by and not report and not stopped_by.is_over_budget:
        raise stopped_by
    if report:
        emit(render(report, form, Style(verbose, wants_colour())))
        if any(node.status == "faulty" for node in report.nodes or ()):
            say(f"the reports are in {folder}, and so are the quarantine patches; none was applied")
        else:
            say(f"the reports are in {folder}")
    if problems:
        leaving = exit_for(problems)
        say("the campaign stopped within a step. The same command goes on with it")
        raise leaving
    is_done = bool(report and report.campaign and report.campaign.done)
    if stopped_by and (stopped_by.is_over_budget or not is_done):
        say(str(stopped_by.diagnostics[0]._replace(severity="stopped")))
        raise SystemExit(BY_VERDICT["fail"] if report and report.verdict == "fail" else INCONCLUSIVE)
    raise SystemExit(BY_VERDICT[report.verdict] if report else INCONCLUSIVE)
