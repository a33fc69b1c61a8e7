"""Each module gets a site of its own. `make e2e` prepares the programs, and runs these as root."""

from pathlib import Path

import pytest

from tests.e2e.site.controllers import install_trainer
from tests.e2e.site.places import NODES, TRAINER_MANIFESTS
from tests.e2e.site.site import real_site
from tests.support.controlplane import eventually


@pytest.fixture(scope="module")
def bare_site(tmp_path_factory):
    if not TRAINER_MANIFESTS.is_file():
        pytest.skip(f"{TRAINER_MANIFESTS} is absent; TRAINER_MANIFESTS names Trainer's install")
    with real_site(tmp_path_factory.mktemp("s")) as site:
        yield site


@pytest.fixture(scope="module")
def ready_site(bare_site):
    install_trainer(bare_site)
    return bare_site


@pytest.fixture
def site(ready_site):
    """Three healthy nodes with Trainer. Afterwards, no run may be left."""
    ready_site.write_kubeconfig(Path("kubeconfig"))
    yield ready_site
    for name in NODES:
        ready_site.fit(name)
        ready_site.revive_kubelet(name)
        released = {
            "metadata": {"labels": {"aicr-compile/quarantined": None}},
            "spec": {"unschedulable": None},
        }
        ready_site.patch(f"/api/v1/nodes/{name}", released)
    left = ready_site.run_namespaces()
    for name in left:
        ready_site.delete(f"/api/v1/namespaces/{name}")
    eventually(lambda: not ready_site.run_namespaces())
    assert left == []
