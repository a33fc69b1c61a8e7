"""Results go to stdout, everything else to stderr."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from aicr_compile.core.errors import Diagnostic, Position, Problems, input_error
from aicr_compile.core.files import os_error, write_atomically
from aicr_compile.core.markup import printable

OK = 0
FAILED = 1
BAD_INPUT = 2
INCONCLUSIVE = 3
REMOTE = 4
INTERNAL = 70
EXIT_CODES = {
    OK: "Done, or passed.",
    FAILED: "A verdict failed; or `verify`, `diff` or a `--check` found a difference.",
    BAD_INPUT: "Bad input, or nothing to run.",
    INCONCLUSIVE: "No failure, but something is inconclusive, skipped or untested.",
    REMOTE: "The cluster or registry refused, conflicted or timed out; the run was interrupted; "
    "or teardown is unconfirmed. 1 outranks it.",
    INTERNAL: "A bug in aicr-compile. `AICR_DEBUG=1` prints where.",
}
BY_VERDICT = {"pass": OK, "fail": FAILED, "inconclusive": INCONCLUSIVE}


def say(text: str) -> None:
    """A line on stderr."""
    with suppress(OSError, AttributeError):  # A closed terminal must not stop a teardown.
        sys.stderr.write(printable(text) + "\n")
        sys.stderr.flush()


def warn(flag: str, message: str, hint: str) -> None:
    """Says one warning, as the compiler's are said."""
    say(str(Diagnostic(Position(flag), message, hint, "warning")))


def remark(problems: Problems) -> None:
    """Says the warnings and notes."""
    for found in problems.remarks:
        say(str(found))


def wants_colour(output: Path | None = None) -> bool:
    """On a terminal, unless NO_COLOR is set."""
    to_terminal = (not output or str(output) == "-") and sys.stdout is not None and sys.stdout.isatty()
    return to_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def emit(text: str | Iterable[str], path: Path | None = None) -> None:
    """As UTF-8 with LF, whatever the locale."""
    pieces = (piece.encode(errors="replace") for piece in ([text] if isinstance(text, str) else text))
    if path and str(path) != "-":
        write_atomically(path, b"".join(pieces))
        return
    if sys.stdout is None:
        raise input_error("standard output", "it is closed", "redirect it to /dev/null instead")
    try:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again at exit
        # A pipe breaks under `| head`, and the exit code must still be the verdict's.
        if not isinstance(error, BrokenPipeError):
            raise os_error("standard output", "write", error) from None


def emit_lines(lines: Iterable[str]) -> None:
    """To stdout, with no escape code that a name in them may hold."""
    emit(printable("\n".join(lines)) + "\n")
