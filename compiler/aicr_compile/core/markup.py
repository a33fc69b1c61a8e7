"""Keeps users' text as text in terminals and Markdown."""

import re
from collections.abc import Iterable, Sequence

# Slow to compile, and so left until some text needs it.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    """With no escape codes, and nothing that XML forbids."""
    return text if text.isprintable() else re.sub(_CONTROL, "\ufffd", text)


def markdown(text: str) -> str:
    """One line of inline text. The zero-width space keeps a forge from reading a mention or a link."""
    escaped = re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", " ".join(printable(text).split()))
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"(@|:(?=//))", r"\1&#8203;", escaped)


def code(text: str) -> str:
    """An inline code span that is also safe in a table cell."""
    line = " ".join(printable(text).split())
    return markdown(line) if not line or "`" in line or "|" in line else f"`{line}`"


def fenced(text: str, language: str = "text") -> str:
    """A block of code, with a fence that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells must be escaped already."""
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """In aligned columns, for a terminal."""
    table = [header, *rows]
    widths = [max(len(row[column]) for row in table) for column in range(len(header))]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in table)
    return printable("\n".join(line.rstrip() for line in lines))


def count(number: int, noun: str) -> str:
    """Such as "1 run" or "1,024 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
