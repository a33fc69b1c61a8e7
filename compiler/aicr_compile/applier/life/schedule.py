"""Which run starts next: the earliest whose nodes are free of the runs before it."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Collection, Sequence

from aicr_compile.formats.bundle import RunSpec

_ANYWHERE = "*"  # no node's name


def widest_wave(runs: Sequence[RunSpec]) -> int:
    """The most runs to have live at once. That is all that a bundle keeps of --max-parallel."""
    return max(Counter(run.wave for run in runs).values())


class Schedule:
    """Each node has a queue of its runs. A run that names no node is in every queue."""

    def __init__(self, runs: Sequence[RunSpec], width: int) -> None:
        """`runs` are in the order to start them."""
        everywhere = [_ANYWHERE, *sorted({node for run in runs for node in run.nodes})]
        self._runs, self._width = runs, width
        self._numbers = {run.namespace: number for number, run in enumerate(runs)}
        self._nodes = [run.nodes or everywhere for run in runs]
        self._queues: dict[str, deque[int]] = {node: deque() for node in everywhere}
        for number, nodes in enumerate(self._nodes):
            for node in nodes:
                self._queues[node].append(number)
        self._taken_nodes = [
            sum(self._queues[node][0] != number for node in nodes) for number, nodes in enumerate(self._nodes)
        ]
        self._ready = [number for number, taken in enumerate(self._taken_nodes) if not taken]
        self._holding: dict[int, set[str]] = {}
        self._lost: dict[str, str] = {}  # why a node can take no more runs
        self.waiting = len(runs)

    def take(self) -> RunSpec | None:
        """The next run that may start now. It holds its nodes until `release` says otherwise."""
        if not self._ready or len(self._holding) >= self._width:
            return None
        number = heapq.heappop(self._ready)
        self._holding[number] = set(self._nodes[number])
        self.waiting -= 1
        return self._runs[number]

    def obstacle(self, run: RunSpec) -> str:
        """Why it must not be started after all, if so."""
        nodes = self._nodes[self._numbers[run.namespace]]
        return next((self._lost[node] for node in nodes if node in self._lost), "")

    def release(self, run: RunSpec, still_held: Collection[str] = ()) -> None:
        """Frees its other nodes for their next runs."""
        number = self._numbers[run.namespace]
        if number not in self._holding or (still_held and not run.nodes):
            return
        for node in self._holding[number].difference(still_held):
            self._holding[number].remove(node)
            self._move_up(self._queues[node])
        if not self._holding[number]:
            del self._holding[number]

    def abandon(self, run: RunSpec) -> None:
        """The run is over for us, and the nodes that it has not released stay occupied."""
        for node in self._holding.get(self._numbers[run.namespace], ()):
            where = f"the node {node}" if run.nodes else "its nodes"
            self._lost.setdefault(node, f"{run.name} may still hold {where}")
        self.release(run)

    def longest_way(self) -> int:
        """How many runs are still to go one after another, at least."""
        by_width = math.ceil((self.waiting + len(self._holding)) / self._width)
        return max(by_width, *map(len, self._queues.values()))

    def _move_up(self, queue: deque[int]) -> None:
        queue.popleft()
        if queue:
            self._taken_nodes[queue[0]] -= 1
            if not self._taken_nodes[queue[0]]:
                heapq.heappush(self._ready, queue[0])
