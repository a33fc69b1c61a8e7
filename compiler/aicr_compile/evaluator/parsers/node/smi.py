"""Reads nvidia-smi's three outputs into one shape, across its drivers' renames."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from aicr_compile.evaluator.findings import WHOLE_LOG, Quote, lacks
from aicr_compile.evaluator.parsers.gpus import Gpu, bus_id, identified, identifier
from aicr_compile.evaluator.parsers.transcript import MOST_GPUS, Transcript

# For each subject: its paths in the XML, and its fields in --query-gpu. Both are patterns.
_SUBJECTS = {
    "uuid": ("uuid", r"(gpu_)?uuid"),
    "serial": ("serial", r"(gpu_)?serial"),
    "bus": ("pci/pci_bus_id", r"pci\.bus_id|gpu_bus_id"),
    "vbios": ("vbios_version", "vbios_version"),
    "product": ("product_name", r"(gpu_)?name"),
    "mig": ("mig_mode/current_mig", r"mig\.mode\.current"),
    "ecc": ("ecc_mode/current_ecc", r"ecc\.mode\.current"),
    "uncorrectable": (
        r"ecc_errors/volatile/([ds]ram_uncorrectable\w*|double_bit/total)",
        r"ecc\.errors\.uncorrected\.volatile\.total",
    ),
    "sram limit": ("ecc_errors/aggregate/sram_threshold_exceeded", r"ecc\..*\.sram\.thresholdExceeded"),
    "remap pending": (
        "remapped_rows/remapped_row_pending|retired_pages/pending_retirement",
        r"(remapped_rows|retired_pages)\.pending",
    ),
    "remap failure": ("remapped_rows/remapped_row_failure", r"remapped_rows\.failure"),
    "width": ("pci/pci_gpu_link_info/link_widths/current_link_width", r"pcie\.link\.width\.current"),
    "fabric state": ("fabric/state", r"fabric\.state"),
    "fabric status": ("fabric/status", r"fabric\.status"),
    "fabric domain": ("fabric/clusterUuid", r"fabric\.clusterUuid"),
    "fabric health": ("fabric/health/summary", r"fabric\.health\.summary"),
    "fabric bandwidth": ("fabric/health/bandwidth", r"fabric\.health\.bandwidth"),
    "fabric route": ("fabric/health/route_unhealthy", r"fabric\.health\.route_unhealthy"),
    "recovery": ("gpu_recovery_action", "gpu_recovery_action"),
}
SLOWDOWNS = {
    "hw_slowdown": 0x8,
    "sw_thermal_slowdown": 0x20,
    "hw_thermal_slowdown": 0x40,
    "hw_power_brake_slowdown": 0x80,
}
_SUBJECTS |= {
    name: (
        rf"clocks_(event|throttle)_reasons/clocks_\w+_reason_{name}",
        rf"clocks_(event|throttle)_reasons\.{name}",
    )
    for name in SLOWDOWNS
}
_BY_PATH, _BY_FIELD = (
    re.compile(
        "|".join(f"(?P<s{number}>{patterns[side]})" for number, patterns in enumerate(_SUBJECTS.values()))
    )
    for side in (0, 1)
)
_NAMES = list(_SUBJECTS)
_MASK = re.compile(r"clocks_(event|throttle)_reasons\.active")
_OPENING = "<nvidia_smi_log"
_CLOSING = "</nvidia_smi_log>"
_HEADER = re.compile(
    r"^(?=[^\n<]*\b(?:uuid|pci\.bus_id)\b)[a-z][\w.]*(?: \[\w*%?\])?, ?[a-z][^\n<]*$", re.MULTILINE
)
_LINKED_GPU = re.compile(r"^GPU (\d{1,4}): ([^\n]{0,100}) \(UUID: ([^\n)]{1,80})\)[ \t]*$", re.MULTILINE)
_LINK = re.compile(r"\n(?:[ \t]*Link \d{1,3}: ([^\n]*)|[^\n]{0,200}all links are (inActive)[ \t]*)")
_SPEED = re.compile(r"\d+(\.\d+)? GB/s *")


class State(NamedTuple):
    """What one GPU's values are, as written."""

    gpu: Gpu
    values: dict[str, list[str]]  # by subject
    is_lost: bool
    start: int  # in the log

    def value(self, subject: str) -> str:
        """Empty where it is absent or N/A."""
        return next(iter(self.known(subject)), "")

    def known(self, subject: str) -> list[str]:
        """All that there are, but for N/A."""
        return [
            text
            for text in self.values.get(subject, ())
            if text.strip("[]") not in ("", "N/A", "Not Supported")
        ]


class Listing(NamedTuple):
    """One output's GPUs."""

    states: list[State]
    is_closed: bool  # Its end shows, so a GPU that it lacks is missing, and not cut off.


class Links(NamedTuple):
    """One GPU's NVLinks."""

    gpu: Gpu
    product: str
    up: int
    down: int | None  # None where all are
    lines: tuple[Quote, ...]


