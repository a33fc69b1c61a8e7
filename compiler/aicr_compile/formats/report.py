from pathlib import Path

from aicr_compile.core.errors import input_error
from aicr_compile.core.files import read_json
from aicr_compile.core.located import Json
from aicr_compile.core.schema import check_data


def read_report(path: Path) -> Json:
    """The JSON report of a sweep."""
    report: Json = read_json(path)
    check_data("report", report, str(path))
    if "nodes" not in report:
        raise input_error(
            str(path),
            "this is not the report of a sweep",
            "use `evaluate --format json` on a bundle built with --sweep",
        )
    return report
