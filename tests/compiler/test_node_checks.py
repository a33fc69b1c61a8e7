"""The single-node checks as bundles: floors, levels, privileges and burn-in."""

import pytest

from tests.support.cases import NODE_CHECKS
from tests.support.commands import cli
from tests.support.inputs import H100, build, fleet, hami_node, inventory, of_kind, pod, recipe, write

ONE = ("--node", "gpu-00")


def only(check, gpu="h100"):
    return ["--accelerator", gpu, "--only", check, *ONE]


def main_container(flags):
    objects = cli("build", *flags).documents
    jobs = of_kind(objects, "Job")
    return (jobs[0]["spec"]["template"]["spec"] if jobs else pod(objects))["containers"][0]


@pytest.mark.parametrize("check", ["gpu-health", "dcgm-diag"])
@pytest.mark.parametrize("gpu", ["b200", "gb300"])
def test_a_check_that_needs_no_floor_builds_without_one(check, gpu):
    assert build(*only(check, gpu), "--strict")["runs"][0]["thresholds"] == []


def test_with_no_shipped_floor_the_user_gives_one_and_is_told_what_stays_unjudged():
    assert "has no threshold" in cli("build", *only("gpu-copy-bw", "b200")).err
    bundle = build(*recipe({"gpu-copy-bw": "40"}, accelerator="b200"), *ONE)
    assert len(bundle["runs"][0]["thresholds"]) == 1 and len(bundle["warnings"]) == 2


def test_a_recipes_threshold_replaces_just_its_own_floor():
    floors = {"gpu-copy-bw": "50", "gpu-copy-bw.device_to_device_memcpy_write_ce": "300"}
    flags = [*recipe(floors), *ONE]
    assert [item["effective"] for item in build(*flags)["runs"][0]["thresholds"]] == [50, 48, 335, 300]
    assert main_container(flags)["args"][-1] == "device_to_device_memcpy_write_ce"


def test_a_floor_says_where_it_is_from_and_what_it_holds_for():
    said = cli("build", *only("nccl-node-bw"), "--set", "gpusPerNode=4").ok().err
    assert "Azure/azurehpc-health-checks" in said and "gpus 4, not 8" in said


def test_a_floor_for_an_unknown_metric_is_refused():
    floor = {
        "name": "f",
        "check": "nccl-node-bw",
        "accelerator": "b200",
        "values": {"bus": 1},
        "source": "us",
    }
    write("site/catalog/floors.yaml", {"floors": [floor]})
    assert "has no metric 'bus'" in cli("build", *only("nccl-node-bw", "b200"), "--data", "site").err


@pytest.mark.parametrize(("level", "seconds"), [(1, 300), (2, 1200), (3, 3600), (4, 14400)])
def test_dcgm_has_a_deadline_to_suit_its_level(level, seconds):
    bundle = build(*only("dcgm-diag"), "--set", f"dcgmLevel={level}", "--strict")
    assert (bundle["runs"][0]["timeoutSeconds"], bundle["checks"]["dcgm-diag"]["settings"]) == (
        seconds,
        {"dcgmLevel": level},
    )
    hasty = build(*recipe({}, checks=["dcgm-diag"], timeout="10m"), *ONE, "--set", f"dcgmLevel={level}")
    assert bool(hasty["warnings"]) == (seconds > 600)


@pytest.mark.parametrize("check", NODE_CHECKS)
def test_each_takes_whole_cards_under_hami_and_is_not_privileged(check):
    container = main_container(
        [*recipe({"nccl-loopback-bw": "18"}), "--only", check, *inventory(fleet(1, hami_node))]
    )
    limits, context = container["resources"]["limits"], container["securityContext"]
    assert (limits["nvidia.com/gpu"], limits["nvidia.com/gpucores"]) == (
        8,
        100,
    ) and "privileged" not in context
    needs = {"dcgm-diag": ["SYS_ADMIN"], "nccl-loopback-bw": ["IPC_LOCK"]}
    assert context["capabilities"].get("add") == needs.get(check)


@pytest.mark.parametrize("flags", [H100, only("dcgm-diag"), only("nccl-node-bw")])
def test_a_burn_in_stretches_every_deadline(flags):
    (once,), bundle = build(*flags)["runs"], build(*flags, "--set", "duration=2h")
    (run,) = bundle["runs"]
    assert (
        run["timeoutSeconds"] - once["timeoutSeconds"]
        == run["deadlineSeconds"] - once["deadlineSeconds"]
        == 7260
    )
    assert bundle["checks"][run["check"]]["settings"]["burnInSeconds"] == 7200


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("duration=2", "must be text that matches"),
        ("duration=0s", "above zero"),
        ("dcgmLevel=5", "from 1 to 4"),
    ],
)
def test_bad_settings(setting, said):
    done = cli("build", *only("dcgm-diag"), "--set", setting)
    assert done.code == 2 and said in done.err


def test_a_duration_that_no_check_takes_is_a_warning():
    assert "uses the parameter 'duration'" in cli("build", *only("gpu-health"), "--set", "duration=2h").err
