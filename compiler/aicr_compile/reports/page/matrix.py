"""The bandwidth between groups, from the pairs that no faulty node has spoilt."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from aicr_compile.formats.report import Report, ReportedGroup, ReportedRun
from aicr_compile.reports.answer import causes_of

MOST_GROUPS = 32
_MOST_MATRICES = 8


class Cell(NamedTuple):
    """The median of the pairs between two groups. It has failed if most of them have."""

    figure: float
    verdict: str
    runs: int


class Matrix(NamedTuple):
    """One check at one level. The diagonal holds the pairs inside each group."""

    check: str
    label: str
    unit: str
    rows: list[tuple[str, list[Cell | None]]]
    left_out: int  # groups with fewer failures than those shown


def matrices(report: Report) -> list[Matrix]:
    """For each check and level whose pairs join two groups."""
    return list(_matrices(report))[:_MOST_MATRICES]


def _matrices(report: Report) -> Iterator[Matrix]:
    levels: dict[str, list[ReportedGroup]] = defaultdict(list)
    for group in sorted(report.groups or (), key=lambda group: -len(group.path)):
        levels[group.label].append(group)
    pairs: dict[str, list[ReportedRun]] = defaultdict(list)
    of_a_node = {name for cause in causes_of(report) if cause.cause.is_a_node for name in cause.runs}
    for run in report.runs:
        if run.name in of_a_node:
            continue
        if len(run.nodes) == 2 and run.figure is not None and not run.is_superseded:
            pairs[run.check].append(run)
    for check, runs in pairs.items():
        yield from filter(None, (_matrix(check, runs, groups) for groups in levels.values()))


def _matrix(check: str, runs: Sequence[ReportedRun], groups: Sequence[ReportedGroup]) -> Matrix | None:
    place = {node: number for number, group in enumerate(groups) for node in group.nodes}
    between: dict[frozenset[int], list[ReportedRun]] = defaultdict(list)
    for run in runs:
        if all(node in place for node in run.nodes):
            between[frozenset(place[node] for node in run.nodes)].append(run)
    if all(len(ends) == 1 for ends in between):
        return None
    cells = {ends: _cell(own) for ends, own in between.items()}
    failures = Counter(end for ends, cell in cells.items() if cell.verdict == "fail" for end in ends)
    shown = sorted(sorted(range(len(groups)), key=lambda number: -failures[number])[:MOST_GROUPS])
    repeats = len({group.value for group in groups}) < len(groups)
    rows = [
        (
            "/".join(groups[row].path[0 if repeats else -1 :]),
            [cells.get(frozenset((row, end))) for end in shown],
        )
        for row in shown
    ]
    return Matrix(
        check,
        groups[0].label,
        runs[0].measure.unit if runs[0].measure else "",
        rows,
        len(groups) - len(shown),
    )


def _cell(runs: Sequence[ReportedRun]) -> Cell:
    failed = sum(run.verdict == "fail" for run in runs)
    return Cell(
        median(run.figure or 0 for run in runs), "fail" if 2 * failed > len(runs) else "pass", len(runs)
    )
