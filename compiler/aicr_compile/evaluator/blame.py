"""Which GPU a log blames, and which card of which node that is."""

import re

from aicr_compile.core.located import Json
from aicr_compile.evaluator.judge.model import Demand, Rank, Run
from aicr_compile.evaluator.judge.transport import is_network
from aicr_compile.evaluator.pods import workers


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


def locate_gpu(rank: Rank, record: Json) -> Json | None:
    """By PCI bus id, from the list that the worker printed. A device number may differ inside a pod."""
    pods = [pod for pod in workers(record) if pod.get("hostname") == rank.host]
    wanted = _bus(rank.bus)
    if len(pods) != 1 or not wanted:
        return None
    # An old log gives the bus alone, which must then be the only one of its number.
    same = [
        gpu for gpu in pods[0].get("gpus", ()) if (bus := _bus(gpu["busId"])) and wanted in (bus, bus[1:2])
    ]
    return {"node": pods[0]["node"], "uuid": same[0]["uuid"]} if len(same) == 1 else None


def _bus(text: str) -> tuple[int, ...]:
    match = re.fullmatch(r"0x([0-9a-f]+)|([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)(?:\.[0-9a-f])?", text.lower())
    return tuple(int(part, 16) for part in match.groups() if part) if match else ()
