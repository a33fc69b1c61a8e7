"""Finds the bandwidths at the largest size, once it is sure that the table is of the demanded benchmark."""

import math

from aicr_compile.core.sizes import size_in_words
from aicr_compile.evaluator.findings import INCONCLUSIVE, NOTE, THIS_RUNS_LOG, WHOLE_LOG, Finding, lacks
from aicr_compile.evaluator.parsers.interface import Figure
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark, Header, Row
from aicr_compile.evaluator.parsers.nccl.collectives import COLLECTIVES, Collective
from aicr_compile.formats.demand import Demand

_ADVICE = "Check that GPUDirect RDMA is on, that every fabric device is up, and the links' error counters."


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


def _largest_rows(benchmark: Benchmark) -> list[Row]:
    if benchmark.header:
        floor = _size_before_last(
            benchmark.header, benchmark.reduced[0] if benchmark.reduced else benchmark.header.max_bytes
        )
    elif benchmark.finished:  # with the head lost, the footer shows that the last row was the largest
        floor = 0
    else:
        return []
    largest = max((row.size for row in benchmark.rows), default=0)
    return [row for row in benchmark.rows if row.size == largest > floor]


def read_bandwidth(
    benchmark: Benchmark, collective: str, demand: Demand
) -> tuple[dict[str, list[Figure]], list[Finding]]:
    """A figure for each cycle, by metric. Where there is none, a finding says why."""
    if foreign := _other_size(benchmark, demand) or other_collective(benchmark, collective):
        return {}, [foreign]
    findings = []
    if not benchmark.header:
        message = "the run's header is missing, so its largest size is not known"
        findings.append(lacks("header-missing", message, WHOLE_LOG))
    if benchmark.reduced:
        size, said = benchmark.reduced
        message = f"GPU memory was short, so the largest size was lowered to {size_in_words(size)}"
        advice = "Free the GPUs' memory, or lower maxBytes."
        findings.append(
            Finding("size-lowered", INCONCLUSIVE if demand.max_bytes else NOTE, message, advice, (said,))
        )
    rows = _largest_rows(benchmark)
    if not rows or not all(math.isfinite(row.busbw) for row in rows):
        lines = next((row.lines for row in reversed(rows or benchmark.rows)), ())
        message = "the table has no bandwidth for the largest size"
        return {}, [*findings, lacks("bandwidth-missing", message, WHOLE_LOG, lines)]
    figures = {"busbw": [_figure("bus bandwidth", row.busbw, row) for row in rows]}
    if any(limit["metric"] == "algbw" for limit in demand.limits) and all(
        math.isfinite(row.algbw) for row in rows
    ):
        figures["algbw"] = [_figure("algorithm bandwidth", row.algbw, row) for row in rows]
    return figures, findings


def curve_of(benchmark: Benchmark) -> dict[int, float]:
    """The worst bus bandwidth at each size."""
    worst: dict[int, float] = {}
    for row in benchmark.rows:
        if 0 <= row.busbw < 1e12:
            worst[row.size] = min(row.busbw, worst.get(row.size, row.busbw))
    return worst


def _figure(name: str, value: float, row: Row) -> Figure:
    return Figure(value, f"{name} at {size_in_words(row.size)} is {value:.2f} GB/s", _ADVICE, row.lines)


def _other_size(benchmark: Benchmark, demand: Demand) -> Finding | None:
    header = benchmark.header
    if not header or not demand.max_bytes or header.max_bytes == demand.max_bytes:
        return None
    message = (
        f"the log is of another workload: its largest size is {size_in_words(header.max_bytes)}, "
        f"not {size_in_words(demand.max_bytes)}"
    )
    return Finding("other-workload", INCONCLUSIVE, message, THIS_RUNS_LOG, (header.quote,))


def other_collective(benchmark: Benchmark, name: str) -> Finding | None:
    """That this benchmark is not a run of the collective of that name, if that shows."""
    advice = f"Run {name}_perf."
    if (
        benchmark.program
        and f"{name}_perf" not in benchmark.program[0]
        and (benchmark.header or benchmark.rows)
    ):
        program, said = benchmark.program
        return Finding(
            "other-collective", INCONCLUSIVE, f"the log is of {program}, not {name}_perf", advice, (said,)
        )
    for row in benchmark.rows:
        if not row.whole:
            continue
        if not _could_be(row, COLLECTIVES[name], benchmark):
            message = f"the table is that of another collective than {name.replace('_', '-')}"
            return Finding("other-collective", INCONCLUSIVE, message, advice, row.lines)
    return None


def _could_be(row: Row, collective: Collective, benchmark: Benchmark) -> bool:
    """Older logs do not name their program, and old tables of a collective may have no redop at all."""
    if row.rooted or (row.reduces != collective.reduces and (row.reduces or collective.checks_in_place)):
        return False
    if benchmark.program:
        return True
    if row.checked_in_place and not collective.checks_in_place:
        return False
    one_group = len({rank.group for rank in benchmark.ranks.values()}) == 1
    if row is not benchmark.rows[-1] or not (one_group and benchmark.ranks_are_whole and row.algbw >= 1):
        return True

    def has_factor_of(other: Collective) -> bool:
        return math.isclose(row.busbw / row.algbw, other.bus_factor(len(benchmark.ranks)), rel_tol=0.02)

    return has_factor_of(collective) or not any(map(has_factor_of, COLLECTIVES.values()))
