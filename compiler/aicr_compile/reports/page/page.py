"""Fills page.html. Jinja2 escapes every value."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from msgspec import UNSET

from aicr_compile.core.markup import count, printable
from aicr_compile.formats.report import STATUSES, Report, ReportedRun
from aicr_compile.formats.topology import group_name
from aicr_compile.reports import common
from aicr_compile.reports.answer import answer_of
from aicr_compile.reports.figures import Figures
from aicr_compile.reports.page import charts
from aicr_compile.reports.page.fleet_map import fleet_map
from aicr_compile.reports.page.matrix import matrices

MOST_RUNS = 120  # in full, with their curves and quotes. A fleet's others are under their nodes
MOST_LINES = 200  # of any list


def render_page(report: Report) -> str:
    """The whole report, in this format."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    figures = Figures(report)
    runs = _runs_in_full(report)
    counts = Counter(node.status for node in report.nodes or ())
    page = environment.get_template("page.html").render(
        report=report,
        answer=answer_of(report),
        is_fleet=report.nodes is not UNSET,
        legend=[(status, counts[status]) for status in STATUSES],
        groups=[group for group in report.groups or () if group.status in ("faulty", "suspect")],
        level=max(report.groups, key=lambda group: len(group.path)).label if report.groups else "",
        boxes=fleet_map(report, figures),
        matrices=matrices(report),
        histograms=list(_histograms(report, figures)),
        runs=runs,
        most=MOST_LINES,
        words=common,
        charts=charts,
        count=count,
        group_name=group_name,
    )
    return printable(page) + "\n"


def _runs_in_full(report: Report) -> list[ReportedRun]:
    first = common.noteworthy(report)
    if report.nodes is UNSET:
        return first
    shown = set(map(id, first))
    rest = [run for run in report.runs if id(run) not in shown] if len(report.runs) <= MOST_RUNS else []
    return [*first, *rest][:MOST_RUNS]


def _histograms(report: Report, figures: Figures) -> Iterator[tuple[str, int, charts.Chart]]:
    for check, measure in figures.measures.items():
        size, values = figures.smallest_runs(check)
        if len(values) > 1 or report.nodes:
            latest = next(
                run for run in reversed(report.runs) if (run.check, len(run.nodes)) == (check, size)
            )
            yield check, size, charts.histogram(values, measure, latest.headline)
