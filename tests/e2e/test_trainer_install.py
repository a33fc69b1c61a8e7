"""A site with no Trainer: `run` brings its own."""

from pathlib import Path

from tests.cluster.helpers import run
from tests.e2e.helpers import FEW_GPUS, build_for
from tests.e2e.site.controllers import push_trainer
from tests.e2e.site.places import TRAINER_MANIFESTS
from tests.support.commands import tool
from tests.support.inputs import H100

KINDS = (
    "namespaces,crds,clusterroles,clusterrolebindings,"
    "validatingwebhookconfigurations,mutatingwebhookconfigurations"
)


def test_trainer_is_installed_used_and_removed(bare_site):
    bare_site.write_kubeconfig(Path("kubeconfig"))
    push_trainer(bare_site)
    before = tool("kubectl", "get", KINDS, "-o", "name").ok().out
    build_for(bare_site, *H100, *FEW_GPUS, "--trainer-manifests", TRAINER_MANIFESTS)
    done = run().ok()
    assert "installing Trainer" in done.err and "removing the Trainer" in done.err
    assert tool("kubectl", "get", KINDS, "-o", "name").ok().out == before
