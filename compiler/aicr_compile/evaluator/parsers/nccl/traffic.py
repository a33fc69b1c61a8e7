"""Sorts a benchmark's channels by what carried them between hosts: a network, or NVLink."""

from collections.abc import Iterable

from aicr_compile.evaluator.findings import Finding, Quote, lacks
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark, Channel, Machine

NEED_INFO = "Run with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT, and save the log from its first line."


def network_of(channel: Channel) -> str | None:
    """Its name, such as IB. None for a channel that uses no network."""
    return channel.via.split("/")[1] if channel.via.startswith("NET/") else None


def few(quotes: Iterable[Quote]) -> tuple[Quote, ...]:
    """The first three, in the log's order."""
    return tuple(sorted(set(quotes))[:3])


def unproven(transport: str, why: str) -> Finding:
    """A finding that the log does not prove this transport."""
    return lacks("transport-unproven", f"no proof of {transport}: {why}", NEED_INFO)


class Traffic:
    """With `each_gpu_apart`, every GPU counts as a host of its own."""

    def __init__(self, benchmark: Benchmark, each_gpu_apart: bool) -> None:
        self.benchmark = benchmark
        self._machines = benchmark.machines()
        self.between = "the GPUs" if each_gpu_apart else "hosts"
        if each_gpu_apart:
            self._machines = {number: (rank.host, number) for number, rank in benchmark.ranks.items()}
        self.net: dict[Channel, Quote] = {}
        self.nvlink: dict[Channel, Quote] = {}
        for channel, said in benchmark.channels.items():
            ends = self.ends(channel)
            # With the rank list lost, a network channel still shows which network it was.
            if channel.via.startswith("NET/") and len(ends) != 1:
                self.net[channel] = said
            elif channel.via.startswith("P2P/MNNVL") and len(ends) == 2:
                self.nvlink[channel] = said

    def ends(self, channel: Channel) -> set[Machine]:
        """The one or two hosts that it joins. Empty where a rank is not listed."""
        ends = [self._machines.get(number) for number in (channel.sender, channel.receiver)]
        return set(filter(None, ends)) if all(ends) else set()

    def joins_all_hosts(self, channels: Iterable[Channel]) -> bool:
        """Whether every host is at an end of one of these."""
        joined = {host for channel in channels for host in self.ends(channel)}
        return bool(joined) and joined == set(self._machines.values())
