"""Decides whether the demanded transport carried the traffic between hosts."""

import re
from collections.abc import Iterable

from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, PASS, Finding, Quote
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark, Process
from aicr_compile.evaluator.parsers.nccl.nvlink import judge_nvlink
from aicr_compile.evaluator.parsers.nccl.traffic import NEED_INFO, Traffic, few, network_of, unproven
from aicr_compile.formats.demand import Transport, TransportDetail

_CHECK_FABRIC = (
    "Check the fabric's device plugin, driver and NCCL plugin on those hosts; NCCL WARN lines often say why."
)
# Bundles from before `otherNetworks` existed rely on these.
_LONG_KNOWN = r"(Fast)?Socket\b.*|GPUDirectTCPX_v\d+|FasTrak|(AWS )?Libfabric|OFI|IB|IBext(_v\d+)?|gIB"


def detail_patterns(proof: Transport | None) -> list[str]:
    """Of the lines that the reader must keep for this proof."""
    return [detail["line"] for detail in proof.get("details", ())] if proof else []


def is_network(name: str, patterns: Iterable[str]) -> bool:
    """Whether one of these patterns matches its whole name."""
    return any(re.fullmatch(pattern, name) for pattern in patterns)


def is_wrong_network(name: str, proof: Transport) -> bool:
    """Known to be another than the proof accepts. Plugins are renamed often, so a new name proves nothing."""
    known = (_LONG_KNOWN, *proof.get("otherNetworks", ()))
    return not is_network(name, proof.get("networks", ())) and is_network(name, known)


def _hosts(processes: Iterable[Process]) -> str:
    names = sorted({host for host, _ in processes})
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def judge_transport(benchmark: Benchmark, proof: Transport, each_gpu_apart: bool = False) -> list[Finding]:
    """Where the proof is optional, its absence is only noted. Evidence of another transport still fails."""
    findings = _judge(benchmark, Traffic(benchmark, each_gpu_apart), proof)
    if proof.get("optional") and all(finding.lacking for finding in findings):
        message = "the transport is unproven, as was allowed: this may have run over TCP"
        return [Finding("transport-waived", NOTE, message, NEED_INFO)]
    return findings


def _judge(benchmark: Benchmark, traffic: Traffic, proof: Transport) -> list[Finding]:
    nvlink = proof.get("nvlink")
    maybe_nvlink = traffic.nvlink or benchmark.cliques or any(item.mnnvl for item in benchmark.communicators)
    if nvlink == "required" or (nvlink == "allowed" and maybe_nvlink and not traffic.net):
        return [judge_nvlink(benchmark, traffic, proof["name"])]
    faults = _network_faults(benchmark, traffic, proof)
    if traffic.nvlink and not nvlink:
        message = f"NVLink, not {proof['name']}, carried traffic between hosts"
        faults.insert(
            0,
            Finding(
                "wrong-transport",
                FAIL,
                message,
                "Set NCCL_MNNVL_ENABLE=0 to test the network.",
                few(traffic.nvlink.values()),
            ),
        )
    return faults or _unknown_networks(benchmark, traffic, proof) or _network_proof(benchmark, traffic, proof)


def _network_faults(benchmark: Benchmark, traffic: Traffic, proof: Transport) -> list[Finding]:
    name = proof["name"]
    chosen = {key: said for key, said in benchmark.networks.items() if is_wrong_network(key[2], proof)}
    carried = {
        channel: said
        for channel, said in traffic.net.items()
        if is_wrong_network(str(network_of(channel)), proof)
    }
    if chosen or carried:
        others = ", ".join(
            sorted({key[2] for key in chosen} | {str(network_of(channel)) for channel in carried})
        )
        where = f" on {_hosts(key[0] for key in chosen)}" if chosen else ""
        lines = (*few(chosen.values())[:2], *few(carried.values())[:1], *benchmark.warnings[:1])
        return [
            Finding(
                "wrong-transport",
                FAIL,
                f"NCCL used the network {others}{where}, where {name} was demanded",
                _CHECK_FABRIC,
                lines,
            )
        ]
    faults = []
    for detail in _details(benchmark, traffic, proof):
        wrong = {
            key: (bad, said)
            for key, said in _readings(benchmark, detail).items()
            if (bad := _misfits(key, detail, traffic))
        }
        if wrong:
            values = ", ".join(sorted({value for bad, _ in wrong.values() for value in bad}))
            message = (
                f"the {detail['what']} is {values} on {_hosts(process for process, _ in wrong)}, "
                f"which {name} does not allow"
            )
            faults.append(
                Finding(
                    "wrong-transport", FAIL, message, _CHECK_FABRIC, few(said for _, said in wrong.values())
                )
            )
    return faults


