"""A Lease that one process holds, and renews until it lets go."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from aicr_compile.applier.resources import LEASES
from aicr_compile.applier.retrying import ApiError, jittered
from aicr_compile.applier.session import Session, seconds_of, timestamp
from aicr_compile.core.located import Json, dig


def holder_of(lease: Json) -> str:
    """Who holds it. Empty for nobody."""
    return str(dig(lease, "spec", "holderIdentity", default=""))


def seconds_left(lease: Json, now: float) -> float:
    """Zero or less once it is stale or released."""
    renewed = dig(lease, "spec", "renewTime") or lease["metadata"]["creationTimestamp"]
    return (
        float(seconds_of(renewed) + dig(lease, "spec", "leaseDurationSeconds", default=0) - now)
        if holder_of(lease)
        else 0
    )


def _overtaken(error: ApiError) -> bool:
    """Whether a write failed because the Lease, or its namespace, changed or went meanwhile."""
    return error.status in (404, 409) or "being terminated" in str(error)


class Lease:
    """`lost` becomes true once it is found to be someone else's, or gone."""

    def __init__(self, session: Session, live: Json) -> None:
        self.lost = False
        self._session = session
        self._live = live
        self._lock = threading.Lock()
        self._written_at = time.monotonic()
        session.renewer.add(self._renew, self._interval)

    @property
    def _interval(self) -> float:
        return self._session.renewer.interval(self._live["spec"]["leaseDurationSeconds"])

    @classmethod
    def acquire(
        cls, session: Session, namespace: str, name: str, stale: Json | None = None
    ) -> "Lease | None":
        """Creates it, or takes over `stale` as it was read. The server lets just one rival win."""
        kube = session.kube
        now = timestamp(session.kube.now())
        spec = {
            "holderIdentity": session.holder,
            "leaseDurationSeconds": session.lease_duration(),
            "acquireTime": now,
            "renewTime": now,
        }
        fresh = {
            "apiVersion": LEASES.api_version,
            "kind": "Lease",
            "metadata": {"name": name, "namespace": namespace},
            "spec": spec,
        }
        try:
            return cls(
                session, kube.update(LEASES, stale | {"spec": spec}) if stale else kube.create(LEASES, fresh)
            )
        except ApiError as error:
            if not _overtaken(error):
                raise
        live = kube.get(LEASES, namespace, name)  # The rival may be our own first try, whose answer was lost.
        return cls(session, live) if live and holder_of(live) == session.holder else None

    def confirm(self, unless_within: float = 0) -> bool:
        """Renews now, unless that was done so few seconds ago.

        False if it is no longer ours; an ApiError if that cannot be told.
        """
        if time.monotonic() - self._written_at < min(unless_within, self._interval):
            return not self.lost
        return self._write(self._renewal, patience=None)

    def stop_renewing(self) -> None:
        """For a Lease that goes with its namespace."""
        self._session.renewer.remove(self._renew)

    def release(self) -> None:
        """So that another process may take it at once."""
        self.stop_renewing()
        with suppress(ApiError):  # It goes stale by itself.
            self._write(lambda: {"holderIdentity": ""}, patience=5)

    def _renewal(self) -> Json:
        now = timestamp(self._session.kube.now())
        return {"renewTime": now, "leaseDurationSeconds": self._session.lease_duration()}

    def _renew(self) -> float | None:
        if self._lock.locked():  # A worker is at it, and may be waiting out an outage.
            return self._interval
        try:
            return self._interval if self._write(self._renewal, patience=0) else None
        except ApiError as error:  # Whether it is still ours shows once the server answers again.
            return max(error.retry_after, jittered(self._interval / 4))

    def _write(self, change: Callable[[], Json], patience: float | None) -> bool:
        kube = self._session.kube
        with self._lock:
            while not self.lost:
                metadata = self._live["metadata"]
                try:
                    self._live = kube.update(
                        LEASES, self._live | {"spec": self._live["spec"] | change()}, patience
                    )
                    self._written_at = time.monotonic()
                    return True
                except ApiError as error:
                    if not _overtaken(error):
                        raise
                    live = kube.get(LEASES, metadata["namespace"], metadata["name"], patience)
                    if (
                        not live
                        or live["metadata"]["uid"] != metadata["uid"]
                        or holder_of(live) != self._session.holder
                    ):
                        self.lost = True
                    elif live["metadata"]["resourceVersion"] == metadata["resourceVersion"]:
                        raise
                    else:
                        self._live = live
        return False
