"""Where `python -m tools.e2e` left the programs, and the addresses inside a site."""

import os
import platform
from pathlib import Path

from tests.support.places import SHARED, TOOLS

PREPARED = TOOLS.parent / "e2e"
DEBIAN = PREPARED / "debian"
AIPERF_MOUNT = "/opt/aiperf"  # in every container: at 900 MB, it would slow each site down as a layer
OPEN_MPI_5 = PREPARED / "open-mpi-5"
TRAINER_MANIFESTS = Path(
    os.environ.get("TRAINER_MANIFESTS") or SHARED / "cases/trainer-install/trainer-v2.2.0.yaml.gz"
).resolve()
KUEUE_MANIFESTS = Path(
    os.environ.get("KUEUE_MANIFESTS") or SHARED / "cases/kueue-install/kueue-v0.17.0.yaml.gz"
).resolve()
ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]

GATEWAY = "10.88.0.1"  # the API server, DNS and the registry
REGISTRY = f"{GATEWAY}:5000"
LOOPBACK_REGISTRY = "127.0.0.1:5000"  # the same one, as the tests reach it
NODES = ("gpu-00", "gpu-01", "gpu-02")
