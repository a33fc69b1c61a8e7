from pathlib import Path

import pytest

from tests.support.commands import cli
from tests.support.inputs import (
    CRE,
    CRE_BW,
    GOODPUT,
    PAIR,
    build,
    fleet,
    inventory,
    node,
    of_kind,
    recipe,
    write,
)
from tests.support.places import ROOT


def spec(*flags):
    return of_kind(cli("build", *recipe({CRE_BW: ">= 300"}), *flags).documents, "Certification")[0]["spec"]


def test_no_shipped_overlay_opts_in():
    for path in (*(ROOT / "overlays").iterdir(), *(ROOT / "mixins").iterdir()):
        assert not any(word in path.read_text() for word in (CRE_BW, GOODPUT, "nvcre")), path


def test_the_example_opts_in_and_lists_what_escapes_the_pin():
    bundle = build(*CRE, *PAIR)
    assert [(run["check"], run["wave"]) for run in bundle["runs"][1:]] == [(CRE_BW, 2), (GOODPUT, 3)]
    assert [item["what"] for item in bundle["unpinned"]] == [
        "Megatron-LM core_v0.15.2",
        "nvcr.io/nvidia/pytorch:26.01-py3",
    ]
    assert len(bundle["images"]) == 3 and all("@sha256:" in image for image in bundle["images"])
    assert any("v0.6.0" in warning for warning in bundle["warnings"])


def test_the_cap_the_budget_and_the_effective_floor_reach_the_certification():
    found = spec("--node", "c", "--node", "b", "--node", "a")
    assert (found["target"], found["nodesPerJob"], found["timeoutPerJob"]) == (
        {"nodeNames": ["a", "b"]},
        2,
        "30m",
    )
    assert found["thresholds"] == {"busBandwidthGBps": "value >= 270"} and "gangScheduler" not in found
    assert spec(*PAIR, "--tolerance", "0")["thresholds"] == {"busBandwidthGBps": "value >= 300"}


@pytest.mark.parametrize("flags", [[], ["--node", "a"], ["--node-selector", "pool=a"]])
def test_fewer_than_two_names_fail_the_build(flags):
    assert cli("build", *recipe({CRE_BW: ">= 1"}), *flags).code == 2


def test_another_platform_is_skipped():
    assert (
        "not qualified for h200 on eks"
        in cli("build", *recipe({GOODPUT: ">= 0.5"}, accelerator="h200"), *PAIR).err
    )


def test_an_entry_that_cannot_fit_is_an_error():
    cre = {"entry": "training/nemotron5-56b", "nodeCap": 2, "image": "nvcr.io/nvidia/pytorch:25.08-py3"}
    write(
        "data/catalog/c.yaml",
        {"qualifications": [{"name": "h100-eks-cre-goodput", "check": GOODPUT, "criteria": {}, "cre": cre}]},
    )
    done = cli("build", *recipe({GOODPUT: ">= 0.5"}), *PAIR, "--data", "data")
    assert done.code == 2 and "needs at least 32 GPUs, and 2 nodes of 8 give 16" in done.err


def test_scheduler_tolerations_secrets_and_labels():
    flags = [
        "--gang-scheduler",
        "kai",
        "--gang-queue",
        "q",
        "--toleration",
        "a=b:NoSchedule",
        "--image-pull-secret",
        "p",
        "--namespace-label",
        "copy=yes",
    ]
    home, account, certification = cli("build", *recipe({CRE_BW: ">= 1"}), *PAIR, *flags).documents
    assert certification["spec"]["gangScheduler"] == {"schedulerName": "kai", "queue": "q"}
    assert certification["spec"]["target"]["taintSelectors"] == [
        {"key": "a", "value": "b", "effect": "NoSchedule"}
    ]
    assert (account["metadata"]["name"], account["imagePullSecrets"], home["metadata"]["labels"]["copy"]) == (
        "default",
        [{"name": "p"}],
        "yes",
    )


def test_nodes_that_cre_cannot_pin_are_left_out_of_its_runs_only():
    taint = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
    nodes = [
        node("a", labels={"kubernetes.io/hostname": "other"}),
        *fleet(2, lambda name: node(name, taints=[taint])),
    ]
    bundle = build(*CRE, *inventory(nodes))
    assert [run["nodes"] for run in bundle["runs"]] == [
        ["a", "gpu-00"],
        ["gpu-00", "gpu-01"],
        ["gpu-00", "gpu-01"],
    ]
    assert bundle["excludedNodes"][0]["checks"] == [CRE_BW, GOODPUT]
    assert "taintSelectors" in Path(f"out/runs/{CRE_BW}/job/certification.yaml").read_text()


def test_a_bare_number_is_a_ceiling_where_less_is_better():
    thresholds = build(*recipe({GOODPUT: "0.5", f"{GOODPUT}.interruptionCount": "0"}), *PAIR)["runs"][0][
        "thresholds"
    ]
    assert [(item["operator"], item["effective"]) for item in thresholds] == [(">=", 0.5), ("<=", 0)]
