"""Reads CRE's measurements, and holds them against their thresholds."""

import math
from typing import Any, NamedTuple

from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.evaluator.judge.bandwidth import OPERATORS, size_in_words
from aicr_compile.evaluator.judge.model import FAIL, INCONCLUSIVE, PASS, Finding, lacks
from aicr_compile.formats.bundle import true_conditions
from aicr_compile.formats.evidence import owned_by

_LOOK = "Read the measurements in run.json, and the CRE controller's log."
_GOODPUT = {
    "goodput": "result",
    **{name: name for name in ("avgTFLOPSPerGPU", "avgStepTimeSec", "interruptionCount", "lostWorkTimeSec")},
}


class Measured(NamedTuple):
    metrics: dict[str, float | None]
    findings: list[Finding]
    curve: list[Json]


def judge_measurements(cre: Json, thresholds: list[Json], largest_in_log: int) -> Measured:
    bandwidth = thresholds[0]["metric"] == "busbw"
    kind = "BandwidthMeasurement" if bandwidth else "GoodputMeasurement"
    offered = [item for item in cre.get("measurements", ()) if item.get("kind") == kind]
    ours = [item for item in offered if not _refusal(item, cre)]
    if not ours:
        refusals = [
            f"the measurement {dig(item, 'metadata', 'name')} {_refusal(item, cre)}" for item in offered
        ]
        return Measured({}, [lacks(text, _LOOK) for text in refusals or [f"CRE left no {kind}"]], [])
    doubts = [
        f"the measurement {dig(item, 'metadata', 'name')} is partial ({state})"
        for item in ours
        if (state := _not_final(item))
    ]
    if len(ours) < len(cre.get("jobs", ())):
        doubts.append("a Job of this run has no measurement")
    curve: list[Json] = []
    if bandwidth:
        rows = [row for item in ours for row in dig_list(item, "status", "results")]
        points = [(_number(dig(row, "sizeBytes")), _number(dig(row, "busBW"))) for row in rows]
        curve = [
            {"bytes": int(size), "busbw": busbw}
            for size, busbw in sorted(p for p in points if None not in p)
            if size and busbw is not None
        ]
        metrics = {"busbw": max((point["busbw"] for point in curve), default=None)}
        if len(curve) < len(points) or not curve:
            doubts.append("the bandwidth measurement is empty, or holds a value that is not a finite number")
        elif curve[-1]["bytes"] < largest_in_log:
            doubts.append(
                "the bandwidth measurement is partial: "
                f"it stops at {size_in_words(curve[-1]['bytes'])}, and the log goes on"
            )
    else:
        # The API omits a count of zero. A missing string is a missing reading.
        status = {"interruptionCount": 0} | dig_map(ours[-1], "status")
        metrics = {name: _number(status.get(field)) for name, field in _GOODPUT.items()}
        if len(ours) > 1:
            doubts.append("CRE split the run, and measured its parts apart")
        if (metrics["goodput"] or 0) > 1:
            doubts.append(f"a goodput of {metrics['goodput']} is not a ratio")
    if doubts:
        return Measured(metrics, [lacks(doubt, _LOOK) for doubt in doubts], curve)
    return Measured(
        metrics, [_compare(metrics.get(threshold["metric"]), threshold) for threshold in thresholds], curve
    )


def _refusal(measurement: Json, cre: Json) -> str:
    """Names repeat when a Certification's does, so a name proves nothing."""
    certification = cre["certification"]
    if str(dig(measurement, "metadata", "creationTimestamp", default="")) < str(
        dig(certification, "metadata", "creationTimestamp", default="~")
    ):
        return "is stale: it is older than the Certification"
    workflows = [item for item in cre.get("workflows", ()) if owned_by(item, [certification])]
    jobs = [item for item in cre.get("jobs", ()) if owned_by(item, workflows)]
    if not owned_by(measurement, [*workflows, *jobs]) or dig(measurement, "spec", "jobRef", "name") not in [
        dig(job, "metadata", "name") for job in jobs
    ]:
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


def _compare(value: float | None, threshold: Json) -> Finding:
    name = "peak bus bandwidth" if threshold["metric"] == "busbw" else threshold["metric"]
    if value is None:
        return Finding(INCONCLUSIVE, f"the measurement has no finite {name}", _LOOK)
    met = OPERATORS[threshold["operator"]](value, threshold["effective"])
    shown = f"{value:.12g} {threshold['unit']}".strip()
    message = (
        f"{name} is {shown}, which {'meets' if met else 'misses'} "
        f"{threshold['operator']} {threshold['effective']:.12g}"
    )
    return (
        Finding(PASS, message)
        if met
        else Finding(FAIL, message, "Check these nodes' fabric devices, and the logs beside run.json.")
    )
