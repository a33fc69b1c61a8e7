"""Diagnostics: where, what, and what to do next."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Position(NamedTuple):
    """A place in a file. With no line it names a whole file, or a flag."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


class Diagnostic(NamedTuple):
    """One error, warning or note."""

    at: Position
    message: str
    hint: str = ""
    severity: str = "error"

    def __str__(self) -> str:
        text = f"{self.at}: {self.severity}: {self.message}"
        return f"{text}\n  hint: {self.hint}" if self.hint else text


class InputError(Exception):
    """Bad input. `diagnostics` holds every mistake found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__("\n".join(map(str, self.diagnostics)))


class RemoteError(Exception):
    """A cluster or a registry refused, conflicted or timed out."""


def input_error(at: Position | str, message: str, hint: str = "") -> InputError:
    """An InputError with one diagnostic. `at` may be a file's name, or a flag."""
    return InputError([Diagnostic(Position(at) if isinstance(at, str) else at, message, hint)])


class Problems:
    """Gathers diagnostics, so that one run reports them all. Repeats are kept once."""

    def __init__(self, earlier: Iterable[Diagnostic] = ()) -> None:
        self._found = dict.fromkeys(earlier)

    def _add(self, at: Position | str, message: str, hint: str, severity: str) -> None:
        self._found[Diagnostic(Position(at) if isinstance(at, str) else at, message, hint, severity)] = None

    def error(self, at: Position | str, message: str, hint: str = "") -> None:
        """A mistake, which the next `stop_on_errors` raises."""
        self._add(at, message, hint, "error")

    def warn(self, at: Position | str, message: str, hint: str = "") -> None:
        """Something doubtful, which is an error only when strict."""
        self._add(at, message, hint, "warning")

    def note(self, at: Position | str, message: str) -> None:
        """Something to know, which is never an error."""
        self._add(at, message, "", "note")

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Keep the block's InputError for later, and go on after the block."""
        try:
            yield
        except InputError as error:
            self._found.update(dict.fromkeys(error.diagnostics))

    @property
    def remarks(self) -> tuple[Diagnostic, ...]:
        """The warnings and the notes."""
        return tuple(d for d in self._found if d.severity != "error")

    def stop_on_errors(self, strict: bool = False) -> None:
        """Raises InputError if there are any, with the warnings too."""
        found = [
            d._replace(severity="error") if strict and d.severity == "warning" else d for d in self._found
        ]
        if any(d.severity == "error" for d in found):
            raise InputError(d for d in found if d.severity != "note")


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that this may be a misspelling of, whatever its letter case."""
    import difflib

    by_folded = {choice.lower(): choice for choice in sorted(choices)}
    matches = difflib.get_close_matches(word.lower()[:200], by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the likely choice, or else lists them."""
    known = sorted(set(choices))
    if match := nearest(word, known):
        return f"did you mean {match!r}?"
    return f"choose from: {abbreviate(known, 24)}" if known else "none is defined"


def require_format(name: str, known: Collection[str]) -> None:
    """Raises InputError unless --format names one of these."""
    if name not in known:
        raise input_error("--format", f"unknown format {name!r}", suggest(name, known))


def abbreviate(names: Iterable[str], most: int = 5) -> str:
    """Such as "a, b and 3 more"."""
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
