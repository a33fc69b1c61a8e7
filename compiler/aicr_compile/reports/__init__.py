"""One report, in each output format."""

import json
from collections.abc import Callable

from aicr_compile.core.errors import require_format
from aicr_compile.formats.report import Report
from aicr_compile.reports import ctrf, junit, markdown, spreadsheet, text
from aicr_compile.reports.common import Style

_PLAIN = Style()


def _as_json(report: Report, style: Style) -> str:
    return json.dumps(report.as_json(), indent=2, allow_nan=False) + "\n"


def _as_page(report: Report, style: Style) -> str:
    from aicr_compile.reports.page.page import render_page  # Loaded late, since Jinja2 is slow to import.

    return render_page(report)


FORMATS: dict[str, Callable[[Report, Style], str]] = {
    "text": text.render,
    "json": _as_json,
    "ctrf": lambda report, style: ctrf.render(report),
    "junit": lambda report, style: junit.render(report),
    "markdown": lambda report, style: markdown.render(report),
    "html": _as_page,
    "csv": lambda report, style: spreadsheet.render(report),
}


def check_format(name: str) -> None:
    """Raises InputError unless there is such a format."""
    require_format(name, FORMATS)


def render(report: Report, name: str, style: Style = _PLAIN) -> str:
    """The report in the format of that name."""
    check_format(name)
    return FORMATS[name](report, style)
