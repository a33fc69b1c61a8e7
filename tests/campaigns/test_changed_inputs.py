"""Inputs that change between steps or rounds pass no fault, and blame no good node."""

import json
import random

import pytest

from tests.standins import node_tools
from tests.standins.fleet import LEAF, SPINE, Fleet
from tests.support.campaigns import FLOORS, TWO_NODE_FLOOR, Campaign, simulate
from tests.support.commands import cli
from tests.support.evidence import codes, evaluate, save
from tests.support.inputs import BW, build, inventory, node, recipe, write

EASED = "failed at first, and passed only once the thresholds were changed"
RACK = "site.example/rack"
OTHER_CHECK = ["--only", "gpu-health"]


class JustUnder(Fleet):
    def busbw(self, nodes, run_name):
        return 385.0 if "gpu-03" in nodes else 405.0


class Rounds:
    """A sweep, and its retests."""

    def __init__(self, fleet, items=None):
        self.fleet, self.items, self.number = fleet, items or fleet.items(), 0

    def inputs(self, floors=TWO_NODE_FLOOR, **more):
        how = ["--retest", f"{self.number}.json"] if self.number else ["--sweep"]
        return [*recipe(floors, **more), *inventory(self.items), *how]

    def play(self, *flags, judging=(), has_evidence=True, **more):
        previous = ["--previous", f"{self.number}.json"] if self.number else []
        bundle = build(*self.inputs(**more), *flags)
        self.number += 1
        evidence = write(f"evidence-{self.number}/.keep", "").parent
        if has_evidence:
            simulate(bundle, self.fleet, evidence)
        done = evaluate(*previous, *judging, evidence=evidence)
        write(f"{self.number}.json", done.out)
        return done


def faulty(done, of="nodes"):
    return [item.get("name") or item["value"] for item in done.json[of] if item["status"] == "faulty"]


def in_racks(fleet):
    return [node(name, labels={RACK: leaf}) for name, leaf in fleet.leaves.items()]


def test_a_floor_given_later_judges_the_earlier_steps_too():
    campaign = Campaign(Fleet.of(8, 4), floors=TWO_NODE_FLOOR)
    for _ in range(3):
        campaign.step()
    recipe(TWO_NODE_FLOOR | {f"{BW}@4": ">= 900"})
    assert codes(campaign.step()).count("threshold-missed") == 2


def test_a_floor_that_is_dropped_is_missed_aloud_and_its_failures_are_named():
    campaign = Campaign(Fleet.of(8, 4), floors=TWO_NODE_FLOOR | {f"{BW}@4": ">= 900"})
    assert codes([campaign.step() for _ in range(3)][-1]).count("threshold-missed") == 2
    recipe(TWO_NODE_FLOOR)
    assert "had a floor for 4 node(s), and these inputs give it none" in cli("build", *campaign.inputs()).err
    assert any(note.startswith(f"2 runs {EASED}") for note in campaign.finish().json["notes"])


@pytest.mark.parametrize(
    ("fleet", "floor"), [(JustUnder.of(8, 4), ">= 400"), (Fleet.of(16, 4, seed=1), ">= 542")]
)
def test_a_floor_that_is_dropped_blames_nobody(fleet, floor):
    campaign = Campaign(fleet, floors={BW: floor})
    campaign.step()
    campaign.step()
    recipe({}, checks=[BW])
    campaign.finish()
    assert campaign.statuses() == {}


def test_a_slow_node_is_still_found_once_its_floor_is_dropped():
    campaign = Campaign(Fleet.of(8, 4, slow={"gpu-03"}), floors=TWO_NODE_FLOOR)
    campaign.step()
    recipe({}, checks=[BW])
    done = campaign.finish()
    assert faulty(done) == ["gpu-03"] and not any(EASED in note for note in done.json["notes"])


def test_failures_that_a_lower_floor_turns_into_passes_are_named_to_the_end():
    campaign = Campaign(JustUnder.of(8, 4), floors={BW: ">= 500"})
    assert codes(campaign.step()).count("threshold-missed") == 4
    recipe({BW: ">= 400"})
    campaign.step()
    recipe({BW: ">= 300"})
    assert any(note.startswith(f"4 runs {EASED}") for note in campaign.finish().ok().json["notes"])

    recipe({BW: ">= 500"})
    assert "threshold-eased" not in codes(campaign.step("--repaired", "gpu-00"))


