"""Reads an ordinary command line: known flags, each with a value that fits.

Typer is slow to load, so it is left for everything else: help, completion, rare spellings and most
mistakes. A test holds that both read an ordinary line alike.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from aicr_compile.cli.parameters import REQUIRED, Argument, Option, Parameter
from aicr_compile.core.errors import input_error


def refuse_slips(words: Sequence[str], parameters: Sequence[Parameter]) -> None:
    """Raises InputError for two slips that either reader would take for a value: `-o --check`, `-o=out`."""
    flags = _flags(parameters)
    with_values = {name for name, parameter in flags.items() if _type_of(parameter) is not bool}
    left = iter(words)
    while (word := next(left, "--")) != "--":
        name, equals, text = word.partition("=")
        if word in with_values:
            value = next(left, "")
            if value.partition("=")[0] in (*flags, "-h", "--help"):
                raise input_error(word, f"it needs a value, and {value} is a flag")
        elif equals and name in with_values and not name.startswith("--"):
            raise input_error(name, "a flag of one letter takes no '='", f"write {name} {text}")


def read_ordinary(words: Sequence[str], parameters: Sequence[Parameter]) -> dict[str, Any] | None:
    """The value of each parameter, by its name. None unless the line is ordinary."""
    values = {parameter.name: parameter.default for parameter in parameters}
    try:
        for parameter, text in _paired(words, parameters):
            values[parameter.name] = _with_value(values[parameter.name], parameter, text)
    except (LookupError, ValueError):
        return None
    return None if any(value is REQUIRED for value in values.values()) else values


def _paired(words: Sequence[str], parameters: Sequence[Parameter]) -> list[tuple[Parameter, str]]:
    """A switch comes with its own spelling. Raises LookupError for a word too many or too few."""
    flags = _flags(parameters)
    arguments = [parameter for parameter in parameters if isinstance(parameter.declared, Argument)]
    pairs = []
    left = list(reversed(words))
    while left:
        word = left.pop()
        name, equals, text = word.partition("=")
        if not word.startswith("-"):
            takes_the_rest = get_origin(_type_of(arguments[0])) is list
            pairs.append((arguments[0] if takes_the_rest else arguments.pop(0), word))
        elif equals and name.startswith("--") and _type_of(flags[name]) is not bool:
            pairs.append((flags[name], text))
        elif _type_of(flags[word]) is bool:
            pairs.append((flags[word], word))
        else:
            pairs.append((flags[word], left.pop()))
    return pairs


def _with_value(before: Any, parameter: Parameter, text: str) -> Any:
    """A list grows, and any other value is replaced. Raises ValueError for text of another type."""
    wanted = _type_of(parameter)
    if wanted is bool:
        return text == _spellings(parameter)[0] or not _is_a_pair(parameter)
    if get_origin(wanted) is list:
        return [*(before or ()), _converted(text, get_args(wanted)[0])]
    return _converted(text, wanted)


def _converted(text: str, wanted: Any) -> Any:
    if wanted is Path and os.access(text, os.F_OK) and not os.access(text, os.R_OK):
        raise ValueError(text)  # which Typer puts into words
    return wanted(text)


def _type_of(parameter: Parameter) -> Any:
    """Without its `| None`."""
    return get_args(parameter.type)[0] if isinstance(parameter.type, UnionType) else parameter.type


def _flags(parameters: Sequence[Parameter]) -> dict[str, Parameter]:
    return {name: parameter for parameter in parameters for name in _spellings(parameter)}


def _spellings(parameter: Parameter) -> list[str]:
    if not isinstance(parameter.declared, Option):
        return []
    names = parameter.declared.names or ["--" + parameter.name.replace("_", "-")]
    return [spelling for name in names for spelling in name.split("/")]


def _is_a_pair(switch: Parameter) -> bool:
    return isinstance(switch.declared, Option) and any("/" in name for name in switch.declared.names)
