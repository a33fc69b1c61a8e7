from functools import partial
from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from aicr_compile.compiler.plan.scopes.pair import pair_up, pair_with_healthy
from aicr_compile.evaluator.diagnosis.statuses import diagnose
from aicr_compile.formats.report import ReportedRun
from aicr_compile.formats.topology import Layout
from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import evaluate, save
from tests.support.inputs import (
    GB200,
    H100,
    build,
    fleet,
    grace_node,
    hami_node,
    inventory,
    node,
    tree,
    uuid,
    write,
)

SWEEP = [*H100, "--sweep"]


def statuses(names, runs):
    blank = {"name": "", "metrics": {}, "reasons": [], "findings": [], "thresholds": []}
    typed = [msgspec.convert(blank | run, ReportedRun) for run in runs]
    return {node.name: node.status for node in diagnose(names, typed, {"c": Layout()}).nodes}


def outcomes(pairs, bad, lost=()):
    return [
        {
            "check": "c",
            "nodes": pair,
            "verdict": "inconclusive" if pair in lost else "fail" if bad & set(pair) else "pass",
        }
        for pair in pairs
    ]


@settings(max_examples=300)
@given(st.integers(2, 30), st.integers(1, 4), st.data())
def test_no_node_is_misjudged_and_retests_settle_every_suspect(size, rounds, data):
    names = [f"n{number}" for number in range(size)]
    bad, pairs = data.draw(st.sets(st.sampled_from(names))), pair_up(names, rounds)
    runs = outcomes(pairs, bad, lost=data.draw(st.sets(st.sampled_from(pairs), max_size=3)))
    for _ in range(3):
        found = statuses(names, runs)
        assert all(status != ("healthy" if name in bad else "faulty") for name, status in found.items())
        healthy = [name for name in names if found[name] == "healthy"]
        runs += outcomes(
            pair_with_healthy([n for n in names if found[n] in ("suspect", "untested")], healthy, 2), bad
        )
    if len(healthy) > 1:  # With just one partner, a bad path would look the same.
        assert statuses(names, runs) == {name: "faulty" if name in bad else "healthy" for name in names}


@pytest.mark.parametrize(
    ("passed", "failed", "expected"),
    [
        pytest.param(["bc"], ["ab", "ac"], "faulty healthy healthy", id="faulty"),
        pytest.param(["bc"], ["ab"], "suspect suspect healthy", id="one-failure-is-not-enough"),
        pytest.param([], ["ab", "ac", "bc"], "suspect suspect suspect", id="no-partner-passed"),
        pytest.param(["ac", "bc"], ["ab"], "suspect suspect healthy", id="a-bad-link"),
        pytest.param(["ab"], [], "healthy healthy untested", id="untested"),
        pytest.param(
            ["ae", "de"], ["ab", "bc", "cd"], "suspect " * 4 + "healthy", id="neighbours-may-be-one"
        ),
        pytest.param(
            ["ab", "bc", "cd", "de"], ["ac", "ad"], "suspect" + " healthy" * 4, id="suspicion-stays-put"
        ),
        pytest.param(["ab", "bc", "de"], ["ac", "ad", "ae"], "faulty" + " healthy" * 4, id="intermittent"),
        pytest.param(["bc", "de"], ["abc", "ade"], "faulty" + " healthy" * 4, id="larger-runs-count"),
        pytest.param(
            ["ab", "cd", "de"], ["abc", "abcde"], "suspect " * 3 + "healthy " * 2, id="the-narrowest"
        ),
    ],
)
def test_statuses(passed, failed, expected):
    runs = [
        {"check": "c", "nodes": list(pair), "verdict": verdict}
        for verdict, pairs in (("pass", passed), ("fail", failed))
        for pair in pairs
    ]
    assert list(statuses("abcde"[: len(expected.split())], runs).values()) == expected.split()


def simulate(bundle, slow=None, broken=None):
    for run in bundle["runs"]:
        fault = next(
            ((f"w-{n}", broken[name]) for n, name in enumerate(run["nodes"]) if name in (broken or {})), None
        )
        busbw = min((slow or {}).get(name, 800) for name in run["nodes"])
        save(run, nccl.log(run["transport"], busbw, gpus=run["gpusPerNode"], cuda_fault=fault))
    return bundle


def unhealthy(done):
    return {item["name"]: item["status"] for item in done.json["nodes"] if item["status"] != "healthy"}


def test_a_node_that_was_left_out_keeps_the_sweep_from_passing():
    simulate(build(*SWEEP, *inventory([*fleet(3), node("short", gpus=7)])))
    done = evaluate()
    assert (done.code, done.json["nodes"][-1]["reason"]) == (
        3,
        "nccl-all-reduce-bw: left out: short of GPUs: 7 of 8",
    )


def test_each_check_is_judged_on_its_own_and_the_worst_counts():
    simulate(build(*GB200, "--sweep", *inventory(fleet(6, grace_node))), slow={"gpu-02": 100})
    (found,) = [item for item in evaluate().json["nodes"] if item["status"] != "healthy"]
    assert found["reason"].startswith("nccl-all-reduce-bw-nvls: failed all 2") and sorted(
        found["checks"].values()
    ) == ["faulty", "healthy"]


