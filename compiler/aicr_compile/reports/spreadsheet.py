"""CSV: the nodes of a sweep, or else the runs."""

import csv
import io

from msgspec import UNSET

from aicr_compile.core.markup import printable
from aicr_compile.formats.report import CURVE_METRIC, Report


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = " ".join(printable(text).split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def render(report: Report) -> str:
    """The whole report, in this format."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    mark = "SIMULATED: " if report.simulated else ""
    if report.nodes is not UNSET:
        writer.writerow(("name", "status", "reason"))
        writer.writerows((_cell(node.name), node.status, _cell(mark + node.reason)) for node in report.nodes)
    else:
        writer.writerow(("name", "verdict", CURVE_METRIC, "reason", "metric", "value", "unit"))
        for run in report.runs:
            reason = _cell(mark + "; ".join(run.reasons))
            metric, unit = (run.headline.metric, run.headline.unit) if run.headline else ("", "")
            writer.writerow(
                (
                    _cell(run.name),
                    run.verdict,
                    run.metrics[CURVE_METRIC],
                    reason,
                    _cell(metric),
                    run.figure,
                    _cell(unit),
                )
            )
    return out.getvalue()
