"""Finds the cluster, as kubectl would."""

import os
from pathlib import Path

from kubernetes import client, config

from aicr_compile.applier.kube import Kube
from aicr_compile.core.errors import input_error


def connect(kubeconfig: Path | None, context: str | None) -> Kube:
    settings = client.Configuration()
    source = (
        str(kubeconfig)
        if kubeconfig
        else os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    )
    exists = any(Path(part).is_file() for part in source.split(os.pathsep) if part)
    try:
        if (
            not exists
            and not kubeconfig
            and not context
            and "KUBERNETES_SERVICE_HOST" in os.environ
            and not os.environ.get("KUBECONFIG")
        ):
            config.load_incluster_config(client_configuration=settings)
        elif exists:
            config.load_kube_config(source, context, settings, persist_config=False)
        else:
            raise FileNotFoundError("no such file")
    except Exception as error:  # The loader lets through whatever a malformed file makes it raise.
        raise input_error(
            source,
            f"cannot load the kubeconfig: {error}",
            "pass --kubeconfig and --context, or set KUBECONFIG",
        ) from None
    settings.connection_pool_maxsize = 64
    return Kube(settings, source.split(os.pathsep))
