"""Runs whose benchmark really begins: what passes, and what counts against the nodes."""

from pathlib import Path

import pytest

from tests.cluster.helpers import namespace, record, run, start_run
from tests.e2e.helpers import FEW_GPUS, await_benchmark, build_for
from tests.e2e.site.places import NODES
from tests.support.commands import cli, finish, spawn, tool
from tests.support.controlplane import eventually
from tests.support.evidence import codes
from tests.support.inputs import BW, H100, PAIR, recipe


def test_a_pass_with_sixteen_ranks(site):
    bundle = build_for(site, *H100)
    report = run().ok().json
    (result,) = report["runs"]
    assert (report["simulated"], result["metrics"]) == (True, {"busbw": 900.0})
    assert [image.partition("@")[2] for image in result["images"]] == [
        bundle["runs"][0]["image"].partition("@")[2]
    ]
    log = Path("evidence", namespace(), "launcher.log").read_text().splitlines()
    assert log[0] == log[-2] == f"aicr-compile: run {namespace()}"
    assert report["cluster"]["id"] == site.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    workers = [pod for pod in record()["pods"] if pod["role"] == "node"]
    assert len(result["ranks"]) == 16
    assert {rank["host"] for rank in result["ranks"]} == {pod["hostname"] for pod in workers}
    assert [pod["gpus"][0]["uuid"] for pod in workers] == [f"GPU-{pod['node']}-0" for pod in workers]
    assert {pod["node"] for pod in record()["pods"]} == set(result["nodes"]), "the launcher joins a worker"


def test_a_slow_gated_run_fails_its_trainjob(site):
    site.fit("gpu-01", busbw=112)
    build_for(site, *H100, *PAIR, *FEW_GPUS, "--gate")
    done = run()
    assert done.code == 1 and "threshold-missed" in codes(done)
    assert record()["outcome"] == "failed"
    (launcher,) = [pod for pod in record()["pods"] if pod["role"] == "launcher"]
    assert launcher["containers"][-1]["message"].startswith("aicr-gate: fail\n")


def test_a_hang_fails_at_the_deadline_with_its_log(site):
    site.fit("gpu-00", stalls=True)
    build_for(site, *recipe({BW: ">= 300"}, timeout="20s"), *PAIR, *FEW_GPUS)
    done = run()
    assert (
        done.code == 1 and codes(done)[0] == "deadline-passed" and len(done.json["runs"][0]["reasons"]) == 1
    )
    assert "Using network Libfabric" in Path("evidence", namespace(), "launcher.log").read_text()


def test_a_broken_gpu_fails_the_run_and_is_named(site):
    site.fit("gpu-01", broken_gpu=1)
    build_for(site, *H100, *PAIR, *FEW_GPUS)
    done = run()
    assert done.code == 1 and len(done.json["runs"][0]["reasons"]) == 1
    assert [gpu["uuid"] for gpu in done.json["runs"][0]["faultyGpus"]] == ["GPU-gpu-01-1"]


def test_a_log_that_the_kubelet_rotates_is_saved_whole(site):
    site.fit("gpu-00", debug_megabytes=30, stalls=True)
    build_for(site, *H100, *PAIR, *FEW_GPUS)
    process = start_run()
    launcher = await_benchmark(site, namespace())
    logs = site.folder / launcher["spec"]["nodeName"] / "log/pods"
    eventually(lambda: list(logs.glob(f"{namespace()}_*launcher*/node/0.log.*")))
    site.fit("gpu-00")
    finish(process).ok()
    assert Path("evidence", namespace(), "launcher.log").read_text().count("." * 950) == 30 * 1024


def test_a_sweep_names_the_slow_node_and_later_runs_keep_off_it(site):
    site.fit("gpu-02", busbw=112)
    spawn("inventory", "-o", "nodes.json").ok()
    build_for(site, *H100, *FEW_GPUS, "--inventory", "nodes.json", "--sweep")
    assert [node["status"] for node in run().json["nodes"]] == ["healthy", "healthy", "faulty"]
    cli("evaluate", "out", "--evidence", "evidence", "--quarantine", "patches")
    commands = Path("patches/README.md").read_text().split("```")[1].removeprefix("sh")
    tool("sh", "-ec", commands, cwd="patches").ok()

    # This tolerates the cordon, and needs three nodes. Only the label keeps it off the third.
    build_for(site, *H100, *FEW_GPUS, "--nodes", "3")
    done = run("--grace", "3s")
    assert done.code == 4 and "didn't match Pod's node affinity" in done.err
    assert "gpu-02" not in {pod["node"] for pod in record()["pods"]} and "could land" not in done.err


@pytest.mark.parametrize("version", [4, 5])
def test_open_mpi_starts_every_worker(site, version):
    """Open MPI 4 is set to start three nodes as it would 65. Open MPI 5 must be told of the hostfile."""
    image = ["--runtime-image", site.images.push_open_mpi_5()] if version == 5 else []
    site.fit("gpu-00", stalls=True)
    build_for(site, *recipe({BW: ">= 300"}, timeout="60s"), *FEW_GPUS, "--nodes", "3", *image)
    process = start_run()
    launcher = await_benchmark(site, namespace())
    assert f") {version}." in site.execute(launcher, "/opt/amazon/openmpi/bin/mpirun --version").ok().out
    site.fit("gpu-00")
    assert finish(process).ok().json["runs"][0]["nodes"] == list(NODES)


def test_another_collective_runs_its_own_program(site):
    build_for(site, *recipe({"nccl-alltoall-bw": ">= 50"}), *FEW_GPUS, "--nodes", "3", "--gate")
    run().ok()
    assert "starting: alltoall_perf" in Path("evidence", namespace(), "launcher.log").read_text()
