"""CSV: the nodes of a sweep, or else the runs."""

import csv
import io

from aicr_compile.core.located import Json
from aicr_compile.core.markup import printable


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = " ".join(printable(text).split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def render(report: Json) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    mark = "SIMULATED: " if report.get("simulated") else ""
    if "nodes" in report:
        writer.writerow(("name", "status", "reason"))
        writer.writerows(
            (_cell(node["name"]), node["status"], _cell(mark + node["reason"])) for node in report["nodes"]
        )
    else:
        writer.writerow(("name", "verdict", "busbw", "reason"))
        writer.writerows(
            (_cell(r["name"]), r["verdict"], r["metrics"]["busbw"], _cell(mark + "; ".join(r["reasons"])))
            for r in report["runs"]
        )
    return out.getvalue()
