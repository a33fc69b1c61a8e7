"""`run --resume` after a kill, on a real control plane."""

import pytest

from tests.cluster.helpers import launcher_runs, namespace, run, start_run, wait_for_line
from tests.support.commands import finish, spawn
from tests.support.controlplane import eventually
from tests.support.evidence import codes, evaluate
from tests.support.inputs import H100, build, fleet, inventory

pytestmark = pytest.mark.cluster


def test_it_skips_what_is_settled_takes_over_what_is_live_and_survives_a_node_that_has_gone(cluster):
    cluster.set_nodes(fleet(6))
    runs = build(*H100, *inventory(fleet(6)), "--sweep", "--max-parallel", "1")["runs"]
    settled, live = runs[:2]
    cluster.script.hung_nodes = set(live["nodes"]) - set(settled["nodes"])
    victim = start_run("--lease-duration", "4s")
    eventually(lambda: launcher_runs(cluster, live["namespace"]))
    refused = run("--resume")
    assert refused.code == 4 and f"pid-{victim.pid}/" in refused.err and "which is alive" in refused.err
    victim.kill()
    finish(victim)
    assert "cut short" in evaluate().json["notes"][0]

    gone = next(name for name in runs[-1]["nodes"] if name not in (*settled["nodes"], *live["nodes"]))
    cluster.delete(f"/api/v1/nodes/{gone}")
    resumed = start_run("--resume")
    wait_for_line(resumed, f"{live['name']}: 1 launcher Running")
    cluster.script.hung_nodes = set()
    done = finish(resumed)
    expected = ["inconclusive" if gone in item["nodes"] else "pass" for item in runs]
    assert done.code == 3 and [item["verdict"] for item in done.json["runs"]] == expected
    assert codes(done).count("run-stuck") == 2 and len(done.json["attempts"]) == 1 and not done.json["notes"]
    made = [
        e["objectRef"]["namespace"] for e in cluster.writes() if e["objectRef"]["resource"] == "trainjobs"
    ]
    assert made == [item["namespace"] for item in runs if gone not in item["nodes"]]


@pytest.mark.parametrize("command", [("cleanup", "out"), ("gc", "--yes")])
def test_the_lock_of_a_killed_sweep_is_removed_with_its_runs(cluster, command):
    build(*H100, *inventory(fleet(3)), "--sweep")
    cluster.set_nodes(fleet(3))
    cluster.script.hang = True
    victim = start_run("--lease-duration", "2s")
    eventually(lambda: launcher_runs(cluster, namespace()))
    victim.kill()
    finish(victim)
    assert len(cluster.namespaces()) == 2
    cluster.script.hang = False
    eventually(lambda: spawn(*command).ok() and not cluster.namespaces())
