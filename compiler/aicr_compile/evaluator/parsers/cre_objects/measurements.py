"""Reads CRE's measurements, and says where they cannot be trusted."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from aicr_compile.core.kubernetes import owned_by, true_conditions
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.core.sizes import size_in_words
from aicr_compile.evaluator.findings import INCONCLUSIVE, Finding, lacks
from aicr_compile.evaluator.parsers.interface import Figure, Reading
from aicr_compile.formats.record import CreObjects

_LOOK = "Read the measurements in run.json, and the CRE controller's log."
_ADVICE = "Check these nodes' fabric devices, and the logs beside run.json."
# Each metric's field in a GoodputMeasurement's status, and its unit.
_GOODPUT = {
    "goodput": ("result", ""),
    "avgTFLOPSPerGPU": ("avgTFLOPSPerGPU", "TFLOPS"),
    "avgStepTimeSec": ("avgStepTimeSec", "s"),
    "interruptionCount": ("interruptionCount", ""),
    "lostWorkTimeSec": ("lostWorkTimeSec", "s"),
}


def read_bandwidth(cre: CreObjects, largest_in_log: int) -> Reading:
    """The peak, as CRE itself judges."""
    ours, doubts = _measurements(cre, "BandwidthMeasurement")
    if not ours:
        return Reading({}, doubts)
    rows = [row for item in ours for row in dig_list(item, "status", "results")]
    points = [(_number(dig(row, "sizeBytes")), _number(dig(row, "busBW"))) for row in rows]
    readable = [(int(size), busbw) for size, busbw in points if size and busbw is not None]
    curve = dict(sorted(readable))
    if len(readable) < len(points) or not curve:
        message = "the bandwidth measurement is empty, or holds a value that is not a finite number"
        doubts.append(lacks("measurement-unreadable", message, _LOOK))
    elif max(curve) < largest_in_log:
        message = (
            f"the bandwidth measurement is partial: it stops at {size_in_words(max(curve))}, "
            "and the log goes on"
        )
        doubts.append(lacks("measurement-partial", message, _LOOK))
    figures = {"busbw": _figures("peak bus bandwidth", max(curve.values(), default=None), "GB/s")}
    return Reading(figures, doubts, provisional=bool(doubts), curve=curve)


def read_goodput(cre: CreObjects) -> Reading:
    """Every field of the one measurement."""
    ours, doubts = _measurements(cre, "GoodputMeasurement")
    if not ours:
        return Reading({}, doubts)
    # The API omits a count of zero. A missing string is a missing reading.
    status = {"interruptionCount": 0} | dig_map(ours[-1], "status")
    figures: Mapping[str, Sequence[Figure]] = {
        name: _figures(name, _number(status.get(field)), unit) for name, (field, unit) in _GOODPUT.items()
    }
    if len(ours) > 1:
        doubts.append(lacks("measurement-partial", "CRE split the run, and measured its parts apart", _LOOK))
    for figure in figures["goodput"]:
        if figure.value > 1:
            doubts.append(
                lacks("measurement-unreadable", f"a goodput of {figure.value} is not a ratio", _LOOK)
            )
    return Reading(figures, doubts, provisional=bool(doubts))


def _measurements(cre: CreObjects, kind: str) -> tuple[list[Json], list[Finding]]:
    """Those of this run, and what is wrong with them."""
    offered = [item for item in cre.measurements if item.get("kind") == kind]
    if not offered:
        return [], [lacks("measurement-missing", f"CRE left no {kind}", _LOOK)]
    ours = [item for item in offered if not _refusal(item, cre)]
    if not ours:
        return [], [
            Finding("measurement-foreign", INCONCLUSIVE, f"{_title(item)} {_refusal(item, cre)}", _LOOK)
            for item in offered
        ]
    partial = [f"{_title(item)} is partial ({state})" for item in ours if (state := _not_final(item))]
    if len(ours) < len(cre.jobs):
        partial.append("a Job of this run has no measurement")
    return ours, [Finding("measurement-partial", INCONCLUSIVE, message, _LOOK) for message in partial]


def _title(measurement: Json) -> str:
    return f"the measurement {dig(measurement, 'metadata', 'name')}"


def _refusal(measurement: Json, cre: CreObjects) -> str:
    """Names repeat when a Certification's does, so a name proves nothing."""
    measured_at = str(dig(measurement, "metadata", "creationTimestamp", default=""))
    if measured_at < str(dig(cre.certification, "metadata", "creationTimestamp", default="~")):
        return "is stale: it is older than the Certification"
    workflows = [item for item in cre.workflows if owned_by(item, [cre.certification])]
    jobs = [item for item in cre.jobs if owned_by(item, workflows)]
    of_a_job = dig(measurement, "spec", "jobRef", "name") in [dig(job, "metadata", "name") for job in jobs]
    if not of_a_job or not owned_by(measurement, [*workflows, *jobs]):
        return "is foreign or stale: it belongs to no Workflow and Job of this Certification"
    return ""


def _not_final(measurement: Json) -> str:
    complete = true_conditions(measurement).get("Complete")
    if not complete:
        return "it is not Complete"
    return "" if complete.get("reason") == "JobSucceeded" else f"it ended as {complete.get('reason')}"


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and number >= 0 else None


def _figures(name: str, value: float | None, unit: str) -> list[Figure]:
    return [] if value is None else [Figure(value, f"{name} is {value:.12g} {unit}".rstrip(), _ADVICE)]
