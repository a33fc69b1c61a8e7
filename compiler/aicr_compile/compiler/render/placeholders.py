"""Refuses a `${NAME}` that is left in a user's runtime, and that no shell would expand either."""

import re
from collections.abc import Collection, Iterator

from aicr_compile.compiler.catalog.expand import PLACEHOLDER_PATTERN
from aicr_compile.core.errors import Position, Problems, nearest
from aicr_compile.core.located import Located

_SHELL = re.compile(r"(?:\S*/)?(?:ba|da|a|z)?sh")
# What an image, a login or Open MPI usually sets.
_USUAL = re.compile(r"HOME|USER|PWD|HOSTNAME|SHELL|TMPDIR|RANDOM|(\w+_)?PATH|(CUDA|HPCX|OMPI|OPAL|PMIX)_\w+")


def refuse_unfilled(runtime: Located, filled: Collection[str], problems: Problems) -> None:
    """`filled` are the names that we fill."""
    for name, at in _left(runtime, None):
        near = nearest(name, filled, 0.85)
        hint = (
            f"did you mean ${{{near}}}?" if near else f"write its value; or, for a shell's variable, ${name}"
        )
        problems.error(at, f"${{{name}}} is not a placeholder that aicr-compile fills", hint)


def _left(located: Located, container: Located | None) -> Iterator[tuple[str, Position]]:
    """`container` is the one whose command this is part of."""
    for item in located.list():
        yield from _left(item, container)
    for key, item in located.map().items():
        yield from ((name, item.key_at) for name in PLACEHOLDER_PATTERN.findall(key))
        yield from _left(item, located if key in ("command", "args") else None)
    if isinstance(located.value, str):
        for name in PLACEHOLDER_PATTERN.findall(located.value):
            if not (container and _is_shell_variable(name, container)):
                yield name, located.at


def _is_shell_variable(name: str, container: Located) -> bool:
    words = [word.text for key in ("command", "args") for word in container.list(key)]
    if not any(_SHELL.fullmatch(word) for word in words):
        return False
    assigned = re.search(rf"\b{name}=|\b(?:for|read(?: -\w+)*) {name}\b", "\n".join(words))
    return bool(
        assigned
        or _USUAL.fullmatch(name)
        or any(item.string("name") == name for item in container.list("env"))
    )
