"""Makes the site's images, under the names that the catalog and the controllers' manifests use."""

import io
import tarfile

import yaml

from tests.e2e.site.places import AIPERF_MOUNT, ARCH, DEBIAN, LOOPBACK_REGISTRY, OPEN_MPI_5, PREPARED
from tests.support.commands import tool
from tests.support.places import ROOT

REGISTRIES = (
    "docker.io",
    "ghcr.io",
    "nvcr.io",
    "public.ecr.aws",
    "registry.k8s.io",
    "us-docker.pkg.dev",
    "site.test",
)
CONTROLLERS = {
    "trainer": "ghcr.io/kubeflow/trainer/trainer-controller-manager:v2.2.0",
    "jobset": "registry.k8s.io/jobset/jobset:v0.11.0",
    "kueue": "site.test/kueue:1",
    "source-controller": "site.test/source-controller:1",
    "kustomize-controller": "site.test/kustomize-controller:1",
}
WORKLOAD = "site.test/workload:1"
STAND_INS = ROOT / "tests/standins"
SHIPPED = yaml.safe_load((ROOT / "catalog/images.lock.yaml").read_text())["images"]
_MPI_SETTINGS = b"mpi_yield_when_idle = 1\nbtl = self,tcp\npml = ob1\n"  # Sixteen ranks share two cores.


class Link(str):
    """In a layer's files: a symbolic link to this path."""


def open_mpi(launcher, daemon):
    """Open MPI's programs, in both folders where the catalog's runtimes expect them."""
    return {
        f"{folder}/{name}": Link(target)
        for folder in ("opt/amazon/openmpi/bin", "usr/local/mpi/bin")
        for name, target in (("mpirun", launcher), (daemon.rpartition("/")[2], daemon))
    }


def gpu_programs():
    """Everything of the workload image that is not Debian's."""
    home = "opt/simulated/tests/standins"
    sources = [STAND_INS / "nccl.py", STAND_INS / "node_tools.py", *(STAND_INS / "programs").glob("*.py")]
    files = {f"{home}/{path.relative_to(STAND_INS)}": path.read_bytes() for path in sources}
    for path, module in (
        ("usr/bin/nvidia-smi", "node_tools"),
        ("usr/bin/dcgmi", "node_tools"),
        ("usr/libexec/datacenter-gpu-manager-4/plugins/cuda12/nvbandwidth", "node_tools"),
        ("opt/nccl-tests/build/all_reduce_perf", "nccl_tests"),
        ("opt/nccl-tests/build/alltoall_perf", "nccl_tests"),
        ("usr/local/bin/all_reduce_perf_mpi", "nccl_tests"),
    ):
        start = f'PYTHONPATH=/opt/simulated exec python3 -m tests.standins.programs.{module} "$0" "$@"'
        files[path] = f"#!/bin/sh\n{start}\n".encode()
    server = "PYTHONPATH=/opt/simulated exec python3 -m tests.standins.programs.llm_server"
    files["usr/bin/vllm"] = f"#!/bin/sh\n{server}\n".encode()
    files["usr/lib/python3/dist-packages/dynamo/vllm.py"] = b'import os\nos.execvp("vllm", ["vllm"])\n'
    files["opt/dynamo/venv/bin/aiperf"] = (
        f'#!/bin/sh\nPYTHONPATH={AIPERF_MOUNT} exec python3 {AIPERF_MOUNT}/bin/aiperf "$@"\n'.encode()
    )
    files["run/sshd/.keep"] = b""
    # A tree of one branch makes three nodes do what 65 do by default.
    files["etc/openmpi/openmpi-mca-params.conf"] = _MPI_SETTINGS + b"routed_radix = 1\n"
    return files | open_mpi("/usr/bin/orterun", "/usr/bin/orted")


