"""`inventory`: the cluster's nodes, trimmed to what the compiler reads."""

import re
from collections import Counter

from aicr_compile.applier import resources as r
from aicr_compile.applier.attempt import identify
from aicr_compile.applier.kube import Kube
from aicr_compile.core import names
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.core.quantity import device_count
from aicr_compile.core.schema import FORMAT_VERSION

_HAMI_IMAGE = re.compile(r"(?:.*/)?hami(?::([^@]+))?(?:@.+)?")


def take_inventory(kube: Kube, gpu_resource: str = names.GPU) -> Json:
    """A pod counts as using GPUs by this resource, and by the usual one."""
    in_use: Counter[str] = Counter()
    hami_tags: set[str] = set()
    for page in kube.pages(
        r.PODS, fieldSelector="status.phase!=Succeeded,status.phase!=Failed,spec.nodeName!="
    ):
        for pod in page["items"]:
            in_use[pod["spec"]["nodeName"]] += sum(
                _gpus(pod, resource) for resource in {gpu_resource, names.GPU}
            )
            hami_tags.update(_hami_tags(pod))
    items = [
        _trimmed(node, in_use[r.name_of(node)]) for page in kube.pages(r.NODES) for node in page["items"]
    ]
    inventory = {"apiVersion": "v1", "kind": "List", "formatVersion": FORMAT_VERSION, "items": items}
    inventory["cluster"] = identify(kube).as_json()
    networks = sorted(name for name in map(r.name_of, kube.list(r.NETWORKS)) if "gpu-nic" in name)
    if networks:
        inventory["gpuNetworks"] = networks
    if len(hami_tags) == 1:  # In the middle of an upgrade, the version is not known.
        inventory["hamiVersion"] = hami_tags.pop()
    return inventory


def _hami_tags(pod: Json) -> list[str]:
    """HAMi's scheduler and device plugin run one image, whose tag is its version."""
    images = (str(container.get("image")) for container in dig_list(pod, "spec", "containers"))
    return [match[1] or "latest" for image in images if (match := _HAMI_IMAGE.fullmatch(image))]


def _gpus(pod: Json, resource: str) -> int:
    """As the scheduler counts: sidecars add to the containers, and other init containers run before them."""

    def of(container: Json) -> int:
        return device_count(dig(container, "resources", "limits", resource, default=0)) or 0

    inits = dig_list(pod, "spec", "initContainers")
    lasting = [
        *dig_list(pod, "spec", "containers"),
        *(item for item in inits if item.get("restartPolicy") == "Always"),
    ]
    return max([sum(map(of, lasting)), *map(of, inits)])


def _trimmed(node: Json, gpus_in_use: int) -> Json:
    def only(keys: tuple[str, ...], *path: str) -> Json:
        return {key: value for key, value in dig_map(node, *path).items() if key in keys}

    annotations = only((names.HAMI_REGISTER, names.HAMI_CORDON), "metadata", "annotations") | {
        names.GPUS_IN_USE: str(gpus_in_use)
    }
    ready = [
        {"type": "Ready", "status": item["status"]}
        for item in dig_list(node, "status", "conditions")
        if item["type"] == "Ready"
    ]
    devices = {
        side: {key: value for key, value in dig_map(node, "status", side).items() if "/" in key}
        for side in ("capacity", "allocatable")
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": only(("name", "labels"), "metadata") | {"annotations": annotations},
        "spec": only(("providerID", "taints", "unschedulable"), "spec"),
        "status": devices
        | {"conditions": ready, "nodeInfo": only(("architecture", "osImage"), "status", "nodeInfo")},
    }
