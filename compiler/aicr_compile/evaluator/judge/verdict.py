"""Judges one run against what was demanded of it."""

from collections.abc import Iterable
from typing import NamedTuple

from .bandwidth import WHOLE_LOG, judge_bandwidth
from .ending import judge_ending
from .model import FAIL, INCONCLUSIVE, NOTE, PASS, Demand, Finding, Run, lacks, led_by, overall
from .reader import read_log
from .transport import detail_patterns, judge_transport


class Judgement(NamedTuple):
    verdict: str
    busbw: float | None
    findings: list[Finding]
    run: Run
    ending: Finding | None  # the one of the findings that says why the run ended badly


def judge_log(chunks: Iterable[bytes], demand: Demand) -> Judgement:
    run, runs = read_log(chunks, detail_patterns(demand.transport))
    ending = judge_ending(run)
    if run.began:
        busbw, bandwidth = judge_bandwidth(run, demand)
        findings = [
            *_completion(run),
            *_data(run),
            *_participants(run, demand),
            *judge_transport(run, demand.transport),
            *bandwidth,
        ]
    else:
        last = (run.last,) if run.last else ()
        advice = "Check that this is the launcher's log."
        busbw, findings = None, [lacks("the log holds no nccl-tests output", advice, last)]
    if runs > 1:
        findings.append(Finding(NOTE, f"the log holds {runs} runs, and the last one counts"))
    findings = led_by(ending, findings)
    return Judgement(overall(findings), busbw, findings, run, ending)


def _completion(run: Run) -> list[Finding]:
    if not run.finished:
        return [lacks("the log ends before the run's footer", WHOLE_LOG, (run.last,) if run.last else ())]
    processes = {(rank.host, rank.pid) for rank in run.ranks.values()}
    for (process, _, _), said in run.networks.items():
        if run.average and said.line > run.average.line and process not in processes:
            return [
                Finding(
                    INCONCLUSIVE,
                    "another run began after this one, and the log ends in it",
                    WHOLE_LOG,
                    (said,),
                )
            ]
    if run.gap:
        return [lacks("part of the log was lost", WHOLE_LOG, (run.gap,))]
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
        return [lacks("a row of the table cannot be read whole", WHOLE_LOG, tuple(broken))]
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
        return [lacks("the list of ranks and hosts is missing or cut", WHOLE_LOG, lines)]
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
