"""Notices a run that will never start or never end, so that it does not sit out its whole timeout."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from aicr_compile.applier.facts import container_statuses
from aicr_compile.applier.resources import name_of
from aicr_compile.applier.roles import is_judged, is_worker
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.formats.bundle import Saving
from aicr_compile.formats.record import EventFacts, Outcome

_PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_STARTING = ("CreateContainerConfigError", "CreateContainerError", "CrashLoopBackOff")
# CRE waits up to five minutes for nodes before it makes a pod. This is that, at the default grace.
_SILENT_GRACES = 7


class _Trouble(NamedTuple):
    outcome: Outcome
    text: str
    may_be_pulling: bool = False


class StuckPods:
    def __init__(self, grace: float, saving: Saving, events: Callable[[], list[EventFacts]]) -> None:
        self._grace, self._saving, self._events = grace, saving, events
        self._since: dict[str, float] = {}  # by a pod's name, or by what has not happened

    def ending(self, pods: Sequence[Json]) -> tuple[Outcome, str] | None:
        """The run's outcome and its detail, once it is time to give up."""
        now, silence = time.monotonic(), self._silence(pods)
        troubles = {name_of(pod): trouble for pod in pods if (trouble := _trouble(pod))}
        self._since = {key: self._since.get(key, now) for key in (*troubles, silence)}
        if silence and now - self._since[silence] > _SILENT_GRACES * self._grace:
            warnings = [
                f"{event.reason}: {event.message}" for event in self._events() if event.type == "Warning"
            ]
            return "stuck", "; ".join([silence, *warnings[-2:]])
        for name, trouble in troubles.items():
            if now - self._since[name] > self._grace:
                if not (trouble.may_be_pulling and self._is_pulling(name)):
                    return trouble.outcome, f"the pod {name} {trouble.text}"
                self._since[name] += 5
        return None

    def _silence(self, pods: Sequence[Json]) -> str:
        """What should have happened by now, where no status says why it has not."""
        if not pods:
            return "no pod was created"
        if unbound := [pod for pod in pods if not dig(pod, "spec", "nodeName")]:
            return (
                f"the scheduler {unbound[0]['spec']['schedulerName']} "
                f"has not placed the pod {name_of(unbound[0])}"
            )
        waiting = all(
            is_worker(pod, self._saving)
            and not is_judged(pod, self._saving)
            and "Ready" in true_conditions(pod)
            for pod in pods
        )
        return (
            "the workers are ready, and no launcher was created" if waiting and self._saving.own_pods else ""
        )

    def _is_pulling(self, name: str) -> bool:
        """While a retry downloads, for minutes, the pod's status still shows the last error."""
        events = [event.reason for event in self._events() if event.object == f"Pod/{name}"]
        return events[-1:] == ["Pulling"]


def _trouble(pod: Json) -> _Trouble | None:
    for condition in dig_list(pod, "status", "conditions"):
        if (condition["type"], condition["status"], condition.get("reason")) == (
            "PodScheduled",
            "False",
            "Unschedulable",
        ):
            return _Trouble("stuck", f"cannot be scheduled: {condition.get('message', 'Unschedulable')}")
    node, phase = dig(pod, "spec", "nodeName"), dig(pod, "status", "phase")
    if node and phase == "Pending" and not container_statuses(pod):
        return _Trouble("stuck", f"is bound to the node {node}, and no kubelet there has taken it up")
    if phase == "Running" and _has_lost_its_node(pod):
        return _Trouble("error", f"is on the node {node}, which has stopped reporting")
    for status in container_statuses(pod):
        waiting = dig_map(status, "state", "waiting")
        if waiting.get("reason") in (*_PULLING, *_STARTING):
            what = (
                f"pull its image {status.get('image', '')}"
                if waiting["reason"] in _PULLING
                else f"start its container {status['name']}"
            )
            return _Trouble(
                "stuck",
                f"cannot {what}: {waiting['reason']}: {waiting.get('message', '')}",
                may_be_pulling=True,
            )
    return None


def _has_lost_its_node(pod: Json) -> bool:
    """The node controller then marks the pod unready, and leaves its containers as they were last told."""
    holds = true_conditions(pod)
    return "ContainersReady" in holds and "Ready" not in holds and not dig(pod, "spec", "readinessGates")
