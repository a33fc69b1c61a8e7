"""What `inference-perf` compiles to."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.cases import CASES, DYNAMO, INFERENCE
from tests.support.commands import cli
from tests.support.inputs import (
    FAKE_DIGEST,
    H100,
    build,
    fleet,
    hami_node,
    inventory,
    named,
    of_kind,
    overlay,
    write,
)
from tests.support.places import SHARED, needs_shared

VLLM = CASES["h100-vllm"]
BOTH = pytest.mark.parametrize("flags", [DYNAMO, VLLM], ids=["dynamo", "vllm"])


def pods(objects):
    """The client's first."""
    components = (
        c for server in of_kind(objects, "DynamoGraphDeployment") for c in server["spec"]["components"]
    )
    jobs = (job["spec"]["template"]["spec"] for job in of_kind(objects, "Job"))
    return [*jobs, *(component["podTemplate"]["spec"] for component in components)]


def containers(objects):
    return [item for pod in pods(objects) for item in (*pod["initContainers"], *pod["containers"])]


def aiperf(objects):
    return dict(word.partition("=")[::2] for word in pods(objects)[0]["containers"][0]["args"])


def with_constraints(values):
    criteria = {
        "service": "eks",
        "accelerator": "h100",
        "os": "ubuntu",
        "intent": "inference",
        "platform": "dynamo",
    }
    validation = {"performance": {"constraints": named(values)}}
    write(
        "site/overlays/a.yaml",
        overlay("a", base="h100-eks-ubuntu-inference-dynamo", criteria=criteria, validation=validation),
    )
    return [*DYNAMO, "--data", "site"]


@pytest.mark.parametrize(
    ("platform", "floor", "concurrency", "storage"),
    [
        ("eks h100 ubuntu", 50000, 2048, None),
        ("gke h100 cos", 50000, 2048, None),
        ("aks h100 ubuntu", 50000, 2048, None),
        ("eks gb200 ubuntu", 50000, 1024, None),
        ("oke gb200 ubuntu", 50000, 1024, None),
        ("gke gb200 cos", 50000, 1024, "a4x-compatible"),
        ("eks gb300 ubuntu", 60000, 512, None),
        ("eks rtx-pro-6000 ubuntu", 50000, 2048, None),
    ],
)
def test_each_overlay_has_aicrs_floors_and_load(platform, floor, concurrency, storage):
    flags = [
        *(f"--{k}={v}" for k, v in zip(("service", "accelerator", "os"), platform.split(), strict=True)),
        *INFERENCE,
    ]
    (run,), objects = build(*flags)["runs"], cli("build", *flags).documents
    assert [item["effective"] for item in run["thresholds"]] == [0.9 * floor, 2200]
    load = [
        int(aiperf(objects)[f"--{name}"]) for name in ("concurrency", "request-count", "warmup-request-count")
    ]
    assert load == [concurrency, 8 * concurrency, concurrency]
    assert of_kind(objects, "PersistentVolumeClaim")[0]["spec"].get("storageClassName") == storage
    assert (
        of_kind(objects, "DynamoGraphDeployment")[0]["spec"]["components"][1]["replicas"]
        == run["gpusPerNode"]
    )


@needs_shared
def test_it_fits_dynamos_own_crd():
    build(*DYNAMO, "--crd", SHARED / "reference/crds/dynamo", "--strict")


def test_the_recipes_inputs_beat_the_defaults_and_set_beats_them():
    flags = with_constraints({"inference-model": "org/other", "inference-concurrency-per-gpu": "4"})
    done = cli("build", *flags)
    assert "not pinned to a commit" in done.err and cli("build", *flags, "--strict").code == 2
    assert [aiperf(done.documents)[flag] for flag in ("--model", "--concurrency", "--request-count")] == [
        "org/other",
        "32",
        "1000",
    ]
    pinned = cli(
        "build", *flags, "--set", "concurrencyPerGpu=1", "--set", f"modelRevision={'a' * 40}", "--strict"
    )
    assert aiperf(pinned.documents)["--concurrency"] == "8"


