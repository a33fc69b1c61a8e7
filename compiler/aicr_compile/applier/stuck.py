"""Notices a run that will never start, so that it does not sit out its whole timeout."""

import time
from collections.abc import Callable, Sequence

from aicr_compile.applier.facts import container_statuses, role_of
from aicr_compile.applier.resources import name_of
from aicr_compile.core.names import WORKER
from aicr_compile.core.node import Json, dig, dig_list, dig_map
from aicr_compile.formats.bundle import true_conditions

_PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_STARTING = ("CreateContainerConfigError", "CreateContainerError", "CrashLoopBackOff")
# CRE waits up to five minutes for nodes before it makes a pod. This is that, at the default grace.
_SILENT_GRACES = 7


class StuckPods:
    def __init__(self, grace: float, needs_launcher: bool, events: Callable[[], list[Json]]) -> None:
        self._grace, self._needs_launcher, self._events = grace, needs_launcher, events
        self._since: dict[str, float] = {}  # by a pod's name, or by what has not happened

    def reason(self, pods: Sequence[Json]) -> str | None:
        now, silence = time.monotonic(), self._silence(pods)
        troubles = {name_of(pod): trouble for pod in pods if (trouble := _trouble(pod))}
        self._since = {key: self._since.get(key, now) for key in (*troubles, silence)}
        if silence and now - self._since[silence] > _SILENT_GRACES * self._grace:
            warnings = [f"{e['reason']}: {e['message']}" for e in self._events() if e["type"] == "Warning"]
            return "; ".join([silence, *warnings[-2:]])
        for name, trouble in troubles.items():
            if now - self._since[name] > self._grace:
                if not self._is_pulling(name):
                    return f"the pod {name} {trouble}"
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
        waiting = all(role_of(pod) == WORKER and "Ready" in true_conditions(pod) for pod in pods)
        return (
            "the workers are ready, and no launcher was created" if waiting and self._needs_launcher else ""
        )

    def _is_pulling(self, name: str) -> bool:
        """While a retry downloads, for minutes, the pod's status still shows the last error."""
        events = [event["reason"] for event in self._events() if event["object"] == f"Pod/{name}"]
        return events[-1:] == ["Pulling"]


def _trouble(pod: Json) -> str | None:
    for condition in dig_list(pod, "status", "conditions"):
        if (condition["type"], condition["status"], condition.get("reason")) == (
            "PodScheduled",
            "False",
            "Unschedulable",
        ):
            return f"cannot be scheduled: {condition.get('message', 'Unschedulable')}"
    for status in container_statuses(pod):
        waiting = dig_map(status, "state", "waiting")
        if waiting.get("reason") in (*_PULLING, *_STARTING):
            what = (
                f"pull its image {status.get('image', '')}"
                if waiting["reason"] in _PULLING
                else f"start its container {status['name']}"
            )
            return f"cannot {what}: {waiting['reason']}: {waiting.get('message', '')}"
    return None
