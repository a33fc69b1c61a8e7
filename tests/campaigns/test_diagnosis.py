"""Campaigns and sweeps on simulated fleets: what is named, and what is not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.standins.fleet import Fleet, random_fleet
from tests.support.campaigns import FLOORS, TWO_NODE_FLOOR, Campaign, play, simulate
from tests.support.evidence import evaluate
from tests.support.inputs import build, inventory, recipe, tree, write
from tests.support.scoring import score


def named(report):
    return sorted(
        (cause.kind, *cause.nodes, *(g.rpartition("/")[2] for g in cause.groups)) for cause in report.causes
    )


def unhealthy(items):
    return {
        getattr(item, "name", None) or item.value: item.status for item in items if item.status != "healthy"
    }


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([FLOORS, TWO_NODE_FLOOR]))
def test_it_ends_and_blames_nothing_that_is_sound(seed, labelled, floors):
    fleet = random_fleet(seed, largest=96, labelled=labelled)
    result = score(fleet, play(fleet, floors))
    assert not result.blamed and result.steps <= 14
    if labelled and floors is FLOORS:
        assert not result.missed and not result.cleared


@pytest.mark.parametrize("floors", [FLOORS, TWO_NODE_FLOOR], ids=["floors", "none"])
@pytest.mark.parametrize(
    ("fault", "causes", "groups", "suspects"),
    [
        ({}, [], {}, ()),
        ({"slow": {"gpu-03", "gpu-04"}}, [("node", "gpu-03"), ("node", "gpu-04")], {}, ()),
        ({"intermittent": {"gpu-09"}, "seed": 2}, [("intermittent", "gpu-09")], {}, ()),
        ({"slow_uplinks": {"leaf-1"}}, [("uplink", "leaf-1")], {"leaf-1": "faulty"}, ["leaf-1"]),
        ({"slow_inside": {"leaf-2"}}, [("inside", "leaf-2")], {"leaf-2": "faulty"}, ["leaf-2"]),
        (
            {"slow_inside": {"leaf-2"}, "slow_uplinks": {"leaf-2"}},
            [("inside", "leaf-2"), ("uplink", "leaf-2")],
            {"leaf-2": "faulty"},
            ["leaf-2"],
        ),
        (
            {"slow_inside": {"leaf-2"}, "slow": {"gpu-17"}},
            [("inside", "leaf-2"), ("node", "gpu-17")],
            {"leaf-2": "faulty"},
            ["leaf-2"],
        ),
        (
            {"bad_paths": [("leaf-0", "leaf-3")]},
            [("path", "leaf-0", "leaf-3")],
            {"leaf-0": "suspect", "leaf-3": "suspect"},
            (),
        ),
        ({"bad_paths": [("gpu-01", "gpu-06")]}, [("path", "gpu-01", "gpu-06")], {}, ["gpu-01", "gpu-06"]),
    ],
)
def test_each_kind_of_fault_is_named(fault, causes, groups, suspects, floors):
    fleet = Fleet.of(32, **fault)
    report = play(fleet, floors)
    assert (named(report), unhealthy(report.groups)) == (causes, groups)
    faulty = dict.fromkeys(fleet.slow | fleet.intermittent, "faulty")
    assert unhealthy(report.nodes) == dict.fromkeys(fleet.members(*suspects), "suspect") | faulty
    assert report.verdict == ("fail" if fault else "pass")


def test_a_slow_spine_is_one_cause_and_not_each_of_its_leaves():
    report = play(Fleet.of(96, leaves_in_a_spine=4, slow_uplinks={"spine-1"}))
    assert [(cause.kind, cause.groups[0][-7:]) for cause in report.causes] == [("uplink", "spine-1")]
    assert unhealthy(report.groups) == {"spine-1": "faulty"} | {f"leaf-{n}": "suspect" for n in range(4, 8)}


@pytest.mark.parametrize(
    ("fleet", "suspects"),
    [
        pytest.param(Fleet.of(16, slow_uplinks={"leaf-0"}), set(), id="either-of-two-uplinks"),
        pytest.param(Fleet.of(25, slow={"gpu-24"}), {"gpu-24"}, id="a-node-or-its-own-leaf"),
        pytest.param(
            Fleet.of(16, slow=set(Fleet.of(16).leaves)), set(Fleet.of(16).leaves), id="nothing-passes"
        ),
    ],
)
def test_where_two_explanations_fit_nothing_is_faulty(fleet, suspects):
    report = play(fleet)
    assert unhealthy(report.nodes) == dict.fromkeys(suspects, "suspect") and report.verdict == "fail"
    assert set(unhealthy(report.groups).values()) - {"untested"} == {"suspect"}


def test_a_run_that_fails_only_whole_is_halved_and_then_stays_in_doubt():
    report = play(Fleet.of(16), FLOORS | {"nccl-all-reduce-bw@16": ">= 999"})
    (whole,) = [run for run in report.runs if run.verdict == "fail"]
    after = [len(run.nodes) for run in report.runs if run.step == whole.step + 1]
    assert max(after) == 8 and not report.causes and report.campaign.step <= 14
    assert all(node.status == "suspect" and whole.name in node.reason for node in report.nodes)


def test_with_no_labels_a_slow_leaf_costs_no_node_outside_it():
    fleet = Fleet.of(32, slow_uplinks={"leaf-1"}, labelled=False)
    report = play(fleet, TWO_NODE_FLOOR)
    assert unhealthy(report.nodes).keys() == fleet.members("leaf-1") and report.groups == []


def test_the_quick_way_gives_what_the_commands_give():
    faults = {"slow": {"gpu-02"}, "intermittent": {"gpu-12"}, "slow_uplinks": {"leaf-1"}}
    quick, whole = play(Fleet.of(16, 4, **faults)), Campaign(Fleet.of(16, 4, **faults)).finish().json
    assert [(run.name, run.verdict) for run in quick.runs] == [
        (r["name"], r["verdict"]) for r in whole["runs"]
    ]
    assert [cause.as_json() for cause in quick.causes] == whole["causes"] and len(quick.causes) == 3


def test_a_plain_sweep_names_the_switch_and_the_node_and_quarantines_only_the_node():
    fleet = Fleet.of(32, slow_uplinks={"leaf-1"})
    inputs = [*recipe(TWO_NODE_FLOOR), *inventory(fleet.items()), "--sweep"]
    pairs = [set(run["nodes"]) for run in build(*inputs)["runs"]]
    near = {name for pair in pairs if pair & fleet.members("leaf-1") for name in pair}
    fleet.slow = {min(fleet.leaves.keys() - near)}
    simulate(build(*inputs), fleet)
    report = evaluate("--quarantine", "patches").json
    assert [group["value"] for group in report["groups"] if group["status"] == "faulty"] == ["leaf-1"]
    assert set(tree("patches")) == {"README.md", f"{min(fleet.slow)}.yaml"}
    assert {node["name"] for node in report["nodes"] if node["status"] == "suspect"} == fleet.members(
        "leaf-1"
    )


def test_retests_of_an_intermittent_node_narrow_the_suspicion():
    fleet, previous = Fleet.of(16, intermittent={"gpu-05"}, labelled=False, seed=1), []
    inputs, suspects = [*recipe(TWO_NODE_FLOOR), *inventory(fleet.items())], []
    while not suspects or suspects[-1]:
        simulate(build(*inputs, *(["--retest", "last.json"] if previous else ["--sweep"])), fleet)
        done, previous = evaluate(*previous), ["--previous", "last.json"]
        write("last.json", done.out)
        suspects.append(sum(node["status"] == "suspect" for node in done.json["nodes"]))
    assert suspects == sorted(suspects, reverse=True) and suspects[0] <= 2
    assert [node["name"] for node in done.json["nodes"] if node["status"] != "healthy"] == ["gpu-05"]
