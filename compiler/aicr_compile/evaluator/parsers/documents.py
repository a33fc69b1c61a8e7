"""Finds the JSON documents in a log, whatever text stands around them."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from aicr_compile.evaluator.findings import Quote, quote

_OPENING = re.compile(r'\{\s*"|\[\s*\{\s*"')


class Document(NamedTuple):
    """One of them, and where it stands."""

    data: Any  # None if it cannot be read
    first_line: Quote
    start: int
    end: int


def documents(text: str) -> Iterator[Document]:
    """One that cannot be read is the last, since its parts might look whole."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    position = 0
    counted = 0
    number = 1
    while match := _OPENING.search(text, position):
        number += text.count("\n", counted, match.start())
        counted = match.start()
        said = quote(number, text[match.start() : match.start() + 400].partition("\n")[0])
        try:
            data, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            yield Document(None, said, match.start(), match.start())
            return
        yield Document(data, said, match.start(), position)


def part(data: Any, *keys: str) -> Any:
    """What lies at these keys, or None where the data has another shape."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def items(data: Any, *keys: str) -> list[Any]:
    """The list at these keys, or an empty one."""
    found = part(data, *keys)
    return found if isinstance(found, list) else []


def words(data: Any) -> str:
    """A program's own message, as one short line."""
    return " ".join(data.split())[:300] if isinstance(data, str) else ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)
