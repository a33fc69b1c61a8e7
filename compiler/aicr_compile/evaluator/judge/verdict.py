"""Judges one run against what was demanded of it."""

import math
import operator
from collections.abc import Iterable
from typing import NamedTuple

from .model import FAIL, INCONCLUSIVE, NOTE, PASS, Demand, Finding, Header, Rank, Row, Run, overall
from .reader import read_log
from .transport import detail_patterns, is_network, judge_transport

OPERATORS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}
REPORTED_FAILURE = "the benchmark or mpirun reported a failure"
_WHOLE_LOG = (
    "Save the launcher's whole log; `kubectl logs` returns only what the kubelet has not rotated away."
)


class Judgement(NamedTuple):
    verdict: str
    busbw: float | None
    findings: list[Finding]
    run: Run


def judge_log(chunks: Iterable[bytes], demand: Demand) -> Judgement:
    run, runs = read_log(chunks, detail_patterns(demand.transport))
    if not (run.preamble or run.ranks or run.in_table or run.failures or run.networks or run.channels):
        nothing = Finding(
            INCONCLUSIVE,
            "the log holds no nccl-tests output",
            "Check that this is the launcher's log.",
            (run.last,) if run.last else (),
        )
        return Judgement(INCONCLUSIVE, None, [nothing], run)
    busbw, bandwidth = _bandwidth(run, demand)
    findings = [
        *_completion(run),
        *_data(run),
        *_participants(run, demand),
        *judge_transport(run, demand.transport),
        *bandwidth,
    ]
    if runs > 1:
        findings.append(Finding(NOTE, f"the log holds {runs} runs, and the last one counts"))
    return Judgement(overall(findings), busbw, findings, run)


def size_in_words(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size} B"


def _completion(run: Run) -> list[Finding]:
    if run.failures:
        timed_out = run.exit_status == 124  # from timeout(1)
        message = "mpirun did not finish before its deadline" if timed_out else REPORTED_FAILURE
        advice = (
            "Start from the first NCCL WARN or failure line, then read the workers' logs and their nodes' "
            "dmesg."
        )
        return [
            Finding(
                FAIL, message, advice, tuple(sorted({*run.warnings[:2], *run.failures[:2], run.failures[-1]}))
            )
        ]
    if not run.finished:
        return [
            Finding(
                INCONCLUSIVE,
                "the log ends before the run's footer",
                _WHOLE_LOG,
                (run.last,) if run.last else (),
            )
        ]
    processes = {(rank.host, rank.pid) for rank in run.ranks.values()}
    for (process, _, _), said in run.networks.items():
        if run.average and said.line > run.average.line and process not in processes:
            return [
                Finding(
                    INCONCLUSIVE,
                    "another run began after this one, and the log ends in it",
                    _WHOLE_LOG,
                    (said,),
                )
            ]
    if run.gap:
        return [Finding(INCONCLUSIVE, "part of the log was lost", _WHOLE_LOG, (run.gap,))]
    if run.overflowed:
        return [
            Finding(
                INCONCLUSIVE,
                "the log holds more distinct facts than the reader keeps",
                "Run fewer cycles or ranks.",
            )
        ]
    return []


def _data(run: Run) -> list[Finding]:
    corrupt = [
        line for row in run.rows if row.corrupt and (row.whole or not run.finished) for line in row.lines
    ][:3]
    if run.out_of_bounds and not run.out_of_bounds[0]:
        corrupt.append(run.out_of_bounds[1])
    if corrupt:
        return [
            Finding(
                FAIL,
                "the all-reduce returned wrong values",
                "Check these nodes' GPUs and links for ECC, Xid and CRC errors.",
                tuple(corrupt),
            )
        ]
    unchecked = [line for row in run.rows if not row.checked for line in row.lines][:1]
    if run.header and not run.header.validates:
        unchecked.insert(0, run.header.quote)
    if unchecked:
        return [
            Finding(
                INCONCLUSIVE,
                "the results were not checked for wrong values",
                "Run the benchmark with -c 1.",
                tuple(unchecked),
            )
        ]
    if not run.finished:
        return []
    if broken := [line for row in run.rows if not row.whole for line in row.lines][:3]:
        return [Finding(INCONCLUSIVE, "a row of the table cannot be read whole", _WHOLE_LOG, tuple(broken))]
    return (
        [Finding(PASS, "the run finished with no wrong values", "", (run.out_of_bounds[1],))]
        if run.out_of_bounds and run.rows
        else []
    )


