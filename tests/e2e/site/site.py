"""Three real kubelets with containerd, DNS and a registry, in namespaces of their own."""

import ctypes
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from tests.e2e.site.configuration import write_configuration
from tests.e2e.site.images import Images
from tests.e2e.site.places import DEBIAN, GATEWAY, NODES, PREPARED
from tests.standins.programs.hardware import FILE, Hardware
from tests.support.commands import tool
from tests.support.controlplane import ApiServer, eventually
from tests.support.inputs import EFA, write
from tests.support.places import TOOLS

LABELS = {
    "node.kubernetes.io/instance-type": "p5.48xlarge",
    "nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3",
    "aicr-compile/simulated": "true",
    "site.test/pool": "gpu",
}
# The kubelet keeps extended resources that were patched into its node's status.
DEVICES = {"nvidia.com/gpu": "8", EFA: "32", "rdma/hca_shared_devices_a": "1k", "nvidia.com/mlnxnics": "4"}
_BULK = ("containerd", "lib", "log")


class Site(ApiServer):
    def __init__(self, folder):
        super().__init__(folder, f"https://{GATEWAY}")
        self.images = Images(folder)
        self.data = folder / "data"  # for --data: the lock of this site's images

    def start(self):
        """Returns the id of the process that holds the namespaces."""
        self.write_credentials(GATEWAY, "10.96.0.1")
        self.write_kubeconfig(self.folder / "kubeconfig")
        write_configuration(self.folder)
        programs = [TOOLS, PREPARED / "conda/bin", *(DEBIAN / name for name in ("usr/bin", "bin"))]
        environment = {
            "PATH": os.pathsep.join([*map(str, programs), "/usr/sbin:/usr/bin:/sbin:/bin"]),
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, DEBIAN.glob("**/lib/*-linux-gnu"))),
        }
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        with (self.folder / "site.log").open("wb") as log:
            self._process = subprocess.Popen(
                [*unshare, "bash", Path(__file__).with_name("site.sh"), *NODES],
                cwd=self.folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: (self.folder / "network-ready").exists() or self._process.poll() is not None)
        assert self._process.poll() is None, (self.folder / "site.log").read_text()
        return self._process.pid

    def bring_up_nodes(self):
        eventually(lambda: tool("crane", "catalog", "127.0.0.1:5000").code == 0)
        self.images.push_all()
        self.write_lock()
        (self.folder / "images-ready").touch()
        for name in NODES:
            self.fit(name)
            eventually(lambda name=name: self.is_ready(name))
            self.patch(f"/api/v1/nodes/{name}", {"metadata": {"labels": LABELS}})
            self.patch(f"/api/v1/nodes/{name}/status", {"status": {"capacity": DEVICES}})
        eventually(lambda: all(EFA in node["status"]["allocatable"] for node in self.items("/api/v1/nodes")))

    def stop(self):
        """The logs of the site's own programs stay, for whoever looks into a failure."""
        self._process.stdin.close()
        self._process.wait(120)
        for bulk in ("etcd", "images", *(f"{name}/{part}" for name in NODES for part in _BULK)):
            shutil.rmtree(self.folder / bulk, ignore_errors=True)

    def write_lock(self):
        write(self.data / "catalog/images.lock.yaml", self.images.lock())

    def fit(self, node, **faults):
        """Give a node its simulated hardware. Programs that are running see the change."""
        draft = write(self.folder / node / "hardware/draft", json.dumps(asdict(Hardware(node, **faults))))
        draft.replace(draft.with_name(FILE))

    def kill_kubelet(self, node):
        (self.folder / node / "kubelet-down").touch()

    def revive_kubelet(self, node):
        (self.folder / node / "kubelet-down").unlink(missing_ok=True)
        eventually(lambda: self.is_ready(node))

    def is_ready(self, node):
        found = self.get(f"/api/v1/nodes/{node}") or {}
        conditions = {item["type"]: item["status"] for item in found.get("status", {}).get("conditions", ())}
        dead = any("/not-ready" in t["key"] or "/unreachable" in t["key"] for t in _taints(found))
        return conditions.get("Ready") == "True" and not dead

    def execute(self, pod, script):
        """Run shell text in a pod's main container."""
        names = pod["metadata"]
        return tool(
            "kubectl", "exec", "-n", names["namespace"], names["name"], "-cnode", "--", "sh", "-c", script
        )

    def pods(self, namespace, role):
        pods = self.items(f"/api/v1/namespaces/{namespace}/pods")
        return [pod for pod in pods if f"-{role}-0-" in pod["metadata"]["name"]]


def _taints(node):
    return node.get("spec", {}).get("taints") or ()


@contextmanager
def _in_network_of(pid):
    """This thread, and whatever it starts, reaches only the site for a while."""

    def enter(namespace):
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
            raise OSError(ctypes.get_errno(), "cannot enter a network namespace")

    with Path("/proc/thread-self/ns/net").open() as home, Path(f"/proc/{pid}/ns/net").open() as inside:
        enter(inside)
        try:
            yield
        finally:
            enter(home)


@contextmanager
def real_site(folder):
    """A cluster with three Ready nodes, and no Trainer yet."""
    assert not folder.is_relative_to("/home"), "the nodes lay a fake over /home: set TMPDIR elsewhere"
    site = Site(folder)
    try:
        with _in_network_of(site.start()):
            site.bring_up_nodes()
            yield site
    finally:
        site.stop()
