"""Puts parameters into parsed data, never into YAML text. docs/catalog.md describes the syntax."""

import json
import re
from collections.abc import Callable

from aicr_compile.core.errors import Position, bad, suggest
from aicr_compile.core.node import Node
from aicr_compile.core.yamlwrite import dump

Lookup = Callable[[str, Position], Node | None]
_PARAMETER = re.compile(r"\{\{ *([A-Za-z][A-Za-z0-9]*) *\}\}")
_PLACEHOLDER = re.compile(r"\$\{([A-Z_]+)\}")
# Kubernetes wants strings below these keys, whatever the value looks like.
_TEXT_KEYS = frozenset(("args", "command", "value", "annotations", "labels", "nodeSelector", "matchLabels"))
_DIRECTIVES = ("$each", "$join", "$json", "$yaml")


def expand(node: Node, lookup: Lookup, as_text: bool = False) -> Node:
    """A catalog piece, with its `{{parameters}}` and directives."""
    if node.is_list:
        return node.holding([found for item in node.value for found in _items(item, lookup, as_text)])
    if not node.is_map:
        return _scalar(node, _PARAMETER, lookup, as_text)
    if directive := next((key for key in node.value if key.startswith("$")), None):
        return _directive(directive, node, lookup, as_text)
    fields = {}
    for key, item in node.value.items():
        if "{{" in key:
            key = _scalar(Node.of(key, item.key_at), _PARAMETER, lookup, True).text
        if item.value is not None:
            fields[key] = expand(item, lookup, as_text or key in _TEXT_KEYS)
    return node.holding(fields)


def fill_placeholders(node: Node, lookup: Lookup, as_text: bool = False) -> Node:
    """A user's own runtime, with aicr's `${PLACEHOLDERS}`. Those unknown to `lookup` are shell variables."""
    if node.is_list:
        return node.holding([fill_placeholders(item, lookup, as_text) for item in node.value])
    if node.is_map:
        fields = ((key, item) for key, item in node.value.items() if item.value is not None)
        return node.holding(
            {key: fill_placeholders(item, lookup, as_text or key in _TEXT_KEYS) for key, item in fields}
        )
    return _scalar(node, _PLACEHOLDER, lookup, as_text or node.quoted)


def _items(item: Node, lookup: Lookup, as_text: bool) -> list[Node]:
    """A list parameter or a `$each` inside a list is spliced into it."""
    found = expand(item, lookup, as_text)
    return found.value if found.is_list and not item.is_list else [found]


def _scalar(node: Node, pattern: re.Pattern[str], lookup: Lookup, as_text: bool) -> Node:
    if isinstance(node.value, str) and "{" in node.value:
        whole = pattern.fullmatch(node.value)
        if whole and (value := lookup(whole[1], node.at)):
            node = value
        else:
            uses = {name: value for name in pattern.findall(node.value) if (value := lookup(name, node.at))}
            if misfit := next((name for name, value in uses.items() if value.is_list or value.is_map), None):
                raise bad(node.at, f"{misfit!r} is a list, and cannot be part of a string", "use `$each`")
            node = node.holding(pattern.sub(lambda m: uses[m[1]].text if m[1] in uses else m[0], node.value))
            node.uses = tuple(uses.items())
    if as_text and not isinstance(node.value, str | list | dict):
        return node.holding(node.text)
    return node


def _directive(name: str, node: Node, lookup: Lookup, as_text: bool) -> Node:
    if name not in _DIRECTIVES:
        raise bad(node[name].key_at, f"unknown directive {name!r}", suggest(name, _DIRECTIVES))
    if node.value.keys() != ({name, "do"} if name == "$each" else {name}):
        raise bad(
            node.at, "`$each` takes `do` beside it" if name == "$each" else f"`{name}` must stand alone"
        )
    argument = expand(node[name], lookup)
    if name == "$json":
        return node.holding(json.dumps(argument.plain(), sort_keys=True, separators=(",", ":")))
    if name == "$yaml":
        return node.holding(dump(argument.plain()))
    if name == "$join":
        return node.holding("".join(item.text for item in argument.list()))
    if not argument.is_list and not (type(argument.value) is int and argument.value <= 4096):
        raise bad(node.at, "`$each` takes a list, or a count of at most 4096")
    items = (
        argument.value
        if argument.is_list
        else [Node.of(index, argument.at) for index in range(argument.value)]
    )

    def within(item: Node, number: int) -> Lookup:
        local = {"item": item, "number": Node.of(number, node.at)}
        return lambda name, at: local.get(name) or lookup(name, at)

    return node.holding(
        [expand(node["do"], within(item, number), as_text) for number, item in enumerate(items, 1)]
    )
