"""Which GPU a log blames."""

from aicr_compile.evaluator.parsers.interface import Rank
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark
from aicr_compile.evaluator.parsers.nccl.transport import is_wrong_network
from aicr_compile.formats.demand import Transport


def culprit(benchmark: Benchmark, transport: Transport | None) -> Rank | None:
    """The one GPU that the log blames, if there is one: by a CUDA error, or as alone on another network."""
    accused = set(benchmark.gpu_errors)
    if transport and transport.get("networks"):
        accused |= {
            (process, device)
            for process, device, name in benchmark.networks
            if is_wrong_network(name, transport)
        }
    blamed: set[Rank] = set()
    for process, device in accused:
        ranks = [rank for rank in benchmark.ranks.values() if (rank.host, rank.pid) == process]
        found = [rank for rank in ranks if device in (None, rank.device)]
        if not found:
            return None
        if len(found) == 1 or not any(key[0] == process and key[1] is not None for key in accused):
            blamed.update(found)
    return blamed.pop() if len(blamed) == 1 else None
