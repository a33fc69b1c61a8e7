"""When a request is sent, and whether it is sent again."""

import math
import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from aicr_compile.core.errors import RemoteError

PATIENCE = 60.0  # seconds of retries, which outlasts an API server's restart
_LONGEST_PAUSE = 4.0
_TRIES_BESIDE_SUCCESSES = 4
T = TypeVar("T")


class ApiError(RemoteError):
    """`status` is 0 where no answer came. `retry_after` is the pause that the server asked for."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def transient(self) -> bool:
        """Whether the same request may yet succeed."""
        text = str(self)
        if self.status == 0:
            return "CERTIFICATE_VERIFY_FAILED" not in text
        if self.status == 500:  # which is also the answer to a misspelt field in an apply
            return "failed to create typed patch object" not in text
        # Trainer's webhook reads from a cache, which may not hold a new runtime yet.
        return self.lacks_runtime or self.status in (401, 408, 429, 502, 503, 504)

    @property
    def lacks_runtime(self) -> bool:
        """Whether Trainer's webhook refused a TrainJob, since it does not know of its runtime."""
        return "must be created before the TrainJob is created" in str(self)


def jittered(seconds: float) -> float:
    """So that requests which failed together do not come back together."""
    return seconds * random.uniform(0.5, 1.5)


class RateLimit:
    """Lets `per_second` requests through, in the order that they ask, after a burst of as many."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._next_at = -math.inf
        self._lock = threading.Lock()

    def wait(self) -> None:
        """Returns when it is this thread's turn."""
        with self._lock:
            now = time.monotonic()
            self._next_at = max(self._next_at + 1 / self.per_second, now - 1)
            pause = self._next_at - now
        if pause > 0:
            time.sleep(pause)


class Retrier:
    """Tells an outage, which every request waits out, from one request that keeps failing by itself."""

    def __init__(self) -> None:
        self.longest_outage = PATIENCE
        self._served = 0  # how many requests have had a proper answer
        self._down_since: float | None = None
        self._unreachable_at = -math.inf

    def note(self, error: ApiError | None) -> None:
        """How a request went."""
        if error and error.status == 0:
            self._unreachable_at = time.monotonic()
        if error and error.transient:
            self._down_since = self._down_since or time.monotonic()
        else:
            self._served += 1
            self._down_since = None

    def persist(
        self,
        request: Callable[[], T],
        patience: float | None = None,
        go_on: Callable[[], bool] = lambda: True,
    ) -> T:
        """Retries what is transient while `go_on` allows, and with `patience` for just that many seconds."""
        start = time.monotonic()
        pause = 0.2
        served = self._served
        lone_failures = 0
        while True:
            try:
                return request()
            except ApiError as error:
                wait = max(error.retry_after, jittered(pause))
                if self._served != served:  # The server has answered others meanwhile.
                    served = self._served
                    lone_failures += 1
                elapsed = time.monotonic() - start
                if patience is not None:
                    enough = elapsed + wait > patience
                else:
                    enough = self._has_had_enough(error, elapsed, lone_failures)
                if enough or not self._may_pass(error) or not go_on():
                    raise
            time.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _may_pass(self, error: ApiError) -> bool:
        # A server that has just come back has not loaded its roles yet.
        return error.transient or (error.status == 403 and time.monotonic() - self._unreachable_at < 15)

    def _has_had_enough(self, error: ApiError, elapsed: float, lone_failures: int) -> bool:
        if not self._served and error.status in (0, 401):  # a wrong address or token, not a restart
            return elapsed > 2
        if (down_since := self._down_since) and time.monotonic() - down_since > self.longest_outage:
            return True
        return elapsed > PATIENCE and lone_failures >= _TRIES_BESIDE_SUCCESSES
