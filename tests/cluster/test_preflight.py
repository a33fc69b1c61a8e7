"""What is checked before anything is created, and the rights that `rbac` prints."""

import base64
import json
from pathlib import Path

import pytest
from kubernetes.config import incluster_config

from tests.cluster.helpers import launcher_runs, namespace, run, start_run
from tests.support.commands import cli, finish, spawn, tool
from tests.support.controlplane import eventually
from tests.support.crds import minimal_crd
from tests.support.inputs import BW, CRE, GB200, H100, PAIR, build, fleet, grace_node, recipe, tree, write

pytestmark = pytest.mark.cluster


def account(cluster, name, *rbac):
    """A kubeconfig that has only what `rbac` prints."""
    cluster.create(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "default"}}
    )
    tool(
        "kubectl",
        "apply",
        "-f",
        "-",
        stdin=cli("rbac", *rbac, "--service-account", f"default/{name}").ok().out,
    ).ok()
    return [
        "--kubeconfig",
        cluster.write_kubeconfig(Path(name), tool("kubectl", "create", "token", name).ok().out.strip()),
    ]


def test_a_changed_bundle_is_refused(cluster):
    build(*H100)
    write("out/runs/nccl-all-reduce-bw/job/trainjob.yaml", "kind: TrainJob")
    done = run()
    assert done.code == 2 and "does not match its checksum" in done.err and cluster.writes() == []


def test_every_preflight_problem_is_named_at_once(cluster):
    cluster.script.controllers_start = False
    controller = "/apis/apps/v1/namespaces/kubeflow/deployments/jobset-controller-manager/status"
    eventually(
        lambda: not cluster.patch(controller, {"status": {"readyReplicas": 0}})["status"].get("readyReplicas")
    )
    build(
        *recipe(
            {BW: ">= 300"},
            constraints={"K8s.server.version": ">= 1.99", "OS.release.ID": "cos", "GPU.smi.driver": "580"},
        ),
        "--node",
        "gpu-00",
        "--node",
        "typo",
    )
    done = run()
    assert done.code == 4 and cluster.writes() == [] and not Path("evidence", namespace()).exists()
    for text in (
        "has no ready replica",
        "no node named typo",
        ">= 1.99: found v1.34",
        "found ubuntu on gpu-00",
        "not checked: the constraint GPU",
    ):
        assert text in done.err
    cluster.script.controllers_start = True
    eventually(lambda: cluster.get(controller)["status"].get("readyReplicas"))


def test_a_missing_webhook_fails_the_preflight(cluster):
    path = (
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/defaulter.trainer.kubeflow.org"
    )
    webhook = cluster.get(path)
    cluster.delete(path)
    build(*H100)
    done = run()
    cluster.create(webhook | {"metadata": {"name": webhook["metadata"]["name"]}})
    assert done.code == 4 and "defaulter.trainer.kubeflow.org is missing" in done.err


def test_a_dry_run_creates_nothing(cluster):
    build(*GB200)
    done = spawn("run", "out", "--dry-run").ok()
    assert (
        "ComputeDomain nccl-all-reduce-cd is accepted" in done.err
        and "TrainJob nccl-all-reduce-tj could not be tried" in done.err
    )
    assert cluster.writes() and all("dryRun=All" in event["requestURI"] for event in cluster.writes())


def test_missing_rights_are_named(cluster):
    build(*H100)
    done = run(*account(cluster, "reader", "collect"))
    assert (
        done.code == 4
        and "may not create" in done.err
        and "aicr-compile rbac" in done.err
        and cluster.writes() == []
    )


def test_each_command_works_with_only_its_printed_rules(cluster):
    build(*CRE, *PAIR, "--gate", "--image-pull-secret", "pull")
    runner = account(cluster, "runner", "run")
    assert [item["verdict"] for item in run(*runner).ok().json["runs"]] == ["pass"] * 3

    cluster.set_nodes(fleet(2, grace_node))
    cluster.script.busbw = 800
    build(*GB200, "--fabric", "roce")
    assert run(*runner, "--keep").json["runs"][1]["verdict"] == "pass"
    spawn("collect", "out", "--evidence", "again", *account(cluster, "collector", "collect")).ok()
    assert len(spawn("inventory", *account(cluster, "lister", "inventory")).ok().json["items"]) == 2
    spawn("gc", "--yes", *account(cluster, "janitor", "gc")).ok()
    run(*runner, "--keep")
    spawn("cleanup", "out", *account(cluster, "cleaner", "cleanup")).ok()


def test_a_pull_secret_is_copied_in_and_stays_out_of_the_evidence(cluster):
    value = base64.b64encode(json.dumps({"auths": {"example.test": {"auth": "c2VjcmV0"}}}).encode()).decode()
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/dockerconfigjson",
        "data": {".dockerconfigjson": value},
    }
    cluster.create(secret | {"metadata": {"name": "pull", "namespace": "default"}})
    cluster.script.hang = True
    build(*H100, "--image-pull-secret", "pull")
    assert "no Secret default/absent" in run("--copy-secret", "default/absent").err
    process = start_run(
        "--copy-secret", "default/pull", *account(cluster, "copier", "run", "--copy-secret", "default/pull")
    )
    eventually(lambda: launcher_runs(cluster))
    assert cluster.get(f"/api/v1/namespaces/{namespace()}/secrets/pull")["data"] == secret["data"]
    assert all(pod["spec"]["imagePullSecrets"] == [{"name": "pull"}] for pod in cluster.items("/api/v1/pods"))
    cluster.script.hang = False
    finish(process).ok()
    assert not any(
        value.encode() in content for folder in ("out", "evidence") for content in tree(folder).values()
    )


def test_a_trainer_that_is_there_is_used_and_left_alone(cluster):
    manifests = write("trainer.yaml", minimal_crd("trainer.kubeflow.org/v1alpha1", "TrainJob"))
    build(*H100, "--trainer-manifests", manifests)
    run().ok()
    touched = {
        event["objectRef"].get("namespace") or event["objectRef"]["name"] for event in cluster.writes()
    }
    assert touched == {namespace()}


def test_in_a_pod_the_pods_own_account_is_used(cluster, monkeypatch):
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(write("token", cluster.token)))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(cluster.certificate))
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    assert len(cli("inventory").ok().json["items"]) == 2
