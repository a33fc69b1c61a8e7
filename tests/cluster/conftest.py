from pathlib import Path

import pytest

from tests.standins.cluster import simulated_cluster
from tests.standins.script import Script
from tests.support.controlplane import eventually
from tests.support.crds import crds
from tests.support.inputs import fleet
from tests.support.proxy import faulty_proxy

BYSTANDER = "/api/v1/namespaces/bystander"


@pytest.fixture(scope="module")
def definitions():
    return crds()


@pytest.fixture(scope="module")
def plane(tmp_path_factory, definitions):
    with simulated_cluster(tmp_path_factory.mktemp("plane"), definitions) as cluster:
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bystander"}})
        yield cluster


@pytest.fixture
def cluster(plane):
    """Afterwards nothing of ours may be left, and nothing foreign touched."""
    plane.script = Script()
    plane.set_nodes(fleet(2))
    plane.write_kubeconfig(Path("kubeconfig"))
    before, earlier = plane.get(BYSTANDER), len(plane.applier_writes())
    plane.writes = lambda: plane.applier_writes()[earlier:]
    yield plane
    plane.script = Script()
    left = plane.namespaces()
    for name in left:
        plane.delete(f"/api/v1/namespaces/{name}")
    eventually(lambda: not plane.namespaces())
    assert left == []
    assert plane.get(BYSTANDER) == before
    for event in plane.writes():
        assert event["objectRef"]["resource"] != "nodes"
        assert event["verb"] != "delete" or event["requestObject"]["preconditions"]["uid"]


@pytest.fixture
def proxy(cluster):
    """The test's kubeconfig leads through it."""
    with faulty_proxy(cluster, Path("kubeconfig")) as between:
        yield between
