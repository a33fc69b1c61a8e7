"""Finds the cluster, as kubectl would, and loads its credentials again when they stop working."""

import math
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kubernetes import client, config

from aicr_compile.core.errors import input_error

_RELOAD_SECONDS = 3  # between two loads, each of which may start a credential plugin


class Link(NamedTuple):
    """Connections to the API server, under one set of credentials."""

    host: str
    headers: dict[str, str]
    pool: Any  # urllib3's, which holds any client certificate
    has_credentials: bool


class Kubeconfig:
    """`link` is the current way to the cluster."""

    def __init__(self, path: Path | None, context: str | None) -> None:
        named = str(path) if path else os.environ.get("KUBECONFIG")
        self._source = named or str(Path.home() / ".kube" / "config")
        self.files = [part for part in self._source.split(os.pathsep) if part]
        exists = any(Path(part).is_file() for part in self.files)
        self._in_pod = not (exists or named or context) and "KUBERNETES_SERVICE_HOST" in os.environ
        self._context = context
        self._loaded_at = -math.inf
        self._lock = threading.Lock()
        try:
            if not exists and not self._in_pod:
                raise FileNotFoundError("no such file")
            self.link = self._load()
            if exists and not context:  # Someone may switch contexts while a sweep runs.
                self._context = config.list_kube_config_contexts(self._source)[1]["name"]
        except Exception as error:  # The loader lets through whatever a malformed file makes it raise.
            hint = "pass --kubeconfig and --context, or set KUBECONFIG"
            raise input_error(self._source, f"cannot load the kubeconfig: {error}", hint) from None

    def reload(self, refused: Link) -> None:
        """After the server refused this link's credentials. Of many threads that saw it, one loads."""
        with self._lock:
            if self.link is not refused or time.monotonic() < self._loaded_at + _RELOAD_SECONDS:
                return
            with suppress(Exception):  # A file may be half written. The next refusal tries again.
                fresh = self._load()
                # A plugin that fails leaves no credentials, and a file may name another cluster by now.
                if fresh.has_credentials and fresh.host == refused.host:
                    self.link = fresh
                    refused.pool.clear()
            self._loaded_at = time.monotonic()

    def _load(self) -> Link:
        settings = client.Configuration()
        if self._in_pod:
            config.load_incluster_config(client_configuration=settings)
        else:
            config.load_kube_config(self._source, self._context, settings, persist_config=False)
        # The client's own refresh starts the plugin for every request in a token's last five minutes.
        settings.refresh_api_key_hook = None
        settings.connection_pool_maxsize = 64
        headers = {auth["key"]: auth["value"] for auth in settings.auth_settings().values() if auth["value"]}
        pool = client.ApiClient(settings).rest_client.pool_manager
        return Link(str(settings.host), headers, pool, bool(headers or settings.cert_file))
