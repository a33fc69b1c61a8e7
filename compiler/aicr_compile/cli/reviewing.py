"""verify and diff."""

from pathlib import Path
from typing import Annotated, NoReturn

from aicr_compile.cli.flags import BundleFolder
from aicr_compile.cli.output import FAILED, OK, emit, emit_lines
from aicr_compile.cli.parameters import Argument, Option
from aicr_compile.core.errors import input_error, require_format
from aicr_compile.formats.files import read_report
from aicr_compile.formats.threshold import parse_tolerance
from aicr_compile.formats.verifying import open_intact, verify
from aicr_compile.reports import bundle_diff, bundle_diff_view, report_diff_view
from aicr_compile.reports.report_diff import compare_reports


def verify_command(folder: BundleFolder) -> None:
    """Check that a bundle is whole and unchanged.

    \b
    Example:
      aicr-compile verify out
    """
    found = verify(folder)
    emit_lines(found or [f"{folder} is intact"])
    raise SystemExit(FAILED if found else OK)


def diff_command(
    old: Annotated[Path, Argument(metavar="OLD", help="A bundle, or a JSON report.")],
    new: Annotated[Path, Argument(metavar="NEW", help="Another of the same kind.")],
    regression: Annotated[
        str | None,
        Option(metavar="FRACTION", help="For reports: how far a figure may fall. Default: 5%."),
    ] = None,
    form: Annotated[
        str, Option("--format", metavar="NAME", help="text, markdown, or for reports json.")
    ] = "text",
) -> None:
    """Show what changed between two bundles, or what got worse between two reports.

    \b
    Examples:
      aicr-compile diff old new --format markdown
      aicr-compile diff monday.json tuesday.json --regression 3%
    """
    for path in (old, new):
        if not path.exists():
            raise input_error(str(path), "there is no such bundle or report")
    if old.is_dir() != new.is_dir():
        folder, file = (old, new) if old.is_dir() else (new, old)
        message = f"{folder} is a folder, so a bundle, and {file} is a file, so a report"
        raise input_error("diff", message, "give two bundles, or two reports")
    if not old.is_dir():
        _diff_reports(old, new, regression or "5%", form)
    if regression:
        raise input_error("--regression", "this goes with reports, not with bundles")
    _diff_bundles(old, new, form)


def _diff_reports(old: Path, new: Path, regression: str, form: str) -> NoReturn:
    view = report_diff_view
    renderers = {"text": view.as_text, "markdown": view.as_markdown, "json": view.as_json}
    require_format(form, renderers)
    allowed = parse_tolerance(regression, "--regression")
    difference = compare_reports(read_report(old), read_report(new), allowed)
    emit(renderers[form](difference))
    raise SystemExit(FAILED if difference.worse else OK)


def _diff_bundles(old: Path, new: Path, form: str) -> NoReturn:
    renderers = {"text": bundle_diff_view.as_text, "markdown": bundle_diff_view.as_markdown}
    require_format(form, renderers)
    difference = bundle_diff.compare(open_intact(old), open_intact(new))
    emit(renderers[form](difference))
    raise SystemExit(OK if difference.is_empty else FAILED)
