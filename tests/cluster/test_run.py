"""How a run can end."""

from pathlib import Path

import pytest

from tests.cluster.helpers import namespace, reasons, record, run
from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import codes
from tests.support.inputs import BW, GB200, H100, PAIR, build, fleet, grace_node, node, recipe

pytestmark = pytest.mark.cluster


def test_a_pass_leaves_whole_evidence_and_is_judged_again_by_a_new_threshold(cluster):
    cluster.script.runtime_lag, cluster.script.log_rotates = 2, True
    bundle = build(*H100, "--os", "ubuntu")
    report = run().ok().json
    assert cluster.script.runtime_lag == 0
    assert (report["verdict"], report["simulated"], report["runs"][0]["metrics"]) == (
        "pass",
        True,
        {"busbw": 480.0},
    )
    assert report["runs"][0]["images"] == [bundle["runs"][0]["image"]]
    assert {item["status"] for item in report["constraints"]} == {"pass"}

    saved, folder = record(), Path("evidence", namespace())
    workers = [pod for pod in saved["pods"] if pod["role"] == "node"]
    assert sorted(pod["node"] for pod in workers) == ["gpu-00", "gpu-01"]
    assert [len(pod["gpus"]) for pod in workers] == [8, 8]
    assert saved["conditions"][0]["type"] == "Complete" and saved["cluster"]["serverVersion"].startswith(
        "v1.34"
    )
    assert "Scheduled" in {event["reason"] for event in saved["events"]}
    assert (folder / "launcher.log").read_text() == nccl.log(
        hosts=sorted(pod["hostname"] for pod in workers)
    ) + nccl.MARK.format(namespace()) + nccl.EXIT.format(0)
    assert (folder / f"{workers[0]['name']}.log").read_text().endswith("port 22.\n")

    build(*recipe({BW: ">= 600"}), out="stricter")
    assert cli("evaluate", "stricter", "--evidence", "evidence").code == 1


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        pytest.param({"busbw": 120}, "threshold-missed", id="slow-fabric"),
        pytest.param({"socket_fallback": True}, "wrong-transport", id="socket-fallback-however-fast"),
        pytest.param({"launcher_exit": 7}, "benchmark-failed", id="failed-launcher"),
        pytest.param({"precondition_fails": True}, "precondition-failed", id="failed-precondition"),
    ],
)
def test_a_fault_is_exit_1(cluster, script, finding):
    vars(cluster.script).update(script)
    build(*H100)
    done = run()
    assert done.code == 1 and finding in codes(done)


def test_a_short_log_is_read_again(cluster):
    cluster.script.short_reads = 2
    build(*H100)
    run().ok()
    assert cluster.script.short_reads == 0


@pytest.mark.parametrize("reason", ["ImagePullBackOff", "ImageInspectError"])
def test_an_image_that_cannot_be_pulled_is_named_after_the_grace(cluster, reason):
    cluster.script.pull_fails = reason
    build(*H100)
    done = run("--grace", "2s")
    assert (done.code, done.json["verdict"], record()["outcome"]) == (4, "inconclusive", "stuck")
    assert (
        "the pod nccl-all-reduce-tj-node-0-" in done.err
        and "cannot pull its image public.ecr.aws" in done.err
    )


def test_a_pod_that_no_kubelet_takes_up_is_named_with_its_node(cluster):
    unreachable = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]
    dead = [node(name, ready="Unknown", taints=unreachable) for name in ("gpu-01", "quarantined")]
    dead[1]["metadata"]["labels"]["aicr-compile/quarantined"] = "true"
    cluster.set_nodes([node("gpu-00"), *dead, node("cpu", gpus=0, unschedulable=True)])
    cluster.script.dead_nodes = {"gpu-01"}
    build(*H100)
    done = run("--grace", "2s")
    assert "could land on gpu-01 (not Ready). To keep it off, build with --inventory" in done.err
    assert done.code == 4 and "gpu-01, and no kubelet there has taken it up" in reasons(done)
    assert "landed on gpu-01, which is not Ready" in reasons(done)
    build(*H100, "--toleration", "nvidia.com/gpu")
    assert "could land" not in run("--dry-run").ok().err
    build(*H100, *PAIR)
    assert "this bundle names gpu-01 (not Ready)" in run("--dry-run").ok().err


def test_too_few_gpus_is_named_after_the_grace(cluster):
    cluster.set_nodes([node("gpu-00"), node("gpu-01", gpus=7)])
    build(*H100)
    done = run("--grace", "2s")
    assert done.code == 4 and "cannot be scheduled" in done.err and "Insufficient nvidia.com/gpu" in done.err


def test_two_workers_never_share_a_node(cluster):
    cluster.set_nodes([node("roomy", gpus=16, efa=64)])
    build(*H100)
    done = run("--grace", "2s")
    assert done.code == 4 and "anti-affinity" in done.err


def test_a_timeout_keeps_the_log_so_far(cluster):
    cluster.script.hang = True
    build(*H100)
    done = run("--timeout", "20s")
    assert (done.code, done.json["verdict"], record()["outcome"]) == (4, "inconclusive", "timeout")
    assert "Using network" in Path("evidence", namespace(), "launcher.log").read_text()


def test_pods_are_pinned_by_node_name_whatever_the_hostname_label(cluster):
    cluster.set_nodes([node(f"gpu-0{n}", labels={"kubernetes.io/hostname": f"other-{n}"}) for n in range(5)])
    build(*H100, *PAIR)
    run().ok()
    assert {pod["node"] for pod in record()["pods"]} == {"gpu-00", "gpu-01"}


def test_net_and_nvls_run_one_after_the_other_with_the_claim_template_awaited(cluster):
    cluster.set_nodes(fleet(2, grace_node))
    cluster.script.busbw = 800
    build(*GB200)
    assert [item["verdict"] for item in run().ok().json["runs"]] == ["pass", "pass"]
    lock, *created, unlock = [
        (e["verb"], e["objectRef"]["resource"])
        for e in cluster.writes()
        if e["objectRef"]["resource"] != "leases"
    ]
    one_run = [("create", "trainingruntimes"), ("create", "trainjobs"), ("delete", "namespaces")]
    assert (lock, unlock) == (("create", "namespaces"), ("delete", "namespaces"))
    assert created == [
        ("create", "namespaces"),
        *one_run,
        ("create", "namespaces"),
        ("create", "computedomains"),
        *one_run,
    ]


def test_no_job_is_created_without_its_claim_template(cluster):
    cluster.set_nodes(fleet(2, grace_node))
    cluster.script.claim_templates = False
    build(*recipe({f"{BW}-nvls": ">= 500"}, accelerator="gb200"))
    done = run("--timeout", "2s")
    assert done.code == 4 and "nccl-all-reduce-imex did not appear" in done.err
    assert "trainjobs" not in {event["objectRef"]["resource"] for event in cluster.writes()}


def test_a_scheduler_that_never_answers_is_named(cluster):
    cluster.script.scheduler = "absent"
    build(*H100)
    done = run("--grace", "2s")
    assert done.code == 4 and "the scheduler absent has not placed the pod" in done.err