def listings(transcript: Transcript) -> Iterator[Listing]:
    """Each XML document, and each table of --query-gpu that has its header."""
    position = 0
    while (start := transcript.text.find(_OPENING, position)) >= 0:
        position = transcript.text.find(_CLOSING, start) + len(_CLOSING)
        try:
            # From the root on, so that no DOCTYPE is seen. An entity is then undefined, and an error.
            root = ElementTree.fromstring(transcript.text[start:position])
        except (ElementTree.ParseError, ValueError):
            message = "nvidia-smi's XML is cut or malformed"
            transcript.add(lacks("log-cut", message, WHOLE_LOG, transcript.line_at(start)))
            return
        transcript.take(start, position)
        yield Listing(list(_from_xml(root, transcript, start)), is_closed=True)
    if not position:
        for header in _HEADER.finditer(transcript.text):
            yield Listing(list(_from_table(header, transcript)), is_closed=False)


def _from_xml(root: ElementTree.Element, transcript: Transcript, position: int) -> Iterator[State]:
    for number, element in enumerate(root.findall("gpu")[:MOST_GPUS]):
        leaves = list(_leaves(element, "", depth=4))
        position = transcript.text.find("<gpu ", position) + 1 or position
        leaves.append(("pci/pci_bus_id", element.get("id", "")))
        yield _state(number, leaves, _BY_PATH, root.findtext("driver_version"), transcript, position)


def _leaves(element: ElementTree.Element, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    """By their whole paths, since MIG devices repeat the names. The list of clocks is most of a document."""
    for child in element:
        if not len(child):
            yield prefix + child.tag, (child.text or "").strip()[:200]
        elif depth > 1 and child.tag != "supported_clocks":
            yield from _leaves(child, f"{prefix}{child.tag}/", depth - 1)


def _from_table(header: re.Match[str], transcript: Transcript) -> Iterator[State]:
    fields = [name.partition(" [")[0] for name in _cells(header[0])]
    position = header.end() + 1
    for number in range(MOST_GPUS):
        end = transcript.text.find("\n", position)
        line = transcript.text[position:end] if end > 0 else ""
        if "," not in line or _HEADER.match(line):
            return
        if len(cells := _cells(line)) != len(fields):
            transcript.add(
                lacks("log-cut", "a row of the table is cut", WHOLE_LOG, transcript.line_at(position))
            )
            return
        row = dict(zip(fields, cells, strict=True))
        masks = (
            text
            for name, text in row.items()
            if _MASK.fullmatch(name) and re.fullmatch("0x[0-9a-fA-F]{16}", text)
        )
        reasons = [
            (f"clocks_event_reasons.{name}", "Active" if int(mask, 16) & bit else "Not Active")
            for mask in masks
            for name, bit in SLOWDOWNS.items()
        ]
        index = int(row["index"]) if re.fullmatch("[0-9]{1,4}", row.get("index", "")) else number
        yield _state(
            index, [*row.items(), *reasons], _BY_FIELD, row.get("driver_version"), transcript, position
        )
        position = end + 1


def _cells(line: str) -> list[str]:
    try:
        return [cell.strip()[:200] for cell in next(csv.reader([line], skipinitialspace=True))]
    except csv.Error:
        return []


def _state(
    number: int,
    fields: list[tuple[str, str]],
    subjects: re.Pattern[str],
    driver: str | None,
    transcript: Transcript,
    start: int,
) -> State:
    values: dict[str, list[str]] = {}
    for name, text in fields:
        if (match := subjects.fullmatch(name)) and match.lastgroup:
            values.setdefault(_NAMES[int(match.lastgroup[1:])], []).append(text)
    uuid, serial, vbios = (
        identifier(next(iter(values.get(key, ())), "")) for key in ("uuid", "serial", "vbios")
    )
    bus = next(filter(None, map(bus_id, values.get("bus", ()))), "")
    gpu = identified(Gpu(number, uuid, bus, serial, vbios, identifier(driver)), transcript.listed)
    return State(gpu, values, any("GPU is lost" in text for _, text in fields), start)


def nvlinks(transcript: Transcript, known: list[Gpu]) -> list[Links]:
    """From `nvlink -s`. A line that is neither a speed nor `<inactive>` counts as neither."""
    found = []
    for match in _LINKED_GPU.finditer(transcript.text):
        up = 0
        down = 0
        none_is_up = False
        position = match.end()
        lines = transcript.line_at(match.start())
        while link := _LINK.match(transcript.text, position):
            is_down = bool(link[2]) or "inactive" in link[1].lower()
            lines += transcript.line_at(position + 1) if is_down and len(lines) < 4 else ()
            up += bool(link[1] and _SPEED.fullmatch(link[1]))
            down += is_down
            none_is_up = none_is_up or bool(link[2])
            position = link.end()
        gpu = identified(Gpu(int(match[1]), identifier(match[3])), known)
        found.append(Links(gpu, match[2], up, None if none_is_up else down, lines))
        if len(found) == MOST_GPUS:
            break
    return found
