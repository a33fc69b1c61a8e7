"""Cuts live objects down to what evidence keeps of them. No variable or Secret is among it."""

from collections.abc import Iterable

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.resources import NODES, name_of
from aicr_compile.core import names
from aicr_compile.core.constraints import OS_LABEL
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.formats.bundle import true_conditions

_LABELS = (
    OS_LABEL,
    names.PRODUCT,
    "nvidia.com/gpu.clique",
    "nvidia.com/cuda.driver",
    "topology.kubernetes.io/",
    names.INSTANCE_TYPE,
    names.SIMULATED,
)


def role_of(pod: Json) -> str:
    return str(dig(pod, "metadata", "labels", names.ROLE_LABEL, default=""))


def container_statuses(pod: Json) -> list[Json]:
    return [*dig_list(pod, "status", "initContainerStatuses"), *dig_list(pod, "status", "containerStatuses")]


def pod_facts(pod: Json) -> Json:
    statuses = {status["name"]: status for status in container_statuses(pod)}
    containers = []
    for spec in (*dig_list(pod, "spec", "initContainers"), *dig_list(pod, "spec", "containers")):
        status = statuses.get(spec["name"], {})
        state = dig_map(status, "state", "terminated") or dig_map(status, "state", "waiting")
        containers.append(
            {
                "name": spec["name"],
                "image": spec.get("image", ""),
                "imageID": status.get("imageID", ""),
                "resources": spec.get("resources", {}),
            }
            | {
                "exitCode": state.get("exitCode"),
                "reason": state.get("reason", ""),
                "message": state.get("message", ""),
            }
        )
    return {
        "name": name_of(pod),
        "role": role_of(pod),
        "node": dig(pod, "spec", "nodeName", default=""),
        "hostname": dig(pod, "spec", "hostname", default=name_of(pod)),
        "phase": dig(pod, "status", "phase", default=""),
        "reason": dig(pod, "status", "reason", default=""),
        "message": dig(pod, "status", "message", default=""),
        "disruption": true_conditions(pod).get("DisruptionTarget", {}).get("reason", ""),
        "containers": containers,
    }


def event_facts(event: Json) -> Json:
    about = f"{dig(event, 'involvedObject', 'kind')}/{dig(event, 'involvedObject', 'name')}"
    when = event.get("lastTimestamp") or event.get("eventTime") or event["metadata"]["creationTimestamp"]
    return {
        "time": when,
        "object": about,
        **{key: event.get(key) or "" for key in ("type", "reason", "message")},
    }


def node_trouble(node: Json) -> str:
    """Why no new work should go to it, in words. Empty for a node in service."""
    states = {
        "not Ready": "Ready" not in true_conditions(node),
        "cordoned": dig(node, "spec", "unschedulable"),
    }
    return " and ".join(state for state, holds in states.items() if holds)


def node_facts(node: Json) -> Json:
    info = dig_map(node, "status", "nodeInfo")
    return {
        **{key: info.get(key, "") for key in ("osImage", "kernelVersion", "architecture", "kubeletVersion")},
        "trouble": node_trouble(node),
        "labels": {
            key: value
            for key, value in dig_map(node, "metadata", "labels").items()
            if key.startswith(_LABELS)
        },
        "annotations": {
            key: value
            for key, value in dig_map(node, "metadata", "annotations").items()
            if key == names.HAMI_CORDON
        },
    }


def cluster_facts(kube: Kube, node_names: Iterable[str], patience: float) -> Json:
    nodes = {name: kube.get(NODES, None, name, patience) for name in sorted(node_names)}
    version = kube.call("GET", "/version", patience=patience)["gitVersion"]
    return {
        "serverVersion": version,
        "nodes": {name: node_facts(node) for name, node in nodes.items() if node},
    }
