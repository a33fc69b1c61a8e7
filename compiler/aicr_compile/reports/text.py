"""For a terminal: 80 columns, and no colour."""

import textwrap

from aicr_compile.core.markup import printable, text_table
from aicr_compile.formats.report import Report, ReportedRun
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

WIDTH = 80
MOST_DETAILS = 20


def _wrap(text: str, first: str, indent: int | None = None) -> list[str]:
    hanging = " " * (len(first) if indent is None else indent)
    return textwrap.wrap(
        " ".join(text.split()), WIDTH, initial_indent=first, subsequent_indent=hanging, break_on_hyphens=False
    )


def _middle_cut(name: str, width: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= width else f"{name[: width // 2 - 2]}...{name[-(width - width // 2 - 1) :]}"


def render(report: Report) -> str:
    """The whole report, in this format."""
    runs = noteworthy(report)
    sections = [[SIMULATED] if report.simulated else []]
    sections.append([line for name, value in origin(report) for line in _wrap(value, f"{name:<8} ")])
    if runs:
        rows = [(run.verdict.upper(), figure(run), needs(run)) for run in runs]
        room = (
            WIDTH
            - 6
            - sum(
                max(len(head), *(len(row[i]) for row in rows))
                for i, head in enumerate(("VERDICT", "MEASURED", "NEEDS"))
            )
        )
        named = [(_middle_cut(run.name, max(room, 12)), *row) for run, row in zip(runs, rows, strict=True)]
        sections.append([text_table(("RUN", "VERDICT", "MEASURED", "NEEDS"), named)])
    sections += map(_details, runs[:MOST_DETAILS])
    if len(runs) > MOST_DETAILS:
        sections.append(
            [f"For the other {len(runs) - MOST_DETAILS} runs' details, use --format html or json."]
        )
    if report.constraints:
        lines = (
            _wrap(
                f"{item.name} {item.expected}: {item.detail}",
                f"  {item.status.replace('-', ' '):<12} ",
            )
            for item in report.constraints
        )
        sections.append(["Constraints", *(line for wrapped in lines for line in wrapped)])
    for cause in report.causes or ():
        sections.append([*_wrap(cause.message, "Cause: "), *_wrap(cause.next, "Next:  ")])
    if nodes := unsettled_nodes(report):
        sections.append(
            [
                "Nodes",
                *(
                    line
                    for node in nodes
                    for line in _wrap(f"{node.name}: {node.reason}", f"  {node.status:<9} ")
                ),
            ]
        )
    sections += (_wrap(note, "Note: ") for note in report.notes)
    sections.append(_wrap(report.summary, f"{report.verdict.upper()}: "))
    return printable("\n\n".join("\n".join(section) for section in sections if section)) + "\n"


def _details(run: ReportedRun) -> list[str]:
    lines = _wrap(f"{run.name}: {run.verdict}" + (" (an earlier round)" if run.previous else ""), "", 2)
    for name, value in facts(run):
        lines += _wrap(value, f"  {name:<6} ")
    for finding in findings(run):
        lines += _wrap(finding.message, f"  [{finding.verdict}] ", 4)
        for quote in finding.lines:
            lines += _wrap(quote.text, f"    {quote.line:>4} | ")
        lines += _wrap(finding.next, "    Next: ")
    return lines
