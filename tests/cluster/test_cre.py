from pathlib import Path

import pytest

from tests.cluster.helpers import launcher_runs, namespace, reasons, record, remove, run, start_run
from tests.support.commands import cli, finish
from tests.support.controlplane import eventually
from tests.support.evidence import codes
from tests.support.inputs import CRE_BW, GOODPUT, PAIR, build, recipe

pytestmark = pytest.mark.cluster


def bandwidth(floor=300, *flags, out="out"):
    return build(*recipe({CRE_BW: f">= {floor}"}), *PAIR, *flags, out=out)


def test_both_checks_pass(cluster):
    cluster.script.busbw, cluster.script.overrides_resources = 489.8, True
    build(*recipe({CRE_BW: ">= 300", GOODPUT: ">= 0.5", f"{GOODPUT}.interruptionCount": "== 0"}), *PAIR)
    done = run().ok()
    first, second = (item["metrics"] for item in done.json["runs"])
    assert (first["busbw"], second["goodput"], second["interruptionCount"], second["busbw"]) == (
        489.8,
        0.7671,
        0,
        None,
    )
    assert "platform override replaced the resources" in reasons(
        done, 1
    ) and "limits.cpu 128 became 192" in reasons(done, 1)
    deletes = [
        e["requestObject"]
        for e in cluster.writes()
        if (e["verb"], e["objectRef"]["resource"]) == ("delete", "certifications")
    ]
    assert [options["propagationPolicy"] for options in deletes] == ["Foreground"] * 2

    # The threshold is part of a Certification, so this is another namespace, and the same workload.
    assert bandwidth(600, out="stricter")["runs"][0]["namespace"] != namespace()
    assert cli("evaluate", "stricter", "--evidence", "evidence").code == 1


def test_sockets_fail_though_they_meet_the_floor(cluster):
    cluster.script.busbw, cluster.script.socket_fallback = 3, True
    bandwidth(2)
    done = run()
    assert (
        done.code == 1 and "wrong-transport" in codes(done) and done.json["runs"][0]["metrics"]["busbw"] == 3
    )


def test_the_final_measurement_is_awaited_and_the_default_account_gets_the_pull_secret(cluster):
    cluster.script.measurement, cluster.script.hang = "late", True
    bandwidth(300, "--image-pull-secret", "pull")
    process = start_run()
    eventually(lambda: launcher_runs(cluster))
    assert all(pod["spec"]["imagePullSecrets"] == [{"name": "pull"}] for pod in cluster.items("/api/v1/pods"))
    cluster.script.hang = False
    assert finish(process).ok().json["runs"][0]["metrics"]["busbw"] == 480


def test_a_stale_measurement_does_not_pass(cluster):
    cluster.script.measurement = "stale"
    bandwidth()
    done = run("--timeout", "14s")
    assert (
        done.json["verdict"] == "inconclusive"
        and "measurement-foreign" in codes(done)
        and done.json["runs"][0]["metrics"]["busbw"] is None
    )


def test_a_dropped_node_does_not_pass_though_cre_succeeds(cluster):
    cluster.script.dropped_node = True
    build(*recipe({GOODPUT: ">= 0.5"}), *PAIR)
    done = run()
    assert (
        done.code == 3
        and "CRE left out the node gpu-01" in reasons(done)
        and record()["outcome"] == "complete"
    )


def test_failed_nodes_are_named_and_the_vanished_log_is_kept(cluster):
    cluster.script.failed_nodes = True
    bandwidth()
    done = run()
    assert done.code == 1 and "gpu-01 as failed: HardwareFailureDetected (cordoned mid-run)" in reasons(done)
    assert "Avg bus bandwidth" in Path("evidence", namespace(), "launcher.log").read_text()


def test_a_timeout_keeps_partial_results(cluster):
    cluster.script.hang = True
    bandwidth(10)
    done = run("--timeout", "8s")
    assert (done.code, done.json["verdict"], done.json["runs"][0]["metrics"]["busbw"]) == (
        4,
        "inconclusive",
        48,
    )
    assert "measurement-partial" in codes(done)


def test_pods_that_outlive_the_certification_are_exit_4(cluster):
    cluster.script.pods_linger = True
    bandwidth()
    done = run("--teardown-timeout", "6s")
    assert (done.code, done.json["verdict"]) == (4, "pass") and "teardown is unconfirmed: pod " in done.err
    assert cluster.items("/apis/nvcre.nvidia.com/v1alpha1/certifications") == []
    cluster.script.pods_linger = False
    remove(cluster, namespace())


def test_the_preflight_wants_a_ready_controller(cluster):
    cluster.delete("/apis/apps/v1/namespaces/kubeflow/deployments/cre-manager")
    bandwidth()
    done = run()
    cluster.cre.install()
    assert done.code == 4 and "CRE's controller has no Deployment" in done.err
