"""Reads a row of the results table, in any of its layouts."""

import math
import re

from aicr_compile.evaluator.findings import Quote
from aicr_compile.evaluator.parsers.nccl.benchmark import Row

ROW_START = re.compile(r"\s*\d{1,20}\s+\d{1,20}\s+[a-z][a-z0-9_]{1,15}(?:\s|$)")
FIGURE = re.compile(r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)%?|N/A", re.IGNORECASE)
_TIME_STAMP = re.compile(r"\d{4}-\d\d-\d\d\s+\d\d:\d\d:\d\d(?:\.\d+)?")
_HALF = ["time", "algbw", "busbw"]
_OLD = ["size", "count", "type", "redop", *_HALF, "error", *_HALF, "error"]
_NEW = ["size", "count", "type", "redop", "root", *_HALF, "#wrong", *_HALF, "#wrong"]
_ITERATIONS = ["i_min", "i_max", "i_p99", "i_cv%"]
_LAYOUTS = (_OLD, _NEW, [*_NEW[:9], *_ITERATIONS, *_NEW[9:], *_ITERATIONS])


def without_time_stamps(text: str) -> str:
    """With a space in place of each."""
    return _TIME_STAMP.sub(" ", text) if ":" in text else text


def header_columns(text: str) -> list[str]:
    """The names in a table's header line, or none if it is another line."""
    names = [name for name in text.removeprefix("#").split() if name != "timestamp"]
    return names if names[:2] == ["size", "count"] and "busbw" in names else []


def _guess_columns(cells: list[str]) -> list[str]:
    """For a log that has lost its head. Only the `root` column tells the old layout from the new."""
    has_root = len(cells) > 4 and cells[4] in ("-1", "0")
    return next(
        (layout for layout in _LAYOUTS if len(layout) == len(cells) and ("root" in layout) == has_root), []
    )


def parse_row(cells: list[str], columns: list[str], lines: tuple[Quote, ...]) -> Row | None:
    """None unless the out-of-place half is all there: a cut can fall in the middle of a number."""
    columns = columns or _guess_columns(cells)
    if columns[3:4] == ["redop"] and len(cells) > 3 and FIGURE.fullmatch(cells[3]):
        cells = [*cells[:3], "none", *cells[3:]]  # Older releases left it blank where nothing is reduced.
    if not columns or len(cells) <= columns.index("busbw") + 1:
        return None
    checks = [(name, cell) for name, cell in zip(columns, cells, strict=False) if name in ("#wrong", "error")]
    whole = len(cells) == len(columns)
    # `error` is a rounding difference, which only the footer can call too large.
    corrupt = len(cells) <= len(columns) and any(
        cell.lower().lstrip("-+") in ("nan", "inf") or (name == "#wrong" and _number(cell) > 0)
        for name, cell in checks
    )
    checked = [_number(cell) >= 0 for _, cell in checks]
    named = dict(zip(columns, cells, strict=False))

    def bandwidth(name: str) -> float:
        # In a row that has lost a cell, the others may be under the wrong heading.
        return _number(cells[columns.index(name)]) if whole and name in columns else math.nan

    return Row(
        size=int(cells[0]),
        busbw=bandwidth("busbw"),
        algbw=bandwidth("algbw"),
        corrupt=corrupt,
        checked=checked[:1] == [True],
        checked_in_place=checked[1] if len(checked) > 1 else None,
        whole=whole,
        reduces=named.get("redop", "none") != "none",
        rooted=named.get("root", "-1") != "-1",
        lines=lines,
    )


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan
