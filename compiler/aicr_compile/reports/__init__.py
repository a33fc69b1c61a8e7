"""One report, in each output format."""

import json
from collections.abc import Callable

from aicr_compile.core.errors import input_error, suggest
from aicr_compile.formats.report import Report
from aicr_compile.reports import ctrf, junit, markdown, page, spreadsheet, text


def _as_json(report: Report) -> str:
    return json.dumps(report.as_json(), indent=2, allow_nan=False) + "\n"


FORMATS: dict[str, Callable[[Report], str]] = {
    "text": text.render,
    "json": _as_json,
    "ctrf": ctrf.render,
    "junit": junit.render,
    "markdown": markdown.render,
    "html": page.render,
    "csv": spreadsheet.render,
}


def check_format(name: str) -> None:
    """Raises InputError unless there is such a format."""
    if name not in FORMATS:
        raise input_error("--format", f"unknown format {name!r}", suggest(name, FORMATS))


def render(report: Report, name: str) -> str:
    """The report in the format of that name."""
    check_format(name)
    return FORMATS[name](report)
