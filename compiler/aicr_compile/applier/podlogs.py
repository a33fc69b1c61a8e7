"""Which logs of a run's pods are kept, and under what names."""

import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from aicr_compile.applier.facts import container_statuses
from aicr_compile.applier.kube import Kube
from aicr_compile.applier.logs import LogFollower, read_part
from aicr_compile.applier.resources import is_live, name_of
from aicr_compile.applier.roles import is_judged, is_worker, role_of
from aicr_compile.core.files import write_atomically
from aicr_compile.core.located import Json, dig
from aicr_compile.formats.bundle import Saving
from aicr_compile.formats.record import LAUNCHER_LOG, GpuFacts

TAIL_LINES = 200
_GPU = re.compile(r"^aicr-gpu: *(\d{1,4}), *(GPU-[\w-]+), *([0-9A-Fa-f:.]+)\s*$", re.MULTILINE)


class PodLogs:
    """Workers are followed too: JobSet deletes them the moment that the launcher ends."""

    def __init__(self, kube: Kube, folder: Path, saving: Saving) -> None:
        self._kube, self._folder, self._saving = kube, folder, saving
        self._followers: dict[str, LogFollower] = {}  # by the pod's uid

    def _path(self, pod: Json) -> Path:
        return self._folder / f"{name_of(pod)}.log"

    def follow(self, pods: Sequence[Json]) -> None:
        """Those that have started, and are not followed yet."""
        for pod in pods:
            started = dig(pod, "status", "phase") in ("Running", "Succeeded", "Failed")
            if started and role_of(pod, self._saving) and pod["metadata"]["uid"] not in self._followers:
                self._followers[pod["metadata"]["uid"]] = LogFollower(
                    self._kube, pod, self._path(pod), self._saving
                )

    def finish(self, pods: Sequence[Json]) -> dict[str, list[GpuFacts]]:
        """`pods` are all that there were, the oldest first. Returns the GPUs that each worker listed."""
        self.follow(pods)
        gpus, judged = {}, [pod for pod in pods if is_judged(pod, self._saving)]
        for pod in pods:
            self._save_other_containers(pod)
            if follower := self._followers.get(pod["metadata"]["uid"]):
                follower.finish(exited=pod in judged and self._has_exited(pod))
            if is_worker(pod, self._saving) and self._path(pod).exists():
                gpus[name_of(pod)] = _listed_gpus(self._path(pod))
                if pod not in judged:
                    _cut_to_tail(self._path(pod))
        # Where a controller retried, the newest judged pod's log is the run's. The others keep their names.
        if judged and self._path(judged[-1]).exists():
            self._path(judged[-1]).rename(self._folder / LAUNCHER_LOG)
        return gpus

    def _save_other_containers(self, pod: Json) -> None:
        for name in (status["name"] for status in container_statuses(pod)):
            if name != self._saving.container and (
                tail := read_part(self._kube, pod, name, tailLines=TAIL_LINES)
            ):
                write_atomically(self._folder / f"{name_of(pod)}.{name}.log", tail)

    def _has_exited(self, pod: Json) -> bool:
        statuses = container_statuses(pod)
        ran = any(
            status["name"] == self._saving.container and "waiting" not in status.get("state", {})
            for status in statuses
        )
        return not is_live(pod) and (ran or not statuses)


def _listed_gpus(path: Path) -> list[GpuFacts]:
    with path.open("rb") as file:
        head = file.read(1 << 16).decode(errors="replace")
    return [GpuFacts(int(index), uuid, bus) for index, uuid, bus in _GPU.findall(head)]


def _cut_to_tail(path: Path) -> None:
    with path.open("rb") as file:
        tail = b"".join(deque(file, TAIL_LINES))
    write_atomically(path, tail)
