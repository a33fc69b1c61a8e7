"""A small, untyped way to the API server, on the `kubernetes` client's configuration and connections.

The client's typed calls are not used: they rewrite logs and Lease times, and ignore options
beside a delete's body.
"""

import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import urllib3
from kubernetes import client

from aicr_compile.core.errors import RemoteError
from aicr_compile.core.located import Json, dig
from aicr_compile.version import __version__

MANAGER = "aicr-compile-applier"
PATIENCE = 60.0  # seconds of retries, which outlasts an API server's restart
_TRANSIENT_500 = (
    "etcdserver",
    "failed calling webhook",
    "connection refused",
    "context deadline",
    "context canceled",
    "rpc error",
    "try again",
)


class Resource(NamedTuple):
    api_version: str
    plural: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def crd_name(self) -> str:
        return f"{self.plural}.{self.group}"

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        parts = ["/apis" if self.group else "/api", self.api_version]
        parts += ["namespaces", quote(namespace, safe="")] if namespace else []
        return "/".join([*parts, self.plural, *([quote(name, safe=":")] if name else [])])


class ApiError(RemoteError):
    """`status` is 0 where no answer came."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def transient(self) -> bool:
        text = str(self)
        if self.status == 500:  # which is also the answer to a misspelt field in an apply
            return any(sign in text for sign in _TRANSIENT_500)
        # Trainer's webhook reads from a cache, which may not hold a new runtime yet.
        lagging = "must be created before the TrainJob is created" in text
        return (
            lagging
            or self.status in (429, 502, 503, 504)
            or (self.status == 0 and "CERTIFICATE" not in text.upper())
        )


class Kube:
    def __init__(self, settings: Any, config_files: Sequence[str] = ()) -> None:
        self._settings, self.config_files = settings, config_files
        self._pool = client.ApiClient(settings).rest_client.pool_manager
        self._clock: tuple[float, float] | None = None
        self._answered = False
        self._down_at = -math.inf
        self._refreshing = threading.Lock()

    @property
    def address(self) -> str:
        """The API server's, without any password in it."""
        scheme, slashes, rest = str(self._settings.host).rpartition("://")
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
        headers = {
            "User-Agent": f"aicr-compile/{__version__}",
            "Accept": "application/json, */*",
            "Content-Type": content_type,
        }
        headers |= self._credentials()
        url = self._settings.host + path + (f"?{urlencode(query)}" if query else "")
        try:
            response = self._pool.request(
                method,
                url,
                headers=headers,
                body=None if body is None else json.dumps(body).encode(),
                timeout=urllib3.Timeout(connect=10, read=timeout),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            self._answered = True
            if date := response.headers.get("Date"):
                self._clock = parsedate_to_datetime(date).timestamp() + 0.5, time.monotonic()
            if response.status >= 300:
                raise ApiError(response.status, _message(response.data))
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._unreachable(error) from None
        return response

    def _credentials(self) -> dict[str, str]:
        """One thread at a time, or each would start the credential plugin when a token expires."""
        with self._refreshing:
            try:
                settings = self._settings.auth_settings().values()
            except Exception as error:  # whatever the plugin's loader raises
                raise ApiError(0, f"cannot renew the cluster's credentials: {error}") from None
        return {auth["key"]: auth["value"] for auth in settings if auth["value"]}

    def stream(self, response: Any) -> Iterator[bytes]:
        try:
            while chunk := response.read1(1 << 16):
                yield chunk
            response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._unreachable(error) from None
        finally:
            response.close()

    def _unreachable(self, error: Exception) -> ApiError:
        self._down_at = time.monotonic()
        return ApiError(
            0, f"cannot reach the cluster at {self._settings.host}: {str(error).rpartition('>: ')[2]}"
        )

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        *,
        content_type: str = "application/json",
        patience: float = PATIENCE,
        go_on: Callable[[], bool] = lambda: True,
    ) -> Json:
        """Retries what is transient, while `go_on` allows."""
        start, pause = time.monotonic(), 0.2
        while True:
            try:
                raw = b"".join(self.stream(self.open(method, path, query, body, content_type)))
                answer: Json = json.loads(raw)
                return answer
            except ValueError:
                raise ApiError(
                    502, f"{self._settings.host} did not answer as a Kubernetes API server"
                ) from None
            except ApiError as error:
                # A server that has never answered is a wrong address, not a restart.
                limit = patience if self._answered else min(patience, 3)
                # A server that has just come back has not loaded its roles yet.
                waking = error.status == 403 and time.monotonic() - self._down_at < 15
                if not (error.transient or waking) or time.monotonic() - start + pause > limit or not go_on():
                    raise
            time.sleep(pause)
            pause = min(2 * pause, 2)

    def get(
        self, resource: Resource, namespace: str | None, name: str, patience: float = PATIENCE
    ) -> Json | None:
        try:
            return self.call("GET", resource.path(namespace, name), patience=patience)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def pages(
        self, resource: Resource, namespace: str | None = None, patience: float = PATIENCE, **query: str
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
        self, resource: Resource, namespace: str | None = None, patience: float = PATIENCE, **query: str
    ) -> list[Json]:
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
        query = {"fieldManager": MANAGER, "fieldValidation": "Strict"} | (
            {"dryRun": "All"} if dry_run else {}
        )
        return self.call(
            "POST", resource.path(manifest["metadata"].get("namespace")), query, manifest, go_on=go_on
        )

    def apply(self, resource: Resource, manifest: Json) -> Json:
        path = resource.path(manifest["metadata"].get("namespace"), manifest["metadata"]["name"])
        return self.call(
            "PATCH",
            path,
            {"fieldManager": MANAGER, "force": "true"},
            manifest,
            content_type="application/apply-patch+yaml",
        )

    def update(self, resource: Resource, live: Json, patience: float = PATIENCE) -> Json:
        """`live` carries its uid and resourceVersion, so this neither overwrites a change nor revives it."""
        return self.call(
            "PUT",
            resource.path(live["metadata"].get("namespace"), live["metadata"]["name"]),
            None,
            live,
            patience=patience,
        )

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
