from pathlib import Path

import pytest

from tests.cluster.helpers import run
from tests.support.commands import cli, spawn, tool
from tests.support.controlplane import eventually
from tests.support.crds import minimal_crd
from tests.support.inputs import build, fleet, hami_node, manifest, node, uuid

pytestmark = pytest.mark.cluster
SWEEP = ("--inventory", "nodes.json", "--intent", "training", "--sweep")


def sweep_and_quarantine(faulty):
    spawn("inventory", "-o", "nodes.json").ok()
    build(*SWEEP)
    done = run()
    assert done.code == 1
    assert {n["name"]: n["status"] for n in done.json["nodes"] if n["status"] != "healthy"} == dict.fromkeys(
        faulty, "faulty"
    )
    assert cli("evaluate", "out", "--evidence", "evidence", "--quarantine", "patches").code == 1
    tool(
        "sh", "-ec", Path("patches/README.md").read_text().split("```")[1].removeprefix("sh"), cwd="patches"
    ).ok()
    spawn("inventory", "--format", "yaml", "-o", "nodes.json").ok()
    return {item["name"]: item["reason"] for item in build(*SWEEP, out="next")["excludedNodes"]}


def test_sixteen_nodes_with_two_bad_ones(cluster):
    cluster.set_nodes(fleet(16))
    cluster.script.slow_nodes = {"gpu-03": 90, "gpu-11": 20}
    assert sweep_and_quarantine(["gpu-03", "gpu-11"]) == {"gpu-03": "cordoned", "gpu-11": "cordoned"}
    assert len({name for item in manifest("next")["runs"] for name in item["nodes"]}) == 14


def test_one_bad_gpu_of_a_hami_node_is_cordoned_beside_those_already_there(cluster):
    cluster.set_nodes(
        [*(hami_node(f"gpu-0{n}") for n in range(3)), hami_node("gpu-03", cordon="GPU-retired")]
    )
    cluster.script.broken_gpus = {"gpu-03": 5}
    scheduler = {"name": "extender", "image": "example.test/projecthami/hami:v2.10.0"}
    metadata = {"name": "hami-scheduler", "namespace": "default"}
    spec = {"nodeName": "gpu-00", "containers": [scheduler]}
    cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    assert sweep_and_quarantine(["gpu-03"]) == {
        "gpu-03": "1/8 CardCordoned, 7/8 AllocatedCardsInsufficientRequest"
    }
    patched = cluster.get("/api/v1/nodes/gpu-03")
    assert patched["metadata"]["annotations"]["hami.io/device-cordon"] == f"GPU-retired,{uuid('gpu-03', 5)}"
    assert not patched["spec"].get("unschedulable")


def test_inventory_pages_and_adds_gpus_in_use_and_gpu_networks(cluster):
    for number in range(505):
        cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"cpu-{number}"}})
    cluster.create(node("gpu-02"))
    cluster.patch("/api/v1/nodes/gpu-02", {"spec": {"taints": None}})
    container = {
        "name": "job",
        "image": "example.test/job:1",
        "resources": {"limits": {"nvidia.com/gpu": "2"}},
    }
    cluster.create(
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "tenant", "namespace": "default"},
            "spec": {"nodeName": "gpu-00", "containers": [container]},
        }
    )
    cluster.create(
        minimal_crd("networking.gke.io/v1", "Network", cluster_scoped=True)
        | {"metadata": {"name": "networks.networking.gke.io"}}
    )
    for name in ("default", "b-gpu-nic-1", "a-gpu-nic-0"):
        eventually(
            lambda name=name: cluster.create(
                {"apiVersion": "networking.gke.io/v1", "kind": "Network", "metadata": {"name": name}}
            )
        )
    listed = spawn("inventory").ok()
    Path("nodes.json").write_text(listed.out)
    assert (len(listed.json["items"]), listed.json["gpuNetworks"]) == (508, ["a-gpu-nic-0", "b-gpu-nic-1"])
    bundle = build(*SWEEP)
    assert [(item["name"], item["reason"]) for item in bundle["excludedNodes"]] == [
        ("gpu-00", "busy: 2 GPUs in use")
    ]

    cluster.delete("/api/v1/namespaces/default/pods/tenant", gracePeriodSeconds=0)
    for form in ("json", "yaml"):
        Path("nodes.json").write_text(tool("kubectl", "get", "nodes", "-o", form).ok().out)
        assert build(*SWEEP)["sweep"]["nodes"] == ["gpu-00", "gpu-01", "gpu-02"]
