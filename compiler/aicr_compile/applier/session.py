"""What one invocation of a cluster command carries around."""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.renewing import Renewer
from aicr_compile.core.errors import RemoteError


class Interrupted(RemoteError):
    """The user asked to stop."""

    def __init__(self) -> None:
        super().__init__("interrupted")


def _identity() -> str:
    return f"{socket.gethostname()[:40]}/pid-{os.getpid()}/{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Session:
    """The cluster, and who this process is there."""

    kube: Kube
    say: Callable[[str], None]  # progress
    timeout: float | None = None  # for one run; by default its own deadline
    queue_timeout: float | None = None  # by default the bundle's
    grace: float = 45
    teardown_timeout: float = 180
    lease_seconds: int = 60
    holder: str = field(default_factory=_identity)
    stop: threading.Event = field(default_factory=threading.Event)
    renewer: Renewer = field(default_factory=Renewer)

    def lease_duration(self) -> int:
        """For a Lease that is written now."""
        return self.renewer.duration(self.lease_seconds, self.kube.rate.per_second)

    def wait_until(self, done: Callable[[], object], seconds: float, interruptible: bool = True) -> bool:
        """Polls, quickly at first. Teardown passes `interruptible=False`."""
        end = time.monotonic() + seconds
        pause = 0.1
        while not done():
            if interruptible and self.stop.is_set():
                raise Interrupted
            if time.monotonic() >= end:
                return False
            time.sleep(pause)
            pause = min(1.5 * pause, 1)
        return True


def timestamp(seconds: float) -> str:
    """With the six decimals that a Lease needs."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def seconds_of(stamp: str) -> float:
    """A time that the API server wrote, in seconds since the epoch."""
    return datetime.fromisoformat(stamp).timestamp()
