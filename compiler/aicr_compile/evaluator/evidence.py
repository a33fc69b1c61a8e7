"""Finds each run's evidence in an evidence folder, by the attempt that left it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aicr_compile.core.errors import InputError, input_error
from aicr_compile.core.files import inside, link_refused, os_error
from aicr_compile.core.moments import moment_of
from aicr_compile.evaluator.codes import Code
from aicr_compile.formats.attempt import UNRECORDED, Attempt
from aicr_compile.formats.bundle import RunSpec
from aicr_compile.formats.files import read_attempts, read_record
from aicr_compile.formats.logfile import launcher_log_in, log_hash
from aicr_compile.formats.record import MOVED_ASIDE, RECORD, RunRecord
from aicr_compile.formats.report import ReportedRun


class Evidence(NamedTuple):
    """One folder of it."""

    folder: str
    record: RunRecord | None = None  # run.json
    log: Path | None = None
    refusal: str = ""  # why this cannot count for the run
    refusal_code: Code = "evidence-refused"

    @property
    def attempt(self) -> str:
        """The id of the one that left it."""
        return (self.record and self.record.attempt) or UNRECORDED


class EvidenceFolder:
    """What any number of attempts, of any number of bundles, have left in one place."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise input_error(str(root), "no such evidence folder", "`run` and `collect` write one")
        self._attempts = read_attempts(root)
        self._by_folder = {path.name: read_evidence(path, path.name) for path in _folders(root)}
        moved = [read_evidence(path, f"{MOVED_ASIDE}/{path.name}") for path in _folders(root / MOVED_ASIDE)]
        self._claimed: set[str] = set()
        self._by_digest: dict[str, list[Evidence]] = defaultdict(list)  # the oldest first
        self._by_run: dict[str, Evidence] = {}
        recorded = [(found.record, found) for found in (*moved, *self._by_folder.values()) if found.record]
        for record, evidence in sorted(recorded, key=lambda pair: pair[0].started_at):
            self._by_digest[record.workload_digest].append(evidence)
            if evidence.folder in self._by_folder:
                self._by_run[record.run] = evidence

    def attempts_of(self, runs: Sequence[RunSpec]) -> list[Attempt]:
        """Those with any of these runs, the oldest first. If one's file is lost, its runs tell of it."""
        digests = {run.workload_digest for run in runs}
        attempts = {
            attempt.id: attempt for attempt in self._attempts if not digests.isdisjoint(attempt.workloads)
        }
        on_file = set(attempts)
        of_these_runs = [evidence for run in runs for evidence in self._by_digest[run.workload_digest]]
        for evidence in of_these_runs:
            if evidence.attempt not in on_file and (record := evidence.record):
                told = attempts.setdefault(
                    evidence.attempt, Attempt(1, evidence.attempt, record.started_at, [])
                )
                told.started_at = min(told.started_at, record.started_at)
                if record.finished_at >= told.ended_at:
                    told.ended_at = record.finished_at
                    told.cluster = record.cluster.identity
        if any((own := self._by_folder.get(run.namespace)) and own.log and not own.record for run in runs):
            attempts.setdefault(UNRECORDED, Attempt(1, UNRECORDED, "", []))
        return sorted(
            attempts.values(), key=lambda item: (item.id != UNRECORDED, moment_of(item.last_seen_at) or 0)
        )

    def find(self, run: RunSpec, attempt: Attempt) -> Evidence | None:
        """What counts for this run in that attempt; or else what looks as if it did, with a refusal."""
        own = self._by_folder.get(run.namespace)
        of_this_run = self._by_digest[run.workload_digest]
        self._claimed.update(evidence.folder for evidence in of_this_run)
        # With no ids to go by, only what has not been moved aside can be of the latest.
        counting = [
            evidence
            for evidence in of_this_run
            if evidence.attempt == attempt.id
            and (attempt.id != UNRECORDED or evidence.folder in self._by_folder)
        ]
        if own and not own.record and (not counting or attempt.id == UNRECORDED):
            found: Evidence | None = own
        elif counting:
            found = own if own and any(own is evidence for evidence in counting) else counting[-1]
        else:
            found = own or self._by_run.get(run.name)
        if not found:
            return None
        self._claimed.add(found.folder)
        return _refused(found, run, attempt) or found

    def other_evidence(self, run: RunSpec, attempt: Attempt, counted: Evidence | None) -> list[Evidence]:
        """Of the same run, at another time, on the same cluster."""
        return [
            evidence
            for evidence in self._by_digest[run.workload_digest]
            if evidence is not counted
            and evidence.record
            and not evidence.record.cluster.identity.differs_from(attempt.cluster)
        ]

    def folder_of(self, run: ReportedRun) -> str | None:
        """That of the very evidence which this entry of a report was judged by."""
        for found in reversed(self._by_digest.get(run.workload_digest or "", ())):
            if found.record and found.record.finished_at == (run.finished_at or ""):
                return found.folder
        own = self._by_folder.get(run.namespace or "")
        return own.folder if own and own.log and not own.record and run.evidence == "log-only" else None

    @property
    def is_empty(self) -> bool:
        """Whether nothing in it is evidence, of any bundle."""
        has_runs = any(evidence.record or evidence.log for evidence in self._by_folder.values())
        return not (has_runs or self._attempts)

    def unclaimed(self) -> list[str]:
        """The folders that no run has asked for."""
        return [
            name
            for name, evidence in self._by_folder.items()
            if name not in self._claimed and (evidence.record or evidence.log)
        ]


def _refused(found: Evidence, run: RunSpec, attempt: Attempt) -> Evidence | None:
    if not (record := found.record):
        if found.log and attempt.earlier_logs and log_hash(found.log) in attempt.earlier_logs:
            return Evidence(
                found.folder,
                refusal=f"it was saved before the attempt {attempt.id}",
                refusal_code="evidence-stale",
            )
        return None
    if record.workload_digest != run.workload_digest:
        digests = f"{record.workload_digest[:19]}, and this run is {run.workload_digest[:19]}"
        return Evidence(found.folder, refusal=f"it is of another workload ({digests})")
    if found.attempt != attempt.id:
        refusal = f"it is of the attempt {found.attempt}, and the attempt {attempt.id} left none"
        return Evidence(found.folder, refusal=refusal, refusal_code="evidence-stale")
    if record.cluster.identity.differs_from(attempt.cluster):
        return Evidence(
            found.folder, refusal=f"it is of another cluster, {record.cluster.identity.describe()}"
        )
    return None


def _folders(root: Path) -> list[Path]:
    try:
        paths = root.iterdir() if root.is_dir() else ()
        return sorted(path for path in paths if not path.name.startswith(".") and path.is_dir())
    except OSError as error:
        raise os_error(root, "read it", error) from None


def read_evidence(folder: Path, name: str) -> Evidence:
    """One broken folder must not keep a fleet from being judged, so its error becomes its verdict."""
    try:
        if folder.is_symlink():
            raise link_refused(folder)
        log = launcher_log_in(folder)
        path = inside(folder, RECORD)
        return Evidence(name, read_record(path) if path.is_file() else None, log)
    except InputError as error:
        found = error.diagnostics[0]
        return Evidence(name, refusal=f"{Path(found.at.file).name}: {found.message}")
