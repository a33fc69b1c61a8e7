"""Inputs for the compiler, and ways to look into what it wrote."""

import json
from pathlib import Path

import yaml

from tests.support.commands import cli
from tests.support.places import ROOT


def criteria(service, accelerator, *more):
    return ["--service", service, "--accelerator", accelerator, "--intent", "training", *more]


H100 = criteria("eks", "h100")
GB200 = criteria("eks", "gb200", "--set", "fabricDevices=4")
NETWORKS = ["--set", "gpuNetworks=" + ",".join(f"gpu-nic-{n}" for n in range(8))]
PAIR = ["--node", "gpu-00", "--node", "gpu-01"]
CRE = [*H100, "--os", "ubuntu", "--data", ROOT / "examples/cre"]
BW = "nccl-all-reduce-bw"
CRE_BW, GOODPUT = "nccl-cre-all-reduce-bw", "cre-training-goodput"
EFA = "vpc.amazonaws.com/efa"
# It stands for any digest; no image has it.
FAKE_DIGEST = "sha256:" + "ab" * 32


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
    return path


def overlay(name, api="aicr.run/v1beta1", **spec):
    return {"kind": "RecipeMetadata", "apiVersion": api, "metadata": {"name": name}, "spec": spec}


def named(values):
    return [{"name": name, "value": value} for name, value in values.items()]


def performance(thresholds, checks=None, **more):
    checks = (
        [name for name in thresholds if not {".", "@"} & set(name) and "benchmark" not in name]
        if checks is None
        else checks
    )
    return {"performance": {"checks": checks, "constraints": named(thresholds), **more}}


def recipe(thresholds, service="eks", accelerator="h100", path="recipe.yaml", constraints=None, **phase):
    """Flags for a RecipeResult that asks for just these checks."""
    document = {"kind": "RecipeResult", "criteria": {"service": service, "accelerator": accelerator}}
    return [
        "--recipe",
        write(
            path,
            document
            | {"constraints": named(constraints or {}), "validation": performance(thresholds, **phase)},
        ),
    ]


def build(*flags, out="out"):
    cli("build", *flags, "-o", out).ok()
    return manifest(out)


def manifest(folder="out"):
    return json.loads((Path(folder) / "bundle.json").read_text())


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file()
    }


def of_kind(objects, kind):
    return [item for item in objects if item["kind"] == kind]


def pod(objects, job="node", index=0):
    jobs = of_kind(objects, "TrainingRuntime")[index]["spec"]["template"]["spec"]["replicatedJobs"]
    return next(item for item in jobs if item["name"] == job)["template"]["spec"]["template"]["spec"]


def node(
    name,
    gpus=8,
    efa=32,
    product="NVIDIA-H100-80GB-HBM3",
    kind="p5.48xlarge",
    labels=None,
    annotations=None,
    ready="True",
    **spec,
):
    devices = {"cpu": "192", "memory": "2000Gi", "pods": "110", "nvidia.com/gpu": str(gpus), EFA: str(efa)}
    usual = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/arch": "arm64" if "GB" in product.split("-")[1] else "amd64",
        "node.kubernetes.io/instance-type": kind,
        "nvidia.com/gpu.product": product,
        "nvidia.com/gpu.present": "true",
        "topology.kubernetes.io/zone": "zone-a",
        "aicr-compile/simulated": "true",
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {k: v for k, v in (usual | (labels or {})).items() if v is not None},
            "annotations": annotations or {},
        },
        "spec": {"providerID": f"aws:///zone-a/i-{name}", **spec},
        "status": {
            "capacity": devices,
            "allocatable": dict(devices),
            "conditions": [{"type": "Ready", "status": ready}],
            "nodeInfo": {"osImage": "Ubuntu 24.04.1 LTS", "kernelVersion": "6.8.0-1015-aws"},
        },
    }


def grace_node(name, clique="a", **more):
    return node(name, 4, 4, "NVIDIA-GB200", "p6e-gb200.36xlarge", {"nvidia.com/gpu.clique": clique}, **more)


def uuid(node_name, index):
    return f"GPU-{node_name}-{index}"


def hami_node(name, cordon=None, unhealthy=(), mig=(), text=False, cards=8):
    entries = [
        {
            "id": uuid(name, n),
            "count": 10,
            "devmem": 81559,
            "devcore": 100,
            "type": "NVIDIA H100 80GB HBM3",
            "mode": "mig" if n in mig else "hami-core",
        }
        | ({} if n in unhealthy else {"health": True})
        for n in range(cards)
    ]
    old = "".join(
        f"{e['id']},10,81559,100,NVIDIA-H100 80GB,0,{str('health' in e).lower()},{n},{e['mode']}:"
        for n, e in enumerate(entries)
    )
    annotations = {"hami.io/node-nvidia-register": old if text else json.dumps(entries)}
    return node(
        name, gpus=80, annotations=annotations | ({} if cordon is None else {"hami.io/device-cordon": cordon})
    )


def fleet(size, make=node):
    return [make(f"gpu-{number:02}") for number in range(size)]


def inventory(nodes, path="nodes.json", **more):
    return [
        "--inventory",
        write(path, json.dumps({"apiVersion": "v1", "kind": "List", "items": nodes, **more})),
    ]
