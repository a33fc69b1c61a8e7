"""Joins the applier and the evaluator: one attempt of a bundle, begun or resumed."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from aicr_compile.applier.attempt import attempting, identify, note_cluster
from aicr_compile.applier.driver import Listener
from aicr_compile.applier.outcome import Outcome
from aicr_compile.applier.runner import RunOptions, Undertaking, collect_bundle, run_bundle
from aicr_compile.applier.session import Session
from aicr_compile.core.errors import input_error
from aicr_compile.evaluator.attempts import choose_attempt, judge_attempt
from aicr_compile.evaluator.evidence import EvidenceFolder
from aicr_compile.evaluator.findings import INCONCLUSIVE
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import Bundle
from aicr_compile.formats.files import read_attempts
from aicr_compile.formats.record import ClusterIdentity
from aicr_compile.formats.stored import StoredBundle


class Resumption(NamedTuple):
    """An attempt to go on with, and the namespaces of its runs that need no repeat."""

    attempt: Attempt
    settled: set[str]


class RunRequest(NamedTuple):
    """Everything that one `run` is asked to do."""

    bundle: StoredBundle
    evidence: Path
    options: RunOptions
    resumption: Resumption | None = None
    cluster: ClusterIdentity | None = None  # that of an earlier report, which this must be too


def attempts_on_file(bundle: Bundle, evidence: Path) -> list[Attempt]:
    """Those of this bundle that could be resumed, the oldest first."""
    digests = {run.workload_digest for run in bundle.runs}
    found = (attempt for attempt in read_attempts(evidence) if not digests.isdisjoint(attempt.workloads))
    return sorted(found, key=lambda attempt: attempt.last_seen_at)


def find_resumption(bundle: Bundle, evidence: Path, wanted: str | None = None) -> Resumption:
    """The latest attempt, or the wanted one. A run that passed or failed is settled."""
    on_file = {attempt.id for attempt in attempts_on_file(bundle, evidence)}
    if not on_file:
        hint = "check --evidence, or start one without --resume"
        raise input_error("--resume", f"{evidence} holds no attempt of this bundle", hint)
    folder = EvidenceFolder(evidence)
    attempt = choose_attempt(folder.attempts_of(bundle.runs), wanted)
    if attempt.id not in on_file:
        raise input_error("--resume", f"the attempt {attempt.id} has no file, and so cannot be resumed")
    entries, _ = judge_attempt(bundle, bundle.runs, folder, attempt, strict=False)
    settled = {
        run.namespace
        for run, entry in zip(bundle.runs, entries, strict=True)
        if entry.verdict != INCONCLUSIVE
    }
    return Resumption(attempt, settled)


def carry_out(
    open_session: Callable[[], Session], request: RunRequest, listener: Listener
) -> tuple[Attempt, Outcome]:
    """A new attempt is on file before the cluster is asked anything."""
    resumed, settled = request.resumption or (None, None)
    session = open_session() if resumed else None
    if session and resumed and resumed.cluster.differs_from(identify(session.kube)):
        message = f"the attempt {resumed.id} is of another cluster, {resumed.cluster.describe()}"
        raise input_error("--resume", message)
    with attempting(request.bundle.index, request.evidence, resumed) as attempt:
        session = session or open_session()
        note_cluster(attempt, session.kube, request.evidence)
        if request.cluster and request.cluster.differs_from(attempt.cluster):
            raise input_error("--previous", f"the report is of another cluster, {request.cluster.describe()}")
        task = Undertaking(attempt, request.evidence, listener, settled)
        outcome = run_bundle(session, request.bundle, request.options, task)
        attempt.cut_short = outcome.cut_short
    return attempt, outcome


def gather(
    open_session: Callable[[], Session], bundle: StoredBundle, evidence: Path, wait: bool, listener: Listener
) -> Outcome:
    """`collect`, as an attempt of its own."""
    with attempting(bundle.index, evidence) as attempt:
        session = open_session()
        note_cluster(attempt, session.kube, evidence)
        outcome = collect_bundle(session, bundle, Undertaking(attempt, evidence, listener), wait)
        attempt.cut_short = session.stop.is_set()
    return outcome
