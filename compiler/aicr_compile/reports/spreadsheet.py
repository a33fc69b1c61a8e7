"""CSV: the nodes of a sweep, or else the runs."""

import csv
import io

from msgspec import UNSET

from aicr_compile.core.markup import printable
from aicr_compile.formats.report import CURVE_METRIC, Report
from aicr_compile.reports.answer import causes_of, faulty_gpus
from aicr_compile.reports.common import when, where
from aicr_compile.reports.figures import Figures


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = " ".join(printable(text).split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _node_columns(report: Report) -> dict[str, dict[str, str | float]]:
    """Each check's figure, each level's group, the faulty GPU and the next step; each by node."""
    figures = Figures(report)
    names = [node.name for node in report.nodes or ()]
    columns: dict[str, dict[str, str | float]] = {}
    for check in figures.measures:
        found = ((name, figures.of_node(name, check)) for name in names)
        columns[check] = {name: float(f"{value:.6g}") for name, value in found if value is not None}
    for group in report.groups or ():
        columns.setdefault(group.label, {}).update(dict.fromkeys(group.nodes, _cell(group.value)))
    columns["faultyGpu"] = {
        name: _cell("; ".join(gpu.describe() for gpu in faulty_gpus(figures.runs_of[name], name)))
        for name in names
    }
    members = {group.id: group.nodes for group in report.groups or ()}
    columns["next"] = {
        name: _cell(cause.next)
        for cause in causes_of(report)
        for name in cause.nodes or (members.get(cause.groups[0], []) if cause.kind != "path" else ())
    }
    return columns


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
        more = _node_columns(report)
        writer.writerow(("name", "status", "reason", *about, *map(_cell, more)))
        for node in report.nodes:
            own = (column.get(node.name, "") for column in more.values())
            writer.writerow((_cell(node.name), node.status, _cell(mark + node.reason), *shared, *own))
    else:
        writer.writerow(("name", "verdict", CURVE_METRIC, "reason", "metric", "value", "unit", *about))
        for run in report.runs:
            reason = _cell(mark + "; ".join(run.reasons))
            metric, unit = (run.measure.name, run.measure.unit) if run.measure else ("", "")
            measured = (_cell(metric), run.figure, _cell(unit))
            writer.writerow(
                (_cell(run.name), run.verdict, run.metrics[CURVE_METRIC], reason, *measured, *shared)
            )
    return out.getvalue()
