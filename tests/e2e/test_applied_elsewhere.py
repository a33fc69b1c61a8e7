"""Bundles that kubectl, Helm and Flux's own controllers apply."""

import pytest

from tests.cluster.helpers import follow_readme
from tests.e2e.helpers import FEW_GPUS, build_for
from tests.e2e.site.controllers import install_flux
from tests.e2e.site.places import LOOPBACK_REGISTRY, NODES, REGISTRY
from tests.support.commands import cli, spawn, tool
from tests.support.controlplane import eventually
from tests.support.evidence import evaluate
from tests.support.inputs import H100, PAIR

KUSTOMIZATIONS = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations"


@pytest.fixture(scope="module")
def flux(ready_site):
    install_flux(ready_site)


@pytest.mark.parametrize("form", ["kustomize", "helm"])
def test_the_readmes_own_commands(site, form):
    build_for(site, *H100, *PAIR, *FEW_GPUS, "--format", form)
    follow_readme(to_the_end=True)
    assert evaluate().ok().json["runs"][0]["metrics"] == {"busbw": 900.0}
    eventually(lambda: not site.run_namespaces())


@pytest.mark.parametrize(("busbw", "ready"), [(900, "True"), (112, "False")], ids=["green", "red"])
def test_a_flux_sweep_of_a_pushed_bundle(site, flux, busbw, ready):
    site.fit("gpu-02", busbw=busbw)
    nodes = [word for name in NODES for word in ("--node", name)]
    source = ["--source-url", f"oci://{REGISTRY}/acceptance", "--source-revision", f"v{busbw}"]
    build_for(site, *H100, *FEW_GPUS, *nodes, "--sweep", "--format", "flux", *source)
    cli("push", "out", f"oci://{LOOPBACK_REGISTRY}/acceptance:v{busbw}").ok()
    tool("kubectl", "apply", "-k", "out/flux").ok()

    def verdict():
        conditions = site.get(f"{KUSTOMIZATIONS}/aicr-verdict").get("status", {}).get("conditions", ())
        settled = ("ReconciliationSucceeded", "HealthCheckFailed")
        return next((c for c in conditions if c["type"] == "Ready" and c["reason"] in settled), None)

    assert eventually(verdict, seconds=300)["status"] == ready
    spawn("collect", "out", "--evidence", "evidence").ok()
    assert evaluate().json["nodes"][2]["status"] == ("healthy" if ready == "True" else "faulty")

    tool("kubectl", "delete", "-f", "out/flux/chain.yaml").ok()
    tool("kubectl", "delete", "-f", "out/flux/source.yaml").ok()
    eventually(lambda: not site.run_namespaces())


@pytest.mark.parametrize("revision", ["main", "v1.2.3", "refs/pull/7/head", "0123456789" * 4])
def test_fluxs_own_crd_accepts_each_kind_of_revision(site, flux, revision):
    source = ["--source-url", "https://site.test/infra.git", "--source-revision", revision]
    build_for(site, *H100, "--format", "flux", *source)
    tool("kubectl", "apply", "--dry-run=server", "--validate=strict", "-k", "out/flux").ok()
