"""Finds the figure at the largest size, and holds it against the threshold."""

import math
import operator

from .model import FAIL, INCONCLUSIVE, NOTE, PASS, Demand, Finding, Header, Row, Run, lacks

OPERATORS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}


WHOLE_LOG = (
    "Save the launcher's whole log; `kubectl logs` returns only what the kubelet has not rotated away."
)


def size_in_words(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size} B"


def _size_before_last(header: Header, limit: int) -> int:
    """Rows round their size down, so the largest is known by being above the one before it."""
    size = header.min_bytes
    if not header.multiplies:
        steps = (limit - size) // header.step if header.step else 0
        return size + (steps - 1) * header.step if steps > 0 else size // 2
    before = size // 2
    while header.step > 1 and 0 < size * header.step <= limit:
        before, size = size, size * header.step
    return before if size else limit // max(header.step, 2)


def _largest_rows(run: Run) -> list[Row]:
    if run.header:
        floor = _size_before_last(run.header, run.reduced[0] if run.reduced else run.header.max_bytes)
    elif run.finished:  # with the head lost, the footer shows that the last row was the largest
        floor = 0
    else:
        return []
    largest = max((row.size for row in run.rows), default=0)
    return [row for row in run.rows if row.size == largest > floor]


def judge_bandwidth(run: Run, demand: Demand) -> tuple[float | None, list[Finding]]:
    findings = []
    if not run.header:
        findings.append(lacks("the run's header is missing, so its largest size is not known", WHOLE_LOG))
    elif demand.max_bytes not in (None, run.header.max_bytes):
        message = (
            f"the log is of another workload: its largest size is {size_in_words(run.header.max_bytes)}, "
            f"not {size_in_words(demand.max_bytes or 0)}"
        )
        return None, [Finding(INCONCLUSIVE, message, "Check that it is this run's log.", (run.header.quote,))]
    if run.program and "all_reduce" not in run.program[0] and (run.header or run.rows):
        return None, [
            Finding(
                INCONCLUSIVE,
                f"the log is of {run.program[0]}, not all_reduce_perf",
                "Run all_reduce_perf.",
                (run.program[1],),
            )
        ]
    if other := next((row for row in run.rows if not row.reduces), None):
        message = "the table's redop or root is that of another collective than all-reduce"
        return None, [Finding(INCONCLUSIVE, message, "Run all_reduce_perf.", other.lines)]
    if run.reduced:
        short = INCONCLUSIVE if demand.max_bytes else NOTE
        message = f"GPU memory was short, so the largest size was lowered to {size_in_words(run.reduced[0])}"
        findings.append(
            Finding(short, message, "Free the GPUs' memory, or lower maxBytes.", (run.reduced[1],))
        )
    rows = _largest_rows(run)
    if not rows or not all(math.isfinite(row.busbw) for row in rows):
        lines = rows[-1].lines if rows else run.rows[-1].lines if run.rows else ()
        return None, [
            *findings,
            lacks("the table has no bandwidth for the largest size", WHOLE_LOG, lines),
        ]
    row = min(rows, key=lambda row: row.busbw)  # with several cycles, the worst
    if demand.operator is None or demand.bound is None:
        return row.busbw, findings
    missed = [row for row in rows if not OPERATORS[demand.operator](row.busbw, demand.bound)]
    row = min(missed, key=lambda row: row.busbw, default=row)
    message = (
        f"bus bandwidth at {size_in_words(row.size)} is {row.busbw:.2f} GB/s, which "
        f"{'misses' if missed else 'meets'} {demand.operator} {demand.bound:.12g}"
    )
    advice = "Check that GPUDirect RDMA is on, that every fabric device is up, and the links' error counters."
    return row.busbw, [
        *findings,
        Finding(FAIL if missed else PASS, message, advice if missed else "", row.lines),
    ]
