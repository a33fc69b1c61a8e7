"""Cuts live objects down to what evidence keeps of them. No variable or Secret is among it."""

from collections.abc import Iterable

from msgspec import UNSET

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.pod_state import container_statuses
from aicr_compile.applier.resources import NODES, name_of
from aicr_compile.applier.roles import is_judged, role_of
from aicr_compile.applier.session import seconds_of
from aicr_compile.core import names
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.formats.bundle import Saving
from aicr_compile.formats.record import ContainerFacts, EventFacts, NodeFacts, PodFacts

_LABELS = (
    names.OS_LABEL,
    names.PRODUCT,
    "nvidia.com/gpu.clique",
    "nvidia.com/cuda.driver",
    "topology.kubernetes.io/",
    names.INSTANCE_TYPE,
    names.SIMULATED,
)


def _container_facts(spec: Json, status: Json) -> ContainerFacts:
    state = dig_map(status, "state", "terminated") or dig_map(status, "state", "waiting")
    facts = ContainerFacts(
        name=spec["name"],
        image=spec.get("image", ""),
        image_id=status.get("imageID", ""),
        resources=spec.get("resources", {}),
        exit_code=state.get("exitCode"),
        reason=state.get("reason", ""),
        message=state.get("message", ""),
        restarts=status.get("restartCount") or UNSET,
    )
    # A container that never started has the epoch as its start.
    if state.get("startedAt") and state.get("finishedAt") and (started := seconds_of(state["startedAt"])) > 0:
        facts.ran_seconds = seconds_of(state["finishedAt"]) - started
    return facts


def pod_facts(pod: Json, saving: Saving) -> PodFacts:
    """Without what only its log, or the order of events, can tell."""
    statuses = {status["name"]: status for status in container_statuses(pod)}
    specs = (*dig_list(pod, "spec", "initContainers"), *dig_list(pod, "spec", "containers"))
    return PodFacts(
        name=name_of(pod),
        role=role_of(pod, saving),
        judged=is_judged(pod, saving),
        node=dig(pod, "spec", "nodeName", default=""),
        hostname=dig(pod, "spec", "hostname", default=name_of(pod)),
        phase=dig(pod, "status", "phase", default=""),
        reason=dig(pod, "status", "reason", default=""),
        message=dig(pod, "status", "message", default=""),
        disruption=true_conditions(pod).get("DisruptionTarget", {}).get("reason", ""),
        containers=[_container_facts(spec, statuses.get(spec["name"], {})) for spec in specs],
    )


def judged_seconds(pods: Iterable[Json], saving: Saving) -> float:
    """How long the judged container ran, by its kubelet's clock. Zero where that does not say."""
    judged = (pod_facts(pod, saving).container(saving.container) for pod in pods if is_judged(pod, saving))
    return max((container.ran_seconds or 0 for container in judged if container), default=0)


def event_facts(event: Json) -> EventFacts:
    """Of either of Kubernetes' two ways to write an event."""
    return EventFacts(
        time=event.get("lastTimestamp") or event.get("eventTime") or event["metadata"]["creationTimestamp"],
        object=f"{dig(event, 'involvedObject', 'kind')}/{dig(event, 'involvedObject', 'name')}",
        type=event.get("type") or "",
        reason=event.get("reason") or "",
        message=event.get("message") or "",
    )


def node_trouble(node: Json) -> str:
    """Why no new work should go to it, in words. Empty for a node in service."""
    states = {
        "not Ready": "Ready" not in true_conditions(node),
        "cordoned": dig(node, "spec", "unschedulable"),
    }
    return " and ".join(state for state, holds in states.items() if holds)


def node_facts(node: Json) -> NodeFacts:
    """With just the labels and annotations that the evaluator reads."""
    info = dig_map(node, "status", "nodeInfo")
    labels = dig_map(node, "metadata", "labels")
    annotations = dig_map(node, "metadata", "annotations")
    return NodeFacts(
        os_image=info.get("osImage", ""),
        kernel_version=info.get("kernelVersion", ""),
        architecture=info.get("architecture", ""),
        kubelet_version=info.get("kubeletVersion", ""),
        trouble=node_trouble(node),
        labels={key: value for key, value in labels.items() if key.startswith(_LABELS)},
        annotations={key: value for key, value in annotations.items() if key == names.HAMI_CORDON},
    )


def read_node_facts(kube: Kube, names: Iterable[str]) -> dict[str, NodeFacts]:
    """Of those that still exist."""
    nodes = ((name, kube.get(NODES, None, name)) for name in sorted(names))
    return {name: node_facts(node) for name, node in nodes if node}
