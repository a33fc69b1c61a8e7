"""Races, crashes, and what is not ours."""

import signal

import pytest

from tests.cluster.helpers import launcher_runs, namespace, record, remove, run, start_run, wait_for_line
from tests.support.commands import finish, spawn, start, tool
from tests.support.controlplane import eventually
from tests.support.inputs import GB200, H100, build, fleet, grace_node

pytestmark = pytest.mark.cluster
QUICK = ("--lease-duration", "6s")


def path(name=None):
    return f"/api/v1/namespaces/{name or namespace()}"


def lease_path():
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace()}/leases/aicr-run-lock"


def expire_lease(cluster):
    if cluster.get(lease_path()):
        cluster.patch(lease_path(), {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})


def test_of_eight_racing_processes_one_wins(cluster):
    cluster.script.hang = True
    build(*H100)
    racers = [start_run("--skip-preflight") for _ in range(8)]
    eventually(lambda: sum(racer.poll() is not None for racer in racers) == 7)
    winner = next(racer for racer in racers if racer.poll() is None)
    cluster.script.hang = False
    for loser in (finish(racer) for racer in racers if racer is not winner):
        assert loser.code == 4 and f"pid-{winner.pid}/" in loser.err and "--run-id" in loser.err
    finish(winner).ok()


def test_two_run_ids_run_side_by_side(cluster):
    cluster.set_nodes(fleet(4))
    cluster.script.hang = True
    for name in ("one", "two"):
        build(*H100, "--run-id", name, out=name)
    both = [start_run(bundle=name) for name in ("one", "two")]
    eventually(lambda: all(launcher_runs(cluster, namespace(name)) for name in ("one", "two")))
    cluster.script.hang = False
    assert [finish(process).code for process in both] == [0, 0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_evidence_and_tears_down(cluster, number):
    cluster.script.hang = True
    build(*H100)
    process = start_run()
    wait_for_line(process, "launcher Running")
    process.send_signal(number)
    wait_for_line(process, "tearing down")
    process.send_signal(number)
    done = finish(process)
    assert (done.code, done.json["verdict"], record()["outcome"]) == (4, "inconclusive", "interrupted")


@pytest.mark.parametrize("stage", ["starting in", "worker Running", "saving its evidence", "tearing down"])
def test_a_retry_after_sigkill_passes(cluster, stage):
    build(*H100)
    victim = start_run()
    wait_for_line(victim, stage)
    victim.kill()
    finish(victim)
    early = run()
    if early.code == 0:  # The delete had gone out already, so this one only had to wait.
        assert stage in ("saving its evidence", "tearing down")
        return
    assert early.code == 4 and f"pid-{victim.pid}/" in early.err
    trainjobs = "/apis/trainer.kubeflow.org/v1alpha1/trainjobs"
    eventually(lambda: all(job.get("status") for job in cluster.items(trainjobs)))
    eventually(lambda: all(pod["status"]["phase"] == "Succeeded" for pod in cluster.items("/api/v1/pods")))
    expire_lease(cluster)
    run().ok()


def test_a_crash_before_the_lease_is_collected_once_the_namespace_is_old_enough(cluster):
    build(*H100)
    run("--keep").ok()
    cluster.delete(lease_path())
    assert "in use by" in spawn("gc", "--yes").ok().out and cluster.get(path())
    eventually(lambda: run("--lease-duration", "2s").code == 0)


def test_a_crashed_run_with_live_pods_is_only_removed_by_cleanup(cluster):
    cluster.script.hang = True
    build(*H100)
    victim = start_run()
    eventually(lambda: launcher_runs(cluster))
    victim.kill()
    finish(victim)
    expire_lease(cluster)
    retry = run()
    assert retry.code == 4 and "still run in it" in retry.err
    assert "live pods" in spawn("gc", "--yes").ok().out and launcher_runs(cluster)
    spawn("cleanup", "out").ok()


def test_gc_lists_and_deletes_only_with_yes(cluster):
    build(*H100)
    run("--keep").ok()
    eventually(lambda: "abandoned by" in spawn("gc").ok().out)
    assert "deletionTimestamp" not in cluster.get(path())["metadata"]
    assert "removed" in spawn("gc", "--yes").ok().err


def test_cleanup_and_gc_spare_a_run_whose_owner_is_alive(cluster):
    cluster.script.hang = True
    build(*H100)
    owner = start_run("--lease-duration", "18s")
    eventually(lambda: launcher_runs(cluster))
    others = [finish(process) for process in (start("cleanup", "out"), start("gc", "--yes"))]
    assert [done.code for done in others] == [4, 0] and all(
        "in use by" in done.err + done.out for done in others
    )
    cluster.script.hang = False
    finish(owner).ok()


@pytest.mark.parametrize("origin", ["by-hand", "kubectl", "copied-marks"])
def test_a_namespace_that_the_applier_did_not_create_is_never_touched(cluster, origin):
    build(*H100)
    if origin == "kubectl":
        tool("kubectl", "apply", "-k", "out/runs/nccl-all-reduce-bw/setup").ok()
    else:
        labels = {"aicr-compile/owner": "applier", "aicr-compile/check": "nccl-all-reduce-bw"}
        marks = (
            {"labels": labels, "annotations": {"aicr-compile/created-by": "someone"}}
            if origin == "copied-marks"
            else {}
        )
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace(), **marks}})
    for done in (run(), run("--skip-preflight"), spawn("cleanup", "out")):
        assert done.code == 4 and "left alone" in done.err
    assert "nothing" in spawn("gc", "--yes").ok().out
    assert cluster.writes() == []
    remove(cluster, namespace())


def test_a_namespace_recreated_mid_run_survives(cluster):
    cluster.script.hang = True
    build(*H100)
    process = start_run()
    eventually(lambda: launcher_runs(cluster))
    process.send_signal(signal.SIGSTOP)
    remove(cluster, namespace())
    theirs = cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace()}})
    process.send_signal(signal.SIGCONT)
    done = finish(process)
    assert done.code == 4 and "nothing was deleted" in done.err
    assert cluster.get(path()) == theirs and not cluster.get(lease_path())
    remove(cluster, namespace())


def test_an_owner_that_loses_its_lease_stops_and_deletes_nothing(cluster):
    cluster.script.hang = True
    build(*H100)
    process = start_run(*QUICK)
    eventually(lambda: launcher_runs(cluster))
    cluster.patch(lease_path(), {"spec": {"holderIdentity": "another"}})
    assert finish(process).code == 4
    assert launcher_runs(cluster) and "delete" not in {event["verb"] for event in cluster.writes()}
    remove(cluster, namespace())


def test_a_second_process_cannot_slip_in_between_two_waves(cluster):
    cluster.set_nodes(fleet(2, grace_node))
    cluster.script.busbw, cluster.script.hang = 800, True
    build(*GB200)
    owner = start_run()
    eventually(lambda: launcher_runs(cluster))
    cluster.script.pods_linger, cluster.script.hang = True, False
    eventually(lambda: "deletionTimestamp" in cluster.get(path())["metadata"])
    assert not cluster.get(path(namespace(index=1))), "no run is live now"
    late = run()
    cluster.script.pods_linger = False
    assert late.code == 4 and f"pid-{owner.pid}/" in late.err
    finish(owner).ok()
