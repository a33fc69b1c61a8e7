"""Watches one run until it ends, and saves its evidence. It only reads, so `collect` uses it too."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from aicr_compile.applier import facts
from aicr_compile.applier.cre import CreChain
from aicr_compile.applier.firstend import FirstEnd
from aicr_compile.applier.kube import ApiError
from aicr_compile.applier.podlogs import PodLogs
from aicr_compile.applier.resources import EVENTS, PODS, is_live, job_resource, name_of
from aicr_compile.applier.roles import is_judged, role_of
from aicr_compile.applier.session import Session, timestamp
from aicr_compile.applier.stuck import StuckPods
from aicr_compile.applier.watch import Watch
from aicr_compile.core.duration import format_duration
from aicr_compile.core.files import numbered, os_error, write_atomically
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig, dig_list
from aicr_compile.core.names import LAUNCHER, WORKER
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import CheckSpec, RunSpec
from aicr_compile.formats.files import write_record
from aicr_compile.formats.logfile import log_hash
from aicr_compile.formats.record import MOVED_ASIDE, EventFacts, Outcome, RunRecord

Ending = tuple[Outcome, str]  # with its detail
LEASE_LOST = "its Lease was taken over or deleted"
FINAL_MEASUREMENT_SECONDS = 300


def fresh_folder(root: Path, namespace: str) -> Path:
    """Earlier evidence of this run moves to .previous/, so that it is neither lost nor mixed in."""
    folder = root / namespace
    try:
        if folder.exists() or folder.is_symlink():
            (root / MOVED_ASIDE).mkdir(exist_ok=True)
            folder.rename(numbered(root / MOVED_ASIDE / f"{namespace}."))
        folder.mkdir(parents=True)
    except OSError as error:
        raise os_error(folder, "make the evidence folder", error) from None
    return folder


class Origin(NamedTuple):
    """What run.json says of who collected it, and in which attempt."""

    collected_by: Literal["run", "collect"]
    attempt: Attempt
    workload_digest: str


class Observer:
    """It knows no check: bundle.json says what ends the run, and what to save."""

    def __init__(
        self, session: Session, run: RunSpec, check: CheckSpec, folder: Path, origin: Origin
    ) -> None:
        self._session, self._run, self._folder, self._origin = session, run, folder, origin
        self._kind, self._saving = check.job, check.saving
        self._changed = threading.Event()
        self._started = session.kube.now()
        self._chain = CreChain(session.kube, run.namespace) if "cre" in check.saving.objects else None
        self._watches: dict[str, Watch] = {}
        self._logs = PodLogs(session.kube, folder, check.saving)
        self._stuck = StuckPods(session.grace, check.saving, self._events_if_any)
        self._first_end = FirstEnd(check.saving.container)
        self._progress = ""
        self._ended_at: float | None = None
        self._read_chain_at = 0.0

    def start(self) -> None:
        kube, namespace = self._session.kube, self._run.namespace
        self._watches["job"] = Watch(kube, job_resource(self._kind), namespace, lambda _: self._changed.set())
        self._watches["pods"] = Watch(kube, PODS, namespace, self._pods_changed)
        for watch in self._watches.values():
            watch.start()

    def _pods_changed(self, pods: Iterable[Json]) -> None:
        self._first_end.note(pods)
        self._changed.set()

    def wait(self, seconds: float | None, lost: Callable[[], bool] = lambda: False) -> Ending:
        """With no `seconds`, this looks once."""
        end = time.monotonic() + (seconds or 0)
        while True:
            self._changed.clear()
            self._tend()
            if lost():
                return "error", LEASE_LOST
            if ending := self._ending(waiting=seconds is not None):
                return ending
            if seconds is None:
                return "running", self._progress
            if self._session.stop.is_set():
                return "interrupted", self._progress
            if time.monotonic() >= end:
                blind = next((f"; {watch.error}" for watch in self._watches.values() if watch.error), "")
                return "timeout", f"not finished after {format_duration(seconds)} ({self._progress}){blind}"
            if stuck := not self._ended_at and self._stuck.ending(self._pods()):
                return stuck
            self._changed.wait(0.5)

    def _pods(self, deleted_too: bool = False) -> list[Json]:
        watch = self._watches.get("pods")
        pods = (watch.seen if deleted_too else watch.objects).values() if watch else ()
        return sorted(pods, key=lambda pod: (pod["metadata"]["creationTimestamp"], name_of(pod)))

    def _job(self) -> Json:
        seen = self._watches["job"].seen.values() if "job" in self._watches else ()
        return next((item for item in seen if name_of(item) == self._run.job_name), {})

    def _tend(self) -> None:
        """Takes what may be gone by the time that the run ends."""
        self._logs.follow(self._pods())
        if self._chain and self._job() and time.monotonic() > self._read_chain_at + 1:
            with suppress(ApiError):
                self._chain.refresh(self._job(), patience=0)
            self._read_chain_at = time.monotonic()
        roles = {WORKER: "worker", LAUNCHER: "launcher"}
        phases = Counter(
            f"{roles.get(role_of(pod, self._saving), 'pod')} {dig(pod, 'status', 'phase')}"
            for pod in self._pods()
        )
        progress = ", ".join(f"{number} {phase}" for phase, number in sorted(phases.items())) or "no pods"
        if progress != self._progress:
            self._progress = progress
            self._session.say(f"{self._run.name}: {progress}")

    def _ending(self, waiting: bool) -> Ending | None:
        job, kind = self._job(), self._kind
        holds = true_conditions(job)
        condition = holds.get(kind.failed) or holds.get(kind.succeeded)
        if not condition:
            self._ended_at = None  # CRE may reopen a failed Certification.
            live = self._watches["job"].objects.get(self._run.job_name)
            gone = job and dig(live, "metadata", "uid") != job["metadata"]["uid"]
            return ("error", f"someone deleted the {self._run.kind}") if gone else None
        self._ended_at = self._ended_at or time.monotonic()
        failed, waited = condition["type"] != kind.succeeded, time.monotonic() - self._ended_at
        if waiting and not self._session.stop.is_set():
            # The watch of the pods may be a moment behind that of their job.
            if waited < 2 and any(is_judged(pod, self._saving) and is_live(pod) for pod in self._pods()):
                return None
            if (
                self._chain
                and not self._chain.measurements_are_final
                and waited < (5 if failed else FINAL_MEASUREMENT_SECONDS)
            ):
                return None
        detail = f"{condition.get('reason', '')}: {condition.get('message', '')}".strip(": ")
        if condition.get("reason") == "DeadlineExceeded":
            return "timeout", detail
        return "failed" if failed else "complete", detail

    def _events(self, patience: float) -> list[EventFacts]:
        events = map(facts.event_facts, self._session.kube.list(EVENTS, self._run.namespace, patience))
        return sorted(events, key=lambda event: event.time)[-200:]

    def _events_if_any(self) -> list[EventFacts]:
        with suppress(ApiError):
            return self._events(patience=0)
        return []

    def save(self, ending: Ending) -> None:
        """Whatever cannot be read now is left out, and run.json says so."""
        for watch in self._watches.values():
            watch.close()
        kube, job, pods = self._session.kube, self._job(), self._pods(deleted_too=True)
        gpus = self._logs.finish(pods)
        conditions = true_conditions(job).values() if ending[0] in ("complete", "failed") else ()
        ended = [item["lastTransitionTime"] for item in conditions if "lastTransitionTime" in item]
        record = RunRecord(
            format_version=1,
            run=self._run.name,
            check=self._run.check,
            namespace=self._run.namespace,
            gate=self._run.gate,
            collected_by=self._origin.collected_by,
            bundle_digest=self._origin.attempt.bundle_digest,
            attempt=self._origin.attempt.id,
            workload_digest=self._origin.workload_digest,
            started_at=dig(job, "metadata", "creationTimestamp", default=timestamp(self._started)),
            finished_at=max(ended, default=timestamp(kube.now())),
            outcome=ending[0],
            detail=ending[1],
            conditions=dig_list(job, "status", "conditions"),
        )
        for pod in pods:
            record.pods.append(found := facts.pod_facts(pod, self._saving))
            found.ended_first, found.gpus = self._first_end.ended_first(pod), gpus.get(found.name, [])
        nodes = {*self._run.nodes, *(worker.node for worker in record.workers)}
        try:
            if self._chain and job:
                self._chain.refresh(job, patience=20)
            record.cluster = facts.cluster_facts(kube, nodes, patience=20)
            record.events = self._events(patience=20)
        except ApiError as error:
            record.incomplete = str(error)
            self._session.say(f"warning: {self._run.name}: some evidence could not be read: {error}")
        if self._chain and job:
            record.cre = self._chain.record()
            for name, tail in self._chain.failure_logs.items():
                write_atomically(self._folder / f"{name}.failure.log", tail.encode(errors="replace"))
        record.cluster.identity = self._origin.attempt.cluster
        record.logs = {path.name: log_hash(path) for path in sorted(self._folder.glob("*.log"))}
        write_record(record, self._folder)
