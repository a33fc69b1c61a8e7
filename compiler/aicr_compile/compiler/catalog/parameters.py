"""Typed parameters: declared in the catalog, given defaults by pieces, changed with `--set`."""

import re
from collections.abc import Mapping, MutableSet
from typing import Any

from aicr_compile.compiler.catalog.expand import expand
from aicr_compile.core.errors import Position, Problems, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.names import split_list


class Parameters:
    """The values for one check. `used` collects the names that anything has read."""

    def __init__(self, declared: Mapping[str, Located], used: MutableSet[str]) -> None:
        self.declared = declared
        self.used = used
        self.values: dict[str, Located] = {}
        self.set_by_user: frozenset[str] = frozenset()
        self._under_way = set[str]()  # formulas
        for name, declaration in declared.items():
            if default := declaration.get("default"):
                self.set(name, default)

    def set(self, name: str, value: Located) -> None:
        """The value is checked only when it is read: a default that does not fit may yet be replaced."""
        self.values[name] = value.over(self.values.get(name))

    def apply_settings(self, settings: Mapping[str, str]) -> None:
        """The values of `--set`, which have the last word."""
        self.set_by_user = frozenset(settings)
        for name, text in settings.items():
            self.set(name, Located.of(text, Position(f"--set {name}")))

    def get(self, name: str) -> Located | None:
        """Its value, of its declared type; or None if it has none."""
        self.used.add(name)
        value = self.values.get(name) or self._worked_out(name)
        return value and typed(name, self.declared[name], value)

    def _worked_out(self, name: str) -> Located | None:
        if name not in self.declared or not (formula := self.declared[name].get("formula")):
            return None
        if name in self._under_way:
            raise input_error(formula.at, f"the formula of {name!r} depends on itself")
        self._under_way.add(name)
        try:
            return expand(formula, self.require)
        finally:
            self._under_way.remove(name)

    def require(self, name: str, at: Position) -> Located:
        """As `get`, but raises InputError at `at` for one that is unknown or has no value."""
        if value := self.get(name):
            return value
        if name not in self.declared:
            raise input_error(at, f"unknown parameter {name!r}", suggest(name, self.declared))
        declaration = self.declared[name]
        example = "a,b,..." if declaration.string("type") == "list" else "VALUE"
        raise input_error(
            at,
            f"the parameter {name!r} has no value ({declaration.string('description') or 'no description'})",
            f"pass --set {name}={example}, or an --inventory that tells it",
        )


def check_settings(settings: Mapping[str, str], declared: Mapping[str, Located], problems: Problems) -> None:
    """That each `--set` names a parameter, and fits it."""
    for name, text in settings.items():
        at = Position(f"--set {name}")
        if name not in declared:
            problems.error(at, f"unknown parameter {name!r}", suggest(name, declared))
            continue
        with problems.gathering():
            typed(name, declared[name], Located.of(text, at))


def typed(name: str, declaration: Located, given: Located) -> Located:
    """The value as its declaration's type. Raises InputError if it does not fit."""
    kind = declaration.string("type")

    def refuse(expected: str) -> Exception:
        shown = ",".join(item.text for item in given.list()) or given.text
        but = "" if declaration.data("secret") else f", not {shown!r}"
        return input_error(given.at, f"{name} must be {expected}{but}", declaration.string("description"))

    def word(text: str) -> str:
        # The kubelet expands $(NAME) and $$ in commands and variables, so a dollar is not safe by default.
        pattern = declaration.string("pattern") or "[^$]*"
        if not re.fullmatch(pattern, text):
            raise refuse(f"text that matches {pattern}")
        return text

    if why := declaration.string("refused", given.text.strip()):
        raise input_error(given.at, f"{given.text.strip()} is not supported as {name}: {why}")
    value: Any
    if kind == "list":
        items = [word(item) for item in [item.text for item in given.list()] or split_list(given.text)]
        length = declaration.data("length")
        if length and (len(items) != length or len(set(items)) != length):
            raise refuse(f"{length} different names, separated by commas")
        value = [Located.of(item, given.at) for item in items]
    elif given.is_list or given.is_map:
        raise refuse("a single value")
    elif kind == "integer":
        low = declaration.data("minimum", default=0)
        high = declaration.data("maximum", default=2**31 - 1)
        if (
            not re.fullmatch("[0-9]{1,10}", given.text.strip())
            or not low <= (value := int(given.text)) <= high
        ):
            raise refuse(
                f"a whole number from {low}" + (f" to {high}" if declaration.get("maximum") else " up")
            )
    elif kind == "boolean":
        if given.text.strip().lower() not in ("true", "false"):
            raise refuse("true or false")
        value = given.text.strip().lower() == "true"
    else:
        value = word(given.text.strip())
    located = Located.of(value, given.at)
    located.overrode = given.overrode
    return located