def test_a_retest_takes_only_open_and_new_nodes_and_the_rounds_merge():
    slow = {"gpu-03": 9}
    simulate(build(*SWEEP, "--rounds", "1", *inventory(fleet(8))), slow)
    first = evaluate()
    assert list(unhealthy(first).values()) == ["suspect", "suspect"]
    retest = simulate(
        build(*H100, "--retest", write("first.json", first.out), *inventory(fleet(9)), out="retest"), slow
    )
    doubtful = {*unhealthy(first), "gpu-08"}
    assert len(retest["runs"]) == 6 and all(len(doubtful & set(run["nodes"])) == 1 for run in retest["runs"])
    second = evaluate("--previous", "first.json", bundle="retest")
    assert (second.code, unhealthy(second), len(second.json["runs"])) == (1, {"gpu-03": "faulty"}, 10)
    assert (
        "every node is settled"
        in cli("build", *H100, "--retest", write("second.json", second.out), *inventory(fleet(9))).err
    )
    assert unhealthy(evaluate("--previous", "first.json")) == unhealthy(first), "no run may count twice"


def test_a_passing_run_far_below_its_peers_is_flagged():
    simulate(build(*SWEEP, *inventory(fleet(12))), slow={"gpu-04": 400, "gpu-07": 795})
    done = evaluate().ok()
    assert [("gpu-04" in run["nodes"]) for run in done.json["runs"]] == [
        bool(run.get("outlier")) for run in done.json["runs"]
    ]


WHOLE_NODE = {"spec": {"unschedulable": True}}
ONE_GPU = {"metadata": {"annotations": {"hami.io/device-cordon": f"GPU-old,{uuid('gpu-01', 6)}"}}}
BROKEN = {"broken": {"gpu-01": 6}}


@pytest.mark.parametrize(
    ("make", "version", "fault", "patch"),
    [
        pytest.param(partial(hami_node, cordon="GPU-old"), "v2.10.0", BROKEN, ONE_GPU, id="one-gpu"),
        pytest.param(hami_node, "v2.10.0", {"slow": {"gpu-01": 9}}, WHOLE_NODE, id="no-gpu-is-blamed"),
        pytest.param(hami_node, "v2.9.1", BROKEN, WHOLE_NODE, id="hami-ignores-the-cordon"),
        pytest.param(hami_node, "latest", BROKEN, WHOLE_NODE, id="hamis-tag-is-no-version"),
        pytest.param(hami_node, "", BROKEN, WHOLE_NODE, id="hamis-version-is-not-known"),
        pytest.param(partial(hami_node, text=True), "v2.10.0", BROKEN, WHOLE_NODE, id="an-old-plugin"),
        pytest.param(node, "v2.10.0", BROKEN, WHOLE_NODE, id="not-hami"),
    ],
)
def test_quarantine(make, version, fault, patch):
    simulate(build(*SWEEP, *inventory(fleet(5, make), hamiVersion=version)), **fault)
    evaluate("--quarantine", "patches")
    found = yaml.safe_load(Path("patches/gpu-01.yaml").read_text())
    assert found["metadata"].pop("name") == "gpu-01"
    assert found["metadata"].pop("labels") == {"aicr-compile/quarantined": "true"}
    assert found == {"apiVersion": "v1", "kind": "Node", "metadata": {}} | patch


def test_the_user_can_say_which_hami_it_is():
    simulate(
        build(*SWEEP, *inventory(fleet(5, hami_node)), "--set", "hamiVersion=2.11", "--strict"), **BROKEN
    )
    evaluate("--quarantine", "patches")
    assert uuid("gpu-01", 6) in Path("patches/gpu-01.yaml").read_text()


def test_quarantine_never_guesses_a_gpu_and_keeps_its_folder_tidy():
    bundle = simulate(
        build(*SWEEP, *inventory(fleet(5, hami_node), hamiVersion="v2.10.0")), broken={"gpu-01": 6}
    )
    for path in Path("evidence").glob("*/run.json"):
        path.write_text(path.read_text().replace("00000000:", "00000001:"))
    evaluate("--quarantine", "patches")
    assert "unschedulable" in Path("patches/gpu-01.yaml").read_text()
    simulate(bundle)
    evaluate("--quarantine", "patches").ok()
    assert list(tree("patches")) == ["README.md"]
    assert evaluate("--quarantine", write("mine/notes.yaml", "x").parent).code == 2 and list(
        tree("mine")
    ) == ["notes.yaml"]


def test_a_retest_does_not_clear_a_constraint_that_failed_earlier():
    first = build(*SWEEP, *inventory(fleet(4)))
    for run in first["runs"]:
        save(run, cluster={"nodes": {"gpu-01": {"kernelVersion": "5.15.0"}}})
    retest = build(*H100, "--retest", write("first.json", evaluate().out), *inventory(fleet(5)), out="retest")
    for run in retest["runs"]:
        save(run, cluster={"nodes": {"gpu-04": {"kernelVersion": "6.8.0"}}})
    done = evaluate("--previous", "first.json", bundle="retest")
    assert (done.code, unhealthy(done)) == (1, {}) and "5.15.0 on gpu-01" in done.out


def test_a_run_on_other_nodes_says_nothing_of_those_that_it_names():
    for run in simulate(build(*SWEEP, *inventory(fleet(5))))["runs"]:
        if "gpu-03" in run["nodes"]:
            save(run | {"nodes": ["x", "y"]}, nccl.log(busbw=1))
    assert unhealthy(evaluate()) == {"gpu-03": "untested"}
