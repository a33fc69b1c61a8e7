"""The JSON Schemas that ship with the package.

jsonschema-rs decides, since it is some hundred times faster. jsonschema is loaded only when
there is an error to put into words.
"""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jsonschema_rs

from aicr_compile.core.errors import Diagnostic, InputError, Position, Problems, nearest, suggest
from aicr_compile.core.located import Json, KeyPath, Located, dig, dig_map, dotted

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the data inside the package; a checkout has it at its root.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent.parent
FORMAT_VERSION = 1  # of every format but those below
_NEWEST_VERSIONS = {"bundle": 2}


class NewerFormat(InputError):
    """A file that a later release wrote."""


class Violation(NamedTuple):
    """One way in which data does not fit a schema."""

    path: KeyPath
    message: str
    hint: str = ""
    unknown_key: bool = False
    misspelt: bool = False

    def position(self, document: Located) -> Position:
        """Where that was written."""
        if self.unknown_key and (key := document.nearest(self.path[:-1]).map().get(str(self.path[-1]))):
            return key.key_at
        return document.nearest(self.path).at


class Schema:
    """A JSON Schema of draft 7, compiled."""

    def __init__(self, definition: Json) -> None:
        self.definition = definition
        self.accepts = jsonschema_rs.Draft7Validator(definition, validate_formats=False).is_valid

    def violations(self, data: Any) -> list[Violation]:
        """Empty for data that fits."""
        if self.accepts(data):
            return []
        return self.explain(data) or [Violation((), "does not fit its schema")]

    def explain(self, data: Any) -> list[Violation]:
        """The same by the slower validator alone, which gives the words."""
        import jsonschema

        errors = jsonschema.Draft7Validator(self.definition).iter_errors(data)
        return sorted({found for error in errors for found in _in_words(error)}, key=repr)


def _in_words(error: Any) -> Iterator[Violation]:
    path = tuple(error.absolute_path)
    where = dotted(path) or "the document"
    shown = repr(error.instance)[:80]
    if error.validator == "additionalProperties":
        known = error.schema.get("properties", {})
        for key in error.instance.keys() - known.keys():
            near = nearest(key, known.keys() - error.instance.keys(), 0.75) or nearest(key, known, 0.85)
            homes = [name for name, inner in known.items() if key in dig_map(inner, "properties")]
            hint = f"indent it, under {' or '.join(homes)}" if homes and not near else suggest(key, known)
            yield Violation((*path, key), f"unknown field {key!r} in {where}", hint, True, bool(near))
    elif error.validator == "enum":
        choices = [str(choice) for choice in error.validator_value if choice is not None]
        yield Violation(path, f"{where} cannot be {shown}", suggest(str(error.instance), choices))
    elif error.validator == "type" and error.instance is None:
        yield Violation(path, f"{where} has no value")
    elif error.validator == "type":
        types = [error.validator_value] if isinstance(error.validator_value, str) else error.validator_value
        hint = "quote it" if "string" in types and isinstance(error.instance, int | float) else ""
        yield Violation(path, f"{where} must be of type {types[0]}, not {shown}", hint)
    else:
        yield Violation(path, f"{where}: {error.message[:200]}")


@cache
def schema(name: str) -> Schema:
    """One of ours, by its path under schemas/, such as "kinds/job"."""
    return Schema(json.loads((DATA / "schemas" / f"{name}.schema.json").read_bytes()))


def check_document(name: str, document: Located, problems: Problems, lenient: bool = False) -> None:
    """Raise unless a user's document fits. When lenient, a field unlike any known one only warns."""
    check_version(name, document.data("formatVersion"), document.at)
    errors = []
    for found in schema(name).violations(document.plain()):
        if lenient and found.unknown_key and not found.misspelt:
            problems.warn(found.position(document), f"{found.message} is ignored", found.hint)
        else:
            errors.append(Diagnostic(found.position(document), found.message, found.hint))
    if errors:
        raise InputError(sorted(errors))


def check_data(name: str, data: Any, file: str) -> None:
    """Raise unless a file that this tool wrote fits."""
    check_version(name, dig(data, "formatVersion"), Position(file))
    if found := schema(name).violations(data):
        raise InputError(Diagnostic(Position(file), item.message, item.hint) for item in found[:20])


def check_version(name: str, version: Any, at: Position) -> None:
    """Raise for a file that a later release wrote."""
    newest = _NEWEST_VERSIONS.get(name, FORMAT_VERSION)
    if isinstance(version, int | float) and version > newest:
        message = f"formatVersion {version} is newer than this release reads ({newest})"
        raise NewerFormat([Diagnostic(at, message, "upgrade aicr-compile")])
