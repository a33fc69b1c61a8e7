"""A cluster that has no Trainer."""

import pytest
import yaml

from tests.cluster.helpers import launcher_runs, namespace, remove, run, start_run, wait_for_line
from tests.cluster.test_preflight import account
from tests.standins.trainer import CONTROLLERS, WEBHOOKS, deployment, webhook_configuration
from tests.support.commands import finish, spawn
from tests.support.controlplane import eventually
from tests.support.crds import minimal_crd
from tests.support.inputs import H100, build, fleet, write
from tests.support.places import SHARED, needs_shared

pytestmark = pytest.mark.cluster
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
HOME = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kubeflow-system"}}


@pytest.fixture(scope="module")
def definitions():
    return []


@pytest.fixture
def small(cluster):
    """Flags for a bundle with a small install of our own."""
    objects = [
        HOME,
        *(minimal_crd("trainer.kubeflow.org/v1alpha1", kind) for kind in ("TrainJob", "TrainingRuntime")),
        minimal_crd("jobset.x-k8s.io/v1alpha2", "JobSet"),
        *(deployment("kubeflow-system", name, labels) for name, labels in CONTROLLERS.items()),
        *(webhook_configuration(kind, cluster.trainer.client) for kind in WEBHOOKS),
    ]
    yield [
        *H100,
        "--allow-unpinned",
        "--trainer-manifests",
        write("trainer.yaml", yaml.safe_dump_all(objects)),
    ]
    assert cluster.items(CRDS) == []


@needs_shared
def test_the_real_manifests_are_installed_and_removed_in_order(cluster):
    cluster.script.hang = True
    build(
        *H100,
        "--allow-unpinned",
        "--trainer-manifests",
        SHARED / "cases/trainer-install/trainer-v2.2.0.yaml.gz",
    )
    process = start_run(*account(cluster, "installer", "run", "--install-trainer"))
    eventually(lambda: launcher_runs(cluster) or process.poll() is not None)
    images = {
        d["spec"]["template"]["spec"]["containers"][0]["image"]
        for d in cluster.items("/apis/apps/v1/deployments")
    }
    cluster.script.hang = False
    finish(process).ok()
    assert images == {
        "registry.k8s.io/jobset/jobset:v0.11.0",
        "ghcr.io/kubeflow/trainer/trainer-controller-manager:v2.2.0",
    }

    def touched(verb):
        references = (event["objectRef"] for event in cluster.writes() if event["verb"] == verb)
        return [
            (r["resource"], r["name"])
            for r in references
            if not (r.get("namespace") or r["name"]).startswith("aicr-") or r["name"] == namespace()
        ]

    created = [item for item in touched("create") if item[1] != namespace()]
    assert len(created) == 35
    assert touched("delete") == [("namespaces", namespace()), *reversed(created)]
    assert cluster.items(CRDS) == []


def test_without_manifests_or_when_the_recipe_declares_trainer_nothing_is_installed(cluster, small):
    for flags in (H100, [*small, "--os", "ubuntu", "--platform", "kubeflow"]):
        build(*flags)
        done = run()
        assert done.code == 4 and "not installed" in done.err and cluster.writes() == []


def test_an_install_that_never_gets_ready_is_rolled_back_and_spares_what_was_there(cluster, small):
    cluster.script.controllers_start = False
    theirs = cluster.create(HOME)
    build(*small)
    done = run("--timeout", "3s")
    assert done.code == 4 and "rolling back" in done.err and "no ready replica" in done.err
    assert cluster.get("/api/v1/namespaces/kubeflow-system") == theirs and not cluster.items(
        "/apis/apps/v1/deployments"
    )
    cluster.delete("/api/v1/namespaces/kubeflow-system")
    eventually(lambda: not cluster.namespaces())


@pytest.mark.parametrize("recovery", ["gc", "retry"])
def test_an_install_killed_half_way_is_undone(cluster, small, recovery):
    cluster.script.controllers_start = False
    build(*small)
    victim = start_run("--lease-duration", "3s")
    wait_for_line(victim, "waiting for Trainer")
    victim.kill()
    finish(victim)
    cluster.script.controllers_start = True
    done = spawn("gc", "--yes") if recovery == "gc" else run()
    assert ("removing" if recovery == "gc" else "left half done") in done.ok().err


def test_trainer_stays_while_someone_else_has_a_runtime(cluster, small):
    cluster.script.hang = True
    build(*small)
    process = start_run()
    eventually(lambda: launcher_runs(cluster))
    cluster.create(
        {
            "apiVersion": "trainer.kubeflow.org/v1alpha1",
            "kind": "TrainingRuntime",
            "metadata": {"name": "theirs", "namespace": "default"},
        }
    )
    cluster.script.hang = False
    assert "would delete trainingruntimes/default/theirs" in finish(process).ok().err
    assert "stays installed" in spawn("gc", "--yes").ok().err
    path = "/apis/trainer.kubeflow.org/v1alpha1/namespaces/default/trainingruntimes/theirs"
    assert cluster.get(path)
    cluster.delete(path)
    spawn("gc", "--yes").ok()


def test_of_two_runs_one_installs_and_the_last_removes(cluster, small):
    cluster.set_nodes(fleet(4))
    cluster.script.hang = True
    for name in ("one", "two"):
        build(*small, "--run-id", name, out=name)
    first, second = (start_run(bundle=name) for name in ("one", "two"))
    eventually(lambda: all(launcher_runs(cluster, namespace(name)) for name in ("one", "two")))
    first.terminate()
    early = finish(first)
    assert "Trainer stays installed" in early.err
    cluster.script.hang = False
    late = finish(second).ok()
    assert (early.err + late.err).count("installing Trainer") == 1 and "removing" in late.err


def test_its_namespace_stays_if_someone_else_has_moved_in(cluster, small):
    cluster.script.hang = True
    build(*small)
    process = start_run()
    eventually(lambda: launcher_runs(cluster))
    cluster.create(deployment("kubeflow-system", "theirs", {}) | {"kind": "DaemonSet"})
    cluster.script.hang = False
    assert "holds others' daemonsets/theirs" in finish(process).ok().err
    assert cluster.get("/apis/apps/v1/namespaces/kubeflow-system/daemonsets/theirs")
    remove(cluster, "kubeflow-system")