def _participants(run: Run, demand: Demand) -> list[Finding]:
    ranks = list(run.ranks.values())
    firsts = {rank.host: rank.quote for rank in reversed(ranks)}
    lines = tuple(sorted(firsts.values())[:4])
    check = "Check mpirun's hostfile and -np, and that the benchmark was built with MPI."
    if len({rank.group for rank in ranks}) > 1:
        other = next(rank.quote for rank in ranks if rank.group != ranks[0].group)
        return [
            Finding(
                FAIL,
                "the ranks are split into several communicators",
                "Unset NCCL_TESTS_SPLIT and its mask.",
                (ranks[0].quote, other),
            )
        ]
    least = max(demand.ranks or 0, len(ranks), demand.hosts)
    for item, said in run.communicators.items():
        if item.ranks < least:
            return [Finding(FAIL, f"the communicator has {item.ranks} rank(s), not {least}", check, (said,))]
        # Under MNNVL, nNodes counts NVLink domains.
        if item.nodes is not None and item.nodes < demand.hosts and not item.mnnvl and not run.cliques:
            return [
                Finding(
                    FAIL, f"the communicator spans {item.nodes} host(s), not {demand.hosts}", check, (said,)
                )
            ]
    if not run.ranks_are_whole:
        return [Finding(INCONCLUSIVE, "the list of ranks and hosts is missing or cut", _WHOLE_LOG, lines)]
    found = f"{len(ranks)} rank(s) on {len(firsts)} host(s)"
    wanted = (f"{demand.ranks} ranks on " if demand.ranks else "") + f"{demand.hosts} hosts"
    if len(firsts) < demand.hosts or len(ranks) < (demand.ranks or 0):
        return [Finding(FAIL, f"the run had {found}, not {wanted}", check, lines)]
    if len(firsts) > demand.hosts or len(ranks) > (demand.ranks or len(ranks)):
        return [
            Finding(
                INCONCLUSIVE,
                f"the log is of another workload: {found}, not {wanted}",
                "Check that it is this run's log.",
                lines,
            )
        ]
    return [Finding(PASS, f"{found} took part", "", lines[:2])]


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


def _bandwidth(run: Run, demand: Demand) -> tuple[float | None, list[Finding]]:
    findings = []
    if not run.header:
        findings.append(
            Finding(INCONCLUSIVE, "the run's header is missing, so its largest size is not known", _WHOLE_LOG)
        )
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
            Finding(INCONCLUSIVE, "the table has no bandwidth for the largest size", _WHOLE_LOG, lines),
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


def culprit(run: Run, demand: Demand) -> Rank | None:
    """The one GPU that the log blames, if there is one: by a CUDA error, or as alone on another network."""
    accused = set(run.gpu_errors)
    if accepted := demand.transport.get("networks"):
        accused |= {
            (process, device) for process, device, name in run.networks if not is_network(name, accepted)
        }
    blamed: set[Rank] = set()
    for process, device in accused:
        ranks = [rank for rank in run.ranks.values() if (rank.host, rank.pid) == process]
        found = [rank for rank in ranks if device in (None, rank.device)]
        if not found:
            return None
        if len(found) == 1 or not any(key[0] == process and key[1] is not None for key in accused):
            blamed.update(found)
    return blamed.pop() if len(blamed) == 1 else None
