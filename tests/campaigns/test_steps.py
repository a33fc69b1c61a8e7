"""A campaign through the commands: its stages, floors, repairs, comings and goings, and bad input."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import aicr_compile
from tests.standins import nccl, node_tools
from tests.standins.fleet import LEAF, SPINE, Fleet
from tests.support.campaigns import FLOORS, TWO_NODE_FLOOR, Campaign, simulate
from tests.support.commands import cli
from tests.support.evidence import codes, evaluate, save
from tests.support.inputs import BW, GB200, H100, build, grace_node, inventory, node, pod, recipe, tree, write

CORDON = {"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule"}


def sizes(bundle):
    return sorted({len(run["nodes"]) for run in bundle["runs"]})


def changed(fleet, name, **how):
    items = fleet.items()
    index = list(fleet.leaves).index(name)
    items[index] = node(name, labels=items[index]["metadata"]["labels"], **how)
    return items


def own_campaign(*stages):
    campaign = {"name": "mine", "stages": list(stages)}
    write("site/catalog/mine.yaml", {"kind": "Catalog", "formatVersion": 1, "campaigns": [campaign]})
    return ["--data", "site"]


def test_a_sound_fleet_goes_through_each_stage_and_passes_only_at_the_end():
    fleet = Fleet.of(16, 4, 2)
    campaign = Campaign(fleet)
    report = campaign.finish().ok().json
    inside, across, groups, whole = campaign.bundles
    assert [sizes(bundle) for bundle in campaign.bundles] == [[2], [2], [4, 8], [16]]
    leaves = [
        [len({fleet.leaves[name] for name in run["nodes"]}) for run in b["runs"]] for b in (inside, across)
    ]
    assert leaves == [[1] * 8, [2] * 8]
    assert {len({fleet.spines[fleet.leaves[name]] for name in run["nodes"]}) for run in across["runs"]} == {
        1,
        2,
    }
    assert {len(run["nodes"]): run["thresholds"][0]["value"] for run in groups["runs"]} == {4: 300, 8: 240}
    assert [(stage["name"], stage["passed"]) for stage in report["campaign"]["stages"]] == [
        (name, 16) for name in ("inside", "across", "groups", "fleet")
    ]
    assert {(group["label"], group["status"]) for group in report["groups"]} == {
        (SPINE, "healthy"),
        (LEAF, "healthy"),
    }
    assert [run["name"] for run in report["runs"] if "ranks" in run] == [whole["runs"][0]["name"]]
    cli("verify", "step-3").ok()
    done = cli("build", *campaign.inputs())
    assert done.code == 2 and "the campaign is done" in done.err


def test_the_same_inputs_give_the_same_step_and_a_new_run_id_gives_new_pairs():
    inputs = Campaign(Fleet.of(32)).inputs()
    first, again, nightly = (build(*inputs, *more) for more in ([], [], ["--run-id", "night-2"]))
    assert first == again
    assert len({tuple(r["nodes"]) for r in first["runs"]} & {tuple(r["nodes"]) for r in nightly["runs"]}) < 8


def test_with_no_floor_like_runs_are_compared_and_strict_takes_none():
    campaign = Campaign(Fleet.of(16, 4), floors=TWO_NODE_FLOOR)
    done = campaign.finish().ok()
    assert all(run["thresholds"] == [] for bundle in campaign.bundles[2:] for run in bundle["runs"])
    assert codes(done).count("no-floor") == 5 and codes(done).count("like-runs-met") == 4
    assert "5 runs had no floor" in done.json["notes"][0]
    last = ["step-4", "--evidence", "step-4-evidence", "--previous", "step-3.json", "--strict"]
    strict = cli("evaluate", *last, "--format", "junit")
    assert strict.code == 3 and ElementTree.fromstring(strict.out).get("errors") == "1"


@pytest.mark.parametrize(
    ("log", "code"),
    [({"busbw": 200}, "like-runs-missed"), ({"transport": "socket", "busbw": 336}, "wrong-transport")],
)
def test_a_run_with_no_floor_still_fails(log, code):
    def spoil(bundle, fleet, evidence):
        simulate(bundle, fleet, evidence)
        if sizes(bundle) == [4]:
            save(bundle["runs"][0], nccl.log(hosts=[f"w-{n}" for n in range(4)], **log), evidence)

    campaign = Campaign(Fleet.of(16, 4), floors=TWO_NODE_FLOOR, simulate=spoil)
    done = [campaign.step() for _ in range(3)][-1]
    assert done.code == 1 and codes(done).count(code) == 1 and len(campaign.statuses()) == 4


def test_a_floor_for_a_size_also_holds_outside_a_campaign():
    done = cli("build", *recipe(FLOORS), "--nodes", "4", "-o", "out").ok()
    assert json.loads(Path("out/bundle.json").read_text())["runs"][0]["thresholds"][0]["value"] == 300
    assert "holds for 2 nodes" not in done.err


def test_a_repaired_node_is_tested_while_cordoned_and_the_campaign_then_passes():
    fleet = Fleet.of(12, 4, slow={"gpu-05"})
    campaign = Campaign(fleet)
    assert campaign.finish().code == 1 and campaign.statuses() == {"gpu-05": "faulty"}
    failed_stages = {run.get("stage") for run in campaign.last.json["runs"] if "gpu-05" in run["nodes"]}
    assert failed_stages == {"inside", "doubts"}, "it must not go on"
    fleet.slow, cordoned = set(), changed(fleet, "gpu-05", unschedulable=True)
    objects = cli("build", *campaign.inputs(cordoned), "--repaired", "gpu-05", "--toleration", "a").documents
    assert CORDON in pod(objects)["tolerations"]
    done = campaign.finish("--repaired", "gpu-05", nodes=cordoned).ok()
    assert sizes(campaign.bundles[-1]) == [12] and "4 superseded" in done.json["summary"]
    assert 'failures="0"' in aicr_compile.render_report(done.json, "junit").splitlines()[1]


@pytest.mark.parametrize("name", [f"{LEAF}=leaf-2", "leaf-2", "spine-0/leaf-2"])
def test_a_repaired_switch_goes_by_its_label_or_its_printed_name(name):
    fleet = Fleet.of(16, 4, slow_uplinks={"leaf-2"})
    campaign = Campaign(fleet)
    campaign.finish()
    fleet.slow_uplinks = set()
    campaign.finish("--repaired", name).ok()
    assert campaign.bundles[-1]["sweep"]["campaign"]["since"] > 1


def test_a_name_that_two_groups_have_is_refused():
    fleet = Fleet.of(8, 4)
    items = [node(name, labels={LEAF: "leaf", SPINE: f"over-{leaf}"}) for name, leaf in fleet.leaves.items()]
    campaign = Campaign(fleet)
    campaign.step(nodes=items)
    done = cli("build", *campaign.inputs(items), "--repaired", "leaf")
    assert done.code == 2 and f"{LEAF}=over-leaf-0/leaf, {LEAF}=over-leaf-1/leaf" in done.err


def test_a_retest_clears_a_repaired_node():
    fleet = Fleet.of(6, slow={"gpu-01"}, labelled=False)
    simulate(build(*recipe(TWO_NODE_FLOOR), *inventory(fleet.items()), "--sweep"), fleet)
    fleet.slow, retest = set(), ["--retest", write("first.json", evaluate().out), "--repaired", "gpu-01"]
    simulate(
        build(*recipe(TWO_NODE_FLOOR), *inventory(changed(fleet, "gpu-01", unschedulable=True)), *retest),
        fleet,
    )
    evaluate("--previous", "first.json").ok()


@pytest.mark.parametrize(
    ("how", "status"),
    [({"gpus": 7}, "faulty"), ({"efa": 31}, "faulty"), ({"gpus": 0}, "untested"), ({"efa": 0}, "untested")],
)
def test_a_node_that_is_short_of_devices_goes_back(how, status):
    campaign = Campaign(Fleet.of(8, 4))
    done = campaign.finish(nodes=changed(campaign.fleet, "gpu-02", **how))
    assert (campaign.statuses(), done.code) == ({"gpu-02": status}, 1 if status == "faulty" else 3)
    evaluate("--previous", "step-3.json", "--quarantine", "q", bundle="step-4", evidence="step-4-evidence")
    assert ("gpu-02.yaml" in tree("q")) == (status == "faulty")


def test_nodes_that_join_catch_up_and_those_that_leave_are_not_accepted():
    fleet = Fleet.of(12, 4)
    campaign, items = Campaign(fleet), fleet.items()
    campaign.step(nodes=items[:-1])
    notes = " ".join(campaign.step(nodes=items[1:]).json["notes"])
    assert "joined since the step before: gpu-11" in notes and "left during the campaign: gpu-00" in notes
    assert campaign.finish(nodes=items[1:]).code == 3 and campaign.statuses() == {"gpu-00": "untested"}
    assert sizes(campaign.bundles[-1]) == [11]


def test_a_replaced_node_leaves_the_report_once_it_is_called_repaired():
    fleet = Fleet.of(12, 4, slow={"gpu-00"})
    campaign, items = Campaign(fleet), fleet.items()
    campaign.finish(nodes=items[:-1])
    campaign.step("--repaired", "gpu-00", nodes=items[1:])
    assert len(campaign.finish(nodes=items[1:]).ok().json["nodes"]) == 11


def test_runs_that_never_give_a_result_are_tried_again_and_then_given_up():
    def lose(bundle, fleet, evidence):
        Path(evidence).mkdir()
        simulate(
            bundle
            | {"runs": [r for r in bundle["runs"] if "gpu-01" not in r["nodes"] and r["nodeCount"] < 7]},
            fleet,
            evidence,
        )

    campaign = Campaign(Fleet.of(8, 4), simulate=lose)
    done = campaign.finish()
    assert (done.code, campaign.statuses()) == (3, {"gpu-01": "untested"})
    assert "8 nodes did not pass the stage fleet" in " ".join(done.json["notes"])


def test_nvlink_stays_in_its_domain_and_the_network_crosses_them():
    fleet = Fleet.of(8, 4, labelled=False)
    items = [grace_node(name, clique=leaf) for name, leaf in fleet.leaves.items()]
    fleet.busbw = lambda nodes, name: 900
    campaign = Campaign(fleet, *GB200, floors=None)
    report = campaign.finish(nodes=items).ok().json
    spans = {
        (run["check"][-4:], len({fleet.leaves[name] for name in run["nodes"]})) for run in report["runs"]
    }
    assert spans == {("nvls", 1), ("-net", 1), ("-net", 2)}
    assert [(group["label"], group["status"]) for group in report["groups"]] == [
        ("nvidia.com/gpu.clique", "healthy")
    ] * 2


def test_acceptance_takes_the_single_node_checks_first_and_a_failed_node_no_further():
    def play(bundle, fleet, evidence):
        for run in bundle["runs"]:
            if run["check"] == "gpu-health":
                (name,) = run["nodes"]
                log = node_tools.query(name, gpus=7 if name == "gpu-01" else 8) + node_tools.nvlinks(name)
                save(run, log, evidence)
            else:
                simulate({"runs": [run]}, fleet, evidence)

    first = build(*H100, "--campaign", "acceptance", *inventory(Fleet.of(4).items()))
    assert [stage["name"] for stage in first["sweep"]["campaign"]["stages"]] == [
        *("gpu-health", "dcgm-diag", "gpu-copy-bw", "nccl-node-bw", "nccl-loopback-bw"),
        *("inside", "across", "groups", "fleet"),
    ]
    campaign = Campaign(Fleet.of(8, 4), "--only", f"gpu-health,{BW}", name="acceptance", simulate=play)
    campaign.finish()
    assert campaign.statuses() == {"gpu-01": "faulty"}
    assert not any("gpu-01" in run["nodes"] for bundle in campaign.bundles[1:] for run in bundle["runs"])


def test_copies_with_no_floor_are_held_against_the_other_nodes():
    def play(bundle, fleet, evidence):
        for run in bundle["runs"]:
            document = json.loads(
                node_tools.nvbandwidth(["host_to_device_memcpy_ce", "device_to_host_memcpy_ce"])
            )
            for test in document["nvbandwidth"]["testcases"][1:2] if run["nodes"] == ["gpu-02"] else ():
                test["bandwidth_matrix"][0][3] = "9.0"
            save(run, json.dumps(document, indent=1), evidence)

    flags = [*recipe({}, accelerator="b200"), *own_campaign({"check": "gpu-copy-bw"})]
    campaign = Campaign(Fleet.of(4), *flags, floors=None, name="mine", simulate=play)
    campaign.finish(nodes=[node(name, product="NVIDIA-B200", kind="other") for name in campaign.fleet.leaves])
    assert campaign.statuses() == {"gpu-02": "faulty"}


def test_a_users_campaign_and_a_sites_own_labels():
    fleet = Fleet.of(12, 6, labelled=False)
    racks = {"gpu-00": "", "gpu-01": None, "gpu-02": "no-imds-data"}
    items = [node(name, labels={"site/rack": racks.get(name, leaf)}) for name, leaf in fleet.leaves.items()]
    flags = own_campaign({"check": BW, "scope": "group", "maxNodes": 4}, {"check": BW, "scope": "fleet"})
    campaign = Campaign(fleet, *flags, "--topology", "site/rack", name="mine")
    report = campaign.finish(nodes=items).ok().json
    assert [(group["value"], len(group["nodes"])) for group in report["groups"]] == [
        ("leaf-0", 3),
        ("leaf-1", 6),
    ]
    assert [len(run["nodes"]) for run in campaign.bundles[0]["runs"]] == [3, 3, 3]


def test_a_value_under_two_parents_is_two_groups():
    items = [node(f"n{n}", labels={"a": f"s{n // 2}", "b": "1"}) for n in range(4)]
    groups = build(*H100, *inventory(items), "--sweep", "--topology", "a", "--topology", "b")["sweep"][
        "groups"
    ]
    assert [group["path"] for group in groups] == [["s0"], ["s1"], ["s0", "1"], ["s1", "1"]]


@pytest.mark.parametrize(("scope", "swept", "alone"), [("group", [3, 4, 4], [4]), ("fleet", [11], [11])])
def test_a_check_may_take_a_whole_group_or_the_fleet(scope, swept, alone):
    check = {"name": "mine", "shortName": "mine", "workload": "mpi", "scope": scope, "timeout": "5m"}
    check |= {"runsLike": [BW], "metrics": [{"name": "busbw", "unit": "GB/s"}]}
    write("site/catalog/mine.yaml", {"kind": "Catalog", "formatVersion": 1, "checks": [check]})
    flags = [*recipe({"mine": ">= 200"}), "--data", "site", *inventory(Fleet.of(11, 4).items())]
    for more, expected in ((["--sweep"], swept), ([], alone)):
        runs = build(*flags, *more)["runs"]
        assert sorted(run["nodeCount"] for run in runs if run["thresholds"]) == expected


def test_each_step_says_its_cost_and_the_budget_counts_what_is_spent():
    campaign = Campaign(Fleet.of(8, 4))
    said = cli("build", *campaign.inputs(), "-o", "out").ok().err
    worst = float(said.partition("at worst ")[2].split()[0])
    assert "step 1 of fabric: 4 runs" in said and f"{worst} GPU-hours" in Path("out/README.md").read_text()
    campaign.step("--max-gpu-hours", worst + 1)
    done = cli("build", *campaign.inputs(), "--max-gpu-hours", worst + 1, "-o", "next")
    assert done.code == 2 and f"{worst} GPU-hours are spent" in done.err and not Path("next").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--campaign", "acceptance"], "of the campaign 'fabric'"),
        (["--campaign", "fabrik"], "did you mean 'fabric'"),
        (["--campaign", ""], "this goes with --campaign"),
        (["--topology", LEAF + "0"], "no node has a value for the label"),
        (["--topology", "a b"], "is not a label's key"),
        (["--repaired", "gpu-99"], "gpu-99 is not known"),
        (["--retest", "step-1.json"], "plans its own retests"),
        (["--nodes", "4"], "drop --nodes"),
        (["--max-gpu-hours", "nan"], "not a number of hours"),
        (["--inventory", "other-nodes.json"], "another cluster"),
        (["--inventory", "other-cluster.json"], "another cluster"),
        (["--recipe", "other-criteria.yaml"], "other criteria"),
        (["--recipe", "other-checks.yaml"], "other checks"),
        (["--previous", "sweep.json"], "of a plain sweep"),
        (["--previous", "alone.json"], "lacks the steps before"),
    ],
)
def test_bad_input(flags, message):
    campaign = Campaign(Fleet.of(4, 2))
    report = campaign.step().json
    write("step-1.json", json.dumps(report | {"cluster": {"id": "ours"}}))
    write("sweep.json", json.dumps({key: value for key, value in report.items() if key != "campaign"}))
    write("alone.json", json.dumps(report | {"campaign": report["campaign"] | {"whole": False}}))
    inventory([node("x"), node("y")], "other-nodes.json")
    inventory(campaign.fleet.items(), "other-cluster.json", cluster={"id": "theirs"})
    recipe(FLOORS, service="aks", path="other-criteria.yaml")
    recipe({"nccl-alltoall-bw": ">= 1"}, path="other-checks.yaml")
    done = cli("build", *campaign.inputs(), *flags)
    assert done.code == 2 and message in done.err


def test_a_step_is_judged_only_with_the_report_before_it():
    campaign = Campaign(Fleet.of(8, 4))
    campaign.finish()
    last = {"bundle": "step-4", "evidence": "step-4-evidence"}
    assert evaluate(**last).code == 3
    assert "not of the step before" in evaluate("--previous", "step-2.json", **last).err


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"check": "gpu-health", "scope": "pair"}, "runs on one node"),
        ({"check": BW, "scope": "node"}, "runs on several nodes"),
        ({"check": "nccl"}, "not among the checks"),
        ({"scope": "pair"}, "just one of"),
        ({"campaign": "mine"}, "make a cycle"),
        ({"check": BW, "scope": "fleet", "pairs": "across"}, "need the scope `pair`"),
    ],
)
def test_a_bad_stage_is_refused_where_it_is_written(stage, message):
    done = cli("build", *Campaign(Fleet.of(4), *own_campaign(stage), name="mine").inputs())
    assert done.code == 2 and message in done.err and "mine.yaml:" in done.err


@pytest.mark.parametrize("name", [f"{BW}@", f"{BW}@8-3", f"{BW}@0", "nccl-all-reduce@8", "nccl-node-bw@8"])
def test_a_bad_size_is_refused(name):
    assert cli("build", *recipe(TWO_NODE_FLOOR | {name: ">= 1"})).code == 2
