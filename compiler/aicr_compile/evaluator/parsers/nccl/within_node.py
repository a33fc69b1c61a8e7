"""Decides what carried a collective between the GPUs of one node."""

from aicr_compile.evaluator.findings import FAIL, PASS, Finding, Quote, lacks
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark
from aicr_compile.evaluator.parsers.nccl.traffic import NEED_INFO
from aicr_compile.evaluator.parsers.nccl.transport import judge_transport
from aicr_compile.formats.demand import Transport


def judge_peer_access(benchmark: Benchmark) -> list[Finding]:
    """PCIe prints the same lines as NVLink, so only the floor tells those two apart."""
    advice = "Check the NVLinks with gpu-health, and that ACS or the IOMMU does not forbid peer access."
    if detour := _detour(benchmark, "P2P/", "peer access", advice):
        return [detour]
    touched = {rank for channel in benchmark.channels for rank in (channel.sender, channel.receiver)}
    if not touched or not touched >= benchmark.ranks.keys():
        return [
            lacks("transport-unproven", "no proof of peer access: no P2P channel touches some GPU", NEED_INFO)
        ]
    message = f"peer access carried the traffic between all {len(touched)} GPUs"
    return [Finding("transport-proven", PASS, message, "", (min(benchmark.channels.values()),))]


def judge_loopback(benchmark: Benchmark, proof: Transport) -> list[Finding]:
    """As between hosts, where each GPU counts as one."""
    advice = "Check that NCCL_P2P_DISABLE and NCCL_SHM_DISABLE reach the ranks."
    if detour := _detour(benchmark, "NET/", "the node's NICs", advice):
        return [detour]
    network_only = proof.copy()
    network_only.pop("nvlink", None)
    return judge_transport(benchmark, network_only, each_gpu_apart=True)


def _detour(benchmark: Benchmark, wanted: str, name: str, advice: str) -> Finding | None:
    others: dict[str, Quote] = {}
    for channel, said in benchmark.channels.items():
        if not channel.via.startswith(wanted):
            others.setdefault(channel.via.partition("/")[0], said)
    if not others:
        return None
    message = f"{', '.join(sorted(others))}, and not {name}, carried traffic between GPUs"
    return Finding("wrong-transport", FAIL, message, advice, tuple(sorted(others.values())[:3]))
