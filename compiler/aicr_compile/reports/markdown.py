"""For a pull request."""

from collections.abc import Iterator, Sequence

from msgspec import UNSET

from aicr_compile.core.markup import code, fenced, markdown, markdown_table
from aicr_compile.formats.report import Report, ReportedFinding, ReportedRun
from aicr_compile.reports.answer import Trouble, answer_of
from aicr_compile.reports.common import (
    SIMULATED,
    facts,
    figure,
    findings,
    needs,
    place_of,
    unsettled_nodes,
    with_code,
)

MOST_ROWS = 100
MOST_DETAILS = 10
_MOST_CHARACTERS = 60_000  # A comment on GitHub holds 65,536.
_CUT = "This is cut short. The HTML and JSON reports hold every run and node."


def render(report: Report) -> str:
    """The whole report, in this format."""
    answer = answer_of(report)
    head = [f"- **Faulty**: {', '.join(map(code, answer.faulty[:MOST_ROWS]))}"] if answer.faulty else []
    head += (f"- {name}: {code(value)}" for name, value in answer.origin)
    head += (f"- Tested: {markdown(line)}" for line in answer.tested or ["nothing"])
    head += (f"- Not tested: {markdown(line)}" for line in answer.not_tested)
    parts = [
        f"## Acceptance: {report.verdict.upper()}",
        f"**{SIMULATED}**" if report.simulated else "",
        markdown(report.summary),
        "\n".join(head),
        *(part for trouble in answer.troubles for part in _trouble(trouble)),
        *map(markdown, report.notes),
        *_tables(report),
    ]
    if report.nodes is UNSET:
        repeats = {id(run) for trouble in answer.troubles for run in trouble.runs[1:]}
        runs = [run for run in report.runs if id(run) not in repeats]
        parts += (part for run in runs[:MOST_DETAILS] for part in _run(run))
    text = ""
    for part in filter(None, parts):
        if len(text) + len(part) > _MOST_CHARACTERS:
            return f"{text}{_CUT}\n"
        text += f"{part}\n\n"
    return text[:-1]


def _trouble(trouble: Trouble) -> Iterator[str]:
    yield f"### {markdown(trouble.title)}"
    yield "\n".join(f"- {markdown(detail)}" for detail in trouble.details[:MOST_DETAILS])
    if more := trouble.details[MOST_DETAILS:]:
        yield f"And {len(more):,} more."
    if finding := trouble.finding:
        yield f"Such as in {code(trouble.runs[0].name)}: {markdown(with_code(finding))}."
        yield _quotes(finding)
    yield f"**Next**: {markdown(trouble.next)}" if trouble.next else ""


def _tables(report: Report) -> Iterator[str]:
    nodes = [(code(node.name), node.status, markdown(node.reason)) for node in unsettled_nodes(report)]
    shown = (run for run in report.runs if report.nodes is UNSET or run.outlier or run.other_failures)
    runs = [(code(run.name), run.verdict, markdown(figure(run)), code(needs(run))) for run in shown]
    constraints = [
        (code(item.name), code(item.expected), item.status.replace("-", " "), markdown(item.detail))
        for item in report.constraints
    ]
    yield from _table(("Node", "Status", "Reason"), nodes)
    yield from _table(("Run", "Verdict", "Measured", "Needs"), runs)
    yield from _table(("Constraint", "Expected", "Status", "Detail"), constraints)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    yield markdown_table(header, rows[:MOST_ROWS]) if rows else ""
    yield _CUT if rows[MOST_ROWS:] else ""


def _run(run: ReportedRun) -> Iterator[str]:
    yield f"### {code(run.name)}: {run.verdict}"
    yield "\n".join(f"- {name}: {code(value)}" for name, value in facts(run))
    for finding in findings(run):
        yield f"**{finding.verdict}**: {markdown(with_code(finding))}. {markdown(finding.next)}".strip()
        yield _quotes(finding)


def _quotes(finding: ReportedFinding) -> str:
    lines = [f"{place_of(quote)}: {quote.text}" for quote in finding.lines]
    return fenced("\n".join(lines)) if lines else ""
