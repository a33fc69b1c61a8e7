"""Stands in for each of nccl-tests' programs. The ranks really meet over MPI; the figures are simulated."""

import ctypes
import os
import socket
import sys
import time
from pathlib import Path

from tests.standins import nccl
from tests.standins.programs.hardware import this_node

# Open MPI 5's library finds its own libraries beside itself, so it is loaded from where it really is.
if (library := Path("/opt/amazon/openmpi/lib/libmpi.so.40")).is_symlink():
    ctypes.CDLL(str(library.resolve()), os.RTLD_GLOBAL)

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
# As in NCCL, what reaches a rank's environment decides. With none of these it falls back to sockets.
TRANSPORTS = (
    ("NCCL_NVLS_ENABLE", "1", "nvls"),
    ("FI_PROVIDER", "efa", "efa"),
    ("NCCL_FASTRAK_IFNAME", "eth1", "tcpxo"),  # from the host's profile
    ("NCCL_IB_HCA", "rocep", "roce"),
    ("NCCL_DEBUG", "INFO", "ib"),
)


def transport(hosts):
    if hosts == 1 and not (os.environ.get("NCCL_P2P_DISABLE") == os.environ.get("NCCL_SHM_DISABLE") == "1"):
        return "p2p"
    name = next((name for variable, value, name in TRANSPORTS if os.environ.get(variable) == value), "socket")
    return this_node().verbs if name == "ib" else name


def say(text):
    if WORLD.rank == 0:
        print(text, end="", flush=True)


def flood(host, megabytes):
    """Slowly enough for the kubelet to rotate the log several times."""
    for megabyte in range(megabytes):
        say("".join(f"{host}:100:200 [0] NCCL INFO {megabyte:04} {n:04} {'.' * 950}\n" for n in range(1024)))
        time.sleep(0.3)


def main():
    ranks = WORLD.allgather(
        (socket.gethostname(), this_node(), transport(len(set(WORLD.allgather(socket.gethostname())))))
    )
    if WORLD.allreduce(WORLD.rank) != sum(range(WORLD.size)):
        sys.exit("MPI's own all-reduce gave a wrong sum")
    nodes = {host: node for host, node, _ in ranks}
    chosen = {name for _, _, name in ranks}
    broken = [(host, node.broken_gpu) for host, node in nodes.items() if node.broken_gpu is not None]
    lines = nccl.log(
        chosen.pop() if len(chosen) == 1 else "socket",
        min(node.busbw for node in nodes.values()),
        list(nodes),
        WORLD.size // len(nodes) * int(sys.argv[sys.argv.index("-g") + 1]),
        broken[0] if broken else None,
        Path(sys.argv[1]).name.partition("_perf")[0],
    ).splitlines(keepends=True)
    say("".join(lines[:-10]))
    flood(ranks[0][0], max(node.debug_megabytes for node in nodes.values()))
    while WORLD.allreduce(this_node().stalls, MPI.LOR):
        time.sleep(0.5)
    say("".join(lines[-10:]))
    WORLD.barrier()
    return 3 if broken else 0


sys.exit(main())