def _unknown_networks(benchmark: Benchmark, traffic: Traffic, proof: Transport) -> list[Finding]:
    used = {str(network_of(channel)): said for channel, said in traffic.net.items()}
    used |= {key[2]: said for key, said in benchmark.networks.items()}
    unknown = {name: said for name, said in used.items() if not is_network(name, proof.get("networks", ()))}
    if not unknown:
        return []
    message = f"NCCL used the network {', '.join(sorted(unknown))}, which is not known to be {proof['name']}"
    advice = (
        f"If it is, add that name to the `networks` of the transport {proof['name']}, "
        "in a catalog of your own."
    )
    return [Finding("network-unknown", INCONCLUSIVE, message, advice, few(unknown.values()))]


def _details(benchmark: Benchmark, traffic: Traffic, proof: Transport) -> list[TransportDetail]:
    """Those that bear on a network which this run used."""
    used = {key[2] for key in benchmark.networks} | {str(network_of(channel)) for channel in traffic.net}
    return [
        d
        for d in proof.get("details", ())
        if any(is_network(name, d.get("networks") or [".*"]) for name in used)
    ]


def _readings(benchmark: Benchmark, detail: TransportDetail) -> dict[tuple[Process, str], Quote]:
    return {
        (process, value): said
        for (pattern, process, value), said in benchmark.details.items()
        if pattern == detail["line"]
    }


def _values(reading: tuple[Process, str], detail: TransportDetail, traffic: Traffic) -> list[str]:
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
        rank = traffic.benchmark.ranks.get(
            channel.sender if channel.direction == "send" else channel.receiver
        )
        if rank and rank.host == host:
            used.add("".join(channel.via.split("/")[2:3]).partition("(")[0])
    return [devices[index] for index in used] if used <= devices.keys() else []


def _misfits(reading: tuple[Process, str], detail: TransportDetail, traffic: Traffic) -> list[str]:
    return [value for value in _values(reading, detail, traffic) if not re.fullmatch(detail["accept"], value)]


def _network_proof(benchmark: Benchmark, traffic: Traffic, proof: Transport) -> list[Finding]:
    name = proof["name"]
    processes = {(rank.host, rank.pid) for rank in benchmark.ranks.values()}

    if not benchmark.networks:
        return [unproven(name, "no rank says which network it uses")]
    if silent := processes - {key[0] for key in benchmark.networks}:
        return [unproven(name, f"some ranks on {_hosts(silent)} do not say which network they use")]
    lines = [min(benchmark.networks.values())]
    for detail in _details(benchmark, traffic, proof):
        readings = {
            key: said for key, said in _readings(benchmark, detail).items() if _values(key, detail, traffic)
        }
        if not readings or (silent := processes - {process for process, _ in readings}):
            where = f" for some ranks on {_hosts(silent)}" if readings else ""
            return [unproven(name, f"the {detail['what']} is not shown{where}")]
        lines.append(min(readings.values()))
    if not traffic.joins_all_hosts([*traffic.net, *traffic.nvlink]):
        return [unproven(name, "no channel shows that the network joins the hosts")]
    networks = ", ".join(sorted({key[2] for key in benchmark.networks}))
    message = f"the network {networks} carried the traffic between {traffic.between}, as {name} demands"
    return [
        Finding("transport-proven", PASS, message, "", tuple(sorted([*lines, min(traffic.net.values())])))
    ]
