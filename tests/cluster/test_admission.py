"""A real API server, with the real CRDs, accepts every golden object."""

import pytest

from tests.standins.trainer import as_trainer_would
from tests.support.cases import CASES
from tests.support.commands import tool
from tests.support.controlplane import ControlPlane, collection_of, eventually
from tests.support.crds import crds, dynamo_crd
from tests.support.inputs import H100, build, hami_node, inventory, of_kind
from tests.support.places import ROOT, needs_shared

pytestmark = [pytest.mark.cluster, needs_shared]
STRICT = {"dryRun": "All", "fieldValidation": "Strict"}


@pytest.fixture(scope="module", params=["v2.2.0", "v2.3.0"])
def server(request, tmp_path_factory):
    plane = ControlPlane(tmp_path_factory.mktemp("plane"))
    try:
        plane.start([*crds(request.param), dynamo_crd()])
        yield plane
    finally:
        plane.stop()


def admit(server, folder):
    objects = tool("kustomize", "build", folder).documents
    for item in objects:
        if item["kind"] == "Namespace":
            assert server.request(
                "POST", collection_of(item), item, fieldValidation="Strict"
            ).status_code in (201, 409)
            eventually(
                lambda item=item: server.get(
                    f"/api/v1/namespaces/{item['metadata']['name']}/serviceaccounts/default"
                )
            )
        elif item["kind"] == "ServiceAccount":
            server.create(item | {"metadata": item["metadata"] | {"name": "like-default"}}, **STRICT)
        else:
            server.create(item, **STRICT)
    for runtime in of_kind(objects, "TrainingRuntime"):
        for job in runtime["spec"]["template"]["spec"]["replicatedJobs"]:
            pod = as_trainer_would(job["template"]["spec"]["template"], "job", job["name"])
            pod["metadata"] |= {"name": job["name"], "namespace": runtime["metadata"]["namespace"]}
            server.create({"apiVersion": "v1", "kind": "Pod"} | pod, **STRICT)
    for graph in of_kind(objects, "DynamoGraphDeployment"):
        metadata = {"name": "component", "namespace": graph["metadata"]["namespace"]}
        for template in (component["podTemplate"] for component in graph["spec"]["components"]):
            server.create({"apiVersion": "v1", "kind": "Pod"} | template | {"metadata": metadata}, **STRICT)
    return objects


@pytest.mark.parametrize("case", CASES)
def test_golden_bundles_are_admitted(server, case):
    assert len(admit(server, ROOT / "golden" / case)) >= 3


def test_a_gated_bundle_for_named_hami_nodes_is_admitted(server):
    build(*H100, "--gate", *inventory([hami_node("a"), hami_node("b")]))
    assert of_kind(admit(server, "out"), "ConfigMap")


def test_the_server_is_really_strict(server):
    job = of_kind(admit(server, ROOT / "golden/h100-eks"), "TrainJob")[0]
    assert (
        server.request(
            "POST", collection_of(job), job | {"spec": job["spec"] | {"trainerr": {}}}, **STRICT
        ).status_code
        == 400
    )
