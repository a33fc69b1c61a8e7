"""Plain data in, YAML text out: the same bytes on any machine.

PyYAML is not used here. It leaves strings such as `y` and `1e3` bare, which Kubernetes then
retypes, and how it folds text depends on the libyaml release.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

# A bare string starts with a letter or a slash, so no parser can take it for a number or a date.
_BARE = re.compile(r"[A-Za-z/_][A-Za-z0-9_./@=+,:-]*(?<!:)")
_RETYPED = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf"))
_DIGITS_WITH_GAPS = re.compile(r"_[\d_]")
_BLOCK = re.compile(r"(?:[!-~][ -~]*)\n(?:[ -~]*\n)*")
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF)}
_FIRST = {key: rank for rank, key in enumerate(("apiVersion", "kind", "metadata", "name", "namespace"))}
# Helm deletes this text from whatever it renders.
_HELM_EATS = "<no value>"


@lru_cache(maxsize=4096)
def _string(text: str) -> str:
    if _BARE.fullmatch(text) and text.lower() not in _RETYPED and not _DIGITS_WITH_GAPS.match(text):
        return text
    quoted = json.dumps(text, ensure_ascii=False).translate(_ESCAPES)
    return quoted.replace(_HELM_EATS, "\\x3c" + _HELM_EATS[1:])


def _scalar(value: Any, indent: str) -> str:
    if isinstance(value, str):
        block = "\n" in value and _BLOCK.fullmatch(value)
        if block and not any(part in value for part in ("\n\n\n\n", " \n", _HELM_EATS)) and value[-2] != "\n":
            return "|\n" + "\n".join(line and indent + line for line in value[:-1].split("\n"))
        return _string(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, float) and "e" in (text := repr(value)) and "." not in text:
        return text.replace("e", ".0e")
    return json.dumps(value)


@lru_cache(maxsize=1024)
def _heads(keys: tuple[str, ...], indent: str) -> list[tuple[str, str]]:
    """A map's keys in the order to write them, each with the start of its line."""
    ordered = sorted(keys, key=lambda name: (_FIRST.get(name, 9), name))
    return [(key, f"{indent}{_string(key)}:") for key in ordered]


class Emitter:
    """Writes documents. The text of any subtree of `shared` is made once, however often it appears."""

    def __init__(self, shared: Iterable[Any] = ()) -> None:
        self._shared: dict[int, Any] = {}  # holding each subtree keeps its id from being reused
        self._text: dict[tuple[int, str], str] = {}
        pending = list(shared)
        while pending:
            item = pending.pop()
            if isinstance(item, dict | list):
                self._shared[id(item)] = item
                pending.extend(item.values() if isinstance(item, dict) else item)

    def dump(self, data: Any) -> str:
        """One document."""
        return self._block(data, "") if data and isinstance(data, dict | list) else _scalar(data, "  ") + "\n"

    def dump_all(self, documents: Iterable[Any]) -> str:
        """Several, as one stream."""
        return "---\n".join(map(self.dump, documents))

    def _block(self, data: Any, indent: str) -> str:
        if id(data) not in self._shared:
            return self._lines(data, indent)
        key = (id(data), indent)
        if key not in self._text:
            self._text[key] = self._lines(data, indent)
        return self._text[key]

    def _lines(self, data: Any, indent: str) -> str:
        deeper = indent + "  "
        lines: list[str] = []
        if isinstance(data, dict):
            for key, head in _heads(tuple(data), indent):
                value = data[key]
                if value and isinstance(value, dict):
                    lines += (head, "\n", self._block(value, deeper))
                elif value and isinstance(value, list):
                    lines += (head, "\n", self._block(value, indent))
                else:
                    lines += (head, " ", _scalar(value, deeper), "\n")
        else:
            for value in data:
                if value and isinstance(value, (dict, list)):
                    lines += (indent, "- ", self._block(value, deeper)[len(deeper) :])
                else:
                    lines += (indent, "- ", _scalar(value, deeper), "\n")
        return "".join(lines)


def dump(data: Any) -> str:
    """One document."""
    return Emitter().dump(data)


def dump_all(documents: Iterable[Any]) -> str:
    """Several, as one stream."""
    return Emitter().dump_all(documents)
