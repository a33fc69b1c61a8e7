"""Puts parameters into parsed data, never into YAML text. docs/catalog.md describes the syntax."""

import json
import math
import re
from collections.abc import Callable

from aicr_compile.core.errors import Position, input_error, suggest
from aicr_compile.core.located import Located
from aicr_compile.core.yamlwrite import dump

Lookup = Callable[[str, Position], Located | None]
_PARAMETER = re.compile(r"\{\{ *([A-Za-z][A-Za-z0-9]*) *\}\}")
PLACEHOLDER_PATTERN = re.compile(r"\$\{([A-Z_][A-Z0-9_]*)\}")
# Kubernetes wants strings below these keys, whatever the value looks like.
_TEXT_KEYS = frozenset(("args", "command", "value", "annotations", "labels", "nodeSelector", "matchLabels"))
# Each directive, with the keys that must stand beside it and those that may.
_DIRECTIVES: dict[str, tuple[set[str], set[str]]] = {
    "$each": ({"do"}, set()),
    "$if": ({"then"}, {"else"}),
    "$case": ({"of"}, {"else"}),
    **{name: (set(), set()) for name in ("$join", "$json", "$yaml", "$product", "$max")},
}


def expand(located: Located, lookup: Lookup, as_text: bool = False) -> Located:
    """A catalog piece, with its `{{parameters}}` and directives."""
    if located.is_list:
        return located.holding([found for item in located.value for found in _items(item, lookup, as_text)])
    if not located.is_map:
        return _scalar(located, _PARAMETER, lookup, as_text)
    if directive := next((key for key in located.value if key.startswith("$")), None):
        return _directive(directive, located, lookup, as_text)
    fields = {}
    for key, item in located.value.items():
        if "{{" in key:
            key = _scalar(Located.of(key, item.key_at), _PARAMETER, lookup, True).text
        if (
            item.value is not None
            and (found := expand(item, lookup, as_text or key in _TEXT_KEYS)).value is not None
        ):
            fields[key] = found
    return located.holding(fields)


def fill_placeholders(located: Located, lookup: Lookup, as_text: bool = False) -> Located:
    """A user's own runtime, with aicr's `${PLACEHOLDERS}`. Those unknown to `lookup` are left."""
    if located.is_list:
        return located.holding([fill_placeholders(item, lookup, as_text) for item in located.value])
    if located.is_map:
        fields = ((key, item) for key, item in located.value.items() if item.value is not None)
        return located.holding(
            {key: fill_placeholders(item, lookup, as_text or key in _TEXT_KEYS) for key, item in fields}
        )
    return _scalar(located, PLACEHOLDER_PATTERN, lookup, as_text or located.quoted)


def _items(item: Located, lookup: Lookup, as_text: bool) -> list[Located]:
    """A list parameter or a `$each` inside a list is spliced into it."""
    found = expand(item, lookup, as_text)
    if found.value is None and item.is_map:  # a choice with no branch for this case
        return []
    return found.value if found.is_list and not item.is_list else [found]


def _scalar(located: Located, pattern: re.Pattern[str], lookup: Lookup, as_text: bool) -> Located:
    if isinstance(located.value, str) and "{" in located.value:
        whole = pattern.fullmatch(located.value)
        if whole and (value := lookup(whole[1], located.at)):
            located = value
        else:
            uses = {
                name: value for name in pattern.findall(located.value) if (value := lookup(name, located.at))
            }
            if misfit := next((name for name, value in uses.items() if value.is_list or value.is_map), None):
                raise input_error(
                    located.at, f"{misfit!r} is a list, and cannot be part of a string", "use `$each`"
                )
            located = located.holding(
                pattern.sub(lambda m: uses[m[1]].text if m[1] in uses else m[0], located.value)
            )
            located.uses = tuple(uses.items())
    if as_text and not isinstance(located.value, str | list | dict):
        return located.holding(located.text)
    return located


def _directive(name: str, located: Located, lookup: Lookup, as_text: bool) -> Located:
    if name not in _DIRECTIVES:
        raise input_error(located[name].key_at, f"unknown directive {name!r}", suggest(name, _DIRECTIVES))
    needed, allowed = _DIRECTIVES[name]
    if not needed <= located.value.keys() - {name} <= needed | allowed:
        beside = " and ".join(f"`{key}`" for key in (*needed, *allowed))
        raise input_error(
            located.at, f"`{name}` takes {beside} beside it" if beside else f"`{name}` must stand alone"
        )
    argument = expand(located[name], lookup)
    if name in ("$if", "$case"):
        chosen = (
            located.get("of", argument.text) if name == "$case" else argument.value and located.get("then")
        )
        branch = chosen or located.get("else")
        return expand(branch, lookup, as_text) if branch else Located(None, located.at)
    if name in ("$product", "$max"):
        numbers = [item.value for item in argument.list()]
        if not numbers or any(type(number) is not int for number in numbers):
            raise input_error(located.at, f"`{name}` takes a list of whole numbers")
        result = math.prod(numbers) if name == "$product" else max(numbers)
        return Located.of(str(result) if as_text else result, located.at)
    if name == "$json":
        return located.holding(json.dumps(argument.plain(), sort_keys=True, separators=(",", ":")))
    if name == "$yaml":
        return located.holding(dump(argument.plain()))
    if name == "$join":
        return located.holding("".join(item.text for item in argument.list()))
    if not argument.is_list and not (type(argument.value) is int and argument.value <= 4096):
        raise input_error(located.at, "`$each` takes a list, or a count of at most 4096")
    items = (
        argument.value
        if argument.is_list
        else [Located.of(index, argument.at) for index in range(argument.value)]
    )

    def within(item: Located, number: int) -> Lookup:
        local = {"item": item, "number": Located.of(number, located.at)}
        return lambda name, at: local.get(name) or lookup(name, at)

    return located.holding(
        [expand(located["do"], within(item, number), as_text) for number, item in enumerate(items, 1)]
    )
