"""Install the programs that the tests run into .tools/, with no conda and no root."""

import asyncio
import shutil
import subprocess
import tempfile
from pathlib import Path

from rattler import VirtualPackage, install, solve

PREFIX = Path(__file__).parent.parent / ".tools"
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


async def install_conda_packages() -> None:
    records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, PREFIX, show_progress=False)


def unpack_registry() -> None:
    """conda-forge has no registry with authentication, so unpack Debian's where apt is at hand."""
    if not shutil.which("apt-get"):
        print("no apt-get: the registry tests will use crane's registry behind a password proxy")
        return
    with tempfile.TemporaryDirectory() as scratch:
        # Private package lists need no root, and leave the system's own alone.
        (Path(scratch) / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        for step in (["update"], ["download", "docker-registry"]):
            subprocess.run([*apt, *step], cwd=scratch, check=False, capture_output=True)
        package = next(Path(scratch).glob("*.deb"), None)
        if package is None:
            print("no docker-registry package: the registry tests will use crane's behind a password proxy")
            return
        subprocess.run(["dpkg", "-x", package, scratch], check=True)
        shutil.copy(Path(scratch) / "usr/bin/docker-registry", PREFIX / "bin")


if __name__ == "__main__":
    asyncio.run(install_conda_packages())
    unpack_registry()
