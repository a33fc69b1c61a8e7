"""The few calls of the OCI distribution API that `lock` and `push` need."""

import base64
import ipaddress
import re
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from aicr_compile.core import limits
from aicr_compile.core.errors import RemoteError
from aicr_compile.core.hashing import sha256
from aicr_compile.core.located import Json, dig, dig_list
from aicr_compile.registry.credentials import TOKEN_USER, find_credential

OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
# The indexes first: a registry that has both then answers with the one for every architecture.
_ACCEPT = ", ".join(
    (
        "application/vnd.oci.image.index.v1+json",
        "application/vnd.docker.distribution.manifest.list.v2+json",
        OCI_MANIFEST,
        "application/vnd.docker.distribution.manifest.v2+json",
    )
)


class Resolved(NamedTuple):
    """What a registry says of a tag."""

    digest: str
    architectures: list[str]


def is_loopback(url: str) -> bool:
    """Whether its host is this machine."""
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class _Backoff(Retry):
    def get_retry_after(self, response: Any) -> float | None:
        seconds = super().get_retry_after(response)
        return seconds and min(seconds, 60)


class Repository:
    """One repository of a registry."""

    def __init__(self, name: str) -> None:
        """`name` starts with its registry."""
        self.name = name
        self._registry, _, self._path = name.partition("/")
        self._origin = "https://" + (
            "registry-1.docker.io" if self._registry == "docker.io" else self._registry
        )
        self._authorization = ""
        self._http = requests.Session()
        self._http.trust_env = not is_loopback(self._origin)  # no proxy for loopback
        self._http.auth = lambda request: request  # or requests would send what ~/.netrc holds
        retry = _Backoff(
            total=5,
            connect=1,
            read=1,
            other=0,
            status_forcelist=(429, 502, 503, 504),
            allowed_methods=None,
            backoff_factor=0.5,
            raise_on_status=False,
        )
        for scheme in ("https://", "http://"):
            self._http.mount(scheme, HTTPAdapter(max_retries=retry))

    def resolve(self, reference: str) -> Resolved | None:
        """A tag or a digest; None if the registry has no such thing."""
        response = self._request("GET", f"manifests/{reference}", (200, 404), headers={"Accept": _ACCEPT})
        if response.status_code == 404:
            return None
        digest, document = self._checked(response, reference)
        if "manifests" in document:
            platforms = [dig(item, "platform") for item in dig_list(document, "manifests")]
        elif re.fullmatch("sha256:[0-9a-f]{64}", config := str(dig(document, "config", "digest"))):
            platforms = [self._checked(self._request("GET", f"blobs/{config}", (200,)), config)[1]]
        else:
            raise RemoteError(f"{self.name}:{reference} is neither an image nor an index")
        # An index also lists attestations, as the platform unknown/unknown.
        found = {
            str(dig(item, "architecture", default=""))
            for item in platforms
            if dig(item, "os", default="linux") == "linux"
        }
        return Resolved(digest, sorted(found - {"", "unknown"}))

    def upload(self, content: bytes) -> None:
        """As a blob."""
        digest = f"sha256:{sha256(content)}"
        started = self._request("POST", "blobs/uploads/", (202,))
        location = urljoin(started.url, started.headers.get("Location", ""))
        self._request(
            "PUT",
            location,
            (201,),
            params={"digest": digest},
            data=content,
            headers={"Content-Type": "application/octet-stream"},
        )

    def put_manifest(self, tag: str, content: bytes) -> None:
        """Under this tag."""
        self._request(
            "PUT", f"manifests/{tag}", (200, 201), data=content, headers={"Content-Type": OCI_MANIFEST}
        )

    def _checked(self, response: requests.Response, reference: str) -> tuple[str, Json]:
        """The digest of the bytes that came, which must be the one that was asked for or announced."""
        digest = f"sha256:{sha256(response.content)}"
        for claimed in (reference, response.headers.get("Docker-Content-Digest", "")):
            if claimed.startswith("sha256:") and claimed != digest:
                raise RemoteError(
                    f"{self.name}: the registry's answer for {reference} hashes to {digest}, not {claimed}"
                )
        return digest, _json(response)

    def _request(
        self,
        method: str,
        path: str,
        expected: tuple[int, ...],
        headers: dict[str, str] | None = None,
        **options: Any,
    ) -> requests.Response:
        def send() -> requests.Response:
            url = urljoin(f"{self._origin}/v2/{self._path}/", path if "://" in path else f"./{path}")
            ours = self._authorization and url.startswith(f"{self._origin}/")  # never to another host
            return self._http.request(
                method,
                url,
                headers=(headers or {}) | ({"Authorization": self._authorization} if ours else {}),
                timeout=(10, 120),
                **options,
            )

        try:
            try:
                response = send()
            except requests.exceptions.SSLError as error:
                if not is_loopback(self._origin) or "CERTIFICATE" in str(error):
                    raise
                self._origin = self._origin.replace("https://", "http://")
                response = send()
            if response.status_code == 401:
                self._authorization = self._answer(
                    response.headers.get("WWW-Authenticate", ""), "pull" if method == "GET" else "pull,push"
                )
                response = send()
        except requests.RequestException as error:
            raise RemoteError(f"cannot reach the registry {self._registry}: {_first_cause(error)}") from None
        if response.status_code not in expected:
            hint = (
                f"; log in with `docker login {self._registry}`" if response.status_code in (401, 403) else ""
            )
            raise RemoteError(
                f"{self.name}: the registry answered {response.status_code} {response.reason}{hint}"
            )
        return response

    def _answer(self, challenge: str, actions: str) -> str:
        credential = find_credential(self._registry)
        basic = "Basic " + base64.b64encode(":".join(credential).encode()).decode() if credential else ""
        if not challenge.lower().startswith("bearer"):
            return basic
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm = fields.get("realm", "")
        if not realm.startswith("https://") and not (is_loopback(realm) and is_loopback(self._origin)):
            raise RemoteError(f"{self._registry} wants credentials sent to {realm!r}, which is not HTTPS")
        query = {"service": fields.get("service", ""), "scope": f"repository:{self._path}:{actions}"}
        if credential and credential.user == TOKEN_USER:
            form = query | {
                "grant_type": "refresh_token",
                "refresh_token": credential.secret,
                "client_id": "aicr-compile",
            }
            response = self._http.post(realm, data=form, timeout=30, allow_redirects=False)
        else:
            response = self._http.get(
                realm, params=query, headers={"Authorization": basic} if basic else {}, timeout=30
            )
        if response.status_code != 200:
            raise RemoteError(
                f"{self._registry} gave no token ({response.status_code} {response.reason}); log in with "
                f"`docker login {self._registry}`"
            )
        answer = _json(response)
        return f"Bearer {answer.get('token') or answer.get('access_token')}"


def _json(response: requests.Response) -> Json:
    try:
        document = response.json() if len(response.content) <= limits.DOCUMENT_BYTES else None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise RemoteError(f"{urlsplit(response.url).netloc} did not answer with a JSON document")
    return document


def _first_cause(error: BaseException) -> str:
    """Such as "Connection refused", which requests wraps in several other errors."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(getattr(error, "strerror", None) or error)[:300]
