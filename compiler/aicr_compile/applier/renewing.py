"""Renews any number of Leases with a few threads, and within a share of the request limit."""

import heapq
import itertools
import math
import threading
import time
from collections.abc import Callable

THREADS = 6
_RENEWALS_IN_A_DURATION = 3
_SHARE = 0.2  # of the request limit
_MOST_PER_SECOND = 40  # which those threads manage over a slow link

Renewal = Callable[[], float | None]  # returns the seconds until the next, or None when it is over


class Renewer:
    """Its threads start as they are needed."""

    def __init__(self) -> None:
        self._due: list[tuple[float, int, Renewal]] = []
        self._held: set[Renewal] = set()
        self._order = itertools.count()
        self._threads = 0
        self._changed = threading.Condition()

    def duration(self, least: int, qps: float) -> int:
        """How long a Lease must last. With many of them, they last longer and are renewed less often."""
        per_second = min(qps * _SHARE, _MOST_PER_SECOND)
        return max(least, math.ceil(_RENEWALS_IN_A_DURATION * (len(self._held) + 1) / per_second))

    @staticmethod
    def interval(duration: int) -> float:
        """Between two renewals of a Lease that lasts this long."""
        return duration / _RENEWALS_IN_A_DURATION

    def add(self, renewal: Renewal, after: float) -> None:
        """It is called again and again, until it is over or removed."""
        with self._changed:
            self._held.add(renewal)
            self._plan(renewal, after)
            if self._threads < min(THREADS, len(self._held)):
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()

    def remove(self, renewal: Renewal) -> None:
        """One that is under way still finishes."""
        with self._changed:
            self._held.discard(renewal)

    def _plan(self, renewal: Renewal, after: float) -> None:
        heapq.heappush(self._due, (time.monotonic() + after, next(self._order), renewal))
        self._changed.notify()

    def _work(self) -> None:
        while True:
            renewal = self._next_due()
            after = renewal()
            with self._changed:
                if after is None:
                    self._held.discard(renewal)
                else:
                    self._plan(renewal, after)

    def _next_due(self) -> Renewal:
        with self._changed:
            while True:
                wait = self._due[0][0] - time.monotonic() if self._due else 60
                if wait > 0:
                    self._changed.wait(wait)
                elif (renewal := heapq.heappop(self._due)[2]) in self._held:
                    return renewal
