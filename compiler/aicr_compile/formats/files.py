"""Evidence and reports on disk. Their models are apart, since the compiler may touch no file."""

import json
from pathlib import Path

from msgspec import UNSET

from aicr_compile.core.errors import InputError, input_error
from aicr_compile.core.files import inside, read_json, write_atomically
from aicr_compile.core.jsonread import NotJson
from aicr_compile.core.model import read_model
from aicr_compile.formats.attempt import ATTEMPT_FILES, Attempt
from aicr_compile.formats.record import RECORD, RunRecord
from aicr_compile.formats.report import Report, report_from


def read_record(path: Path) -> RunRecord:
    """Raises InputError for a file that is not a run.json."""
    return read_model(RunRecord, "evidence", read_json(path), str(path))


def write_record(record: RunRecord, folder: Path) -> None:
    """Into a run's evidence folder."""
    write_atomically(folder / RECORD, json.dumps(record.as_json(), indent=2, sort_keys=True).encode() + b"\n")


def read_attempts(root: Path) -> list[Attempt]:
    """Those of an evidence folder. One that cannot be read is an error: it might be the latest."""
    return [
        read_model(Attempt, "attempt", read_json(inside(root, path.name)), str(path))
        for path in sorted(root.glob(ATTEMPT_FILES))
    ]


def write_attempt(attempt: Attempt, root: Path) -> None:
    """Into an evidence folder."""
    write_atomically(
        root / ATTEMPT_FILES.replace("*", attempt.id),
        json.dumps(attempt.as_json(), indent=2).encode() + b"\n",
    )


def read_report(path: Path) -> Report:
    """What `evaluate --format json` wrote."""
    hint = "`evaluate --format json` writes a report"
    try:
        data = read_json(path)
    except NotJson as error:
        raise InputError(found._replace(hint=hint) for found in error.diagnostics) from None
    if isinstance(data, dict) and "verdict" not in data:
        if "digest" in data:
            raise input_error(str(path), "this is a bundle's index, not a report", hint)
        if "runs" not in data:
            raise input_error(str(path), "this is not a report", hint)
    return report_from(data, str(path))


def read_sweep_report(path: Path) -> Report:
    """The JSON report of a sweep."""
    report = read_report(path)
    if report.nodes is UNSET:
        hint = "use `evaluate --format json` on a bundle built with --sweep"
        raise input_error(str(path), "this is not the report of a sweep or a campaign", hint)
    return report
