"""Writes the files that site.sh and node.sh start from."""

import json
import subprocess

from tests.e2e.site.images import REGISTRIES
from tests.e2e.site.places import AIPERF_MOUNT, DEBIAN, GATEWAY, NODES, PREPARED, REGISTRY
from tests.standins.programs.hardware import MOUNT
from tests.support.inputs import write

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    # The cgroups are the host's, and read-only. So no CPU or memory limit is enforced.
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "featureGates": {"KubeletInUserNamespace": True},
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "1Mi"},
    "imageGCHighThresholdPercent": 100,
    "volumePluginDir": "/var/lib/volume-plugins",
    "clusterDNS": [GATEWAY],
    "clusterDomain": "cluster.local",
    "resolvConf": "",
    "nodeLeaseDurationSeconds": 12,
    "nodeStatusUpdateFrequency": "2s",
    "syncFrequency": "4s",  # The controllers wait for their certificates to reach their volumes.
    "containerLogMonitorInterval": "3s",
}
CONTAINERD = """\
version = 2
root = "{folder}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{registry}/pause:1"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {{bin_dir = "{cni}", conf_dir = "{folder}/cni"}}
registry = {{config_path = "{folder}/registries"}}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "{folder}/container.json"
options = {{BinaryName = "{folder}/runc"}}
"""
COREFILE = """\
.:53 {{
  bind {gateway}
  kubernetes cluster.local in-addr.arpa {{
    kubeconfig {kubeconfig} test
  }}
}}
"""
# What NVIDIA's driver and GKE's installers leave on a node.
HOST_FILES = {
    "proc-driver/nvidia/version": "NVRM version: NVIDIA UNIX Open Kernel Module  580.95.05  Simulated\n",
    "proc-driver/nvidia/params": "GrdmaPciTopoCheckOverride: 1\n",
    "home/kubernetes/bin/nvidia/lib64/nccl-env-profile.sh": "export NCCL_FASTRAK_IFNAME=eth1\n",
    "home/kubernetes/bin/gib/scripts/set_nccl_env.sh": "export NCCL_CROSS_NIC=0\n",
    "dev/aperture_devices/simulated": "",
}


def write_configuration(state):
    registry = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(state / "images")}},
        "http": {"addr": ":5000"},
    }
    write(state / "registry.json", json.dumps(registry))
    write(state / "Corefile", COREFILE.format(gateway=GATEWAY, kubeconfig=state / "kubeconfig"))
    for number, name in enumerate(NODES):
        _write_node(state / name, number)


def _write_node(folder, number):
    for name in ("log", "lib", "hardware"):
        (folder / name).mkdir(parents=True)
    for path, text in HOST_FILES.items():
        write(folder / path, text)
    write(folder / "kubelet.json", json.dumps(KUBELET))
    write(
        folder / "containerd.toml",
        CONTAINERD.format(folder=folder, registry=REGISTRY, cni=PREPARED / "conda/lib/cni"),
    )
    write(folder / "runc", f'#!/bin/sh\nexec "{PREPARED}/conda/bin/runc" --rootless=true "$@"\n').chmod(0o755)
    # Every registry that a bundle names is answered by the site's own.
    mirror = f'server = "http://{REGISTRY}"\n[host."http://{REGISTRY}"]\n'
    for host in (REGISTRY, *REGISTRIES):
        write(folder / "registries" / host / "hosts.toml", mirror)
    addresses = {
        "type": "host-local",
        "dataDir": str(folder / "addresses"),
        "subnet": f"10.244.{number}.0/24",
        "routes": [{"dst": "0.0.0.0/0"}],
    }
    network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
    write(folder / "cni/10.conflist", json.dumps(network))

    # As NVIDIA's container runtime does with the driver, this puts the node's hardware in each container.
    container = json.loads(subprocess.check_output([DEBIAN / "usr/bin/ctr", "oci", "spec"]))
    hardware = {"destination": MOUNT, "source": str(folder / "hardware"), "options": ["rbind", "ro"]}
    container["mounts"] = [mount for mount in container["mounts"] if mount["destination"] != "/run"]
    container["mounts"].append(hardware | {"type": "bind"})
    container["mounts"].append(
        hardware | {"type": "bind", "destination": AIPERF_MOUNT, "source": str(PREPARED / "aiperf")}
    )
    del container["process"]["rlimits"]
    write(folder / "container.json", json.dumps(container))
