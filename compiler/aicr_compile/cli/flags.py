"""Flags that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from aicr_compile.cli.parameters import Argument, Option
from aicr_compile.core.errors import input_error
from aicr_compile.core.names import is_object_name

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


def comma_separated(texts: Sequence[str] | None) -> list[str]:
    """The values of a flag that may be repeated, and may list several each time."""
    return [part.strip() for text in texts or () for part in text.split(",")]


def pairs(flag: str, texts: Sequence[str] | None) -> dict[str, str]:
    """The values of a flag that takes KEY=VALUE, by key."""
    found: dict[str, str] = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not key or not equals:
            raise input_error(flag, f"{text!r} is not KEY=VALUE")
        if found.setdefault(key, value) != value:
            raise input_error(flag, f"{key!r} is given twice, with different values")
    return found


def namespaced(flag: str, text: str) -> tuple[str, str]:
    """The two parts of NAMESPACE/NAME."""
    namespace, _, name = text.partition("/")
    if not is_object_name(namespace) or not is_object_name(name):
        raise input_error(flag, f"{text!r} is not NAMESPACE/NAME")
    return namespace, name
