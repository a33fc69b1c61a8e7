"""Splits the log of a burn-in into its iterations, as it streams by."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aicr_compile.evaluator.parsers.lines import as_utf8, count_lines

_START = re.compile(rb"aicr-compile: iteration (\d{1,9}) at (\d{1,9})s")
_END = re.compile(rb"aicr-compile: burn-in ended after (\d{1,9}) iterations at (\d{1,9})s")
_LONGEST_MARK = 200


class Mark(NamedTuple):
    """An iteration's number, from 1, and the seconds since the first began."""

    number: int
    seconds: int


class Iterations:
    """Yields the start of each, the lines before it, and its log, which must be read before the next.

    What precedes the first comes first, with no start. For a run that is no burn-in, that is all there is.
    """

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._pieces = self._split(chunks)
        self._next: Mark | None = None
        self._lines = 0
        self.end: Mark | None = None  # once the last has been read

    def __iter__(self) -> Iterator[tuple[Mark | None, int, Iterator[bytes]]]:
        while True:
            start = self._next
            self._next = None
            log = self._until_the_next()
            yield start, self._lines, log
            for _ in log:  # A parser may stop early.
                pass
            if not self._next:
                return

    def _until_the_next(self) -> Iterator[bytes]:
        for piece in self._pieces:
            if isinstance(piece, Mark):
                self._next = piece
                return
            self._lines += count_lines(piece)
            yield piece

    def _split(self, chunks: Iterable[bytes]) -> Iterator[bytes | Mark]:
        held = b""  # a last line that may be the start of a mark
        for chunk in as_utf8(chunks):
            data = held + chunk
            cut = data.rfind(b"\n", -_LONGEST_MARK) + 1 or max(0, len(data) - _LONGEST_MARK)
            held = data[cut:]
            yield from self._marked(data[:cut])
        yield from self._marked(held)

    def _marked(self, data: bytes) -> Iterator[bytes | Mark]:
        position = 0
        if b"aicr-compile: " in data:
            for match in _START.finditer(data):
                yield data[position : match.start()]
                yield Mark(int(match[1]), int(match[2]))
                position = match.end()
                self.end = None
            if end := _END.search(data, position):
                self.end = Mark(int(end[1]), int(end[2]))
        yield data[position:] if position else data
