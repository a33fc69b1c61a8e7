"""Holds one benchmark against what was demanded of it: its end, its data and its ranks."""

from aicr_compile.evaluator.findings import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    THIS_RUNS_LOG,
    WHOLE_LOG,
    Finding,
    lacks,
    log_gap,
    no_log,
)
from aicr_compile.evaluator.parsers.ending import judge_ending
from aicr_compile.evaluator.parsers.interface import Output, Reading
from aicr_compile.evaluator.parsers.nccl.bandwidth import curve_of, read_bandwidth
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark
from aicr_compile.evaluator.parsers.nccl.blame import culprit
from aicr_compile.evaluator.parsers.nccl.choice import CHECK_FOR_ERRORS, choose
from aicr_compile.evaluator.parsers.nccl.collectives import COLLECTIVES
from aicr_compile.evaluator.parsers.nccl.transport import detail_patterns, judge_transport
from aicr_compile.evaluator.parsers.nccl.within_node import judge_loopback, judge_peer_access
from aicr_compile.formats.demand import USUAL_COLLECTIVE, WITHIN_NODE, Demand

_CHECK_LAUNCH = "Check mpirun's hostfile and -np, and that the benchmark was built with MPI."


def read_benchmark(output: Output, demand: Demand) -> Reading:
    """The last run of the demanded collective in the log."""
    if output.log is None:
        return Reading({}, [no_log("the launcher")])
    collective = demand.collective or USUAL_COLLECTIVE
    benchmark, about_the_rest = choose(output.log, collective, detail_patterns(demand.transport))
    figures, bandwidth = read_bandwidth(benchmark, collective, demand)
    if benchmark.began:
        findings = [
            *_completion(benchmark),
            *_data(benchmark, collective),
            *_participants(benchmark, demand),
            *_path(benchmark, demand),
            *bandwidth,
        ]
    else:
        advice = "Check that this is the launcher's log."
        findings = [
            lacks("output-missing", "the log holds no nccl-tests output", advice, benchmark.last_line)
        ]
    findings += about_the_rest
    benchmark.signs.note_exit(output.exit)
    return Reading(
        figures,
        findings,
        judge_ending(benchmark.signs, benchmark.began, benchmark.finished, benchmark.warnings[:2]),
        benchmark.signs.exit_status,
        curve=curve_of(benchmark),
        ranks=list(benchmark.ranks.values()),
        library_version=benchmark.version,
        culprit=culprit(benchmark, demand.transport),
    )


def _path(benchmark: Benchmark, demand: Demand) -> list[Finding]:
    if demand.setting(WITHIN_NODE) == "peer":
        return judge_peer_access(benchmark)
    if not demand.transport:
        return []
    return (judge_loopback if demand.setting(WITHIN_NODE) else judge_transport)(benchmark, demand.transport)


def _completion(benchmark: Benchmark) -> list[Finding]:
    if not benchmark.finished:
        return [lacks("log-cut", "the log ends before the run's footer", WHOLE_LOG, benchmark.last_line)]
    processes = {(rank.host, rank.pid) for rank in benchmark.ranks.values()}
    for (process, _, _), said in benchmark.networks.items():
        if benchmark.average and said.line > benchmark.average.line and process not in processes:
            message = "another run began after this one, and the log ends in it"
            return [Finding("log-cut", INCONCLUSIVE, message, WHOLE_LOG, (said,))]
    if benchmark.gap:
        return [log_gap((benchmark.gap,))]
    if benchmark.overflowed:
        message = "the log holds more distinct facts than the reader keeps"
        return [Finding("log-overflow", INCONCLUSIVE, message, "Run fewer cycles or ranks.")]
    return []


