"""Keeps a copy of one kind's objects in one namespace up to date."""

import json
import threading
from collections.abc import Callable, Iterable

from aicr_compile.applier.kube import ApiError, Kube, Resource
from aicr_compile.applier.resources import name_of
from aicr_compile.core.located import Json, dig

_SECONDS = 30  # for one request, so that a connection which died in silence is noticed


class Watch:
    def __init__(
        self, kube: Kube, resource: Resource, namespace: str, changed: Callable[[Iterable[Json]], None]
    ) -> None:
        """`changed` is called after each change, in their order, with all that has been seen."""
        self.objects: dict[str, Json] = {}  # by name; replaced whole, so that readers need no lock
        self.seen: dict[str, Json] = {}  # by uid, the deleted ones too, as they last were
        self.error: ApiError | None = None  # why the copy may be out of date
        self._kube, self._resource, self._namespace, self._changed = kube, resource, namespace, changed
        self._version = ""
        self._closed = threading.Event()
        self._list(patience=60)

    def start(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _list(self, patience: float) -> None:
        pages = list(self._kube.pages(self._resource, self._namespace, patience))
        if not pages:  # also for a moment after a restart, before the server has loaded its CRDs
            raise ApiError(404, f"the cluster does not serve {self._resource.plural}")
        self._version = pages[-1]["metadata"]["resourceVersion"]
        items = [item for page in pages for item in page.get("items") or ()]
        self.objects = {name_of(item): item for item in items}
        self.seen = self.seen | {item["metadata"]["uid"]: item for item in items}
        self._changed(self.seen.values())

    def _follow(self) -> None:
        while not self._closed.is_set():
            try:
                if not self._version:
                    self._list(patience=0)
                self._read_events()
                self._closed.wait(0.05)
            except (ApiError, ValueError) as error:
                if isinstance(error, ApiError) and error.status not in (410, 504):
                    self.error = error
                else:  # The version has been compacted away, or the server no longer knows it.
                    self._version = ""
                self._closed.wait(0.5)

    def _read_events(self) -> None:
        query = {
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": _SECONDS,
        }
        response = self._kube.open("GET", self._resource.path(self._namespace), query, timeout=_SECONDS + 10)
        self.error, rest = None, b""
        for chunk in self._kube.stream(response):
            *lines, rest = (rest + chunk).split(b"\n")
            for line in filter(None, lines):
                self._take(json.loads(line))
            if self._closed.is_set():
                return

    def _take(self, event: Json) -> None:
        item = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(dig(item, "code", default=500), dig(item, "message", default=""))
        self._version = item["metadata"]["resourceVersion"]
        if event["type"] != "BOOKMARK":
            others = {name: other for name, other in self.objects.items() if name != name_of(item)}
            # In this order: what is in `seen` and not in `objects` counts as deleted.
            self.objects = others if event["type"] == "DELETED" else others | {name_of(item): item}
            self.seen = self.seen | {item["metadata"]["uid"]: item}
            self._changed(self.seen.values())
