"""One watch of one kind, shared by all the runs of a bundle."""

import math
import threading
import time
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

import msgspec

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.resources import Resource, uid_of
from aicr_compile.applier.retrying import ApiError, jittered
from aicr_compile.core.located import Json, dig

_SECONDS = 30  # for one request, so that a connection which died in silence is noticed
_CATCHING_UP_SECONDS = 2


class Change(NamedTuple):
    """That an object was made, changed or deleted."""

    resource: Resource
    namespace: str
    uid: str
    item: Json | None  # None for one that went while nobody watched
    deleted: bool = False


class Scope(NamedTuple):
    """Which objects to watch."""

    resource: Resource
    namespace: str | None  # None for all
    labels: str
    wanted: Container[str]  # the namespaces whose objects are passed on
    trim: Callable[[Json], Json]


class Watch:
    """`deliver` gets the changes in their order. Those of one call are not known to have an order."""

    def __init__(self, kube: Kube, scope: Scope, deliver: Callable[[Sequence[Change]], None]) -> None:
        self._kube = kube
        self._scope = scope
        self._deliver = deliver
        self._query = {"labelSelector": scope.labels} if scope.labels else {}
        self._known: dict[str, str] = {}  # each object's namespace, by its uid
        self._version = ""
        self._error = ""
        self._current_at = -math.inf
        self._closed = threading.Event()
        self._list(patience=None)

    @property
    def doubt(self) -> str:
        """Why what was delivered may be out of date, if it may."""
        return self._error if time.monotonic() < self._current_at else ""

    def start(self) -> None:
        """Follows from where the first listing ended."""
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        """Its thread ends with its request."""
        self._closed.set()

    def _list(self, patience: float | None) -> None:
        scope = self._scope
        version = ""
        found = []
        for page in self._kube.pages(scope.resource, scope.namespace, patience, **self._query):
            version = page["metadata"]["resourceVersion"]
            found += [self._change(item) for item in page.get("items") or () if self._is_wanted(item)]
        if not version:  # also for a moment after a restart, before the server has loaded its CRDs
            raise ApiError(404, f"the cluster does not serve {scope.resource.plural}")
        known = {change.uid: change.namespace for change in found}
        went = [(home, uid) for uid, home in self._known.items() if uid not in known]
        self._version = version
        self._known = known
        self._deliver(
            [*found, *(Change(scope.resource, home, uid, None, deleted=True) for home, uid in went)]
        )

    def _follow(self) -> None:
        pause = 0.25
        while not self._closed.is_set():
            try:
                if not self._version:
                    self._list(patience=0)
                self._read_events()
                pause = 0.25
                self._closed.wait(0.05)
            except (ApiError, msgspec.DecodeError) as error:
                self._error = str(error)
                self._current_at = math.inf
                if not isinstance(error, ApiError) or error.status in (410, 504):
                    self._version = ""  # It has been compacted away, or the server no longer knows it.
                asked = error.retry_after if isinstance(error, ApiError) else 0
                self._closed.wait(max(asked, jittered(pause)))
                pause = min(2 * pause, 3)

    def _read_events(self) -> None:
        query = self._query | {
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_SECONDS),
        }
        path = self._scope.resource.path(self._scope.namespace)
        response = self._kube.open("GET", path, query, timeout=_SECONDS + 10)
        rest = b""
        self._current_at = min(self._current_at, time.monotonic() + _CATCHING_UP_SECONDS)
        for chunk in self._kube.stream(response):
            *lines, rest = (rest + chunk).split(b"\n")
            for line in filter(None, lines):
                self._take(msgspec.json.decode(line, type=Json))
            if self._closed.is_set():
                return

    def _take(self, event: Json) -> None:
        item = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(dig(item, "code", default=500), dig(item, "message", default="the watch failed"))
        self._version = item["metadata"]["resourceVersion"]
        if event["type"] == "BOOKMARK" or not self._is_wanted(item):
            return
        change = self._change(item, deleted=event["type"] == "DELETED")
        if change.deleted:
            self._known.pop(change.uid, None)
        else:
            self._known[change.uid] = change.namespace
        self._deliver([change])

    def _is_wanted(self, item: Json) -> bool:
        return item["metadata"]["namespace"] in self._scope.wanted

    def _change(self, item: Json, deleted: bool = False) -> Change:
        scope = self._scope
        return Change(scope.resource, item["metadata"]["namespace"], uid_of(item), scope.trim(item), deleted)
