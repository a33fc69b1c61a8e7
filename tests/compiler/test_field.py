"""Inventories, sites and aicr's files as they are found in the field."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.commands import cli
from tests.support.inputs import (
    BW,
    H100,
    PAIR,
    build,
    criteria,
    fleet,
    hami_node,
    inventory,
    node,
    overlay,
    performance,
    pod,
    recipe,
    write,
)
from tests.support.places import ROOT, SHARED, needs_shared

FIELD = SHARED / "cases/field"
CASES = json.loads((FIELD / "expected.json").read_text())["cases"] if FIELD.is_dir() else []
GPU = "nvidia.com/gpu"


def offering(item, **devices):
    """With just these extended resources; `_` stands for `nvidia.com/`."""
    named = {
        name.replace("_", "nvidia.com/", 1) if name[0] == "_" else name: n for name, n in devices.items()
    }
    item["status"]["capacity"] = item["status"]["allocatable"] = {name: str(n) for name, n in named.items()}
    return item


def refused(*flags):
    done = cli("build", *flags)
    assert done.code == 2, done
    return done.err


@needs_shared
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_labelled_cases(case, tmp_path, monkeypatch):
    monkeypatch.chdir(FIELD)
    done, expected = (
        cli(*(tmp_path / "out" if word == "OUT" else word for word in case["args"])),
        case["expected"],
    )
    assert done.code in (expected["exit"] if isinstance(expected["exit"], list) else [expected["exit"]])
    assert all(word in done.err.replace(case["file"], "").lower() for word in expected.get("says", ()))
    if "verdict" in expected:
        assert (done.json["verdict"], done.json["runs"][0]["metrics"]["busbw"]) == (
            expected["verdict"],
            expected["busbw"],
        )


@pytest.mark.parametrize(
    ("odd", "says"),
    [
        (
            node("odd", 32, labels={f"{GPU}.sharing-strategy": "time-slicing", f"{GPU}.replicas": "4"}),
            "time-slicing",
        ),
        (node("odd", 16, labels={f"{GPU}.sharing-strategy": "mps"}), "shared, by mps"),
        (node("odd", 16, product="NVIDIA-H100-80GB-HBM3-SHARED"), "shared"),
        (node("odd", 32), "shared: it offers 32"),
        (offering(node("odd"), **{"_gpu.shared": 32}), "shared"),
        (node("odd", 56, product="NVIDIA-H100-80GB-HBM3-MIG-1g.10gb"), "MIG"),
        (offering(node("odd"), **{"_gpu": 7, "_mig-1g.10gb": 7}), "MIG"),
        (offering(node("odd")), "only DRA"),
        (offering(hami_node("odd"), _gpu=0), "no nvidia.com/gpu is allocatable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_node_with_no_whole_gpus_is_left_out_with_the_true_reason(odd, says):
    (excluded,) = build(*H100, *inventory([*fleet(2), odd]), "--sweep")["excludedNodes"]
    assert excluded["name"] == "odd" and says in excluded["reason"]


def test_shared_gpus_do_not_set_the_count_for_an_unknown_instance_type():
    nodes = [node(name, kind="own") for name in "ab"] + [
        node("c", 32, kind="own", labels={f"{GPU}.count": "8"})
    ]
    (run,) = build(*H100, *inventory(nodes), "--sweep")["runs"]
    assert (run["gpusPerNode"], run["nodes"]) == (8, ["a", "b"])


@pytest.mark.parametrize("device", ["10de", "0300_10de", "0302_10de"])
def test_feature_discoverys_labels_make_a_gpu_node(device):
    labels = {
        f"feature.node.kubernetes.io/pci-{device}.present": "true",
        f"{GPU}.present": None,
        f"{GPU}.product": None,
    }
    odd = offering(node("odd", kind="own", labels=labels))
    assert build(*H100, *inventory([*fleet(2), odd]), "--sweep")["excludedNodes"][0]["name"] == "odd"


def test_hyperpods_types_are_those_of_ec2():
    nodes = [node(name, kind="ml.p5.48xlarge", labels={f"{GPU}.product": None}) for name in "ab"]
    assert build("--intent", "training", *inventory(nodes), "--strict")["criteria"]["accelerator"] == "h100"


def test_gkes_networks_come_from_allocatable_and_a_node_short_of_one_is_left_out():
    def gke(name, networks):
        listed = {
            f"networking.gke.io.networks/vpc{n}{end}": 1 for n in range(networks) for end in ("", ".IP")
        }
        return offering(node(name, kind="a3-megagpu-8g"), _gpu=8, **listed)

    flags = [
        *criteria("gke", "h100", "--os", "cos"),
        *inventory([gke("a", 8), gke("b", 8), gke("c", 7)]),
        "--sweep",
    ]
    assert "vpc7" in build(*flags)["excludedNodes"][0]["reason"]
    assert '"network":"vpc7"' in cli("build", *flags).out.replace("\\", "")


def test_the_gpus_resource_is_a_parameter():
    nodes = [offering(item, _pgpu=8, **{"vpc.amazonaws.com/efa": 32}) for item in fleet(2)]
    assert "--set gpuResource" in refused(*H100, *inventory(nodes))
    objects = cli(
        "build", *H100, *inventory(nodes), "--set", "gpuResource=nvidia.com/pgpu", "--strict"
    ).documents
    assert set(pod(objects)["containers"][0]["resources"]["limits"]) == {
        "nvidia.com/pgpu",
        "vpc.amazonaws.com/efa",
    }


@pytest.mark.parametrize("check", [BW, f"{BW}-net", "nccl-alltoall-bw"])
@pytest.mark.parametrize(("service", "fabric"), [("generic", "ib"), ("generic", "roce"), ("oke", "roce")])
@pytest.mark.parametrize("accelerator", ["h100", "h200", "b200", "gb200", "gb300"])
def test_plain_fabrics_build_with_only_a_floor(accelerator, service, fabric, check):
    phase = performance({check: ">= 100"})
    write(
        "site/overlays/site.yaml",
        overlay(
            "site",
            criteria={"service": service, "accelerator": accelerator, "intent": "training"},
            validation=phase,
        ),
    )
    flags = [*criteria(service, accelerator), "--data", "site", "--fabric", fabric, "--only", check, *PAIR]
    (run,) = build(*flags, "--strict")["runs"]
    assert (run["transport"], run["gpusPerNode"]) == (fabric, 4 if accelerator[0] == "g" else 8)
    assert "nvidia-peermem" in Path("out/README.md").read_text()


def test_a_sites_one_rdma_resource_is_found_and_a_missing_fabric_is_named():
    nodes = [offering(node(name, kind="own"), _gpu=8, **{"rdma/ib": "1k"}) for name in "ab"]
    flags = [*recipe({BW: "100"}, "generic"), *inventory(nodes)]
    assert (
        "rdma/ib"
        in pod(cli("build", *flags, "--fabric", "ib").documents)["containers"][0]["resources"]["limits"]
    )
    assert "without --fabric ib or roce" in refused(*flags)


def test_a_runtimes_driver_precondition_is_in_the_readme():
    build(*criteria("eks", "gb200"))
    assert "GrdmaPciTopoCheckOverride" in Path("out/README.md").read_text()


@pytest.mark.parametrize("threshold", ["<= 300", "< 300", ">= 0", "> 0", "!= 300"])
def test_a_bandwidth_threshold_that_passes_a_dead_fabric_warns(threshold):
    assert "passes" in build(*recipe({BW: threshold}))["warnings"][0]
    assert "passes" in refused(*recipe({BW: threshold}), "--strict")


def test_an_overlay_may_name_aicrs_bases_and_components():
    components = [{"name": "tuning", "dependencyRefs": ["nodewright-operator"]}]
    spec = {
        "base": "oke-ol-training",
        "criteria": {"service": "oke", "accelerator": "gb200", "intent": "training"},
    }
    assert build(
        "--recipe", write("site.yaml", overlay("site", **spec, componentRefs=components)), "--strict"
    )["runs"]


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ({"env": [{"name": "A", "value": "${EFA_DEVICES}"}]}, "EFA_DEVICES"),
        ({"resources": {"limits": {"${RESOURCE_2}": 1}}}, "RESOURCE_2"),
        ({"command": ["sshd"], "args": ["${HOME}"]}, "HOME"),
        ({"command": ["sh", "-c"], "args": ["echo ${ROCE_DEVICE_COUNT}"]}, "ROCE_DEVICE_COUNT"),
        (
            {
                "command": ["sh", "-c"],
                "args": ["PORT=22; echo ${PORT} ${HOME} ${LD_LIBRARY_PATH} $ANY ${ANY:-}"],
            },
            None,
        ),
    ],
)
def test_a_placeholder_that_nothing_fills_is_an_error(change, left):
    runtime = yaml.safe_load((ROOT / "tests/support/recipes/runtime.yaml").read_text())
    pod([runtime])["containers"][0].update(change)
    done = cli("build", *recipe({BW: "100", "nccl-benchmark-runtime": yaml.safe_dump(runtime)}))
    assert f"${{{left}}} is not a placeholder" in done.err if left else done.code == 0


@pytest.mark.parametrize(
    ("name", "more"),
    [("h100-eks-training", {}), ("mine", {"validation": {"performance": {"checks": []}}})],
    ids=["replaced", "cleared"],
)
def test_the_file_that_hides_a_shipped_check_is_named(name, more):
    base = "h100-eks-training" if more else "eks-training"
    stated = {"service": "eks", "accelerator": "h100", "intent": "training"}
    write(f"tree/overlays/{name}.yaml", overlay(name, base=base, criteria=stated, **more))
    said = [line for line in refused(*H100, "--data", "tree").splitlines() if "hides" in line]
    assert len(said) == 1 and said[0].startswith(f"tree/overlays/{name}.yaml:") and BW in said[0]


@pytest.mark.parametrize(
    ("kind", "product", "os_image", "says"),
    [
        ("a3-megagpu-8g", "NVIDIA-H100-80GB-HBM3", "Ubuntu 24.04", "gke is covered only with the os cos"),
        ("a9-novel", "NVIDIA-Z9", "Container-Optimized OS", "a9-novel is not recognised"),
        (
            "a3-ultragpu-8g",
            "NVIDIA-H200",
            "Container-Optimized OS",
            "no overlay gives a floor for h200 on gke",
        ),
    ],
)
def test_a_hint_names_what_was_not_recognised_and_no_other_cloud(kind, product, os_image, says):
    nodes = [node(name, kind=kind, product=product, providerID=f"gce://{name}") for name in "ab"]
    for item in nodes:
        item["status"]["nodeInfo"]["osImage"] = os_image
    hint = refused("--intent", "training", *inventory(nodes)).partition("hint:")[2]
    assert says in hint and "adding-a-platform.md" in hint
    assert not any(word in hint for word in ("eks", "aks", "oke", "--service", "--intent"))
