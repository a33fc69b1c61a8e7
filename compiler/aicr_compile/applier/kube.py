"""A small, untyped way to the API server, on the `kubernetes` client's configuration and connections.

The client's typed calls are not used: they rewrite logs and Lease times, and ignore options
beside a delete's body.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlencode

import msgspec
import urllib3

from aicr_compile.applier.kubeconfig import Kubeconfig, Link
from aicr_compile.applier.resources import Resource
from aicr_compile.applier.retrying import ApiError, RateLimit, Retrier
from aicr_compile.core.located import Json, dig
from aicr_compile.version import __version__

MANAGER = "aicr-compile-applier"
USUAL_QPS = 100.0
_LONGEST_RETRY_AFTER = 120.0


class Kube:
    """Any number of threads may share one."""

    def __init__(self, config: Kubeconfig, qps: float = USUAL_QPS) -> None:
        self.config = config
        self.rate = RateLimit(qps)
        self.retrier = Retrier()
        self._clock: tuple[float, float] | None = None

    @property
    def address(self) -> str:
        """The API server's, without any password in it."""
        scheme, slashes, rest = self.config.link.host.rpartition("://")
        return scheme + slashes + rest.rpartition("@")[2]

    def now(self) -> float:
        """The server's time. Leases go by it, so that two machines' clocks need not agree."""
        return self._clock[0] + time.monotonic() - self._clock[1] if self._clock else time.time()

    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        content_type: str = "application/json",
        timeout: float = 30,
    ) -> Any:
        """One try. The response is left unread."""
        self.rate.wait()
        link = self.config.link
        headers = {
            "User-Agent": f"aicr-compile/{__version__}",
            "Accept": "application/json, */*",
            "Content-Type": content_type,
        }
        try:
            response = link.pool.request(
                method,
                link.host + path + (f"?{urlencode(query)}" if query else ""),
                headers=headers | link.headers,
                body=None if body is None else msgspec.json.encode(body),
                timeout=urllib3.Timeout(connect=10, read=timeout),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            if (date := _moment(response.headers.get("Date"))) is not None:
                self._clock = date + 0.5, time.monotonic()
            error = self._refusal(response) if response.status >= 300 else None
        except (urllib3.exceptions.HTTPError, OSError) as failure:
            error = self._unreachable(failure)
        self._take_note(error, link)
        if error:
            raise error
        return response

    def _refusal(self, response: Any) -> ApiError:
        asked = response.headers.get("Retry-After", "")  # seconds, or a date
        pause = int(asked) if asked.isdecimal() else (_moment(asked) or 0) - self.now()
        return ApiError(response.status, _message(response.data), min(max(0, pause), _LONGEST_RETRY_AFTER))

    def _take_note(self, error: ApiError | None, link: Link) -> None:
        self.retrier.note(error)
        # A proxy in front of the server may refuse a client certificate in the TLS handshake.
        if error and (error.status == 401 or (error.status == 0 and "_ALERT_" in str(error))):
            self.config.reload(link)

    def stream(self, response: Any) -> Iterator[bytes]:
        """A response's body, as it comes."""
        try:
            while chunk := response.read1(1 << 16):
                yield chunk
            response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._unreachable(error) from None
        finally:
            response.close()

    def _unreachable(self, error: Exception) -> ApiError:
        return ApiError(0, f"cannot reach the cluster at {self.address}: {str(error).rpartition('>: ')[2]}")

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        *,
        content_type: str = "application/json",
        patience: float | None = None,
        go_on: Callable[[], bool] = lambda: True,
    ) -> Json:
        """With retries, as `Retrier.persist` has them."""

        def request() -> bytes:
            return b"".join(self.stream(self.open(method, path, query, body, content_type)))

        try:
            return msgspec.json.decode(self.retrier.persist(request, patience, go_on), type=Json)
        except msgspec.DecodeError:
            raise ApiError(502, f"{self.address} did not answer as a Kubernetes API server") from None

    def get(
        self, resource: Resource, namespace: str | None, name: str, patience: float | None = None
    ) -> Json | None:
        """One object, or None if there is none of that name."""
        try:
            return self.call("GET", resource.path(namespace, name), patience=patience)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def pages(
        self, resource: Resource, namespace: str | None = None, patience: float | None = None, **query: str
    ) -> Iterator[Json]:
        """None, if the cluster has no such kind."""
        token = ""
        while True:
            try:
                page = self.call(
                    "GET",
                    resource.path(namespace),
                    {**query, "limit": 500, "continue": token},
                    patience=patience,
                )
            except ApiError as error:
                if error.status == 404:
                    return
                raise
            yield page
            if not (token := dig(page, "metadata", "continue", default="")):
                return

    def list(
        self, resource: Resource, namespace: str | None = None, patience: float | None = None, **query: str
    ) -> list[Json]:
        """The objects of all pages."""
        return [
            item
            for page in self.pages(resource, namespace, patience, **query)
            for item in page.get("items") or ()
        ]

    def create(
        self,
        resource: Resource,
        manifest: Json,
        dry_run: bool = False,
        go_on: Callable[[], bool] = lambda: True,
    ) -> Json:
        """The new object. The server refuses a field that it does not know."""
        query = {"fieldManager": MANAGER, "fieldValidation": "Strict"} | (
            {"dryRun": "All"} if dry_run else {}
        )
        return self.call(
            "POST", resource.path(manifest["metadata"].get("namespace")), query, manifest, go_on=go_on
        )

    def apply(self, resource: Resource, manifest: Json) -> Json:
        """By server-side apply, taking over fields that others manage."""
        path = resource.path(manifest["metadata"].get("namespace"), manifest["metadata"]["name"])
        return self.call(
            "PATCH",
            path,
            {"fieldManager": MANAGER, "force": "true"},
            manifest,
            content_type="application/apply-patch+yaml",
        )

    def update(self, resource: Resource, live: Json, patience: float | None = None) -> Json:
        """`live` carries its uid and resourceVersion, so this neither overwrites a change nor revives it."""
        return self.call(
            "PUT",
            resource.path(live["metadata"].get("namespace"), live["metadata"]["name"]),
            None,
            live,
            patience=patience,
        )

    def patch(self, resource: Resource, live: Json, change: Json) -> None:
        """Merges `change` into exactly this object. If it is gone, nothing happens."""
        metadata = live["metadata"]
        path = resource.path(metadata["namespace"], metadata["name"])
        body = {"metadata": {"uid": metadata["uid"]}}
        try:
            self.call("PATCH", path, None, body | change, content_type="application/merge-patch+json")
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def delete(self, resource: Resource, live: Json, foreground: bool = False) -> None:
        """Deletes exactly this object. If it is gone, or another has its name, nothing happens."""
        metadata = live["metadata"]
        options = {
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": {"uid": metadata["uid"]},
            "propagationPolicy": "Foreground" if foreground else "Background",
        }
        try:
            self.call("DELETE", resource.path(metadata.get("namespace"), metadata["name"]), None, options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise


def _message(raw: bytes) -> str:
    text = raw.decode(errors="replace")
    try:
        return str(dig(json.loads(text), "message", default=text))
    except ValueError:
        return text.strip()[:500]


def _moment(http_date: str | None) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(http_date or "").timestamp()
    return None
