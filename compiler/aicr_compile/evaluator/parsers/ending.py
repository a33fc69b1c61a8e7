"""Why a run ended badly: by a fault of its nodes, or by an obstacle that says nothing of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from aicr_compile.evaluator.codes import Code
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, Finding, Quote
from aicr_compile.evaluator.parsers.interface import Exit


class Obstacle(NamedTuple):
    """A fault of the image, the set-up or the cluster, known by a line of the log."""

    pattern: str
    message: str
    next: str
    # A login script may print the same line before a sound run. So most count only where none began.
    stops_a_begun_run: bool = False


_IMAGE = "Check the image, and the paths that --set gives."
_WORKERS = "Read the workers' logs and events."
# By their codes, the most telling first. Open MPI follows each with a general complaint, which is the last.
OBSTACLES: dict[Code, Obstacle] = {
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
        r"^(?:\S*/)?(?:sh|bash|launcher|mpirun|program): "
        r".*(?:No such file or directory|not found|Permission denied)"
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
_SIGNS = {code: re.compile(obstacle.pattern) for code, obstacle in OBSTACLES.items()}
_EXIT = re.compile(r"aicr-compile: (mpirun|program) exit status (\d{1,3})$")  # from our own wrapper
_DEADLINE = "timeout: sending signal "
_TIMED_OUT, _KILLED = 124, 137  # exit statuses of timeout(1)


class EndingSigns:
    """What a log shows of how its run ended. `subject` is what to call the process that was started."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.failures: list[Quote] = []  # that the program itself reported; its parser adds them
        self.obstacles: dict[Code, Quote] = {}  # the first sign of each, by its code
        self.deadline: Quote | None = None  # where timeout(1) stepped in
        self.timed_out = False
        self.exit_status: int | None = None
        self.exit_line: Quote | None = None
        self.last_line: Quote | None = None

    def note(self, text: str, said: Quote) -> bool:
        """Take what this line shows. Returns whether it is the wrapper's, and not the program's."""
        if match := _EXIT.search(text):
            self.subject = "mpirun" if match[1] == "mpirun" else "the program"
            self.exit_status = int(match[2])
            self.exit_line = said
            self.timed_out |= self.exit_status == _TIMED_OUT
            return True
        if _DEADLINE in text:
            self.deadline = self.deadline or said
            self.timed_out = True
            return True
        for code, sign in _SIGNS.items():
            if sign.search(text):
                self.obstacles.setdefault(code, said)
        if text:
            self.last_line = said
        return False

    def note_exit(self, ended: Exit | None) -> None:
        """For a program that has no wrapper to tell its end."""
        if ended and self.exit_status is None:
            self.subject = "the program"
            self.exit_status = ended.status
            self.timed_out = ended.timed_out

    @property
    def failed(self) -> bool:
        """Whether anything says that the run did not end well."""
        return bool(self.failures or self.exit_status or self.timed_out)


def judge_ending(
    signs: EndingSigns, began: bool, finished: bool, context: Sequence[Quote] = ()
) -> Finding | None:
    """The one reason that the run ended badly, if it did. `began`: the benchmark itself has spoken."""
    if finished and not signs.failed:
        return None
    if obstacle := _obstacle(signs, began):
        return obstacle
    if not signs.failed:
        return None
    last_words = None if began else signs.last_line
    lines = tuple(
        sorted({said for said in (*context, *signs.failures[:2], last_words, signs.exit_line) if said})
    )
    if signs.exit_status == _KILLED and not signs.timed_out and not signs.failures:
        advice = "If a launcher ran out of memory, raise its limit with --set launcherMemory."
        return Finding(
            "killed", INCONCLUSIVE, f"{signs.subject} was killed before its deadline", advice, lines
        )
    status = f" (exit status {signs.exit_status})" if signs.exit_status and not signs.timed_out else ""
    if not began:
        what = "passed its deadline" if signs.timed_out else f"failed{status}"
        message = f"{signs.subject} {what}, and the benchmark had not begun"
        return Finding("never-began", INCONCLUSIVE, message, "Read the pods' logs and events.", lines)
    advice = (
        "Start from the first warning or failure line, then read the workers' logs and their nodes' dmesg."
    )
    if signs.timed_out:
        return Finding(
            "deadline-passed", FAIL, f"{signs.subject} did not finish before its deadline", advice, lines
        )
    return Finding("benchmark-failed", FAIL, f"the benchmark reported a failure{status}", advice, lines)


def _obstacle(signs: EndingSigns, began: bool) -> Finding | None:
    for code, obstacle in OBSTACLES.items():
        said = signs.obstacles.get(code)
        if said and (not began or (obstacle.stops_a_begun_run and _came_first(said, signs))):
            return Finding(
                code, INCONCLUSIVE, f"{obstacle.message}: {said.text[:200]}", obstacle.next, (said,)
            )
    return None


def _came_first(said: Quote, signs: EndingSigns) -> bool:
    """After a rank's fault or the deadline, mpirun tears the rest down, and that looks like obstacles."""
    if signs.timed_out and not signs.deadline:
        return False
    return all(said.line <= other.line for other in (*signs.failures[:1], signs.deadline) if other)
