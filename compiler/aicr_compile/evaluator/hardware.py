"""Which GPUs a run had and blames, and which nodes' versions differ from the fleet's."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec import UNSET
from msgspec.structs import replace

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.evaluator.parsers.gpus import Gpu, bus_id
from aicr_compile.evaluator.parsers.interface import Rank, Reading
from aicr_compile.formats.record import GpuFacts, RunRecord
from aicr_compile.formats.report import Report, ReportedGpu, ReportedNode, ReportedRun

_VERSIONS: dict[str, Callable[[ReportedGpu], object]] = {
    "driver": lambda gpu: gpu.driver,
    "VBIOS": lambda gpu: gpu.vbios,
}


def add_gpus(entry: ReportedRun, reading: Reading, record: RunRecord | None, on_one_node: bool) -> None:
    """From the output where it tells them, and else from the lists that the workers printed."""
    node = entry.nodes[0] if len(entry.nodes) == 1 else ""
    workers = record.workers if record else []
    gpus = [_reported(node, gpu) for gpu in reading.gpus]
    gpus = gpus or [_reported(pod.node, _from_facts(gpu)) for pod in workers for gpu in pod.gpus]
    faulty = [_reported(node, gpu) for gpu in reading.faulty_gpus]
    if (rank := reading.culprit) and record and (found := _locate(rank, record)):
        faulty.append(found)
    elif rank and on_one_node:
        faulty.append(_reported(node, Gpu(rank.device, bus_id=bus_id(rank.bus))))
    entry.gpus = gpus or UNSET
    entry.faulty_gpus = [replace(gpu, vbios=UNSET, driver=UNSET) for gpu in faulty] or UNSET


def move_gpus_to_nodes(report: Report, earlier: Sequence[ReportedNode]) -> None:
    """Each node gets the list of its latest run that has one, and is flagged if its versions are odd."""
    known = {node.name: node.gpus for node in earlier if node.gpus}
    for run in sorted(report.runs, key=lambda run: run.finished_at or ""):
        by_node = defaultdict(list)
        for gpu in run.gpus or ():
            by_node[gpu.node or ""].append(replace(gpu, node=UNSET))
        known.update(by_node)
        run.gpus = UNSET
    nodes = report.nodes or []
    for node in nodes:
        node.gpus = known.get(node.name, UNSET)
    for name, version_of in _VERSIONS.items():
        report.notes += _flag_odd(nodes, name, version_of)


def _flag_odd(
    nodes: Sequence[ReportedNode], name: str, version_of: Callable[[ReportedGpu], object]
) -> list[str]:
    """A sound board may mix two versions, so a node's whole set is compared. Returns the note."""
    sets = (
        (node, sorted({str(found) for gpu in node.gpus or () if (found := version_of(gpu))}))
        for node in nodes
    )
    versions = [(node, " and ".join(found)) for node, found in sets if found]
    tally = Counter(version for _, version in versions)
    if len(tally) < 2:
        return []
    usual, most = tally.most_common(1)[0]
    if 2 * most <= len(versions):
        return [f"most nodes share no {name}: {abbreviate(f'{n} have {v}' for v, n in tally.most_common())}"]
    odd = [(node, version) for node, version in versions if version != usual]
    for node, version in odd:
        node.odd_versions = [*(node.odd_versions or ()), f"{name} {version}, where most have {usual}"]
    named = abbreviate(f"{node.name} ({version})" for node, version in odd)
    return [f"the {name} of {count(len(odd), 'node')} is not the fleet's {usual}: {named}"]


def _from_facts(gpu: GpuFacts) -> Gpu:
    return Gpu(gpu.index, gpu.uuid, gpu.bus_id, gpu.serial, gpu.vbios, gpu.driver)


def _reported(node: str, gpu: Gpu) -> ReportedGpu:
    return ReportedGpu(
        node=node or UNSET,
        uuid=gpu.uuid or UNSET,
        index=gpu.number,
        serial=gpu.serial or UNSET,
        bus_id=gpu.bus_id or UNSET,
        vbios=gpu.vbios or UNSET,
        driver=gpu.driver or UNSET,
    )


def _locate(rank: Rank, record: RunRecord) -> ReportedGpu | None:
    """By PCI bus id, from the list that the worker printed. A device number may differ inside a pod."""
    pods = [pod for pod in record.workers if pod.hostname == rank.host]
    wanted = _bus(rank.bus)
    if len(pods) != 1 or not wanted:
        return None
    # An old log gives the bus alone, which must then be the only one of its number.
    same = [gpu for gpu in pods[0].gpus if (bus := _bus(gpu.bus_id)) and wanted in (bus, bus[1:2])]
    return _reported(pods[0].node, _from_facts(same[0])) if len(same) == 1 else None


def _bus(text: str) -> tuple[int, ...]:
    match = re.fullmatch(r"0x([0-9a-f]+)|([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)(?:\.[0-9a-f])?", text.lower())
    return tuple(int(part, 16) for part in match.groups() if part) if match else ()
