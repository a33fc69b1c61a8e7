import statistics
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands between.
_STOPWATCH = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def side_by_side(commands: list[list[object]], repeats: int, exit_code: int = 0) -> list[Cost]:
    """Median time and peak memory. The commands take turns, so that a busy moment falls on all."""
    samples: list[list[Cost]] = [[] for _ in commands]
    for _ in range(repeats):
        for command, costs in zip(commands, samples, strict=True):
            words = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)]
            seconds, peak, code = subprocess.run(words, capture_output=True, check=True).stdout.split()
            if int(code) != exit_code:
                sys.exit(f"{command} exited with {int(code)}")
            costs.append(Cost(float(seconds), int(peak) * _MAXRSS_BYTES / 1e6))
    return [median_cost(costs) for costs in samples]


def median_cost(costs: Sequence[Cost]) -> Cost:
    """The median time, with the highest peak of memory."""
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


def show(what: str, value: float, target: float, detail: str, at_least: bool = False) -> None:
    met = value >= target if at_least else value <= target
    print(
        f"| {what} | {value:.4g} | {'>=' if at_least else '<='} {target:g}, "
        f"{'met' if met else 'MISSED'} | {detail} |",
        flush=True,
    )
