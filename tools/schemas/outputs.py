"""What the tool writes: bundle.json, evidence and reports. Each schema is made from its typed model."""

import msgspec

from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import Bundle
from aicr_compile.formats.record import RunRecord
from aicr_compile.formats.report import Report
from aicr_compile.reports.report_diff import ReportDiff
from tools.schemas.words import Schema


def schema_of(model: type[msgspec.Struct]) -> Schema:
    """In draft 7, with the model itself at the top."""
    _, definitions = msgspec.json.schema_components([model], ref_template="#/definitions/{name}")
    top = {key: value for key, value in definitions.pop(model.__name__).items() if key != "title"}
    return top | {"definitions": definitions}


ATTEMPT, REPORT_DIFF = schema_of(Attempt), schema_of(ReportDiff)
BUNDLE, EVIDENCE, REPORT = schema_of(Bundle), schema_of(RunRecord), schema_of(Report)
