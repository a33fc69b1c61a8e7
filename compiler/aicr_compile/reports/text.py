"""For a terminal: 80 columns, with the answer on the first screen."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from msgspec import UNSET

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count, printable, text_table
from aicr_compile.formats.report import Report, ReportedFinding, ReportedRun
from aicr_compile.reports.answer import Answer, Trouble, answer_of
from aicr_compile.reports.common import (
    SIMULATED,
    Style,
    facts,
    figure,
    findings,
    needs,
    noteworthy,
    place_of,
    unsettled_nodes,
    with_code,
)

WIDTH = 80
# Without --verbose:
MOST_RUNS = 20
MOST_TROUBLES = 12
MOST_DETAILS = 8
MOST_NAMES = 32
_COLOURS = {"fail": "1;31", "inconclusive": "1;33", "pass": "1;32"}
Section = Iterable[str]


def render(report: Report, style: Style) -> str:
    """The whole report, in this format."""
    answer = answer_of(report)
    pen = _Pen(style)
    verdict = pen.paint(report.verdict, _wrap(report.summary, f"{report.verdict.upper()}: "))
    body = _fleet(report, answer, pen) if report.nodes is not UNSET else _runs(report, answer, pen)
    sections = [[SIMULATED] if report.simulated else [], verdict, pen.head(answer), *body]
    sections += (_wrap(note, "Note: ") for note in report.notes)
    sections.append(verdict)  # again, for whoever sees only the end
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _fleet(report: Report, answer: Answer, pen: "_Pen") -> Iterator[Section]:
    shown = answer.troubles if pen.verbose else answer.troubles[:MOST_TROUBLES]
    yield from map(pen.trouble, shown)
    runs = noteworthy(report)
    nodes = unsettled_nodes(report)
    if not pen.verbose:
        yield _constraints(report, "warning")
        if runs or nodes:
            hidden = len(answer.troubles) - len(shown)
            left = f"{count(hidden, 'more cause')}, " if hidden else ""
            yield _wrap(
                f"{left}{count(len(nodes), 'node')} and {count(len(runs), 'run')}.", "--verbose shows ", 2
            )
        return
    if nodes:
        yield [
            "Nodes",
            *(line for n in nodes for line in _wrap(f"{n.name}: {n.reason}", f"  {n.status:<9} ")),
        ]
    yield _table(runs)
    yield from map(_details, runs)
    yield _constraints(report)


def _runs(report: Report, answer: Answer, pen: "_Pen") -> Iterator[Section]:
    """With no fleet to diagnose, a run's own findings are the causes."""
    runs = sorted(report.runs, key=lambda run: ("fail", "inconclusive", "skipped", "pass").index(run.verdict))
    if pen.verbose:
        yield from (_table(runs), *map(_details, runs), _constraints(report))
        return
    yield _table(runs[:MOST_RUNS])
    for trouble in answer.troubles:
        if not trouble.runs:
            continue
        first, *alike = trouble.runs
        others = abbreviate(run.name for run in alike)
        yield [*_details(first), *_wrap(others, f"  {count(len(alike), 'more run')} like it: ", 4)]
    yield from (_details(run) for run in runs[:MOST_RUNS] if run.verdict in ("pass", "skipped"))
    if len(runs) > MOST_RUNS:
        yield [f"--verbose shows all {count(len(runs), 'run')}."]
    yield _constraints(report)


class _Pen:
    """Colour goes on last, around lines that hold no escape code of anyone else's."""

    def __init__(self, style: Style) -> None:
        self.verbose, self._colour = style

    def paint(self, verdict: str, lines: list[str]) -> list[str]:
        return [f"\x1b[{_COLOURS[verdict]}m{line}\x1b[0m" for line in lines] if self._colour else lines

    def head(self, answer: Answer) -> Iterator[str]:
        most = len(answer.faulty) + len(answer.suspect) if self.verbose else MOST_NAMES
        yield from self.paint("fail", _wrap(abbreviate(answer.faulty, most), _label("Faulty")))
        suspects = abbreviate(answer.suspect, most if self.verbose else MOST_DETAILS)
        yield from self.paint("inconclusive", _wrap(suspects, _label("Suspect")))
        for name, value in answer.origin:
            yield from _wrap(value, _label(name))
        for name, lines in (("Tested", answer.tested or ["nothing"]), ("Not tested", answer.not_tested)):
            for number, line in enumerate(lines):
                yield from _wrap(line, _label("" if number else name))

    def trouble(self, trouble: Trouble) -> Iterator[str]:
        yield from self.paint(trouble.verdict, _wrap(trouble.title, "", 2))
        shown = trouble.details if self.verbose else trouble.details[:MOST_DETAILS]
        for detail in shown:
            yield from _wrap(detail, "  - ")
        if more := len(trouble.details) - len(shown):
            yield f"  - and {more:,} more"
        if finding := trouble.finding:
            yield from _finding(finding, f"  {'Seen' if len(trouble.runs) == 1 else 'Such as'}: ", quotes=2)
        yield from _wrap(trouble.next, "  Next: ", 4)


def _label(name: str) -> str:
    return f"{name:<11}"


def _wrap(text: str, first: str, indent: int | None = None) -> list[str]:
    hanging = " " * (len(first) if indent is None else indent)
    words = " ".join(printable(text).split())
    return textwrap.wrap(
        words, WIDTH, initial_indent=printable(first), subsequent_indent=hanging, break_on_hyphens=False
    )


def _middle_cut(name: str, width: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= width else f"{name[: width // 2 - 2]}...{name[-(width - width // 2 - 1) :]}"


def _table(runs: Sequence[ReportedRun]) -> list[str]:
    header = ("VERDICT", "MEASURED", "NEEDS")
    rows = [(run.verdict.upper(), figure(run), needs(run)) for run in runs]
    room = WIDTH - 6 - sum(max(map(len, column)) for column in zip(header, *rows, strict=True))
    named = [(_middle_cut(run.name, max(room, 12)), *row) for run, row in zip(runs, rows, strict=True)]
    return [text_table(("RUN", *header), named)] if runs else []


def _details(run: ReportedRun) -> list[str]:
    lines = _wrap(f"{run.name}: {run.verdict}" + (" (an earlier round)" if run.previous else ""), "", 2)
    for name, value in facts(run):
        lines += _wrap(value, f"  {name:<6} ")
    for finding in findings(run):
        lines += _finding(finding, f"  [{finding.verdict}] ", quotes=len(finding.lines))
        lines += _wrap(finding.next, "    Next: ")
    return lines


def _finding(finding: ReportedFinding, label: str, quotes: int) -> Iterator[str]:
    yield from _wrap(with_code(finding), label, 4)
    for quote in finding.lines[:quotes]:
        yield from _wrap(f"{place_of(quote)} | {quote.text}", " " * max(4, 8 - len(str(quote.line))), 11)


def _constraints(report: Report, only: str = "") -> list[str]:
    lines = [
        line
        for item in report.constraints
        if only in ("", item.status)
        for line in _wrap(
            f"{item.name} {item.expected}: {item.detail}", f"  {item.status.replace('-', ' '):<12} "
        )
    ]
    return ["Constraints", *lines] if lines else []