def test_a_failure_against_like_runs_that_a_new_floor_clears_is_named():
    campaign = Campaign(Fleet.of(8, 4, slow={"gpu-03"}), *recipe({}, checks=[BW]), floors=None)
    assert codes(campaign.step()).count("like-runs-missed") == 1
    recipe({BW: ">= 100"})
    assert any(note.startswith(f"1 run {EASED}") for note in campaign.step().json["notes"])


def test_a_floor_for_one_metric_clears_no_failure_on_another():
    def play(bundle, fleet, evidence):
        for run in bundle["runs"]:
            output = json.loads(
                node_tools.nvbandwidth(["host_to_device_memcpy_ce", "device_to_host_memcpy_ce"])
            )
            if run["nodes"] == ["gpu-02"]:
                output["nvbandwidth"]["testcases"][1]["bandwidth_matrix"][0][3] = "9.0"
            save(run, json.dumps(output, indent=1), evidence)

    stages = [{"check": "gpu-copy-bw"}]
    write("site/catalog/a.yaml", {"kind": "Catalog", "campaigns": [{"name": "own", "stages": stages}]})
    items = [node(f"gpu-0{number}", product="NVIDIA-B200", kind="other") for number in range(6)]
    flags = [*recipe({}, accelerator="b200"), "--data", "site"]
    campaign = Campaign(Fleet.of(6), *flags, floors=None, name="own", simulate=play)
    assert faulty(campaign.step(nodes=items[:4])) == ["gpu-02"]
    for floor, size in ((">= 48", 5), (">= 47", 6)):
        recipe({"gpu-copy-bw": floor}, accelerator="b200", checks=["gpu-copy-bw"])
        assert faulty(campaign.step(nodes=items[:size])) == ["gpu-02"]


def test_a_check_that_a_retest_lacks_keeps_the_tolerance_that_it_was_built_with():
    rounds = Rounds(JustUnder.of(8, 4))
    rounds.play().ok()
    assert "threshold-missed" not in codes(rounds.play(*OTHER_CHECK, has_evidence=False))

    rounds = Rounds(Fleet.of(8, 4, slow={"gpu-03"}))
    rounds.play(judging=["--tolerance", "0.99"]).ok()
    assert faulty(rounds.play(*OTHER_CHECK, has_evidence=False)) == ["gpu-03"]


def test_a_constraint_that_failed_and_is_dropped_stays_as_a_warning():
    rounds = Rounds(Fleet.of(4))
    first = rounds.play(constraints={"K8s.server.version": ">= 9"}).json
    first["constraints"][0] |= {"status": "fail", "detail": "it is v1.33"}
    write("1.json", json.dumps(first))
    for _ in range(2):
        (kept,) = rounds.play("--repaired", "gpu-00").json["constraints"]
        assert (kept["status"], kept["detail"]) == (
            "warning",
            "only an earlier round demanded this: it is v1.33",
        )


@pytest.mark.parametrize(
    ("faults", "repaired"),
    [
        ({"slow_inside": {"leaf-1"}}, "leaf-1"),
        ({"slow_uplinks": {"leaf-1"}}, "leaf-1"),
        ({"bad_paths": [("leaf-1", "leaf-2")]}, "leaf-1"),
        ({"bad_paths": [("gpu-01", "gpu-02")]}, "gpu-01"),
    ],
)
@pytest.mark.parametrize("is_mended", [True, False])
class TestARepairIsBelievedOnlyOnceWhatFailedPasses:
    def test_in_a_retest(self, faults, repaired, is_mended):
        rounds = Rounds(Fleet.of(16, 4, **faults))
        assert rounds.play("--rounds", "15").code == 1
        rounds.fleet = Fleet.of(16, 4, **({} if is_mended else faults))
        done = rounds.play("--repaired", repaired)
        assert (done.code, faulty(done)) == (0 if is_mended else 1, [])

    def test_in_a_campaign(self, faults, repaired, is_mended):
        """Its large runs have no floor, so they prove nothing."""
        campaign = Campaign(Fleet.of(16, 4, **faults), "--rounds", "15", floors=TWO_NODE_FLOOR)
        assert campaign.finish().code == 1
        campaign.fleet = Fleet.of(16, 4, **({} if is_mended else faults))
        done = campaign.finish("--repaired", repaired)
        assert (done.code, faulty(done)) == (0 if is_mended else 1, [])


