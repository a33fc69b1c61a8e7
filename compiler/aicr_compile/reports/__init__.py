"""One report, in each output format."""

import json
from importlib import import_module

from aicr_compile.core.errors import input_error, suggest
from aicr_compile.core.located import Json

_MODULES = {
    "text": "text",
    "ctrf": "ctrf",
    "junit": "junit",
    "markdown": "markdown",
    "html": "page",
    "csv": "spreadsheet",
}
FORMATS = ("text", "json", "ctrf", "junit", "markdown", "html", "csv")


def check_format(name: str) -> None:
    if name not in FORMATS:
        raise input_error("--format", f"unknown format {name!r}", suggest(name, FORMATS))


def render_report(report: Json, name: str) -> str:
    check_format(name)
    if name == "json":
        return json.dumps(report, indent=2, allow_nan=False) + "\n"
    text: str = import_module(f"{__name__}.{_MODULES[name]}").render(report)
    return text
