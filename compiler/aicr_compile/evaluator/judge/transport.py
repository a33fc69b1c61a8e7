"""Decides whether the demanded transport carried the traffic between hosts."""

import re
from collections.abc import Iterable
from typing import Any

from .model import FAIL, PASS, Channel, Finding, Process, Quote, Run, lacks

Proof = dict[str, Any]
_NEED_INFO = "Run with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT, and save the log from its first line."
_CHECK_FABRIC = (
    "Check the fabric's device plugin, driver and NCCL plugin on those hosts; NCCL WARN lines often say why."
)
_CHECK_NVLINK = (
    "Check that the nodes share one NVLink clique, that the IMEX channel was claimed, and NCCL_MNNVL_ENABLE."
)


def detail_patterns(proof: Proof) -> list[str]:
    return [detail["line"] for detail in proof.get("details", ())]


def is_network(name: str, patterns: Iterable[str]) -> bool:
    return any(re.fullmatch(pattern, name) for pattern in patterns)


def _network_of(channel: Channel) -> str | None:
    return channel.via.split("/")[1] if channel.via.startswith("NET/") else None


def _few(quotes: Iterable[Quote]) -> tuple[Quote, ...]:
    return tuple(sorted(set(quotes))[:3])


def _hosts(processes: Iterable[Process]) -> str:
    names = sorted({host for host, _ in processes})
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


class _Traffic:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.net: dict[Channel, Quote] = {}
        self.nvlink: dict[Channel, Quote] = {}
        for channel, said in run.channels.items():
            ends = self.ends(channel)
            # With the rank list lost, a network channel still shows which network it was.
            if channel.via.startswith("NET/") and len(ends) != 1:
                self.net[channel] = said
            elif channel.via.startswith("P2P/MNNVL") and len(ends) == 2:
                self.nvlink[channel] = said

    def ends(self, channel: Channel) -> set[str]:
        ranks = [self.run.ranks.get(number) for number in (channel.sender, channel.receiver)]
        return {rank.host for rank in ranks if rank} if all(ranks) else set()

    def joins_all_hosts(self, channels: Iterable[Channel]) -> bool:
        joined = {host for channel in channels for host in self.ends(channel)}
        return bool(joined) and joined == {rank.host for rank in self.run.ranks.values()}


def judge_transport(run: Run, proof: Proof) -> list[Finding]:
    traffic, nvlink = _Traffic(run), proof.get("nvlink")
    maybe_nvlink = traffic.nvlink or run.cliques or any(item.mnnvl for item in run.communicators)
    if nvlink == "required" or (nvlink == "allowed" and maybe_nvlink and not traffic.net):
        return _judge_nvlink(run, traffic, proof["name"])
    faults = _network_faults(run, traffic, proof)
    if traffic.nvlink and not nvlink:
        message = f"NVLink, not {proof['name']}, carried traffic between hosts"
        faults.insert(
            0,
            Finding(
                FAIL, message, "Set NCCL_MNNVL_ENABLE=0 to test the network.", _few(traffic.nvlink.values())
            ),
        )
    return faults or _network_proof(run, traffic, proof)


def _judge_nvlink(run: Run, traffic: _Traffic, name: str) -> list[Finding]:
    if traffic.net:
        networks = ", ".join(sorted({str(_network_of(channel)) for channel in traffic.net}))
        return [
            Finding(
                FAIL,
                f"the network {networks}, not {name}, carried traffic between hosts",
                _CHECK_NVLINK,
                _few(traffic.net.values()),
            )
        ]
    if off := [said for item, said in run.communicators.items() if item.mnnvl is False]:
        return [Finding(FAIL, "NVLink between hosts is off (MNNVL 0)", _CHECK_NVLINK, _few(off))]
    ranks = max([len(run.ranks), *(item.ranks for item in run.communicators)])
    if small := [said for size, said in run.cliques.items() if size < ranks]:
        return [
            Finding(FAIL, f"an NVLink clique holds fewer than all {ranks} ranks", _CHECK_NVLINK, _few(small))
        ]
    if set(run.cliques) != {ranks}:
        return [lacks(f"no proof of {name}: no line shows one NVLink clique of all ranks", _NEED_INFO)]
    if not traffic.joins_all_hosts(traffic.nvlink):
        return [lacks(f"no proof of {name}: no P2P/MNNVL channel joins the hosts", _NEED_INFO)]
    return [
        Finding(
            PASS,
            f"NVLink carried the traffic between hosts, in one clique of {ranks} ranks",
            "",
            (run.cliques[ranks], min(traffic.nvlink.values())),
        )
    ]


