"""Why a run ended badly: by a fault of its nodes, or by an obstacle that says nothing of them."""

import re
from typing import NamedTuple

from .model import FAIL, INCONCLUSIVE, Finding, Quote, Run


class Obstacle(NamedTuple):
    """A fault of the image, the set-up or the cluster, known by a line of the log."""

    pattern: str
    message: str
    next: str
    # A login script may print the same line before a sound run. So most count only where none began.
    stops_a_begun_run: bool = False


_IMAGE = "Check the image, and the paths that --set gives."
_WORKERS = "Read the workers' logs and events."
# The most telling first. Open MPI follows each with a general complaint, which is the last.
OBSTACLES = {
    "cuda-mismatch": Obstacle(
        r"CUDA driver version is insufficient|no kernel image is available"
        r"|forward compatibility was attempted",
        "the image's CUDA does not fit the node's driver or GPU",
        "Use an image whose CUDA this driver supports.",
        stops_a_begun_run=True,
    ),
    "library-missing": Obstacle(
        r"error while loading shared libraries|symbol lookup error|version `[^']+' not found",
        "the image lacks a library",
        _IMAGE,
        stops_a_begun_run=True,
    ),
    "program-missing": Obstacle(
        r"^(?:\S*/)?(?:sh|bash|launcher): .*(?:No such file or directory|not found|Permission denied)"
        r"|timeout: failed to run command|Exec format error"
        r"|unable to (?:launch|find) the specified (?:application|executable)",
        "the image lacks a program, or cannot run it",
        _IMAGE,
    ),
    "ssh-refused": Obstacle(
        r"Permission denied \(publickey|^ssh: |Host key verification failed|_exchange_identification:",
        "ssh to a worker was refused",
        "Check sshd and its keys in the workers' logs, the cluster's DNS, and any NetworkPolicy.",
    ),
    "too-few-slots": Obstacle(
        r"There are not enough slots available",
        "mpirun knows of too few workers",
        "Check that mpirun reads Trainer's hostfile, and its -np.",
    ),
    "worker-lost": Obstacle(
        r"^Connection to \S+ closed by remote host|RTE has lost communication",
        "a worker went away during the run",
        "See whether its pod was deleted or its node went down, and run it again.",
        stops_a_begun_run=True,
    ),
    "daemons-not-started": Obstacle(
        r"RTE was unable to reliably start",
        "mpirun could not start its daemons on the workers",
        _WORKERS,
        stops_a_begun_run=True,
    ),
}
_SIGNS = {name: re.compile(obstacle.pattern) for name, obstacle in OBSTACLES.items()}
_TIMED_OUT, _KILLED = 124, 137  # exit statuses of timeout(1)


def note_obstacle(run: Run, text: str, said: Quote) -> None:
    """Keep this line if it is the first sign of an obstacle."""
    for name, sign in _SIGNS.items():
        if sign.search(text):
            run.obstacles.setdefault(name, said)


def judge_ending(run: Run) -> Finding | None:
    """The one reason that the run ended badly, if the log shows that it did."""
    if obstacle := _obstacle(run):
        return obstacle
    if not run.failures:
        return None
    lines = tuple(sorted({*run.warnings[:2], *run.failures[:2], run.failures[-1]}))
    timed_out = run.deadline is not None or run.exit_status == _TIMED_OUT
    if run.exit_status == _KILLED and not timed_out and len(run.failures) == 1:
        advice = "If the launcher ran out of memory, raise it with --set launcherMemory."
        return Finding(INCONCLUSIVE, "mpirun was killed before its deadline", advice, lines)
    if not run.began:
        what = "passed its deadline" if timed_out else "failed"
        return Finding(INCONCLUSIVE, f"mpirun {what}, and the benchmark had not begun", _WORKERS, lines)
    advice = (
        "Start from the first NCCL WARN or failure line, then read the workers' logs and their nodes' dmesg."
    )
    if timed_out:
        return Finding(FAIL, "mpirun did not finish before its deadline", advice, lines)
    return Finding(FAIL, "the benchmark or mpirun reported a failure", advice, lines)


def _obstacle(run: Run) -> Finding | None:
    if run.finished and not run.failures:
        return None
    for name, obstacle in OBSTACLES.items():
        said = run.obstacles.get(name)
        if said and (not run.began or (obstacle.stops_a_begun_run and _came_first(said, run))):
            return Finding(INCONCLUSIVE, f"{obstacle.message}: {said.text[:200]}", obstacle.next, (said,))
    return None


def _came_first(said: Quote, run: Run) -> bool:
    """After a rank's fault or the deadline, mpirun tears the rest down, and that looks like obstacles."""
    if run.exit_status == _TIMED_OUT and not run.deadline:
        return False
    return all(said.line <= other.line for other in (*run.failures[:1], run.deadline) if other)
