"""run.json and reports on disk. Their models are apart from this, since the compiler may touch no file."""

import json
from pathlib import Path

from msgspec import UNSET

from aicr_compile.core.errors import input_error
from aicr_compile.core.files import read_json, write_atomically
from aicr_compile.core.model import read_model
from aicr_compile.formats.record import RECORD, RunRecord
from aicr_compile.formats.report import Report, report_from


def read_record(path: Path) -> RunRecord:
    """Raises InputError for a file that is not a run.json."""
    return read_model(RunRecord, "evidence", read_json(path), str(path))


def write_record(record: RunRecord, folder: Path) -> None:
    """Into a run's evidence folder."""
    write_atomically(folder / RECORD, json.dumps(record.as_json(), indent=2, sort_keys=True).encode() + b"\n")


def read_sweep_report(path: Path) -> Report:
    """The JSON report of a sweep."""
    report = report_from(read_json(path), str(path))
    if report.nodes is UNSET:
        hint = "use `evaluate --format json` on a bundle built with --sweep"
        raise input_error(str(path), "this is not the report of a sweep", hint)
    return report