def _network_faults(run: Run, traffic: _Traffic, proof: Proof) -> list[Finding]:
    accepted, name = proof.get("networks", ()), proof["name"]
    chosen = {key: said for key, said in run.networks.items() if not is_network(key[2], accepted)}
    carried = {
        channel: said
        for channel, said in traffic.net.items()
        if not is_network(str(_network_of(channel)), accepted)
    }
    if chosen or carried:
        others = ", ".join(
            sorted({key[2] for key in chosen} | {str(_network_of(channel)) for channel in carried})
        )
        where = f" on {_hosts(key[0] for key in chosen)}" if chosen else ""
        lines = (*_few(chosen.values())[:2], *_few(carried.values())[:1], *run.warnings[:1])
        return [
            Finding(
                FAIL,
                f"NCCL used the network {others}{where}, where {name} was demanded",
                _CHECK_FABRIC,
                lines,
            )
        ]
    faults = []
    for detail in _details(run, traffic, proof):
        wrong = {
            key: (bad, said)
            for key, said in _readings(run, detail).items()
            if (bad := _misfits(key, detail, traffic))
        }
        if wrong:
            values = ", ".join(sorted({value for bad, _ in wrong.values() for value in bad}))
            message = (
                f"the {detail['what']} is {values} on {_hosts(process for process, _ in wrong)}, "
                f"which {name} does not allow"
            )
            faults.append(Finding(FAIL, message, _CHECK_FABRIC, _few(said for _, said in wrong.values())))
    return faults


def _details(run: Run, traffic: _Traffic, proof: Proof) -> list[Proof]:
    """Those that bear on a network which this run used."""
    used = {key[2] for key in run.networks} | {str(_network_of(channel)) for channel in traffic.net}
    return [
        d
        for d in proof.get("details", ())
        if any(is_network(name, d.get("networks") or [".*"]) for name in used)
    ]


def _readings(run: Run, detail: Proof) -> dict[tuple[Process, str], Quote]:
    return {
        (process, value): said
        for (pattern, process, value), said in run.details.items()
        if pattern == detail["line"]
    }


def _values(reading: tuple[Process, str], detail: Proof, traffic: _Traffic) -> list[str]:
    """What a line says of the devices that matter. Empty where that cannot be told."""
    (host, _), text = reading
    if "devices" not in detail:
        return [text]
    devices = {match[1]: match[2] for match in re.finditer(detail["devices"], text)}
    if len({bool(re.fullmatch(detail["accept"], kind)) for kind in devices.values()}) < 2:
        return list(devices.values())
    # A host may also list an idle device of another kind. Its channels name the ones in use.
    used = set()
    for channel in traffic.net:
        rank = traffic.run.ranks.get(channel.sender if channel.direction == "send" else channel.receiver)
        if rank and rank.host == host:
            used.add("".join(channel.via.split("/")[2:3]).partition("(")[0])
    return [devices[index] for index in used] if used <= devices.keys() else []


def _misfits(reading: tuple[Process, str], detail: Proof, traffic: _Traffic) -> list[str]:
    return [value for value in _values(reading, detail, traffic) if not re.fullmatch(detail["accept"], value)]


def _network_proof(run: Run, traffic: _Traffic, proof: Proof) -> list[Finding]:
    name, processes = proof["name"], {(rank.host, rank.pid) for rank in run.ranks.values()}

    def missing(what: str) -> list[Finding]:
        return [lacks(f"no proof of {name}: {what}", _NEED_INFO)]

    if not run.networks:
        return missing("no rank says which network it uses")
    if silent := processes - {key[0] for key in run.networks}:
        return missing(f"some ranks on {_hosts(silent)} do not say which network they use")
    lines = [min(run.networks.values())]
    for detail in _details(run, traffic, proof):
        readings = {
            key: said for key, said in _readings(run, detail).items() if _values(key, detail, traffic)
        }
        if not readings or (silent := processes - {process for process, _ in readings}):
            return missing(
                f"the {detail['what']} is not shown"
                + (f" for some ranks on {_hosts(silent)}" if readings else "")
            )
        lines.append(min(readings.values()))
    if not traffic.joins_all_hosts([*traffic.net, *traffic.nvlink]):
        return missing("no channel shows that the network joins the hosts")
    networks = ", ".join(sorted({key[2] for key in run.networks}))
    message = f"the network {networks} carried the traffic between hosts, as {name} demands"
    return [Finding(PASS, message, "", tuple(sorted([*lines, min(traffic.net.values())])))]
