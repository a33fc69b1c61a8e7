"""Bundles that kubectl or Helm applies, by the commands in their own README."""

import json
from pathlib import Path

import pytest

from tests.cluster.helpers import follow_readme, launcher_runs, namespace, remove, run
from tests.support.commands import cli, finish, spawn, start, tool
from tests.support.controlplane import eventually
from tests.support.inputs import BW, CRE, GB200, H100, PAIR, build, fleet, grace_node, inventory, tree

pytestmark = pytest.mark.cluster
TRAINJOBS = "/apis/trainer.kubeflow.org/v1alpha1/trainjobs"


def verdicts(report):
    return [(item["name"], item["verdict"], item["metrics"]) for item in report["runs"]]


def test_collect_gives_the_verdicts_that_run_does(cluster):
    cluster.script.goodput = {"result": "0.400000"}
    build(*CRE, *PAIR, "--image-pull-secret", "pull")
    assert spawn("collect", "out", "--evidence", "collected").code == 3
    waiting = start("collect", "out", "--evidence", "followed", "--wait")
    follow_readme()
    finish(waiting).ok()
    spawn("collect", "out", "--evidence", "collected").ok()
    assert cluster.writes() == []
    remove(cluster, *cluster.namespaces())
    expected = verdicts(run().json)
    assert [verdict for _, verdict, _ in expected] == ["pass", "pass", "fail"]
    for folder in ("collected", "followed"):
        assert verdicts(cli("evaluate", "out", "--evidence", folder, "--format", "json").json) == expected


def test_collect_refuses_a_run_that_was_changed_on_its_way_in(cluster):
    build(*H100)
    tool(
        "kubectl",
        "apply",
        "-f",
        "-",
        stdin=cli("build", *H100).out.replace("FI_PROVIDER=efa", "FI_PROVIDER=tcp"),
    ).ok()
    done = spawn("collect", "out", "--evidence", "evidence", "--wait")
    assert done.code == 4 and "the TrainingRuntime differs at spec.template" in done.err
    assert cli("evaluate", "out", "--evidence", "evidence").code == 3
    remove(cluster, namespace())


def test_collect_refuses_a_job_that_has_gained_an_override(cluster):
    build(*H100)
    changed = cli("build", *H100).out.replace("numNodes: 2", "numNodes: 2\n    image: example.test/other:1")
    tool("kubectl", "apply", "-f", "-", stdin=changed).ok()
    assert "has gained spec.trainer.image" in spawn("collect", "out", "--evidence", "evidence").err
    remove(cluster, namespace())


def test_helm_installs_one_wave_past_the_webhook_and_an_upgrade_reruns_nothing(cluster):
    build(*H100, "--format", "helm", "--gate")
    tool("helm", "install", "aicr", "out").ok()
    spawn("collect", "out", "--evidence", "evidence", "--wait").ok()
    cli("evaluate", "out", "--evidence", "evidence").ok()
    (before,) = cluster.items(TRAINJOBS)
    tool("helm", "upgrade", "aicr", "out").ok()
    assert [item["metadata"]["uid"] for item in cluster.items(TRAINJOBS)] == [before["metadata"]["uid"]]
    tool("helm", "uninstall", "aicr").ok()
    eventually(lambda: not cluster.namespaces())


def test_helm_never_overlaps_waves(cluster):
    cluster.set_nodes(fleet(2, grace_node))
    cluster.script.busbw, cluster.script.runtime_lag = 800, 1
    build(*GB200, "--format", "helm")
    refused = tool("helm", "install", "aicr", "out")
    assert refused.code == 1 and "must not overlap" in refused.err and not cluster.namespaces()
    follow_readme()
    first, second = sorted(
        cluster.items(TRAINJOBS), key=lambda item: item["metadata"]["name"] + item["metadata"]["namespace"]
    )
    assert first["status"]["conditions"][0]["lastTransitionTime"] <= second["metadata"]["creationTimestamp"]
    spawn("collect", "out", "--evidence", "evidence").ok()
    cli("evaluate", "out", "--evidence", "evidence").ok()
    tool("helm", "uninstall", "aicr-wave-1", "aicr-wave-2").ok()
    eventually(lambda: not cluster.namespaces())


@pytest.mark.parametrize(("exit_code", "red"), [(0, False), (1, True)])
def test_the_verdict_job_of_an_argocd_sweep_is_red_if_a_run_failed(cluster, exit_code, red):
    cluster.script.launcher_exit = exit_code
    (only,) = build(*H100, *inventory(fleet(2)), "--sweep", "--format", "argocd")["runs"]
    for stage in ("setup", "job"):
        tool("kubectl", "apply", "--server-side", "-k", f"out/runs/{only['name']}/{stage}").ok()
    eventually(
        lambda: all(item.get("status") for item in cluster.items(TRAINJOBS)) and not launcher_runs(cluster)
    )
    *setup, job = tool("kustomize", "build", "out/argocd/verdict").documents
    for item in setup:
        cluster.create(item)
    cluster.create(job, dryRun="All", fieldValidation="Strict")

    # What the kubelet would mount.
    name, account = job["metadata"]["name"], Path("account")
    account.mkdir()
    (account / "ca.crt").write_bytes(cluster.certificate.read_bytes())
    (account / "token").write_text(tool("kubectl", "-n", name, "create", "token", name).ok().out)
    Path("runs.json").write_text(
        next(item for item in setup if item["kind"] == "ConfigMap")["data"]["runs.json"]
    )
    command = job["spec"]["template"]["spec"]["containers"][0]["command"][:3]
    done = tool(
        "env",
        "KUBERNETES_SERVICE_HOST=127.0.0.1",
        f"KUBERNETES_SERVICE_PORT={cluster.port}",
        *command,
        "runs.json",
        account,
    )
    assert (done.code, f"{only['namespace']} did not pass: Failed" in done.out) == (int(red), red), done
    for kind in ("clusterroles", "clusterrolebindings"):
        cluster.delete(f"/apis/rbac.authorization.k8s.io/v1/{kind}/{name}")
    remove(cluster, *cluster.namespaces())


def test_strings_that_kubernetes_would_retype_survive_kubectl_and_kustomize(cluster):
    tricky = [
        "on",
        "y",
        "No",
        "1e3",
        "0755",
        "089",
        "0x1F",
        "1_000",
        "1234e56",
        "1.30",
        "2026-01-02",
        "null",
        "1",
    ]
    labels = {f"label-{index}": value for index, value in enumerate(tricky)}
    build(
        *H100,
        "--run-id",
        "0o755",
        *(flag for pair in labels.items() for flag in ("--namespace-label", "=".join(pair))),
    )
    direct = tree("out")[f"runs/{BW}/setup/namespace.yaml"].decode()
    for text in (direct, tool("kustomize", "build", "out").ok().out.split("\n---\n")[0]):
        metadata = json.loads(
            tool("kubectl", "create", "--dry-run=server", "-o", "json", "-f", "-", stdin=text).ok().out
        )["metadata"]
        assert (
            labels.items() <= metadata["labels"].items()
            and metadata["annotations"]["aicr-compile/run-id"] == "0o755"
        )
