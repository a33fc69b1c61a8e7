"""Finds each run's evidence in an evidence folder."""

from pathlib import Path
from typing import NamedTuple

from aicr_compile.core.errors import InputError, input_error
from aicr_compile.core.files import inside, link_refused, os_error
from aicr_compile.formats.bundle import RunSpec
from aicr_compile.formats.files import read_record
from aicr_compile.formats.record import LAUNCHER_LOG, RECORD, RunRecord


class Evidence(NamedTuple):
    folder: str
    record: RunRecord | None = None  # run.json
    log: Path | None = None
    refusal: str = ""  # why this cannot count for the run


class EvidenceFolder:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise input_error(str(root), "no such evidence folder", "`run` and `collect` write one")
        try:
            paths = sorted(path for path in root.iterdir() if not path.name.startswith(".") and path.is_dir())
        except OSError as error:
            raise os_error(root, "read it", error) from None
        self._by_folder = {path.name: _read(path) for path in paths}
        self._claimed: set[str] = set()
        recorded = sorted(
            ((e.record, e) for e in self._by_folder.values() if e.record),
            key=lambda pair: pair[0].started_at,
        )
        self._by_digest = {
            record.workload_digest: evidence for record, evidence in recorded
        }  # the newest wins
        self._by_run = {record.run: evidence for record, evidence in recorded}

    def find(self, run: RunSpec) -> Evidence | None:
        own, digest = self._by_folder.get(run.namespace), run.workload_digest
        if own and (not own.record or own.record.workload_digest == digest):
            found: Evidence | None = own
        else:
            found = self._by_digest.get(digest) or own or self._by_run.get(run.name)
        if found:
            self._claimed.add(found.folder)
        if found and found.record and (other := found.record.workload_digest) != digest:
            refusal = f"it is of another workload ({other[:19]}, and this run is {digest[:19]})"
            return Evidence(found.folder, refusal=refusal)
        return found

    def unclaimed(self) -> list[str]:
        return [
            name
            for name, evidence in self._by_folder.items()
            if name not in self._claimed and (evidence.record or evidence.log)
        ]


def _read(folder: Path) -> Evidence:
    """One broken folder must not keep a fleet from being judged, so its error becomes its verdict."""
    try:
        if folder.is_symlink():
            raise link_refused(folder)
        logs = (inside(folder, name) for name in (LAUNCHER_LOG, f"{LAUNCHER_LOG}.gz"))
        log = next((path for path in logs if path.is_file()), None)
        if not (path := inside(folder, RECORD)).is_file():
            return Evidence(folder.name, None, log)
        record = read_record(path)
    except InputError as error:
        found = error.diagnostics[0]
        return Evidence(folder.name, refusal=f"{Path(found.at.file).name}: {found.message}")
    return Evidence(folder.name, record, log)