class Images:
    """`digests` holds each image that was pushed, by the name that a pod gives it."""

    def __init__(self, scratch):
        self._scratch = scratch
        self.digests = {}

    def push_all(self):
        busybox = {"bin/busybox": (DEBIAN / "bin/busybox").read_bytes()}
        busybox |= {
            f"bin/{name}": Link("busybox") for name in ("sh", "chmod", "cut", "grep", "head", "sleep")
        }
        daemon = {"fts/entrypoint_rxdm_container.sh": b"#!/bin/sh\ntrap exit TERM\nsleep 9999 &\nwait\n"}
        self.push("site.test/pause:1", busybox, settings=["--entrypoint=/bin/sleep,999999"])
        self.push("site.test/debian:1", PREPARED / "workload.tar.gz")
        self.push(WORKLOAD, gpu_programs(), base="site.test/debian:1")
        for name in SHIPPED:
            if "busybox" in name:
                self.push(f"docker.io/library/{name}", busybox)
            elif "tcpgpudmarxd" in name:
                self.push(name, busybox | daemon)
            elif any(part in name for part in ("nccl-tests", "pytorch", "dcgm", "dynamo", "vllm")):
                in_full = name if "." in name.partition("/")[0] else f"docker.io/{name}"
                tool("crane", "copy", _pushed_as(WORKLOAD), _pushed_as(in_full)).ok()
                self.digests[name] = self.digests[WORKLOAD]

    def push_controller(self, name):
        program = "trainer-controller-manager" if name == "trainer" else name
        files = {"manager": (PREPARED / "controllers" / program).read_bytes(), "tmp/.keep": b""}
        self.push(CONTROLLERS[name], files, settings=["--entrypoint=/manager", "--user=65532"])

    def push_open_mpi_5(self):
        """The workload image, with Open MPI 5 where it had 4. Both have one ABI, so mpi4py takes either."""
        self.push("site.test/open-mpi-5-base:1", PREPARED / "open-mpi-5.tar.gz", base=WORKLOAD)
        files = open_mpi(f"{OPEN_MPI_5}/bin/mpirun", f"{OPEN_MPI_5}/bin/prted")
        files["opt/amazon/openmpi/lib/libmpi.so.40"] = Link(f"{OPEN_MPI_5}/lib/libmpi.so.40")
        files[f"{OPEN_MPI_5}/etc/openmpi-mca-params.conf".lstrip("/")] = _MPI_SETTINGS
        return self.push("site.test/open-mpi-5:1", files, base="site.test/open-mpi-5-base:1")

    def push_variant(self, name, files, base=WORKLOAD):
        """The workload image, with these files changed. Returns its pinned reference."""
        return self.push(f"site.test/{name}:1", files, base=base)

    def push(self, name, layer, base=None, settings=()):
        """`layer` is an archive's path, or files by their paths, where None removes one."""
        target = _pushed_as(name)
        archive = self._archive(layer) if isinstance(layer, dict) else layer
        tool("crane", "append", "-f", archive, "-t", target, *(["-b", _pushed_as(base)] if base else [])).ok()
        path = "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        mutated = tool("crane", "mutate", target, f"--set-platform=linux/{ARCH}", path, *settings).ok()
        self.digests[name] = mutated.out.strip().rpartition("@")[2]
        return f"{name}@{self.digests[name]}"

    def lock(self):
        """An image lock that pins the catalog's names to this site's images."""
        return {"kind": "ImageLock", "images": {name: {"digest": d} for name, d in self.digests.items()}}

    def _archive(self, files):
        path = self._scratch / "layer.tar.gz"
        with tarfile.open(path, "w:gz", compresslevel=1) as archive:
            for name, content in files.items():
                folder, _, leaf = name.rpartition("/")
                entry = tarfile.TarInfo(f"{folder}/.wh.{leaf}" if content is None else name)
                entry.mode = 0o755
                if isinstance(content, Link):
                    entry.type, entry.linkname = tarfile.SYMTYPE, content
                elif content:
                    entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content) if entry.size else None)
        return path


def _pushed_as(name):
    return f"{LOOPBACK_REGISTRY}/{name.partition('/')[2]}"
