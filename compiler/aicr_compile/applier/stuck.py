"""Notices a run that will never start, so that it does not sit out its whole timeout."""

import time
from collections.abc import Callable, Sequence

from aicr_compile.applier.facts import container_statuses
from aicr_compile.applier.resources import name_of
from aicr_compile.core.node import Json, dig_list, dig_map

_PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_STARTING = ("CreateContainerConfigError", "CreateContainerError", "CrashLoopBackOff")
# CRE waits up to five minutes for nodes before it makes a pod. This is that, at the default grace.
_NO_POD_GRACES = 7


class StuckPods:
    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._start: float | None = time.monotonic()  # None once there has been a pod
        self._since: dict[str, float] = {}

    def reason(self, pods: Sequence[Json], warnings: Callable[[], list[str]]) -> str | None:
        now = time.monotonic()
        self._start = None if pods else self._start
        if self._start and now - self._start > _NO_POD_GRACES * self._grace:
            return "no pod was created" + "".join(f"; {text}" for text in warnings()[-2:])
        troubles = {name_of(pod): trouble for pod in pods if (trouble := _trouble(pod))}
        self._since = {name: self._since.get(name, now) for name in troubles}
        return next(
            (
                f"the pod {name} {troubles[name]}"
                for name, since in self._since.items()
                if now - since > self._grace
            ),
            None,
        )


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
