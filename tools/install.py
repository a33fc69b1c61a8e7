"""Install the programs that `make test` runs into .tools/, with no conda and no root."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tools.packages import TOOLS, install_conda_packages, unpack_debian_packages

PACKAGES = [
    "cosign=3.0.4",
    "crane=0.21.6",
    "etcd=3.4.16",
    "flux=2.8.8",
    "kubernetes-client=1.34.3",
    "kubernetes-helm=4.2.0",
    "kubernetes-server=1.34.3",
    "kustomize=5.8.1",
]


def unpack_registry() -> None:
    """conda-forge has no registry with authentication, so unpack Debian's where apt is at hand."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            unpack_debian_packages(["docker-registry"], Path(scratch))
        except (FileNotFoundError, subprocess.CalledProcessError):
            print("no docker-registry package: the registry tests will use crane's behind a password proxy")
            return
        shutil.copy(Path(scratch) / "usr/bin/docker-registry", TOOLS / "bin")


def unpack_browser() -> None:
    """For the test of the HTML report, and for `make picture`."""
    try:
        unpack_debian_packages(["chromium", "fonts-dejavu-core"], TOOLS / "browser")
    except (FileNotFoundError, subprocess.CalledProcessError):
        print("no chromium package: the browser test will use the machine's own, or skip")


if __name__ == "__main__":
    install_conda_packages(PACKAGES, TOOLS)
    unpack_registry()
    unpack_browser()
