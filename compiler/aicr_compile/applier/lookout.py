"""The few watches that show every run of a bundle, however many there are."""

import math
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress

from aicr_compile.applier import cre
from aicr_compile.applier.kube import Kube
from aicr_compile.applier.ownership import OWNER_LABEL
from aicr_compile.applier.resources import CERTIFICATIONS, NAMESPACES, PODS, job_resource, uid_of
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.sighting import trimmed_job, trimmed_pod
from aicr_compile.applier.watch import Change, Scope, Watch
from aicr_compile.core.names import CHECK_LABEL
from aicr_compile.formats.bundle import Bundle

_MADE_BY_A_JOB = "batch.kubernetes.io/job-name"  # A workload's pods are, whoever makes the Job.


class Lookout:
    """Making one lists each kind, and delivers what is there."""

    def __init__(
        self, kube: Kube, bundle: Bundle, wanted: Container[str], deliver: Callable[[Sequence[Change]], None]
    ) -> None:
        self._kube = kube
        self._watches = [Watch(kube, scope, deliver) for scope in _scopes(bundle, wanted)]
        self._blind_since = math.inf
        self._deleted: set[str] = set()  # the uids of namespaces that have yet to go
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self.last_went_at = -math.inf

    def __enter__(self) -> "Lookout":
        for watch in self._watches:
            watch.start()
        threading.Thread(target=self._poll_namespaces, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        for watch in self._watches:
            watch.close()

    def blindness(self) -> tuple[str, bool]:
        """Why the view may be out of date, and whether that has lasted longer than an outage may."""
        now = time.monotonic()
        doubt = next(filter(None, (watch.doubt for watch in self._watches)), "")
        self._blind_since = min(self._blind_since, now) if doubt else math.inf
        return doubt, now - self._blind_since > self._kube.retrier.longest_outage

    def await_namespace(self, uid: str) -> None:
        """One that has just been deleted."""
        with self._lock:
            self._deleted.add(uid)

    def still_awaits(self, uid: str) -> bool:
        """False once that namespace has gone."""
        return uid in self._deleted

    def give_up_on(self, uid: str) -> None:
        """Nobody waits for that namespace any more."""
        with self._lock:
            self._deleted.discard(uid)

    def _poll_namespaces(self) -> None:
        """One listing serves all that are awaited. A watch would take a right that older roles lack."""
        query = {"labelSelector": f"{OWNER_LABEL}=applier", "fieldSelector": "status.phase=Terminating"}
        pause = 1.0
        while not self._closed.wait(pause):
            with self._lock:
                awaited = set(self._deleted)
                started = time.monotonic()
            with suppress(ApiError):
                pages = self._kube.pages(NAMESPACES, None, 0, **query) if awaited else ()
                if gone := awaited - {uid_of(item) for page in pages for item in page.get("items") or ()}:
                    with self._lock:
                        self._deleted -= gone
                    self.last_went_at = time.monotonic()
            pause = min(max(1, 5 * (time.monotonic() - started)), 10)


def _scopes(bundle: Bundle, wanted: Container[str]) -> Iterator[Scope]:
    namespace = bundle.runs[0].namespace if len(bundle.runs) == 1 else None
    for resource in sorted({job_resource(check.job) for check in bundle.checks.values()}):
        if resource != CERTIFICATIONS:
            yield Scope(resource, namespace, CHECK_LABEL, wanted, trimmed_job)
    if any("cre" in check.saving.objects for check in bundle.checks.values()):
        for resource in (CERTIFICATIONS, *cre.WATCHED):
            yield Scope(resource, namespace, "", wanted, cre.trimmed_for_evidence)
    # An operator makes a server's pods, with labels of its own choosing.
    selector = "" if any(run.has_server for run in bundle.runs) else _MADE_BY_A_JOB
    yield Scope(PODS, namespace, selector, wanted, trimmed_pod)
