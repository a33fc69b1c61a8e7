"""The simulated hardware of the node that a container is on. These programs run inside the workload image."""

import json
from dataclasses import dataclass
from pathlib import Path

MOUNT = "/etc/simulated-hardware"
FILE = "node.json"


@dataclass
class Hardware:
    """The defaults give a healthy node."""

    name: str
    gpus: int = 8
    busbw: float = 900.0  # what a run with this node reaches
    verbs: str = "ib"  # what its RDMA devices speak
    broken_gpu: int | None = None
    stalls: bool = False  # the benchmark stops half-way, for as long as this holds
    seconds_to_answer: float = 0  # of a language model's server
    fails_requests: bool = False  # every second one, after the first few
    server_dies_once: bool = False  # as it first starts
    debug_megabytes: int = 0  # of NCCL's debug lines, in the middle of the table


def this_node():
    return Hardware(**json.loads(Path(MOUNT, FILE).read_text()))
