"""Notices a run that will never start or never end, so that it does not sit out its whole timeout."""

from collections.abc import Sequence
from typing import NamedTuple

from aicr_compile.applier.pod_state import container_statuses
from aicr_compile.applier.resources import name_of
from aicr_compile.applier.roles import is_judged, is_worker
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.formats.bundle import Saving
from aicr_compile.formats.record import Outcome

_PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_STARTING = ("CreateContainerConfigError", "CreateContainerError", "CrashLoopBackOff")
# CRE waits up to five minutes for nodes before it makes a pod. This is that, at the default grace.
SILENT_GRACES = 7


class Trouble(NamedTuple):
    """Something that ends a run, once it has lasted for so many graces."""

    outcome: Outcome
    text: str
    graces: int = 1
    may_be_pulling: bool = False  # While a retry downloads, the pod's status still shows the last error.


def troubles(pods: Sequence[Json], saving: Saving) -> dict[str, Trouble]:
    """By a pod's name, or by what has not happened."""
    found = {}
    for pod in pods:
        if trouble := _trouble(pod):
            found[name_of(pod)] = trouble._replace(text=f"the pod {name_of(pod)} {trouble.text}")
    if silence := _silence(pods, saving):
        found[silence] = Trouble("stuck", silence, SILENT_GRACES)
    return found


def _silence(pods: Sequence[Json], saving: Saving) -> str:
    """What should have happened by now, where no status says why it has not."""
    if not pods:
        return "no pod was created"
    if unbound := next((pod for pod in pods if not dig(pod, "spec", "nodeName")), None):
        return f"the scheduler {unbound['spec']['schedulerName']} has not placed the pod {name_of(unbound)}"
    waiting = all(
        is_worker(pod, saving) and not is_judged(pod, saving) and "Ready" in true_conditions(pod)
        for pod in pods
    )
    return "the workers are ready, and no launcher was created" if waiting and saving.own_pods else ""


def _trouble(pod: Json) -> Trouble | None:
    for condition in dig_list(pod, "status", "conditions"):
        if (condition["type"], condition["status"], condition.get("reason")) == (
            "PodScheduled",
            "False",
            "Unschedulable",
        ):
            return Trouble("stuck", f"cannot be scheduled: {condition.get('message', 'Unschedulable')}")
    node = dig(pod, "spec", "nodeName")
    phase = dig(pod, "status", "phase")
    if node and phase == "Pending" and not container_statuses(pod):
        return Trouble("stuck", f"is bound to the node {node}, and no kubelet there has taken it up")
    if phase == "Running" and _has_lost_its_node(pod):
        return Trouble("error", f"is on the node {node}, which has stopped reporting")
    for status in container_statuses(pod):
        waiting = dig_map(status, "state", "waiting")
        if waiting.get("reason") in (*_PULLING, *_STARTING):
            what = (
                f"pull its image {status.get('image', '')}"
                if waiting["reason"] in _PULLING
                else f"start its container {status['name']}"
            )
            return Trouble(
                "stuck",
                f"cannot {what}: {waiting['reason']}: {waiting.get('message', '')}",
                may_be_pulling=True,
            )
    return None


def _has_lost_its_node(pod: Json) -> bool:
    """The node controller then marks the pod unready, and leaves its containers as they were last told."""
    holds = true_conditions(pod)
    return "ContainersReady" in holds and "Ready" not in holds and not dig(pod, "spec", "readinessGates")
