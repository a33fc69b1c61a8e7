"""A node's GPUs: what tells each from the others, as far as an output shows."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, THIS_RUNS_LOG, Finding, Quote

RESET = "Drain the node and reset the GPU; replace it if that comes back."
RESEAT = "Reseat the GPU or its tray; replace it if that does not help."
REPLACE = "Replace the GPU."
_BUS = re.compile(r"([0-9a-f]{1,8}):([0-9a-f]{2}):([0-9a-f]{2})(?:\.([0-7]))?", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[\w.-]{1,80}")


class Gpu(NamedTuple):
    """What is not known is empty."""

    number: int  # as nvidia-smi counts, where that is known; else as the output does
    uuid: str = ""
    bus_id: str = ""
    serial: str = ""
    vbios: str = ""
    driver: str = ""

    def describe(self) -> str:
        """For a message."""
        known = (self.uuid, self.serial and f"serial {self.serial}", self.bus_id and f"bus {self.bus_id}")
        details = ", ".join(filter(None, known))
        return f"GPU {self.number} ({details})" if details else f"GPU {self.number}"


def identifier(text: object) -> str:
    """Empty for N/A and the other words that stand where a value is missing."""
    return text.strip() if isinstance(text, str) and _IDENTIFIER.fullmatch(text.strip()) else ""


def bus_id(text: str) -> str:
    """As nvidia-smi spells it. Empty for anything else."""
    match = _BUS.fullmatch(text.strip())
    return f"{match[1]:0>8}:{match[2]}:{match[3]}.{match[4] or 0}".upper() if match else ""


def identified(gpu: Gpu, listed: Sequence[Gpu], same_order: bool = False) -> Gpu:
    """With what nvidia-smi's list adds. `same_order` says that both count the GPUs alike."""
    for field in ("uuid", "bus_id", "serial"):
        alike = [
            other for other in listed if getattr(gpu, field) and getattr(other, field) == getattr(gpu, field)
        ]
        if len(alike) == 1:
            return _joined(alike[0], gpu)
    # Two GPUs of one board may share a serial.
    if same_order and not gpu.uuid and not gpu.bus_id:
        for other in listed:
            if other.number == gpu.number and gpu.serial in ("", other.serial):
                return _joined(other, gpu)
    return gpu


def _joined(listed: Gpu, own: Gpu) -> Gpu:
    return Gpu(listed.number, *(first or second for first, second in zip(listed[1:], own[1:], strict=True)))


def singled_out(accused: Iterable[Gpu], total: int) -> list[Gpu]:
    """A fault that all of several GPUs show is the node's."""
    distinct = sorted(set(accused))
    return [] if len(distinct) == total > 1 else distinct


def judge_count(found: int, wanted: int | None, lines: tuple[Quote, ...] = ()) -> Finding | None:
    """For a whole output, which lists every GPU that the program saw."""
    if wanted and found < wanted:
        advice = "Look for Xid 79 in dmesg. Reseat the missing GPU or its tray, or replace it."
        return Finding("gpu-missing", FAIL, f"only {found} of {wanted} GPUs are there", advice, lines)
    if wanted and found > wanted:
        message = f"the output is of {found} GPUs, not {wanted}"
        return Finding("other-workload", INCONCLUSIVE, message, THIS_RUNS_LOG, lines)
    return None
