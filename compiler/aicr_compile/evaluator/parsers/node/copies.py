"""Reads nvbandwidth's matrices. `Passed` means only that a test ran, so every cell becomes a figure."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, Finding, Quote
from aicr_compile.evaluator.parsers.documents import items, part, words
from aicr_compile.evaluator.parsers.gpus import RESEAT, Gpu, bus_id, identified, identifier, judge_count
from aicr_compile.evaluator.parsers.interface import Figure, Output, Reading
from aicr_compile.evaluator.parsers.transcript import MOST_GPUS, Transcript
from aicr_compile.evaluator.thresholds import meets
from aicr_compile.formats.demand import Demand

_DEVICE = re.compile(r"(\d{1,4}): .*?\(([0-9A-Fa-f:.]{7,20})\)")
_HARDWARE_ERRORS = {
    "h_errorFlag == 0": "a copy arrived corrupted",
    "_UNCORRECTABLE": "a copy hit an uncorrectable error",
}
_PEER_ADVICE = (
    "Check the NVLinks of these GPUs with gpu-health, and reseat the one that is common to the slow copies."
)


class _Cell(NamedTuple):
    gpus: tuple[Gpu, ...]
    figure: Figure


def read_copies(output: Output, demand: Demand) -> Reading:
    """The tests that have a threshold are required. With none, the first is, and others count if they ran."""
    transcript = Transcript(output, "nvbandwidth")
    has_result = False
    known = [metric["name"] for metric in demand.metrics]
    required = [limit["metric"] for limit in demand.limits] or known[:1]
    cells: dict[str, list[_Cell]] = {name: [] for name in required}
    gpus: list[Gpu] = []
    for document, said in transcript.json_documents():
        if not isinstance(root := part(document, "nvbandwidth"), dict):
            continue
        has_result = True
        gpus = _gpus(root, transcript.listed)
        if error := words(root.get("error")):
            transcript.add(_broken(error, transcript.line_at(transcript.text.find(error[:40])) or (said,)))
        if gpus:
            transcript.add(judge_count(len(gpus), demand.ranks, (said,)))
        for test in items(root, "testcases"):
            name = words(part(test, "name"))
            if name in known and not demand.limits:
                cells.setdefault(name, [])
        for name, found in cells.items():
            found += _read_test(name, root, gpus, transcript, quiet=bool(error))
    bad = [
        cell
        for limit in demand.limits
        for cell in cells[limit["metric"]]
        if not meets(cell.figure.value, limit["operator"], limit["bound"])
    ]
    common = (
        set(gpus).intersection(*(cell.gpus for cell in bad)) if bad and not transcript.has(FAIL) else set()
    )
    figures = {name: [cell.figure for cell in found] for name, found in cells.items()}
    return transcript.reading(
        has_result, transcript.listed or gpus, list(common) if len(common) == 1 else [], figures
    )


def _gpus(root: Any, listed: Sequence[Gpu]) -> list[Gpu]:
    """In CUDA's order, which need not be nvidia-smi's. Before v0.8 only a matrix tells how many there are."""
    driver = identifier(root.get("Driver Version"))
    matches = [_DEVICE.match(words(entry)) for entry in items(root, "GPU Device list")[:MOST_GPUS]]
    if matches and all(matches):
        return [identified(Gpu(int(m[1]), bus_id=bus_id(m[2]), driver=driver), listed) for m in matches if m]
    rows = (row for test in items(root, "testcases") for row in items(test, "bandwidth_matrix"))
    columns = max((len(row) for row in rows if isinstance(row, list)), default=0)
    return [Gpu(number, driver=driver) for number in range(min(columns, MOST_GPUS))]


def _broken(error: str, lines: tuple[Quote, ...]) -> Finding:
    for sign, meaning in _HARDWARE_ERRORS.items():
        if sign in error:
            advice = "Run dcgm-diag on this node, to find the GPU to replace."
            return Finding("copy-corrupt", FAIL, f"{meaning}: {error}", advice, lines)
    advice = "If CUDA did not start, look at the driver and at Fabric Manager."
    return Finding("tool-broke", INCONCLUSIVE, f"nvbandwidth stopped: {error}", advice, lines)


def _read_test(name: str, root: Any, gpus: Sequence[Gpu], transcript: Transcript, quiet: bool) -> list[_Cell]:
    """`quiet` says that an error already tells why a test did not run."""
    lines = transcript.line_at(transcript.text.find(f'"{name}"'))

    def doubt(why: str) -> None:
        advice = "Check that the GPUs have peer access, and the log."
        if not quiet:
            transcript.add(Finding("copy-untested", INCONCLUSIVE, f"{name} {why}", advice, lines))

    # One that errs is listed twice, first as Running.
    tests = [test for test in items(root, "testcases") if part(test, "name") == name]
    if not tests or part(tests[-1], "status") != "Passed":
        doubt(f"did not run: its status is {words(part(tests[-1], 'status'))}" if tests else "was not run")
    cells = []
    for test in tests:
        if part(test, "status") != "Passed":
            continue
        rows = _judged_rows(name, items(test, "bandwidth_matrix"), len(gpus))
        if not rows:
            doubt(f"has a matrix that does not fit {len(gpus)} GPU(s)")
        for ends, written in _places(name, rows, gpus):
            where = " and ".join(gpu.describe() for gpu in ends)
            if (value := _bandwidth(written)) is None:
                doubt(f"has no figure for {where}")
            else:
                statement = f"{name} is {value:.2f} GB/s for {where}"
                cells.append(
                    _Cell(ends, Figure(value, statement, _PEER_ADVICE if ends[1:] else RESEAT, lines))
                )
    return cells


def _is_between_peers(name: str) -> bool:
    return name.startswith("device_to_device")


def _judged_rows(name: str, matrix: list[Any], count: int) -> list[list[Any]]:
    """A test in both directions may stack three matrices: each direction, and then their total."""
    height = count if _is_between_peers(name) else 1
    heights = (height, 3 * height) if "bidirectional" in name else (height,)
    if len(matrix) in heights and all(isinstance(row, list) and len(row) == count for row in matrix):
        return matrix[-height:]
    return []


def _places(name: str, rows: list[list[Any]], gpus: Sequence[Gpu]) -> list[tuple[tuple[Gpu, ...], Any]]:
    """Each cell, with the GPUs that it is of."""
    if not _is_between_peers(name):
        return [((gpu,), written) for row in rows for gpu, written in zip(gpus, row, strict=True)]
    return [
        ((gpus[source], gpus[target]), written)
        for source, row in enumerate(rows)
        for target, written in enumerate(row)
        if source != target
    ]


def _bandwidth(written: Any) -> float | None:
    try:
        value = float(str(written))
    except ValueError:
        return None
    return value if math.isfinite(value) and value >= 0 else None
