"""Saves one run's evidence. It only reads the cluster, so `collect` uses it too."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from aicr_compile.applier import cre, facts
from aicr_compile.applier.life.ending import Clocks, Ending
from aicr_compile.applier.life.view import Terms
from aicr_compile.applier.podlogs import PodLogs
from aicr_compile.applier.resources import EVENTS, PODS, name_of, uid_of
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.roles import is_judged
from aicr_compile.applier.session import Session, timestamp
from aicr_compile.applier.sighting import How
from aicr_compile.core.files import numbered, os_error, write_atomically
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig, dig_list
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.files import write_record
from aicr_compile.formats.logfile import log_hash
from aicr_compile.formats.record import MOVED_ASIDE, ClusterFacts, CreObjects, EventFacts, RunRecord


class Origin(NamedTuple):
    """What run.json says of who collected it, in which attempt, and where."""

    collected_by: Literal["run", "collect"]
    attempt: Attempt
    server_version: str


class Seen(NamedTuple):
    """A run at its end."""

    ending: Ending
    clocks: Clocks
    now: float
    job: Json
    pods: Sequence[Json]
    deleted_pods: Sequence[Json]
    ended_first: Mapping[str, How]
    cre: CreObjects | None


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


def read_events(session: Session, namespace: str, patience: float | None = None) -> list[EventFacts]:
    """The latest, in order."""
    events = map(facts.event_facts, session.kube.list(EVENTS, namespace, patience))
    return sorted(events, key=lambda event: event.time)[-200:]


def new_record(session: Session, terms: Terms, origin: Origin, seen: Seen) -> RunRecord:
    """With what takes no request."""
    run = terms.run
    ending = seen.ending
    clocks = seen.clocks
    now = timestamp(session.kube.now())
    conditions = true_conditions(seen.job).values() if ending.is_finished else ()
    ended = [item["lastTransitionTime"] for item in conditions if "lastTransitionTime" in item]
    record = RunRecord(
        format_version=1,
        run=run.name,
        check=run.check,
        namespace=run.namespace,
        gate=run.gate,
        collected_by=origin.collected_by,
        bundle_digest=origin.attempt.bundle_digest,
        attempt=origin.attempt.id,
        workload_digest=run.workload_digest,
        started_at=dig(seen.job, "metadata", "creationTimestamp", default=now),
        finished_at=max(ended, default=now),
        outcome=ending.outcome,
        detail=ending.detail,
        conditions=dig_list(seen.job, "status", "conditions"),
        cluster=ClusterFacts(origin.server_version, identity=origin.attempt.cluster),
    )
    if clocks.was_queued:
        record.admitted = clocks.admitted_at is not None
        record.queued_seconds = round((clocks.admitted_at or seen.now) - clocks.created_at, 1)
    if ending.shortened:
        record.shortened = ending.shortened
    return record


def save(session: Session, terms: Terms, seen: Seen, record: RunRecord, logs: PodLogs, folder: Path) -> None:
    """Raises if the judged log cannot be saved. What else cannot be read is left out, as run.json says."""
    pods = _all_pods(session, terms, seen, logs)
    deleted = set(map(uid_of, seen.deleted_pods))
    gpus = logs.finish(pods, deleted, went_well=seen.ending.outcome == "complete")
    for pod in pods:
        record.pods.append(found := facts.pod_facts(pod, terms.check.saving))
        found.gpus = gpus.get(found.name, [])
        if how := seen.ended_first.get(uid_of(pod)):
            found.ended_first = how
    if seen.cre:
        record.cre = seen.cre
        for name, tail in cre.failure_logs(seen.cre).items():
            write_atomically(folder / f"{name}.failure.log", tail.encode(errors="replace"))
    try:
        _add_surroundings(session, terms, record)
    except ApiError as error:
        record.incomplete = str(error)
    if seen.ending.needs_events:
        record.detail = "; ".join([record.detail, *_telling(record.events)])
    record.logs = {path.name: log_hash(path) for path in sorted(folder.glob("*.log"))}
    write_record(record, folder)


def _all_pods(session: Session, terms: Terms, seen: Seen, logs: PodLogs) -> list[Json]:
    """The oldest first. Where the watch of the pods is behind that of their job, they are listed anew."""
    pods = {uid_of(pod): pod for pod in (*seen.deleted_pods, *seen.pods)}
    judged = [pod for pod in pods.values() if is_judged(pod, terms.check.saving)]
    if seen.ending.is_finished and not any(map(logs.has_exited, judged)):
        pods |= {uid_of(pod): pod for pod in session.kube.list(PODS, terms.run.namespace)}
    return sorted(pods.values(), key=lambda pod: (pod["metadata"]["creationTimestamp"], name_of(pod)))


def _add_surroundings(session: Session, terms: Terms, record: RunRecord) -> None:
    if record.cre:
        record.cre.failed_nodes = cre.read_failed_nodes(session.kube, record.namespace, record.cre)
    nodes = {*terms.run.nodes, *(worker.node for worker in record.workers)}
    record.cluster.nodes = facts.read_node_facts(session.kube, nodes)
    record.events = read_events(session, record.namespace)


def _telling(events: Sequence[EventFacts]) -> list[str]:
    """Why nothing happened. A queue may say that in an event which is no warning."""
    found = (event for event in events if event.type == "Warning" or event.object.startswith("Workload/"))
    return list(dict.fromkeys(f"{event.reason}: {event.message}" for event in found))[-2:]