@pytest.mark.parametrize("flags", [[], OTHER_CHECK])
def test_a_repeat_that_came_to_no_result_or_was_left_out_is_still_owed(flags):
    rounds = Rounds(Fleet.of(12, 4, slow_inside={"leaf-1"}))
    rounds.play("--rounds", "11")
    done = rounds.play("--repaired", "leaf-1", *flags, has_evidence=False)
    assert done.code == 3 and any(
        note.startswith("6 runs failed before a repair") for note in done.json["notes"]
    )
    done = rounds.play()
    assert faulty(done, "groups") == ["leaf-1"] and not any("repair" in note for note in done.json["notes"])


@pytest.mark.parametrize("flags", [[], OTHER_CHECK])
def test_a_retest_keeps_the_groups_of_the_report(flags):
    fleet = Fleet.of(12, 4, slow_uplinks={"leaf-1"})
    rounds = Rounds(fleet, in_racks(fleet))
    assert faulty(rounds.play("--topology", RACK), "groups") == ["leaf-1"]
    done = rounds.play(*flags, has_evidence=not flags)
    assert faulty(done) == [] and faulty(done, "groups") == ["leaf-1"]


def test_a_campaign_keeps_the_groups_of_the_report():
    fleet = Fleet.of(16, 4, slow_uplinks={"leaf-1"})
    campaign = Campaign(fleet)
    campaign.step("--topology", RACK, nodes=in_racks(fleet))
    done = campaign.finish(nodes=in_racks(fleet))
    assert faulty(done) == [] and faulty(done, "groups") == ["leaf-1"]


def test_a_topology_that_loses_a_faulty_switch_is_refused():
    rounds = Rounds(Fleet.of(12, 4, slow_uplinks={"leaf-1"}))
    rounds.play()
    done = cli("build", *rounds.inputs(), "--topology", SPINE)
    assert done.code == 2 and f"the report has the faulty {LEAF}=spine-0/leaf-1" in done.err
    rounds.items = [node(name) for name in rounds.fleet.leaves]
    assert "these inputs know no such groups" in cli("build", *rounds.inputs()).err


def test_settings_that_fail_every_run_blame_nobody():
    def play(bundle, fleet, evidence):
        simulate(
            bundle, Fleet.of(8, 4, slow=set(fleet.leaves)) if "flags" in bundle["sweep"] else fleet, evidence
        )

    campaign = Campaign(Fleet.of(8, 4, slow={"gpu-03"}), simulate=play)
    campaign.step()
    wrong = ["--set", "socketInterface=ens5"]
    for _ in range(2):
        assert (
            "changed from none to --set=socketInterface=ens5" in cli("build", *campaign.inputs(), *wrong).err
        )
        done = campaign.step(*wrong)
        assert faulty(done) == [] and "settings-changed" in codes(done)
    assert "flags changed" not in cli("build", *campaign.inputs()).err
    campaign.finish()
    assert campaign.statuses() == {"gpu-03": "faulty"}


def test_settings_that_work_are_warned_of_once_and_hide_no_fault():
    campaign = Campaign(Fleet.of(8, 4, slow={"gpu-03"}))
    campaign.step()
    other = ["--set", "socketInterface=ens5"]
    campaign.step(*other)
    assert "flags changed" not in cli("build", *campaign.inputs(), *other).err
    assert faulty(campaign.finish(*other)) == ["gpu-03"]


@pytest.mark.parametrize("seed", range(6))
def test_no_mix_of_changes_passes_a_fault_that_stays_or_blames_a_good_node(seed):
    chance = random.Random(seed)
    faults = [{"slow": {"gpu-05"}}, {"slow_uplinks": {"leaf-1"}}, {"slow_inside": {"leaf-1"}}]
    fleet = Fleet.of(12, 4, seed=seed, **faults[seed % len(faults)])
    campaign = Campaign(fleet)
    campaign.step("--topology", RACK, nodes=in_racks(fleet))
    changes = [
        [],
        ["--repaired", "gpu-05"],
        ["--repaired", "leaf-1"],
        ["--tolerance", "0"],
        ["--set", "socketInterface=ens5"],
    ]
    for _ in range(4):
        if campaign.last.json["campaign"]["done"]:
            break
        recipe(chance.choice([FLOORS, TWO_NODE_FLOOR, {}]), checks=[BW])
        done = campaign.step(*chance.choice(changes), nodes=in_racks(fleet))
        assert set(faulty(done)) <= fleet.slow
    if not campaign.last.json["campaign"]["done"]:
        campaign.finish(nodes=in_racks(fleet))
    assert campaign.last.code == 1 and set(faulty(campaign.last)) <= fleet.slow
