"""Runs the command that was asked for, and turns its errors into exit codes."""

import os
import sys
from collections.abc import Sequence

from aicr_compile.cli.commands import COMMANDS, load_command
from aicr_compile.cli.ordinary import read_ordinary, refuse_slips
from aicr_compile.cli.output import BAD_INPUT, INTERNAL, OK, REMOTE, say
from aicr_compile.cli.parameters import parameters_of
from aicr_compile.core.errors import InputError, RemoteError
from aicr_compile.core.files import os_error

_BY_CTRL_C = 130  # as shells give it


def main() -> None:
    """Always ends in SystemExit."""
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(_BY_CTRL_C)
    except InputError as error:
        say(str(error))
        sys.exit(BAD_INPUT)
    except RemoteError as error:
        say(f"error: {error}")
        sys.exit(REMOTE)
    except Exception as error:
        if isinstance(error, OSError) and error.filename:  # such as a loop of links, or a name too long
            say(str(os_error(os.fsdecode(error.filename), "use it", error)))
            sys.exit(BAD_INPUT)
        # Python's own exit code, 1, would read as a failed verdict.
        if os.environ.get("AICR_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        say(
            f"internal error: {type(error).__name__}: {error}\n  hint: "
            "please report it, with what AICR_DEBUG=1 prints"
        )
        sys.exit(INTERNAL)
    sys.exit(OK)


def _run(words: Sequence[str]) -> None:
    name = words[0] if words and words[0] in COMMANDS else None
    if name:
        command = load_command(name)
        parameters = parameters_of(command)
        refuse_slips(words[1:], parameters)
        values = read_ordinary(words[1:], parameters)
        if values is not None and os.name == "posix":  # Elsewhere, Typer also expands patterns such as *.log.
            command(**values)
            return
    from aicr_compile.cli.app import make_app

    make_app(name)(prog_name="aicr-compile")
