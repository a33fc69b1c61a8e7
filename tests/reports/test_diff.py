"""`diff` of two reports."""

import json
from pathlib import Path

import pytest

from aicr_compile.core.schema import schema
from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import evaluate, save
from tests.support.inputs import BW, build, fleet, inventory, node, recipe, write


def night(name, nodes=None, busbw=None, check=BW, gpus=8, rounds=2):
    flags = [*recipe({check: ">= 300"}), *inventory(nodes or fleet(8)), "--sweep", "--rounds", rounds]
    for run in build(*flags, "--run-id", name, "--set", f"gpusPerNode={gpus}")["runs"]:
        figure = min((busbw or {}).get(node, 480) for node in run["nodes"])
        save(
            run,
            nccl.log(busbw=figure, gpus=gpus, collective="all_reduce" if check == BW else "alltoall"),
            name,
        )
    return write(f"{name}.json", evaluate(evidence=name).out)


def diff(*arguments):
    done = cli("diff", *arguments, "--format", "json")
    assert schema("report-diff").violations(done.json) == [] and done.code == done.json["worse"]
    return done.json


def changes(found):
    return [tuple(change.values()) for change in found["changes"]]


def test_a_fall_above_the_floor_is_of_the_node_and_not_of_its_partners():
    old, new = night("old"), night("new", busbw={"gpu-03": 440, "gpu-06": 470}, rounds=3)
    found = diff(old, new)
    assert [(item["name"], item["old"], item["new"]) for item in found["regressions"]] == [
        ("gpu-03", 480, 440)
    ]
    assert (found["worse"], found["changes"], found["compared"]) == (True, [], 8)
    assert not diff(old, new, "--regression", "10%")["worse"] and not diff(new, old)["worse"]
    for form in ("text", "markdown"):
        assert "-8.3%" in cli("diff", old, new, "--format", form).out


def test_nodes_that_came_went_or_changed_status():
    old, new = night("old"), night("new", [*fleet(8)[1:], node("new-1")], {"gpu-04": 9})
    assert changes(diff(old, new)) == [
        ("verdict", "overall", "pass", "fail", True),
        ("status", "gpu-04", "healthy", "faulty", True),
        ("came", "new-1", "", "healthy", False),
        ("went", "gpu-00", "healthy", "", False),
    ]
    assert not diff(new, old)["worse"]


def test_drivers_and_images_are_shown_and_are_not_worse():
    for name, version in (("old", "570"), ("new", "580")):
        report = json.loads(night(name).read_text())
        report["nodes"][2]["gpus"][0]["driver"], report["runs"][0]["images"] = version, [f"image:{version}"]
        write(f"{name}.json", json.dumps(report))
    assert changes(diff("old.json", "new.json")) == [
        ("driver", "gpu-02", "570", "580", False),
        ("image", BW, "image:570", "image:580", False),
    ]


def test_unlike_runs_are_not_compared():
    found = diff(
        night("old"), night("new", busbw=dict.fromkeys((f"gpu-0{n}" for n in range(8)), 310), gpus=4)
    )
    assert (found["compared"], found["worse"]) == (0, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old.json", "out"], "two bundles, or two reports"),
        (["out", "old.json"], "two bundles, or two reports"),
        (["old.json", "out/bundle.json"], "a bundle's index"),
        (["old.json", "other.json"], "no check in common"),
        (["old.json", "absent.json"], "no such bundle or report"),
        (["old.json", "nodes.json"], "nodes.json"),
        (["old.json", "old.json", "--regression", "5"], "--regression"),
        (["out", "out", "--regression", "5%"], "goes with reports"),
    ],
)
def test_bad_input(arguments, message):
    night("old"), night("other", check="nccl-alltoall-bw")
    done = cli("diff", *arguments)
    assert done.code == 2 and message in done.err and Path("old.json").exists()
