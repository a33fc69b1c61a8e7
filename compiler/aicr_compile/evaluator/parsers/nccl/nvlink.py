"""Decides whether NVLink carried the traffic between hosts."""

from collections.abc import Iterable

from aicr_compile.evaluator.findings import FAIL, PASS, Finding, Quote
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark
from aicr_compile.evaluator.parsers.nccl.traffic import Traffic, few, network_of, unproven

_CHECK_NVLINK = (
    "Check that the nodes share one NVLink clique, that the IMEX channel was claimed, and NCCL_MNNVL_ENABLE."
)


def judge_nvlink(benchmark: Benchmark, traffic: Traffic, name: str) -> Finding:
    """It takes one clique of all ranks, and channels over it that join every host."""

    def wrong(message: str, lines: Iterable[Quote]) -> Finding:
        return Finding("wrong-transport", FAIL, message, _CHECK_NVLINK, few(lines))

    if traffic.net:
        networks = ", ".join(sorted({str(network_of(channel)) for channel in traffic.net}))
        return wrong(
            f"the network {networks}, not {name}, carried traffic between hosts", traffic.net.values()
        )
    if off := [said for item, said in benchmark.communicators.items() if item.mnnvl is False]:
        return wrong("NVLink between hosts is off (MNNVL 0)", off)
    ranks = max([len(benchmark.ranks), *(item.ranks for item in benchmark.communicators)])
    if small := [said for size, said in benchmark.cliques.items() if size < ranks]:
        return wrong(f"an NVLink clique holds fewer than all {ranks} ranks", small)
    if set(benchmark.cliques) != {ranks}:
        return unproven(name, "no line shows one NVLink clique of all ranks")
    if not traffic.joins_all_hosts(traffic.nvlink):
        return unproven(name, "no P2P/MNNVL channel joins the hosts")
    message = f"NVLink carried the traffic between hosts, in one clique of {ranks} ranks"
    lines = (benchmark.cliques[ranks], min(traffic.nvlink.values()))
    return Finding("transport-proven", PASS, message, "", lines)
