"""The real aiperf, with the rendered command, against a stand-in server."""

from pathlib import Path

import pytest
import yaml

from tests.cluster.helpers import namespace, record, start_run
from tests.e2e.helpers import FEW_GPUS, build_for
from tests.e2e.site.places import NODES
from tests.standins import dynamo
from tests.standins.model import COMMIT, MODEL, write_model
from tests.support.commands import finish
from tests.support.crds import dynamo_crd
from tests.support.evidence import codes
from tests.support.inputs import recipe, tree, write

FLOORS = {"inference-throughput": ">= 100", "inference-ttft-p99": "<= 3000"}
SETTINGS = {"model": MODEL, "modelRevision": COMMIT, "concurrency": 2, "requestCount": 6}
SETTINGS |= {"aiperfArguments": "--workers-max=1,--record-processors=1"}


def build_inference(site, *flags, node=("--node", "gpu-00"), dynamo=False, **settings):
    for name in NODES:
        write_model(site.folder / name / "lib/models")
    inputs = recipe(FLOORS, checks=["inference-perf"])
    if dynamo:
        write(
            inputs[1],
            yaml.safe_load(inputs[1].read_text()) | {"componentRefs": [{"name": "dynamo-platform"}]},
        )
    values = {"modelPath": "/var/lib/models"} | SETTINGS | settings
    build_for(
        site, *inputs, *FEW_GPUS, *node, *flags, *(f"--set={key}={value}" for key, value in values.items())
    )


@pytest.mark.parametrize(
    ("hardware", "flags", "code", "finding"),
    [
        pytest.param({}, ["--air-gapped", "--gate"], 0, "requests-answered", id="healthy"),
        pytest.param({"seconds_to_answer": 4}, [], 1, "threshold-missed", id="slow"),
        pytest.param({"fails_requests": True}, [], 1, "requests-failed", id="failing"),
        pytest.param({"server_dies_once": True}, [], 3, "server-restarted", id="restarted"),
    ],
)
def test_the_sidecar_is_judged_and_frees_its_gpus_by_itself(site, hardware, flags, code, finding):
    site.fit("gpu-00", **hardware)
    build_inference(site, *flags)
    done = finish(start_run(), 400)
    assert (done.code, codes(done)[0]) == (code, finding), done.out
    (pod,) = record()["pods"]
    assert pod["phase"] == "Succeeded" and all(item["exitCode"] is not None for item in pod["containers"])


def test_under_dynamo_all_share_a_node_and_the_client_waits_for_every_worker(site):
    site.create(dynamo_crd())
    build_inference(site, node=(), dynamo=True)
    process = start_run()
    dynamo.deploy(site, namespace())
    done = finish(process, 400)
    assert done.code == 0, done.out + done.err
    assert len(record()["pods"]) == 4 and len({pod["node"] for pod in record()["pods"]}) == 1
    assert {"frontend-0.main.log", "worker-1.main.log"} <= tree(Path("evidence", namespace())).keys()


def test_a_model_that_cannot_be_had_counts_against_no_node_and_the_token_stays_out(site):
    secret = {
        "metadata": {"name": "hub", "namespace": "default"},
        "stringData": {"token": "not-a-real-token"},
    }
    site.create({"apiVersion": "v1", "kind": "Secret", **secret})
    build_inference(site, "--sweep", modelPath="", tokenSecret="hub")
    done = finish(start_run("--copy-secret", "default/hub"))
    assert (done.code, codes(done), done.json["nodes"][0]["status"]) == (3, ["model-missing"], "untested")
    assert not any(b"not-a-real-token" in content for content in tree(".").values())
