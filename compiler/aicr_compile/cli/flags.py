"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from aicr_compile.core.errors import input_error
from aicr_compile.core.names import is_object_name

Command = Callable[..., None]
BundleFolder = Annotated[Path, Argument(metavar="DIR", help="A bundle.")]
DataFolders = Annotated[
    list[Path] | None,
    Option("--data", metavar="DIR", help="Your overlays/, mixins/ and catalog/, on top of ours. Repeatable."),
]
NoBuiltin = Annotated[bool, Option("--no-builtin-overlays", help="Use the overlays of --data alone.")]
MirrorFlags = Annotated[
    list[str] | None,
    Option(
        "--registry-mirror",
        metavar="FROM=TO",
        help="Move images to another registry or folder, keeping digests. Repeatable.",
    ),
]
Tolerance = Annotated[
    str | None,
    Option(
        metavar="FRACTION",
        help="How far below its floor a run may be, in place of the catalog's. 0 is strict.",
    ),
]
ReportFormat = Annotated[
    str, Option("--format", metavar="NAME", help="text, json, ctrf, junit, markdown, html or csv.")
]
OutputFile = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
]


def with_flags(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Each keyword names a parameter of the command, and a function whose own parameters are flags.

    The command gets those flags, and receives what the function makes of them.
    """

    def decorate(command: Command) -> Command:
        taken = {name: inspect.signature(group).parameters for name, group in groups.items()}
        own = [item for item in inspect.signature(command).parameters.values() if item.name not in groups]
        parameters = [
            item.replace(kind=item.KEYWORD_ONLY)
            for item in (*own, *(p for group in taken.values() for p in group.values()))
        ]

        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            made = {
                name: groups[name](**{flag: given.pop(flag) for flag in flags})
                for name, flags in taken.items()
            }
            command(**given, **made)

        wrapper.__annotations__ = {item.name: item.annotation for item in parameters}
        setattr(wrapper, "__signature__", inspect.Signature(parameters))  # noqa: B010 - mypy knows no such attribute
        return wrapper

    return decorate


def pairs(flag: str, texts: Sequence[str] | None, commas: bool = False) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in (part for given in texts or () for part in (given.split(",") if commas else [given])):
        key, equals, value = (part.strip() for part in text.partition("="))
        if not key or not equals:
            raise input_error(flag, f"{text!r} is not KEY=VALUE")
        if found.setdefault(key, value) != value:
            raise input_error(flag, f"{key!r} is given twice, with different values")
    return found


def namespaced(flag: str, text: str) -> tuple[str, str]:
    namespace, _, name = text.partition("/")
    if not is_object_name(namespace) or not is_object_name(name):
        raise input_error(flag, f"{text!r} is not NAMESPACE/NAME")
    return namespace, name
