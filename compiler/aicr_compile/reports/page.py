"""One self-contained HTML page, with no script."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import UNSET

from aicr_compile.core.markup import count, printable
from aicr_compile.formats.report import STATUSES, Report, ReportedRun
from aicr_compile.reports import charts
from aicr_compile.reports.common import (
    SIMULATED,
    facts,
    figure,
    findings,
    needs,
    noteworthy,
    origin,
    unsettled_nodes,
)

_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


def _text(value: str) -> str:
    return html.escape(printable(value))


def _tag(word: str) -> str:
    return f'<span class="tag {_text(word)}">{_text(word.replace("-", " "))}</span>'


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f"<table><tr>{''.join(f'<th>{name}</th>' for name in header)}</tr>\n{body}</table>" if body else ""


def render(report: Report) -> str:
    """The whole report, in this format."""
    criteria = " · ".join(value for value in (report.criteria or {}).values() if value != "any")
    parts = [
        f'<p class="banner">{SIMULATED}</p>' if report.simulated else "",
        f"<h1>GPU acceptance: {_tag(report.verdict)}</h1><p>{_text(report.summary)}</p>",
        f'<p class="soft">{_text(criteria)} · bundle {_text(report.bundle_digest[:19])}</p>'
        if report.bundle_digest
        else "",
        "<dl>"
        + "".join(f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in origin(report))
        + "</dl>",
        *(f"<p>{_tag('note')} {_text(note)}</p>" for note in report.notes),
        *(_fleet(report) if report.nodes is not UNSET else ()),
    ]
    if report.constraints:
        rows = (
            (_text(item.name), _text(item.expected), _tag(item.status), _text(item.detail))
            for item in report.constraints
        )
        parts += ["<h2>Constraints</h2>", _table(("Constraint", "Expected", "Status", "Detail"), rows)]
    first = noteworthy(report)
    shown = set(map(id, first))
    parts += ["<h2>Runs</h2>", *(_run(run, opened=len(first) <= 6) for run in first)]
    if rest := [run for run in report.runs if id(run) not in shown]:
        parts += [
            f"<details><summary>{count(len(rest), 'other run')}: {_tag('pass')}</summary>",
            *(_run(run, False) for run in rest),
            "</details>",
        ]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; style-src '
        "'unsafe-inline'\">"
        f"<title>GPU acceptance: {report.verdict}</title><style>{_STYLE}</style>"
    )
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n'
        + "\n".join(filter(None, parts))
        + "\n</body></html>\n"
    )


def _fleet(report: Report) -> list[str]:
    nodes = report.nodes or []
    legend = " &nbsp; ".join(
        f'<span class="cell {status}"></span> {sum(node.status == status for node in nodes):,} {status}'
        for status in STATUSES
    )
    cells = "".join(
        f'<span class="cell {node.status}" title="{_text(node.name)}: {node.status}"></span>'
        for node in nodes
    )
    rows = ((_text(node.name), _tag(node.status), _text(node.reason)) for node in unsettled_nodes(report))
    parts = [
        "<h2>Fleet map</h2>",
        f'<p>{legend}</p><div class="map">{cells}</div><p class="soft">One cell for each node, in the '
        "order of their names.</p>",
    ]
    by_check: dict[str, list[float]] = {}
    for run in report.runs:
        if run.figure is not None and run.headline and len(run.nodes) <= 2:
            by_check.setdefault(run.check, []).append(run.figure)
    thresholds = {run.check: run.headline for run in report.runs if run.headline and len(run.nodes) <= 2}
    for check, figures in by_check.items():
        title = "Bandwidth histogram" if thresholds[check].unit == "GB/s" else "Histogram"
        parts += [f"<h2>{title}: {_text(check)}</h2>", charts.histogram(figures, thresholds[check])]
    if causes := [(_text(cause.message), _text(cause.next)) for cause in report.causes or ()]:
        parts += ["<h2>Causes</h2>", _table(("Cause", "Next"), causes)]
    table = _table(("Node", "Status", "Reason"), rows)
    return [*parts, *(["<h2>Nodes that need a look</h2>", table] if table else [])]


def _run(run: ReportedRun, opened: bool) -> str:
    marks = "".join(
        f" · {label}"
        for holds, label in ((run.outlier, "far from its peers"), (run.previous, "an earlier round"))
        if holds
    )
    measured = f" · {_text(figure(run))}, needs {_text(needs(run))}" if run.thresholds else ""
    parts = [
        f"<details{' open' if opened else ''}><summary>{_tag(run.verdict)} {_text(run.name)}<span "
        f'class="soft">{measured}{marks}</span></summary>',
        "<dl>" + "".join(f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in facts(run)) + "</dl>",
        charts.curve(run.curve or (), run.headline),
        charts.over_time(run.iterations or (), run.headline),
    ]
    for finding in findings(run):
        parts.append(f"<p>{_tag(finding.verdict)} {_text(finding.message)}</p>")
        if finding.lines:
            parts.append(
                "<pre>"
                + "\n".join(f"{quote.line:>5}  {_text(quote.text)}" for quote in finding.lines)
                + "</pre>"
            )
        if finding.next:
            parts.append(f'<p class="soft">Next: {_text(finding.next)}</p>')
    return "".join(parts) + "</details>"
