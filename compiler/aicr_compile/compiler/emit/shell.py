"""The shell commands that the instructions of several formats share."""

from collections.abc import Sequence

from aicr_compile.compiler.emit.layout import Contents
from aicr_compile.core.markup import fenced
from aicr_compile.formats.bundle import RunSpec

RETRY = """\
# Trainer's webhook may not have seen a new runtime yet.
retry() { for _ in 1 2 3 4 5 6; do "$@" && return; sleep 10; done; return 1; }"""
FINISHED = """\
finished() { # namespace, object, seconds
  left=$3
  until kubectl -n "$1" get "$2" -o 'jsonpath={.status.conditions[?(@.status=="True")].type}' |
    grep -qwE 'Complete|Succeeded|Failed'; do
    [ "$((left -= 5))" -gt 0 ] || { echo "$1 did not finish, and may hold GPUs" >&2; return 1; }
    sleep 5
  done
}"""
JUDGE = "aicr-compile collect . --evidence ../evidence --wait\naicr-compile evaluate . --evidence ../evidence"


def script(lines: Sequence[str]) -> str:
    """In a subshell, so that a failure does not close the terminal that it was pasted into."""
    return fenced("\n".join(["(", "set -e", RETRY, FINISHED, *lines, ")"]), "sh")


def wait_for(run: RunSpec, contents: Contents) -> str:
    """The line of a script that waits for this run to end, well or badly."""
    kind = contents.job_kinds[run.kind]
    return f"finished {run.namespace} {kind.plural}.{kind.group}/{run.job_name} {run.longest_seconds + 60}"