@pytest.mark.parametrize(
    ("constraint", "value", "message"),
    [
        ("inference-routing-mode", "gateway-epp", "gateway-epp is not supported"),
        ("inference-routing-mode", "other", "routingMode must be"),
        ("inference-model", "a; rm -rf", "model must be"),
        ("inference-concurrency-per-gpu", ">= 4", "whole number"),
        ("inference-throughput", "<= 5", "takes only >="),
        ("inference-ttft-p99", ">= 5", "takes only <="),
        ("inference-ttft-p99", "<= 2 s", "in ms"),
        ("inference-thruput", ">= 5", "did you mean"),
    ],
)
def test_a_bad_constraint_is_refused_where_it_is_written(constraint, value, message):
    done = cli("build", *with_constraints({constraint: value}))
    assert done.code == 2 and message in done.err and "a.yaml:" in done.err


@BOTH
def test_the_download_is_listed_and_a_copy_makes_it_air_gapped(flags):
    assert "Qwen/Qwen3-8B at the revision b968826" in build(*flags)["unpinned"][0]["what"]
    assert "downloaded" in cli("build", *flags, "--air-gapped").err
    copy = ["--set", "modelPath=/models", "--set", "modelServer=nfs.example", "--air-gapped"]
    assert build(*flags, *copy)["unpinned"] == []
    objects = cli("build", *flags, *copy).documents
    assert not of_kind(objects, "PersistentVolumeClaim")
    assert all(
        any(volume.get("nfs", {}).get("readOnly") for volume in pod["volumes"]) for pod in pods(objects)
    )


@BOTH
def test_only_the_download_gets_the_token_and_a_pasted_token_is_not_repeated(flags):
    found = containers(cli("build", *flags, "--set", "tokenSecret=hub").documents)
    assert ["secretKeyRef" in json.dumps(item) for item in found] == [True] + [False] * (len(found) - 1)
    done = cli("build", *flags, "--set", "tokenSecret=hf_Abc123")
    assert done.code == 2 and "Abc123" not in done.err


@BOTH
@pytest.mark.parametrize(("role", "shipped"), [("server", "vllm"), ("client", "dynamo-frontend")])
def test_a_replaced_image_fails_closed_and_shows(flags, role, shipped):
    flag, image = f"--{role}-image", f"registry.example/mine:1.2@{FAKE_DIGEST}"
    assert "is not locked" in cli("build", *flags, flag, "registry.example/mine:1.2").err
    assert (
        cli("build", *flags, flag, "Not An Image").code
        == cli("build", *H100, flag, image, "--strict").code
        == 2
    )
    bundle = build(*flags, flag, image)
    assert bundle[f"{role}Image"] == image in bundle["images"] and shipped not in " ".join(bundle["images"])
    Path("evidence").mkdir()
    assert f"{role} image was replaced" in Path("out/README.md").read_text()
    assert f"{role} image was replaced" in cli("evaluate", "out", "--evidence", "evidence").out


def test_dynamo_needs_a_version_tag_and_takes_no_queue():
    assert (
        "its version" in cli("build", *DYNAMO, "--server-image", f"registry.example/mine@{FAKE_DIGEST}").err
    )
    assert "outside the queue" in cli("build", *DYNAMO, "--queue", "shared").err


@pytest.mark.parametrize("flags", [DYNAMO, VLLM[:2]], ids=["dynamo", "vllm"])
def test_a_sweep_puts_every_pod_on_its_node_and_hami_gives_whole_cards(flags):
    swept = [*flags, *inventory(fleet(3, hami_node)), "--sweep", "--image-pull-secret", "pull"]
    objects = cli("build", *swept).documents
    for run in build(*swept)["runs"]:
        own = [item for item in objects if item["metadata"].get("namespace") == run["namespace"]]
        for pod in pods(own):
            assert list(pod["affinity"]) == ["nodeAffinity"] and run["nodes"][0] in json.dumps(
                pod["affinity"]
            )
            assert pod["imagePullSecrets"] == [{"name": "pull"}]
            assert ("nvidia.com/gpu" in json.dumps(pod)) == (pod.get("schedulerName") == "hami-scheduler")
        limits = [item["resources"]["limits"] for item in containers(own) if "resources" in item]
        assert [limit["nvidia.com/gpucores"] for limit in limits] == [100] and run["gpusPerNode"] == 8


def test_under_gitops_only_dynamo_warns_and_its_setup_is_not_awaited():
    assert build(*VLLM, "--format", "flux")["warnings"] == []
    assert "holds its GPUs until it is pruned" in build(*DYNAMO, "--format", "flux")["warnings"][0]
    assert [step["spec"]["wait"] for step in yaml.safe_load_all(Path("out/flux/chain.yaml").read_text())] == [
        False,
        True,
    ]
    build(*DYNAMO, "--strict")
    assert "until its namespace is pruned" in Path("out/README.md").read_text()
