"""Prepare what `make e2e` needs beyond `make test`, in .tools/e2e/. A step that is done is not redone."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from pathlib import Path

from tools.packages import TOOLS, install_conda_packages, unpack_debian_packages

FOLDER = TOOLS / "e2e"
CONTROLLERS = Path(__file__).parent.parent / "tests/e2e/controllers"
AIPERF = Path(__file__).parent.parent / "requirements/aiperf.txt"
CONDA_PACKAGES = ["cni-plugins=1.3.0", "coredns=1.8.4", "runc=1.4.1"]
DEBIAN_PACKAGES = [
    "busybox-static",
    "containerd",
    "debian-archive-keyring",
    "docker-registry",
    "iproute2",
    "mmdebstrap",
]
WORKLOAD_PACKAGES = ["openssh-server", "openssh-client", "openmpi-bin", "python3", "python3-mpi4py"]
OPEN_MPI_5 = "openmpi=5.0.8"
# The controllers idle through the tests, and optimising them would take longer than the tests do.
GO_BUILD = ["build", "-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]


def once(name: str, inputs: object, work: Callable[[], None]) -> None:
    """Do the work, unless it was done before with the same inputs."""
    stamp, digest = FOLDER / "done" / name, sha256(repr(inputs).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    started = time.monotonic()
    work()
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(digest)
    print(f"prepared {name} in {time.monotonic() - started:.0f}s", flush=True)


def unpack_node_programs() -> None:
    """What a node runs beside its kubelet, and what makes the images."""
    install_conda_packages(CONDA_PACKAGES, FOLDER / "conda")
    unpack_debian_packages(DEBIAN_PACKAGES, FOLDER / "debian")


def make_workload_layer() -> None:
    """Debian with sshd and Open MPI 4."""
    debian = FOLDER / "debian"
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "workload.tar")
        command = [
            # In a mount namespace of its own, so that even a kill leaves no mount behind.
            *("unshare", "--mount", debian / "usr/bin/mmdebstrap", "--quiet", "--mode=root", "--variant=apt"),
            f"--keyring={debian}/usr/share/keyrings/debian-archive-keyring.gpg",
            f"--include={','.join(WORKLOAD_PACKAGES)}",
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            "--dpkgopt=path-exclude=/usr/share/man/*",
            '--customize-hook=rm "$1/etc/apt/sources.list"',  # no route leads out of the cluster
            *("bookworm", archive),
        ]
        helpers = f"{debian}/usr/bin{os.pathsep}{os.environ['PATH']}"
        subprocess.run(command, env=os.environ | {"PATH": helpers}, check=True)
        with (FOLDER / "workload.tar.gz").open("wb") as packed:
            subprocess.run(["gzip", "-1", "--stdout", archive], stdout=packed, check=True)


def make_open_mpi_5_layer() -> None:
    """A conda prefix is built for one path, so the image holds it at the path where it was made."""
    prefix = FOLDER / "open-mpi-5"
    install_conda_packages([OPEN_MPI_5], prefix)
    with tarfile.open(FOLDER / "open-mpi-5.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(prefix)


def install_aiperf() -> None:
    """For the workload image's Python, which is Debian 12's."""
    shutil.rmtree(FOLDER / "aiperf", ignore_errors=True)
    wheels = ["--python-version=3.11", "--only-binary=:all:", "--no-deps", "--no-compile", "--quiet"]
    install = [sys.executable, "-m", "pip", "install", *wheels, "--target", FOLDER / "aiperf", "-r", AIPERF]
    subprocess.run(install, check=True)
    # Each of its processes would otherwise compile it anew, on a mount that is read-only.
    load = (
        "import aiperf.cli; from transformers import AutoTokenizer; aiperf.cli.app(['plugins', '--validate'])"
    )
    environment = {"PYTHONPATH": str(FOLDER / "aiperf"), "HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-S", "-c", load], env=environment, capture_output=True, check=False)


def find_go() -> str:
    """This machine's Go if it is new enough, or else conda-forge's."""
    if shutil.which("go"):
        version = subprocess.check_output(["go", "env", "GOVERSION"], text=True)
        if int(version.split(".")[1]) >= 26:
            return "go"
    install_conda_packages(["go-nocgo=1.26"], FOLDER / "go")
    return str(FOLDER / "go/bin/go")


def build_controllers_of(module: Path) -> None:
    """Build the programs that the module names as its tools."""
    (FOLDER / "controllers").mkdir(parents=True, exist_ok=True)
    command = [find_go(), *GO_BUILD, "-o", f"{FOLDER}/controllers/", "tool"]
    subprocess.run(command, cwd=module, env=os.environ | {"CGO_ENABLED": "0"}, check=True)


def build_controllers() -> None:
    for module in sorted(CONTROLLERS.iterdir()):
        once(module.name, (GO_BUILD, (module / "go.mod").read_text()), partial(build_controllers_of, module))


def main() -> None:
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit("`make e2e` starts real kubelets: it needs root, on Linux with apt")
    with ThreadPoolExecutor(1) as pool:  # The others mostly wait for downloads.
        controllers = pool.submit(build_controllers)
        once("node-programs", (CONDA_PACKAGES, DEBIAN_PACKAGES), unpack_node_programs)
        once("workload", WORKLOAD_PACKAGES, make_workload_layer)
        once("open-mpi-5", (OPEN_MPI_5, FOLDER), make_open_mpi_5_layer)
        once("aiperf", AIPERF.read_text(), install_aiperf)
        controllers.result()


if __name__ == "__main__":
    main()
