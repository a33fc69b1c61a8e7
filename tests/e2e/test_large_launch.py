"""The rendered launcher of a large gated run, with real mpirun and ssh. One sshd plays every worker."""

import os
from pathlib import Path

import pytest

from tests.e2e.helpers import build_for
from tests.e2e.site.images import WORKLOAD
from tests.standins import nccl
from tests.support.commands import load_all
from tests.support.controlplane import eventually
from tests.support.inputs import H100, of_kind, pod

SIZES = [int(text) for text in os.environ.get("LAUNCH_NODES", "130").split(",")]
CHANNELS_PER_RANK = 16
# Rank 0 replays the log, and keeps mpirun alive for as long as the node stalls. The others linger, as real
# ranks do: Open MPI 5 hangs if one ends while it is still starting the rest.
REPLAY = b"""#!/bin/sh
[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exec sleep 20
cat /replay.log
while grep -q '"stalls": true' /etc/simulated-hardware/node.json; do sleep 1; done
"""
# Runs beside mpirun, and keeps the most that the container's other processes have held, in KiB.
WATCHER = b"""import glob, os, re, time
peak = 0
while True:
    total = 0
    for path in glob.glob("/proc/[0-9]*/smaps_rollup") + glob.glob("/proc/[0-9]*/status"):
        try:
            text = "" if path.startswith(f"/proc/{os.getpid()}/") else open(path).read()
        except OSError:
            continue
        total += sum(map(int, re.findall(r"(?m)^(?:Pss|VmPTE):\\s+(\\d+)", text)))
    if total > peak:
        print(peak := total, flush=True)
    time.sleep(0.3)
"""
# A slow login, so that mpirun has as many ssh processes at once as it ever would.
# Each daemon gets a temporary folder of its own, as it has on a real worker.
SSHD = [
    "/usr/sbin/sshd",
    "-De",
    "-oMaxStartups=1000",
    "-oAuthorizedKeysFile=/keys/authorized_keys",
    '-oForceCommand=sleep 5; export TMPDIR=$(mktemp -d); eval "$SSH_ORIGINAL_COMMAND"',
]
KEYS = "cd /root/.ssh; chmod 700 .; ssh-keygen -q -N '' -t ecdsa -f id_rsa; cp id_rsa.pub authorized_keys"


def simulated_log(nodes):
    """With as many distinct facts for the gate to keep as a real log has."""
    ranks, lines = nodes * 8, nccl.log(hosts=[f"w-{n}" for n in range(nodes)]).splitlines(keepends=True)
    channels = [
        f"w-{rank // 8}:{100 + rank}:1 [0] NCCL INFO Channel 01/0 : {rank}[0] -> {(rank + 8) % ranks}[0] "
        f"[send] via NET/Libfabric/{device}/GDRDMA\n"
        for rank in range(ranks)
        for device in range(CHANNELS_PER_RANK)
    ]
    return "".join([*lines[:-10], *channels, *lines[-10:]]).encode()


def one_pod_for(objects, namespace):
    """The launcher as it was rendered, with what Trainer would add to it, beside an sshd."""
    spec = pod(objects, "launcher")
    (launcher,) = spec["containers"]
    hostfile = {"name": "OMPI_MCA_orte_default_hostfile", "value": "/etc/mpi/hostfile"}
    watched = ["/bin/sh", "-c", 'python3 /watcher.py > /peaks & exec "$@"', "sh", *launcher["command"]]
    launcher = launcher | {"env": [*launcher["env"], hostfile], "command": watched}
    helper = {"image": launcher["image"], "volumeMounts": [{"name": "ssh-config", "mountPath": "/root/.ssh"}]}
    sshd = {
        "name": "workers",
        "restartPolicy": "Always",
        "command": SSHD,
        "volumeMounts": [{"name": "ssh-config", "mountPath": "/keys"}],  # so ssh finds no key on a worker
        "startupProbe": {"tcpSocket": {"port": 22}, "periodSeconds": 1, "failureThreshold": 60},
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "launcher", "namespace": namespace},
        "spec": {
            "nodeName": "gpu-00",
            "restartPolicy": "Never",
            "volumes": spec["volumes"],
            "initContainers": [helper | {"name": "keys", "command": ["sh", "-ec", KEYS]}, helper | sshd],
            "containers": [launcher],
        },
    }


@pytest.fixture(scope="module", params=[4, 5], ids="open-mpi-{}".format)
def base_image(request, bare_site):
    return bare_site.images.push_open_mpi_5() if request.param == 5 else WORKLOAD


@pytest.mark.parametrize("nodes", SIZES)
def test_it_starts_every_daemon_within_half_of_its_memory_limit(bare_site, base_image, nodes):
    site = bare_site
    site.write_kubeconfig(Path("kubeconfig"))
    site.fit("gpu-00", stalls=True)
    hostfile = "".join(f"127.1.{n // 200}.{n % 200 + 1} slots=8\n" for n in range(nodes))
    files = {
        "replay": REPLAY,
        "watcher.py": WATCHER,
        "replay.log": simulated_log(nodes),
        "etc/mpi/hostfile": hostfile.encode(),
    }
    image = site.images.push_variant(f"replay-{nodes}", files, base_image)
    flags = ["--nodes", nodes, "--gate", "--runtime-image", image, "--set", "benchmarkPath=/replay"]
    (only,) = build_for(site, *H100, *flags)["runs"]
    objects = [item for name in only["files"] for item in load_all(Path("out", name).read_text())]
    for manifest in (*of_kind(objects, "Namespace"), *of_kind(objects, "ConfigMap")):
        site.create(manifest)
    launcher = eventually(lambda: site.create(one_pod_for(objects, only["namespace"])))
    path = f"/api/v1/namespaces/{only['namespace']}/pods/launcher"
    eventually(
        lambda: "Avg bus" in site.request("GET", f"{path}/log", container="node", tailLines=5).text, 240
    )

    used = int(site.execute(launcher, "sleep 2; tail -n 1 /peaks").ok().out) / 1024
    limit = launcher["spec"]["containers"][0]["resources"]["limits"]["memory"]
    print(f"\nthe gated launcher of {nodes} nodes holds {used:.0f} MiB; its limit is {limit}")
    site.fit("gpu-00")
    eventually(lambda: site.get(path)["status"]["phase"] != "Running")
    assert site.get(path)["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 0
    assert used < int(limit.removesuffix("Mi")) / 2
