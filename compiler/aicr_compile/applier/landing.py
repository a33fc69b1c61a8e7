"""Warns of cordoned and dead nodes that a run could land on. With no inventory, it tolerates their taints."""

from collections.abc import Iterator, Mapping, Sequence

from aicr_compile.applier.facts import node_trouble
from aicr_compile.core.errors import abbreviate
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.core.names import HOSTNAME
from aicr_compile.core.quantity import device_count
from aicr_compile.formats.bundle import RunObjects, RunSpec

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def landing_warnings(
    runs: Sequence[RunSpec], samples: Sequence[RunObjects[Json]], nodes: Mapping[str, Json]
) -> list[str]:
    """`samples` holds the objects of one run of each check; `nodes` are the cordoned and dead ones."""

    def listed(names: set[str]) -> str:
        return abbreviate((f"{name} ({node_trouble(nodes[name])})" for name in sorted(names)), 50)

    warnings = []
    if named := {name for run in runs for name in run.nodes} & nodes.keys():
        warnings.append(
            f"this bundle names {listed(named)}. To leave that out, build it again from a new --inventory, "
            "or with another --node"
        )
    roaming = {run.namespace for run in runs if not run.nodes}
    pods = [
        pod
        for objects in samples
        if objects.namespace["metadata"]["name"] in roaming
        for pod in _pods(objects)
    ]
    if reachable := {name for name, node in nodes.items() if any(_fits(pod, node) for pod in pods)}:
        warnings.append(
            f"a run could land on {listed(reachable)}. To keep it off, build with --inventory FILE, "
            "--node NAME, or a --toleration for just the taints that your GPU nodes should have"
        )
    return warnings


def _pods(objects: RunObjects[Json]) -> Iterator[Json]:
    """The specs of a run's pods, but for one that only follows the others to their nodes."""
    for manifest in objects.in_order():
        if "containers" in (own := dig_map(manifest, "spec", "template", "spec")):
            yield own
        for job in dig_list(manifest, "spec", "template", "spec", "replicatedJobs"):
            pod = dig_map(job, "template", "spec", "template", "spec")
            follows = dig_list(pod, "affinity", "podAffinity", _REQUIRED)
            if not any(term["topologyKey"] == HOSTNAME for term in follows):
                yield pod


def _fits(pod: Json, node: Json) -> bool:
    labels = dig_map(node, "metadata", "labels")
    terms = dig_list(pod, "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms")
    return (
        dig_map(pod, "nodeSelector").items() <= labels.items()
        and (not terms or any(_meets(term, node) for term in terms))
        and all(_is_tolerated(taint, pod) for taint in dig_list(node, "spec", "taints"))
        and _has_devices(pod, node)
    )


def _meets(term: Json, node: Json) -> bool:
    labels = dig_map(node, "metadata", "labels")
    fields = {"metadata.name": node["metadata"]["name"]}
    on_labels = all(_holds(rule, labels) for rule in dig_list(term, "matchExpressions"))
    return on_labels and all(_holds(rule, fields) for rule in dig_list(term, "matchFields"))


def _holds(rule: Json, values: Mapping[str, str]) -> bool:
    """Gt and Lt are taken to hold, which at worst names one node too many."""
    present = rule["key"] in values
    among = values.get(rule["key"]) in dig_list(rule, "values")
    answers = {"In": among, "NotIn": not among, "Exists": present, "DoesNotExist": not present}
    return answers.get(rule["operator"], True)


def _is_tolerated(taint: Json, pod: Json) -> bool:
    return taint["effect"] == "PreferNoSchedule" or any(
        toleration.get("key", "") in ("", taint["key"])
        and toleration.get("effect", "") in ("", taint["effect"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        for toleration in dig_list(pod, "tolerations")
    )


def _has_devices(pod: Json, node: Json) -> bool:
    return all(
        (device_count(dig(node, "status", "allocatable", name, default=0)) or 0) >= (device_count(count) or 0)
        for container in dig_list(pod, "containers")
        for name, count in dig_map(container, "resources", "limits").items()
        if "/" in name
    )
