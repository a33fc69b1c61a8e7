"""Learns how long runs take, so that a node which has just hung does not get a whole deadline again."""

from dataclasses import dataclass

from aicr_compile.applier.life.ending import Clocks, Ending
from aicr_compile.applier.life.view import Haste
from aicr_compile.formats.bundle import RunSpec

_TIMES_THE_SLOWEST = 3
_NEARLY = 0.9  # Our clocks start when we hear of something, a little after it.


@dataclass
class _Slowest:
    """Of the completed runs of one check and size."""

    runs: int = 0
    to_begin: float = 0
    to_end: float = 0


class Pace:
    """A doubt is of one check on one node, and lasts until that node's next run of it ends in time."""

    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._slowest: dict[tuple[str, int], _Slowest] = {}
        self._doubts: dict[tuple[str, str], str] = {}  # the run that gave each
        self._seconds, self._runs = 0.0, 0

    def note(self, run: RunSpec, ending: Ending, clocks: Clocks, ran_seconds: float) -> None:
        """How a run ended. `ran_seconds` is its judged container's time, if its kubelet has told that."""
        if clocks.admitted_at is None:
            return
        hung = ending.outcome in ("timeout", "stuck")
        if clocks.began_at is not None and clocks.ended_at is not None:
            to_end = max(ran_seconds, clocks.ended_at - clocks.began_at)
            hung |= ending.outcome == "failed" and to_end >= _NEARLY * run.timeout_seconds
            if ending.outcome == "complete":
                self._learn(run, clocks.began_at - clocks.admitted_at, to_end)
        for node in run.nodes:
            if hung:
                self._doubts[run.check, node] = run.name
            elif ending.is_finished:
                self._doubts.pop((run.check, node), None)

    def haste(self, run: RunSpec, burn_in_seconds: int) -> Haste:
        """Three times the slowest like run, and the grace. With none, a third of the usual limits."""
        doubts = (self._doubts.get((run.check, node)) for node in run.nodes)
        if not self._doubts or not (after := next(filter(None, doubts), "")):
            return Haste()
        if slowest := self._slowest.get((run.check, run.node_count)):
            to_begin, to_end = (
                _TIMES_THE_SLOWEST * span + self._grace for span in (slowest.to_begin, slowest.to_end)
            )
            return Haste(to_begin, to_end, slowest.runs, after)
        to_begin = (run.deadline_seconds - run.timeout_seconds) / 3
        return Haste(to_begin, burn_in_seconds + (run.timeout_seconds - burn_in_seconds) / 3, 0, after)

    @property
    def usual_seconds(self) -> float | None:
        """The mean time of a completed run."""
        return self._seconds / self._runs if self._runs else None

    def _learn(self, run: RunSpec, to_begin: float, to_end: float) -> None:
        slowest = self._slowest.setdefault((run.check, run.node_count), _Slowest())
        slowest.runs += 1
        slowest.to_begin = max(slowest.to_begin, to_begin)
        slowest.to_end = max(slowest.to_end, to_end)
        self._seconds += to_begin + to_end
        self._runs += 1
