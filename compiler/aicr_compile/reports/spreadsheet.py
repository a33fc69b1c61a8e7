"""CSV: the nodes of a sweep, or else the runs."""

import csv
import io

from msgspec import UNSET

from aicr_compile.core.markup import printable
from aicr_compile.formats.report import CURVE_METRIC, Report
from aicr_compile.reports.common import when, where


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = " ".join(printable(text).split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def render(report: Report) -> str:
    """The whole report, in this format."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    mark = "SIMULATED: " if report.simulated else ""
    # A CSV file has no heading, so each row repeats what holds for the whole report.
    about = {
        "date": when(report),
        "cluster": where(report),
        "overall": report.verdict,
        "notes": "; ".join(report.notes),
    }
    shared = [_cell(text) for text in about.values()]
    if report.nodes is not UNSET:
        writer.writerow(("name", "status", "reason", *about))
        for node in report.nodes:
            writer.writerow((_cell(node.name), node.status, _cell(mark + node.reason), *shared))
    else:
        writer.writerow(("name", "verdict", CURVE_METRIC, "reason", "metric", "value", "unit", *about))
        for run in report.runs:
            reason = _cell(mark + "; ".join(run.reasons))
            metric, unit = (run.headline.metric, run.headline.unit) if run.headline else ("", "")
            measured = (_cell(metric), run.figure, _cell(unit))
            writer.writerow(
                (_cell(run.name), run.verdict, run.metrics[CURVE_METRIC], reason, *measured, *shared)
            )
    return out.getvalue()
