"""For a pull request."""

from aicr_compile.core.markup import code, fenced, markdown, markdown_table
from aicr_compile.formats.report import Report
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

# A comment on GitHub holds 65,536 characters.
MOST_ROWS, MOST_DETAILS = 100, 10


def render(report: Report) -> str:
    """The whole report, in this format."""
    runs, nodes = noteworthy(report), unsettled_nodes(report)
    parts = [
        f"## Acceptance: {report.verdict.upper()}",
        *([f"**{SIMULATED}**"] if report.simulated else []),
        markdown(report.summary),
        "\n".join(f"- {name}: {code(value)}" for name, value in origin(report)),
    ]
    tables = (
        (
            ("Cause", "Next"),
            [(markdown(cause.message), markdown(cause.next)) for cause in report.causes or ()],
        ),
        (
            ("Node", "Status", "Reason"),
            [(code(node.name), node.status, markdown(node.reason)) for node in nodes],
        ),
        (
            ("Run", "Verdict", "Measured", "Needs"),
            [(code(run.name), run.verdict, markdown(figure(run)), code(needs(run))) for run in runs],
        ),
        (
            ("Constraint", "Expected", "Status", "Detail"),
            [
                (code(item.name), code(item.expected), item.status.replace("-", " "), markdown(item.detail))
                for item in report.constraints
            ],
        ),
    )
    for header, rows in tables:
        parts += [markdown_table(header, rows[:MOST_ROWS])] if rows else []
    for run in runs[:MOST_DETAILS]:
        parts += [
            f"### {code(run.name)}: {run.verdict}",
            "\n".join(f"- {name}: {code(value)}" for name, value in facts(run)),
        ]
        for finding in findings(run):
            parts.append(
                (f"**{finding.verdict}**: {markdown(finding.message)}. {markdown(finding.next)}").strip()
            )
            parts += (
                [fenced("\n".join(f"{quote.line}: {quote.text}" for quote in finding.lines))]
                if finding.lines
                else []
            )
    if len(runs) > MOST_DETAILS or len(nodes) > MOST_ROWS:
        parts.append("This is cut short. The HTML and JSON reports hold every run and node.")
    return "\n\n".join(filter(None, [*parts, *map(markdown, report.notes)])) + "\n"
