"""Installs the real controllers on a site, as pods."""

import gzip
import json

from tests.e2e.site.images import CONTROLLERS
from tests.e2e.site.places import KUEUE_MANIFESTS, NODES, TRAINER_MANIFESTS
from tests.support.commands import load_all, tool
from tests.support.controlplane import eventually
from tests.support.inputs import of_kind

FLUX = ("source-controller", "kustomize-controller")


def push_trainer(site):
    for name in ("trainer", "jobset"):
        site.images.push_controller(name)
    site.write_lock()


def install_trainer(site):
    push_trainer(site)
    objects = _read(TRAINER_MANIFESTS)
    for deployment in of_kind(objects, "Deployment"):
        name = "jobset" if "jobset" in deployment["metadata"]["name"] else "trainer"
        _run_our_build(deployment, name)
    _apply(site, objects)


def install_kueue(site):
    """Without its visibility API: the site's API server has no keys to call another one."""
    site.images.push_controller("kueue")
    objects = [item for item in _read(KUEUE_MANIFESTS) if item["kind"] != "APIService"]
    for deployment in of_kind(objects, "Deployment"):
        _run_our_build(deployment, "kueue")["args"].append("--feature-gates=VisibilityOnDemand=false")
    _apply(site, objects)


def _read(path):
    raw = path.read_bytes()
    return load_all(gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw)


def install_flux(site):
    objects = tool("flux", "install", "--export", f"--components={','.join(FLUX)}").documents
    for deployment in of_kind(objects, "Deployment"):
        site.images.push_controller(name := deployment["metadata"]["name"])
        container = _run_our_build(deployment, name)
        # With no kube-proxy a Service must be headless, and is reached at its pod's own port.
        container["args"] = [
            f"{word}:9090" if word.startswith("--storage-adv-addr") else word for word in container["args"]
        ]
        container["args"] += ["--requeue-dependency=2s"] if name == "kustomize-controller" else []
    for service in of_kind(objects, "Service"):
        service["spec"]["clusterIP"] = "None"
    _apply(site, objects)


def _run_our_build(deployment, name):
    """A launcher asks for both of a node's cores, so the controller asks for none."""
    deployment["spec"]["template"]["spec"]["nodeName"] = NODES[-1]  # Tests kill the other nodes' kubelets.
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    container["image"] = CONTROLLERS[name]
    container.setdefault("resources", {})["requests"] = {"cpu": "0"}
    container["readinessProbe"] |= {"initialDelaySeconds": 1, "periodSeconds": 2, "failureThreshold": 30}
    container.pop("livenessProbe")
    return container


def _apply(site, objects):
    everything = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    kubeconfig = f"--kubeconfig={site.folder / 'kubeconfig'}"
    tool("kubectl", kubeconfig, f"--cache-dir={site.folder}/.cache", "create", "-f-", stdin=everything).ok()
    eventually(
        lambda: all(item["status"].get("readyReplicas") for item in site.items("/apis/apps/v1/deployments")),
        seconds=240,
    )
