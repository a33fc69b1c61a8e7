"""`accept` on a real control plane."""

import json
from pathlib import Path

import pytest

from tests.cluster.helpers import wait_for_line
from tests.standins.fleet import Fleet
from tests.support.campaigns import FLOORS
from tests.support.commands import finish, spawn, start
from tests.support.controlplane import eventually
from tests.support.inputs import recipe, tree, write

pytestmark = pytest.mark.cluster


def accept(*flags):
    return [
        "accept",
        *recipe(FLOORS),
        "--campaign",
        "fabric",
        "--dir",
        "delivery",
        "--format",
        "json",
        *flags,
    ]


def report():
    return json.loads(Path("delivery/report.json").read_text())


def with_fleet(cluster, **faults):
    cluster.script.fleet = Fleet.of(4, **faults)
    cluster.set_nodes(cluster.script.fleet.items())


def test_it_survives_kills_names_the_node_and_passes_after_a_repair(cluster):
    with_fleet(cluster, slow={"gpu-02"})
    for moment in ("step 1 of fabric", "launcher Running", "step 3 of fabric"):
        victim = start(*accept("--verbose", "--lease-duration", "2s"))
        wait_for_line(victim, moment)
        victim.kill()
        finish(victim)
    done = spawn(*accept())
    assert done.code == 1 and done.json == report() and report()["campaign"]["done"], done.err
    assert [node["name"] for node in report()["nodes"] if node["status"] != "healthy"] == ["gpu-02"]
    assert set(tree("delivery/quarantine")) == {"README.md", "gpu-02.yaml"}
    assert sum(path.endswith("launcher.log") for path in tree("delivery/rma/gpu-02")) >= 2
    assert "gpu-02" in Path("delivery/report.html").read_text()
    before = tree("delivery")
    assert spawn(*accept()).code == 1 and tree("delivery") == before

    cluster.script.fleet.slow = set()
    cluster.patch("/api/v1/nodes/gpu-02", {"spec": {"unschedulable": True}})
    spawn(*accept("--repaired", "gpu-02")).ok()
    assert report()["verdict"] == "pass" and list(tree("delivery/quarantine")) == ["README.md"]


def test_the_budget_stops_it_short_and_a_second_process_is_refused(cluster):
    with_fleet(cluster)
    done = spawn(*accept("--max-gpu-hours", "1"))
    assert done.code == 3 and "the next step could take" in done.err and not cluster.writes()
    cluster.script.hang = True
    first = start(*accept())
    eventually(cluster.namespaces)
    assert "another `accept` is at work" in spawn(*accept()).err
    first.terminate()
    assert finish(first).code == 4 and report()["verdict"] == "inconclusive"


def test_a_cluster_on_which_nothing_works_stops_it_and_a_foreign_folder_is_left_alone(cluster):
    with_fleet(cluster)
    cluster.script.pull_fails = "ErrImagePull"
    done = spawn(*accept("--grace", "1s"))
    assert done.code == 4 and "The same command goes on" in done.err and not Path("delivery/step-02").exists()
    write("mine/notes.txt", "mine")
    assert spawn(*accept("--dir", "mine")).code == 2 and list(tree("mine")) == ["notes.txt"]
