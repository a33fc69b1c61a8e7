"""Checks that this machine can keep a sweep's evidence, before GPUs are spent on it."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from aicr_compile.core.errors import input_error
from aicr_compile.core.limits import MIB
from aicr_compile.formats.bundle import RunSpec

# Allowances, not limits: a log may be of any size.
_BYTES_FOR_A_NODE = MIB // 4
_DESCRIPTORS_AT_REST = 24
_DESCRIPTORS_FOR_A_RUN = 12
_MOST_DESCRIPTORS = 256


def check_disk(evidence: Path, runs: Sequence[RunSpec]) -> None:
    """Raises InputError unless the folder has room for these runs."""
    needed = _BYTES_FOR_A_NODE * sum(run.node_count for run in runs)
    if (free := shutil.disk_usage(evidence).free) < needed:
        message = f"{free / MIB:.1f} MiB are free here, and the evidence may need {needed / MIB:.1f} MiB"
        raise input_error(str(evidence), message, "make room, or name another --evidence folder")


def check_descriptors(live_runs: int) -> None:
    """Raises this process's limit on open files where it may, and InputError where it may not."""
    if sys.platform == "win32":
        return
    import resource

    needed = min(_DESCRIPTORS_AT_REST + _DESCRIPTORS_FOR_A_RUN * live_runs, _MOST_DESCRIPTORS)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < needed:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
            return
        raise input_error("ulimit -n", f"this process may open {hard} files, and needs {needed}", "raise it")
