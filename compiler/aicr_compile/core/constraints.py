"""Holds a recipe's constraints against readings. The preflight and the evaluator both use it."""

import re
from collections.abc import Callable, Mapping, Sequence

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.expression import ExpressionError, holds
from aicr_compile.core.located import Json

# Each place that has a reading, with its value: a node's name, or "" for the whole cluster.
Reader = Callable[[str], Mapping[str, str]]
GPU_NODE_LABEL = "NodeTopology.gpu-nodes.label"  # its values are not expressions
OS_LABEL = "feature.node.kubernetes.io/system-os_release."
_OS_IDS = {
    "Ubuntu": "ubuntu",
    "Container-Optimized OS": "cos",
    "Amazon Linux": "amzn",
    "Oracle Linux": "ol",
    "Red Hat Enterprise Linux": "rhel",
}


def check_constraint(constraint: Json, read: Reader) -> Json:
    status, detail = "not-checked", "no reading"
    try:
        expected, readings = constraint["value"], read(constraint["name"])
        if wrong := {place: value for place, value in readings.items() if not holds(expected, value)}:
            status, detail = violation(constraint), f"found {_list(wrong)}"
        elif readings:
            status, detail = "pass", f"found {abbreviate(sorted(set(readings.values())))}"
    except ExpressionError as error:
        detail = str(error)
    return outcome(constraint, status, detail)


def violation(constraint: Json) -> str:
    return "warning" if constraint.get("severity") == "warning" else "fail"


def outcome(constraint: Json, status: str, detail: str) -> Json:
    if status in ("fail", "warning") and constraint.get("remediation"):
        detail += f"; {constraint['remediation']}"
    return {"name": constraint["name"], "expected": constraint["value"], "status": status, "detail": detail}


def _list(readings: Mapping[str, str]) -> str:
    return abbreviate(f"{value} on {place}" if place else value for place, value in sorted(readings.items()))


def cluster_reader(clusters: Sequence[Json]) -> Reader:
    """Readings from the `cluster` facts of evidence."""
    versions = sorted({version for cluster in clusters if (version := cluster.get("serverVersion"))})
    nodes = {
        name: _node_readings(facts)
        for cluster in clusters
        for name, facts in cluster.get("nodes", {}).items()
    }

    def read(path: str) -> Mapping[str, str]:
        if path == "K8s.server.version":
            return {
                f"API server {n}" if len(versions) > 1 else "": version
                for n, version in enumerate(versions, 1)
            }
        return {name: value for name, readings in nodes.items() if (value := readings.get(path))}

    return read


def _node_readings(facts: Json) -> dict[str, str]:
    image, labels = facts.get("osImage", ""), facts.get("labels", {})
    # Of the names that a kubelet reports, only Ubuntu's is known to hold os-release's VERSION_ID.
    version = re.match(r"Ubuntu (\d+\.\d+)", image)
    return {
        "OS.release.ID": labels.get(OS_LABEL + "ID")
        or next((id_ for name, id_ in _OS_IDS.items() if image.startswith(name)), ""),
        "OS.release.VERSION_ID": labels.get(OS_LABEL + "VERSION_ID") or (version[1] if version else ""),
        "OS.sysctl./proc/sys/kernel/osrelease": facts.get("kernelVersion", ""),
    }
