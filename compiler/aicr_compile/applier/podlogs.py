"""Which logs of a run's pods are read, when, and under what names."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.logs import PodLog, read_part
from aicr_compile.applier.pod_state import container_state, container_statuses, is_live
from aicr_compile.applier.resources import name_of, uid_of
from aicr_compile.applier.roles import is_judged, is_worker, role_of
from aicr_compile.core.files import write_atomically
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig
from aicr_compile.formats.bundle import Saving
from aicr_compile.formats.gpulist import GPU_LINE
from aicr_compile.formats.record import LAUNCHER_LOG, GpuFacts

TAIL_LINES = 200
_LONGEST_PAUSE = 300  # between two reads of a log that no worker is free to follow


@dataclass
class Reading:
    """One pod's log, and when it is next to be read."""

    log: PodLog
    first_seen_at: float
    due_at: float = 0
    busy: bool = False
    follow: bool = False
    had_exited: bool = False  # at its last read


class PodLogs:
    """A worker's log is read once it is ready, for its list of GPUs: JobSet deletes it when the run ends."""

    def __init__(self, kube: Kube, folder: Path, saving: Saving) -> None:
        self._kube = kube
        self._folder = folder
        self._saving = saving
        self._readings: dict[str, Reading] = {}  # by the pod's uid

    def due(self, pods: Sequence[Json], now: float, free_followers: int) -> Iterator[Reading]:
        """Those to read or to follow now. Each stays `busy` until the caller says otherwise."""
        for pod in pods:
            state = container_state(pod, self._saving.container)
            if not ("running" in state or "terminated" in state) or not role_of(pod, self._saving):
                continue
            reading = self._reading_of(pod, now)
            if not reading.busy and self._plan(reading, pod, now, free_followers > 0):
                reading.busy = True
                if reading.follow:
                    free_followers -= 1
                yield reading

    def _plan(self, reading: Reading, pod: Json, now: float, may_follow: bool) -> bool:
        reading.follow = False
        if "terminated" in container_state(pod, self._saving.container):
            # A failed pod may not outlast its run: CRE deletes it at once.
            failed = dig(container_state(pod, self._saving.container), "terminated", "exitCode")
            first = not reading.had_exited
            reading.had_exited = True
            return bool(first and failed)
        if not is_judged(pod, self._saving):
            wanted = not reading.due_at and "Ready" in true_conditions(pod)
            reading.due_at = now if wanted else reading.due_at
            return wanted
        # Following is tried again after a tenth of the time so far, and reading after as long as that time.
        age = now - reading.first_seen_at
        shortest = 60 if self._saving.own_pods else 15
        if now < reading.due_at or (not may_follow and age < shortest):
            return False
        reading.follow = may_follow
        reading.due_at = now + min(max(2, age / 10) if may_follow else age, _LONGEST_PAUSE)
        return True

    def _reading_of(self, pod: Json, now: float) -> Reading:
        if uid_of(pod) not in self._readings:
            log = PodLog(self._kube, pod, self._folder / f"{name_of(pod)}.log", self._saving)
            self._readings[uid_of(pod)] = Reading(log, now)
        return self._readings[uid_of(pod)]

    def close(self) -> None:
        """Lets go of every stream."""
        for reading in list(self._readings.values()):
            reading.log.close()

    def finish(self, pods: Sequence[Json], deleted: set[str], went_well: bool) -> dict[str, list[GpuFacts]]:
        """`pods` are all that there were, the oldest first. Returns the GPUs that each worker listed."""
        gpus = {}
        judged = [pod for pod in pods if is_judged(pod, self._saving)]
        for pod in (*judged, *(pod for pod in pods if pod not in judged)):
            log = self._reading_of(pod, 0).log
            exists = uid_of(pod) not in deleted
            started = dig(pod, "status", "phase") in ("Running", "Succeeded", "Failed")
            if pod in judged and started:
                log.finish(exited=self.has_exited(pod))
            elif role_of(pod, self._saving) and started:
                log.finish_quietly(read_again=exists and not went_well)
            if exists:
                self._save_other_containers(pod)
            if is_worker(pod, self._saving) and log.path.exists():
                gpus[name_of(pod)] = _listed_gpus(log.path)
                if pod not in judged:
                    _cut_to_tail(log.path)
        # Where a controller retried, the newest judged pod's log is the run's. The others keep their names.
        if judged and (path := self._reading_of(judged[-1], 0).log.path).exists():
            path.rename(self._folder / LAUNCHER_LOG)
        return gpus

    def _save_other_containers(self, pod: Json) -> None:
        for status in container_statuses(pod):
            name = status["name"]
            if name == self._saving.container or "waiting" in status.get("state", {}):
                continue
            if tail := read_part(self._kube, pod, name, tailLines=TAIL_LINES):
                write_atomically(self._folder / f"{name_of(pod)}.{name}.log", tail)

    def has_exited(self, pod: Json) -> bool:
        """Whether its judged container has run, and the pod is over."""
        statuses = container_statuses(pod)
        ran = any(
            status["name"] == self._saving.container and "waiting" not in status.get("state", {})
            for status in statuses
        )
        return not is_live(pod) and (ran or not statuses)


def _listed_gpus(path: Path) -> list[GpuFacts]:
    with path.open("rb") as file:
        head = file.read(1 << 16).decode(errors="replace")
    return [
        GpuFacts(index, *rest)
        for index, rest in {int(row[0]): row[1:] for row in GPU_LINE.findall(head)}.items()
    ]


def _cut_to_tail(path: Path) -> None:
    with path.open("rb") as file:
        tail = b"".join(deque(file, TAIL_LINES))
    write_atomically(path, tail)
