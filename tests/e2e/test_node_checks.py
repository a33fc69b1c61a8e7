"""The single-node checks on real kubelets, under their own security contexts."""

from pathlib import Path

from tests.cluster.helpers import namespace, run
from tests.e2e.helpers import FEW_GPUS, build_for
from tests.support.commands import spawn
from tests.support.evidence import codes
from tests.support.inputs import H100, PAIR, recipe

JOBS = ("gpu-health", "dcgm-diag", "gpu-copy-bw", "nccl-node-bw")


def test_each_check_of_a_sweep_names_the_planted_gpu(site):
    site.fit("gpu-01", broken_gpu=5)
    spawn("inventory", "-o", "nodes.json").ok()
    build_for(site, *H100, "--only", ",".join(JOBS), "--inventory", "nodes.json", *PAIR, "--sweep")
    done = run()
    sound, faulty = done.json["nodes"]
    assert (sound["checks"], faulty["checks"]) == (
        dict.fromkeys(JOBS, "healthy"),
        dict.fromkeys(JOBS, "faulty"),
    ), done.out
    planted = {
        "node": "gpu-01",
        "index": 5,
        "uuid": "GPU-gpu-01-5",
        "serial": "gpu-01.5",
        "busId": "00000000:A0:00.0",
    }
    assert [item["faultyGpus"] for item in done.json["runs"] if item["verdict"] == "fail"] == [[planted]] * 4
    assert "container-failed" not in codes(done) and len(sound["gpus"]) == 8


def test_loopback_goes_through_the_nics(site):
    build_for(site, *recipe({"nccl-loopback-bw": ">= 18"}), *FEW_GPUS, "--node", "gpu-00")
    assert "Libfabric carried the traffic between the GPUs" in run().ok().out


def test_a_gated_burn_in_repeats_until_its_time_is_up(site):
    build_for(site, *H100, "--only", "nccl-node-bw", "--node", "gpu-00", "--set", "duration=8s", "--gate")
    (result,) = run().ok().json["runs"]
    assert len(result["iterations"]) > 1 and {item["figure"] for item in result["iterations"]} == {900}
    assert "aicr-gate: the burn-in ran" in Path("evidence", namespace(), "launcher.log").read_text()