def _data(benchmark: Benchmark, collective: str) -> list[Finding]:
    rows = benchmark.rows
    footer = benchmark.out_of_bounds
    if wrong := benchmark.wrong_values:
        message = f"the {collective.replace('_', '-')} returned wrong values"
        return [Finding("wrong-values", FAIL, message, CHECK_FOR_ERRORS, wrong)]
    needs_both = COLLECTIVES[collective].checks_in_place
    unchecked = [
        row.lines[0] for row in rows if not row.checked or (needs_both and row.checked_in_place is False)
    ]
    del unchecked[1:]
    if benchmark.header and not benchmark.header.validates:
        unchecked.insert(0, benchmark.header.quote)
    if unchecked:
        message = "the results were not checked for wrong values"
        return [
            Finding(
                "values-unchecked", INCONCLUSIVE, message, "Run the benchmark with -c 1.", tuple(unchecked)
            )
        ]
    if not (footer and benchmark.finished and rows):
        return []
    if broken := [line for row in rows if not row.whole for line in row.lines][:3]:
        return [lacks("row-unreadable", "a row of the table cannot be read whole", WHOLE_LOG, tuple(broken))]
    return [Finding("values-right", PASS, "the run finished with no wrong values", "", (footer.quote,))]


def _participants(benchmark: Benchmark, demand: Demand) -> list[Finding]:
    ranks = list(benchmark.ranks.values())
    if other := next((rank for rank in ranks if rank.group != ranks[0].group), None):
        message = "the ranks are split into several communicators"
        advice = "Unset NCCL_TESTS_SPLIT and its mask."
        return [Finding("ranks-split", FAIL, message, advice, (ranks[0].quote, other.quote))]
    if small := _small_communicator(benchmark, demand):
        return [small]
    machines = benchmark.machines()
    first_of_host = {machines[rank.number]: rank.quote for rank in reversed(ranks)}
    hosts = len(first_of_host)
    lines = tuple(sorted(first_of_host.values())[:4])
    if not benchmark.ranks_are_whole:
        return [lacks("ranks-unlisted", "the list of ranks and hosts is missing or cut", WHOLE_LOG, lines)]
    found = f"{len(ranks)} rank(s) on {hosts} host(s)"
    wanted = (f"{demand.ranks} ranks on " if demand.ranks else "") + f"{demand.hosts} hosts"
    if (
        hosts < demand.hosts <= len(ranks)
        and len(ranks) >= (demand.ranks or 0)
        and _may_share_names(benchmark, hosts)
    ):
        message = "some hosts seem to share a name, so they cannot be counted"
        return [
            lacks("ranks-unlisted", message, "Give each host its own name, or set NCCL_DEBUG=INFO.", lines)
        ]
    if hosts < demand.hosts or len(ranks) < (demand.ranks or 0):
        return [Finding("too-few-ranks", FAIL, f"the run had {found}, not {wanted}", _CHECK_LAUNCH, lines)]
    if hosts > demand.hosts or len(ranks) > (demand.ranks or len(ranks)):
        message = f"the log is of another workload: {found}, not {wanted}"
        return [Finding("other-workload", INCONCLUSIVE, message, THIS_RUNS_LOG, lines)]
    return [Finding("ranks-complete", PASS, f"{found} took part", "", lines[:2])]


def _may_share_names(benchmark: Benchmark, hosts: int) -> bool:
    gpus = [(rank.host, rank.bus, rank.device) for rank in benchmark.ranks.values()]
    return len(set(gpus)) < len(gpus) or any((item.nodes or 0) > hosts for item in benchmark.communicators)


def _small_communicator(benchmark: Benchmark, demand: Demand) -> Finding | None:
    least = max(demand.ranks or 0, len(benchmark.ranks), demand.hosts)
    for communicator, said in benchmark.communicators.items():
        if communicator.ranks < least:
            message = f"the communicator has {communicator.ranks} rank(s), not {least}"
            return Finding("too-few-ranks", FAIL, message, _CHECK_LAUNCH, (said,))
        counts_hosts = not communicator.mnnvl and not benchmark.cliques  # and not NVLink domains
        if counts_hosts and communicator.nodes is not None and communicator.nodes < demand.hosts:
            message = f"the communicator spans {communicator.nodes} host(s), not {demand.hosts}"
            return Finding("too-few-ranks", FAIL, message, _CHECK_LAUNCH, (said,))
    return None
