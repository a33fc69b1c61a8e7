"""Which logs of a run's pods are kept, and under what names."""

import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from aicr_compile.applier.facts import container_statuses, role_of
from aicr_compile.applier.kube import Kube
from aicr_compile.applier.logs import LogFollower, read_part
from aicr_compile.applier.resources import is_live, name_of
from aicr_compile.core.files import write_atomically
from aicr_compile.core.located import Json, dig
from aicr_compile.core.names import LAUNCHER, MAIN_CONTAINER, WORKER
from aicr_compile.formats.evidence import LAUNCHER_LOG

TAIL_LINES = 200
_GPU = re.compile(r"^aicr-gpu: *(\d{1,4}), *(GPU-[\w-]+), *([0-9A-Fa-f:.]+)\s*$", re.MULTILINE)


class PodLogs:
    """Workers are followed too: JobSet deletes them the moment that the launcher ends."""

    def __init__(self, kube: Kube, folder: Path) -> None:
        self._kube, self._folder = kube, folder
        self._followers: dict[str, LogFollower] = {}  # by the pod's uid

    def _path(self, pod: Json) -> Path:
        return self._folder / f"{name_of(pod)}.log"

    def follow(self, pods: Sequence[Json]) -> None:
        for pod in pods:
            started = dig(pod, "status", "phase") in ("Running", "Succeeded", "Failed")
            if (
                started
                and role_of(pod) in (LAUNCHER, WORKER)
                and pod["metadata"]["uid"] not in self._followers
            ):
                self._followers[pod["metadata"]["uid"]] = LogFollower(self._kube, pod, self._path(pod))

    def finish(self, pods: Sequence[Json]) -> dict[str, list[Json]]:
        """`pods` are all that there were, the oldest first. Returns the GPUs that each worker listed."""
        self.follow(pods)
        gpus = {}
        for pod in pods:
            for name in (
                status["name"] for status in container_statuses(pod) if status["name"] != MAIN_CONTAINER
            ):
                if tail := read_part(self._kube, pod, name, tailLines=TAIL_LINES):
                    write_atomically(self._folder / f"{name_of(pod)}.{name}.log", tail)
            if follower := self._followers.get(pod["metadata"]["uid"]):
                ran = any(
                    s["name"] == MAIN_CONTAINER and "waiting" not in s.get("state", {})
                    for s in container_statuses(pod)
                )
                follower.finish(
                    exited=role_of(pod) == LAUNCHER
                    and not is_live(pod)
                    and (ran or not container_statuses(pod))
                )
            if role_of(pod) == WORKER and self._path(pod).exists():
                gpus[name_of(pod)] = _cut_to_tail(self._path(pod))
        # Where CRE retried, the newest launcher's log is the run's. The others keep their pods' names.
        for pod in [pod for pod in pods if role_of(pod) == LAUNCHER][-1:]:
            if self._path(pod).exists():
                self._path(pod).rename(self._folder / LAUNCHER_LOG)
        return gpus


def _cut_to_tail(path: Path) -> list[Json]:
    with path.open("rb") as file:
        head = file.read(1 << 16).decode(errors="replace")
        file.seek(0)
        tail = b"".join(deque(file, TAIL_LINES))
    write_atomically(path, tail)
    return [{"index": int(index), "uuid": uuid, "busId": bus} for index, uuid, bus in _GPU.findall(head)]
