"""Inventories, HAMi and sweeps."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicr_compile.compiler.plan.scopes.pair import pair_up
from aicr_compile.compiler.plan.waves import assign_waves
from tests.support.commands import cli
from tests.support.inputs import (
    BW,
    CRE,
    EFA,
    GB200,
    H100,
    build,
    fleet,
    grace_node,
    hami_node,
    inventory,
    node,
    pod,
    uuid,
)

SWEEP = [*H100, "--sweep"]
REGISTER = "hami.io/node-nvidia-register"


def excluded(odd_one, *flags):
    return {
        item["name"]: item["reason"]
        for item in build(*SWEEP, *inventory([*fleet(2), odd_one]), *flags)["excludedNodes"]
    }


@pytest.mark.parametrize(
    ("odd_one", "reason"),
    [
        (node("x", ready="Unknown"), "not Ready"),
        (node("x", unschedulable=True), "cordoned"),
        (node("x", annotations={"aicr-compile/gpus-in-use": "1"}), "busy: 1 GPU in use"),
        (node("x", product="NVIDIA-A100-SXM4-80GB"), "another product"),
        (node("x", kind="p5.4xlarge"), "another instance type"),
        (node("x", gpus=7), "short of GPUs: 7 of 8"),
        (node("x", gpus=0), "no nvidia.com/gpu is allocatable: its device plugin is down"),
        (node("x", efa=31), "short of fabric devices: 31 of 32"),
        (node("x", labels={"topology.kubernetes.io/zone": "b"}), "no possible partner"),
        (hami_node("x", f" {uuid('x', 2)} ,,"), "1/8 CardCordoned, 7/8 AllocatedCardsInsufficientRequest"),
        *(
            (hami_node("x", uuid("x", 2), unhealthy=[2], text=text), "1/8 CardNotHealth, 7/8 Alloc")
            for text in (False, True)
        ),
        (hami_node("x", mig=range(8)), "8/8 CardTypeMismatch"),
        (hami_node("x", cards=7), "NodeInsufficientDevice"),
    ],
)
def test_a_node_is_left_out_with_its_reason(odd_one, reason):
    assert excluded(odd_one)["x"].startswith(reason)


def test_nodes_out_of_scope_are_not_counted():
    cpu = {"metadata": {"name": "cpu"}}
    bundle = build(
        *SWEEP,
        *inventory([*fleet(2), cpu, node("other", kind="p5e.48xlarge")]),
        "--node-selector",
        "node.kubernetes.io/instance-type=p5.48xlarge",
    )
    assert (bundle["sweep"]["nodes"], bundle["excludedNodes"]) == (["gpu-00", "gpu-01"], [])


def test_a_fleet_that_is_all_short_does_not_set_the_standard():
    assert "short of GPUs" in cli("build", *H100, *inventory(fleet(2, lambda name: node(name, gpus=7)))).err


def test_criteria_counts_taints_and_networks_come_from_the_inventory():
    taints = [{"key": "gpu", "value": "1", "effect": "NoSchedule"}]
    nodes = fleet(
        2, lambda name: node(name, efa=16, product="NVIDIA-H200", kind="p5en.48xlarge", taints=taints)
    )
    done = cli("build", "--intent", "training", *inventory(nodes))
    assert (
        pod(done.documents)["containers"][0]["resources"]["limits"][EFA] == 16
        and "not measured on this node shape" in done.err
    )
    assert pod(done.documents)["tolerations"] == [
        {"key": "gpu", "operator": "Exists", "effect": "NoSchedule"}
    ]
    assert build("--intent", "training", *inventory(nodes))["criteria"] == {
        "service": "eks",
        "accelerator": "h200",
        "os": "ubuntu",
        "intent": "training",
        "platform": "any",
    }
    assert (
        "no --toleration covers"
        in cli("build", "--intent", "training", *inventory(nodes), "--toleration", "other").err
    )

    nodes = fleet(2, lambda name: node(name, kind="a3-megagpu-8g", providerID=f"gce://p/z/{name}"))
    flags = inventory(nodes, gpuNetworks=[f"gpu-nic-{n}" for n in reversed(range(8))])
    assert (
        '\\"eth8\\",\\"network\\":\\"gpu-nic-7'
        in cli("build", "--intent", "training", "--os", "cos", *flags).ok().out
    )


@pytest.mark.parametrize(
    ("text", "flags"),
    [(True, []), (True, ["--set", "hamiVersion=2.10"]), (False, ["--set", "hamiVersion=2.9"])],
)
def test_a_run_cannot_keep_off_a_cordoned_card_where_hami_ignores_the_cordon(text, flags):
    left_out = excluded(hami_node("x", uuid("x", 3), text=text), "--set", "gpusPerNode=4", *flags)
    assert "ignores the cordon, so GPU-x-3 is in service" in left_out["x"]


def test_hami_nodes_are_asked_for_whole_cards_through_its_scheduler():
    flags = inventory([hami_node("a", ""), hami_node("b", uuid("b", 0).lower(), text=True)])
    done = cli("build", *H100, *flags)
    worker = pod(done.documents)
    assert (
        worker["schedulerName"] == "hami-scheduler"
        and "nodeName" not in worker
        and "matches no card" in done.err
    )
    assert {
        "nvidia.com/gpu": 8,
        "nvidia.com/gpucores": 100,
        "nvidia.com/gpumem-percentage": 100,
    }.items() <= worker["containers"][0]["resources"]["limits"].items()
    for bypass in ([*CRE, "--gang-scheduler", "kai"], [*H100, "--namespace-label", "hami.io/webhook=ignore"]):
        assert "would bypass HAMi's GPU cordon" in cli("build", *bypass, *flags).err
    assert (
        build(*H100, *inventory([hami_node("a", uuid("a", 0)), hami_node("b")]), "--set", "gpusPerNode=4")[
            "excludedNodes"
        ]
        == []
    )


@pytest.mark.parametrize(
    ("broken", "field"),
    [
        (node("x", gpus="eight"), "status.allocatable[nvidia.com/gpu]"),
        (node("x", taints="none"), "spec.taints"),
        (node("x", labels={"a": 1}), "metadata.labels.a"),
        (node("x", annotations={"aicr-compile/gpus-in-use": "-1"}), "gpus-in-use"),
        *(
            (node("x", annotations={REGISTER: text}), REGISTER)
            for text in (
                "[{",
                '[{"id": 1}]',
                "{}",
                "GPU-a,10:",
                "GPU-a,10,1,100,T,0,true",
                "GPU-a,x,1,100,T,0,true:",
            )
        ),
        (node("gpu-00"), "listed twice"),
    ],
)
def test_a_malformed_inventory_names_the_node_and_the_field(broken, field):
    done = cli("build", *SWEEP, *inventory([*fleet(2), broken]))
    assert done.code == 2 and f"node {broken['metadata']['name']}: " in done.err and field in done.err


def test_nvls_pairs_stay_in_their_clique_and_waves_are_capped():
    nodes = [grace_node(f"{clique}-{n}", clique) for clique in "ab" for n in range(5)] + [
        grace_node("lone-0", "c")
    ]
    bundle = build(*GB200, "--sweep", "--max-parallel", "3", *inventory(nodes))
    assert all(
        len({name[0] for name in run["nodes"]}) == 1 for run in bundle["runs"] if run["check"] == f"{BW}-nvls"
    )
    assert [(item["name"], item["checks"]) for item in bundle["excludedNodes"]] == [
        ("lone-0", [f"{BW}-nvls"])
    ]
    assert max(Counter(run["wave"] for run in bundle["runs"]).values()) == 3
    assert "21 runs in " in (readme := Path("out/README.md").read_text()) and "126.0 GPU-hours" in readme


def test_one_more_node_changes_only_a_few_runs():
    def runs(size):
        return {(run["name"], run["objectsDigest"]) for run in build(*SWEEP, *inventory(fleet(size)))["runs"]}

    before, after = runs(40), runs(41)
    assert (len(before - after), len(after - before)) == (1, 2)


NAMES = st.sets(st.integers(0, 500).map("n{}".format), min_size=2, max_size=40)


@given(NAMES, st.integers(1, 7), st.none() | st.integers(1, 5))
def test_each_node_meets_its_rounds_of_partners_and_waves_share_no_node(names, rounds, width):
    pairs = pair_up(names, rounds)
    met, wanted = Counter(name for pair in pairs for name in pair), min(rounds, len(names) - 1)
    assert len(set(pairs)) == len(pairs) and all(one != other for one, other in pairs)
    assert (
        met.keys() == names and min(met.values()) == wanted and sum(met.values()) <= wanted * len(names) + 1
    )
    waves = assign_waves(pairs, width)
    assert (
        max(Counter((wave, name) for wave, pair in zip(waves, pairs, strict=True) for name in pair).values())
        == 1
    )
    assert max(Counter(waves).values()) <= (width or len(pairs))


@given(NAMES)
def test_a_new_node_touches_only_its_neighbours(names):
    assert len(set(pair_up(names, 2)) ^ set(pair_up(names | {"new"}, 2))) <= 3


def test_a_node_whose_gpus_have_all_vanished_is_still_in_scope():
    bare = dict.fromkeys(("nvidia.com/gpu.product", "nvidia.com/gpu.present"))
    nodes = [node(name, gpus, kind="ours", labels=bare) for name, gpus in (("a", 8), ("b", 8), ("dead", 0))]
    bundle = build(*SWEEP, *inventory([*nodes, node("cpu", 0, kind="small", labels=bare)]))
    assert [(item["name"], item["reason"]) for item in bundle["excludedNodes"]] == [
        ("dead", "no nvidia.com/gpu is allocatable: its device plugin is down")
    ]
