"""A difference between two reports, as text, Markdown or JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import code, count, markdown, markdown_table, printable
from aicr_compile.reports.common import SIMULATED, amount
from aicr_compile.reports.report_diff import ReportDiff

_TITLES = {
    "verdict": "Verdict",
    "status": "Status",
    "came": "Came",
    "went": "Went",
    "check": "Check",
    "driver": "Driver",
    "vbios": "VBIOS",
    "image": "Image",
}
_MOST_NAMES = 8
_MOST_ROWS = 100


def _rows(difference: ReportDiff) -> list[tuple[str, ...]]:
    """What changed alike is told once, and what got worse first: a mark, what, who, old and new."""
    alike: dict[tuple[bool, str, str, str], list[str]] = defaultdict(list)
    for change in difference.changes:
        alike[change.worse, _TITLES[change.kind], change.old or "-", change.new or "-"].append(change.name)
    for item in sorted(difference.regressions, key=lambda item: -abs(item.change)):
        what = f"{item.check} {item.metric}" + (f" on {item.size:,} nodes" if item.size > 1 else "")
        now = f"{amount(item.new, item.unit)} ({item.change:+.1%})"
        alike[True, what, amount(item.old, item.unit), now].append(item.name)
    rows = sorted(alike.items(), key=lambda row: not row[0][0])
    return [
        ("worse" if worse else "", what, abbreviate(names, _MOST_NAMES), old, new)
        for (worse, what, old, new), names in rows
    ]


def _head(difference: ReportDiff) -> Iterator[str]:
    if difference.old.simulated or difference.new.simulated:
        yield SIMULATED
    compared = f"{count(difference.compared, 'figure')} had like runs to compare."
    yield f"{'Something' if difference.worse else 'Nothing'} got worse. {compared}"
    for name, side in (("Old", difference.old), ("New", difference.new)):
        yield f"{name}: {side.verdict}; date {side.date}; cluster {side.cluster}"


def as_text(difference: ReportDiff) -> str:
    """A line for each change."""
    lines = [f"{mark:<6} {what}: {who}: {old} -> {new}" for mark, what, who, old, new in _rows(difference)]
    gap = [""] if lines else []
    one_each = [" ".join(line.splitlines()) for line in (*_head(difference), *gap, *lines)]
    return printable("\n".join(one_each)) + "\n"


def as_markdown(difference: ReportDiff) -> str:
    """Short enough for a comment."""
    rows = [(mark, markdown(what), *map(code, rest)) for mark, what, *rest in _rows(difference)]
    parts = ["## Changes since the last report", *map(markdown, _head(difference))]
    parts += [markdown_table(("", "What", "Of", "Old", "New"), rows[:_MOST_ROWS])] if rows else []
    parts += [f"And {len(rows) - _MOST_ROWS:,} more, which the JSON has."] if rows[_MOST_ROWS:] else []
    return "\n\n".join(parts) + "\n"


def as_json(difference: ReportDiff) -> str:
    """Every change."""
    return json.dumps(difference.as_json(), indent=2) + "\n"
