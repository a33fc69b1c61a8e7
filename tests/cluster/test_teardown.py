"""Teardown that goes wrong, and an API server that goes away."""

from pathlib import Path

import pytest

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.kubeconfig import Kubeconfig
from aicr_compile.applier.resources import CONFIG_MAPS
from aicr_compile.applier.watch import Scope, Watch
from tests.cluster.helpers import launcher_runs, namespace, remove, run, start_run, wait_for_line
from tests.support.commands import finish, spawn, tool
from tests.support.controlplane import eventually
from tests.support.inputs import H100, build

pytestmark = pytest.mark.cluster


def config_map(name, home, **metadata):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": home, **metadata},
    }


def test_a_finalizer_with_no_pod_left_is_a_warning_and_the_next_run_awaits_it(cluster):
    cluster.script.hang = True
    build(*H100)
    process = start_run("--teardown-timeout", "25s")
    eventually(lambda: launcher_runs(cluster))
    cluster.create(config_map("held", namespace(), finalizers=["example.test/hold"]))
    cluster.script.hang = False
    done = finish(process).ok()
    assert "slow to go" in done.err and "example.test/hold" in done.err

    second = start_run()
    wait_for_line(second, "finish terminating")
    cluster.patch(f"/api/v1/namespaces/{namespace()}/configmaps/held", {"metadata": {"finalizers": None}})
    finish(second).ok()
    assert Path("evidence/.previous", f"{namespace()}.1", "launcher.log").exists()


@pytest.mark.parametrize(
    ("busbw", "code"), [pytest.param(480, 4, id="pass-becomes-4"), pytest.param(10, 1, id="failure-stays-1")]
)
def test_a_pod_that_stays_alive_is_named(cluster, busbw, code):
    cluster.script.pods_linger, cluster.script.busbw = True, busbw
    build(*H100)
    done = run("--teardown-timeout", "3s")
    assert done.code == code and "teardown is unconfirmed: pod nccl-all-reduce-tj-node-0" in done.err
    cluster.script.pods_linger = False
    spawn("cleanup", "out").ok()
    remove(cluster, namespace())


def test_a_refused_delete_is_exit_4(cluster):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["namespaces"]}
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "keep"}}
    policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "false", "message": "not today"}],
    }
    cluster.request(
        "POST", policies, header | {"kind": "ValidatingAdmissionPolicy", "spec": policy}
    ).raise_for_status()
    cluster.create(
        header
        | {
            "kind": "ValidatingAdmissionPolicyBinding",
            "spec": {"policyName": "keep", "validationActions": ["Deny"]},
        }
    )

    def deletable():
        return cluster.request("DELETE", "/api/v1/namespaces/bystander", {"dryRun": ["All"]}).ok

    eventually(lambda: not deletable())
    build(*H100)
    done = run()
    cluster.delete(f"{policies}/keep")
    assert (
        (done.code, done.json["verdict"]) == (4, "pass")
        and f"{namespace()} remains" in done.err
        and "not today" in done.err
    )
    eventually(deletable)
    spawn("cleanup", "out").ok()


def test_a_watch_survives_a_compacted_version(cluster):
    cluster.create(config_map("first", "default"))
    changes = []
    scope = Scope(CONFIG_MAPS, None, "", {"default"}, lambda item: item)
    watch = Watch(Kube(Kubeconfig(Path("kubeconfig"), None)), scope, changes.extend)
    (first,) = [change.uid for change in changes if change.item["metadata"]["name"] == "first"]
    cluster.delete("/api/v1/namespaces/default/configmaps/first")
    for name in ("second", "third"):
        revision = cluster.create(config_map(name, "default"))["metadata"]["resourceVersion"]
    tool("etcdctl", "--endpoints", cluster.etcd, "compact", revision).ok()
    watch.start()
    eventually(lambda: {"second", "third"} <= {c.item["metadata"]["name"] for c in changes if c.item})
    assert [change.uid for change in changes if change.deleted] == [first]
    watch.close()


def test_a_run_survives_a_restart_of_the_api_server(cluster):
    cluster.script.hang = True
    build(*H100)
    process = start_run()
    wait_for_line(process, "launcher Running")
    cluster.kill("kube-apiserver")
    cluster.start_api_server()
    cluster.script.hang = False
    assert finish(process).ok().json["runs"][0]["metrics"]["busbw"] == 480
    eventually(lambda: not cluster.namespaces())  # The controllers take a while to come back.
