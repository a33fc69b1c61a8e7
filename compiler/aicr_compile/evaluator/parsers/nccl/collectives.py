"""What tells one of nccl-tests' collectives from another."""

from collections.abc import Callable
from typing import NamedTuple


class Collective(NamedTuple):
    """Its program is NAME_perf."""

    reduces: bool  # its rows name a reduction
    checks_in_place: bool  # otherwise that half's #wrong is always N/A
    bus_factor: Callable[[int], float]  # busbw over algbw, by the number of ranks


COLLECTIVES = {
    "all_reduce": Collective(True, True, lambda ranks: 2 * (ranks - 1) / ranks),
    "all_gather": Collective(False, True, lambda ranks: (ranks - 1) / ranks),
    "reduce_scatter": Collective(True, True, lambda ranks: (ranks - 1) / ranks),
    "alltoall": Collective(False, False, lambda ranks: (ranks - 1) / ranks),
    "sendrecv": Collective(True, False, lambda ranks: 1),
}
