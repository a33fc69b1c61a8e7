"""Finds the pods in a TrainingRuntime, and pins them to nodes."""

from collections.abc import Sequence

from aicr_compile.core.located import Json, KeyPath, Located, dig, replaced
from aicr_compile.core.names import MAIN_CONTAINER, QUARANTINED

JOBS = ("spec", "template", "spec", "replicatedJobs")
_TERMS = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")


def pod_paths(runtime: Located) -> dict[str, KeyPath]:
    """The path of each job's pod spec, by the job's name."""
    return {
        job.string("name"): (*JOBS, index, "template", "spec", "template", "spec")
        for index, job in enumerate(runtime.list(*JOBS))
    }


def main_container(runtime: Located, pod: KeyPath) -> KeyPath | None:
    containers = runtime.nearest(pod).list("containers")
    return next(
        (
            (*pod, "containers", i)
            for i, item in enumerate(containers)
            if item.string("name") == MAIN_CONTAINER
        ),
        None,
    )


def on_nodes(runtime: Json, pods: Sequence[KeyPath], named: Sequence[str], avoided: Sequence[str]) -> Json:
    """Keep the pods to the named nodes or, with none named, off the avoided and the quarantined ones."""
    choices: list[Json]
    if named:
        # By the node's name, since its hostname label may differ. A field selector takes one value only.
        choices = [{"matchFields": [_name_is("In", name)]} for name in named]
    else:
        choices = [{"matchExpressions": [{"key": QUARANTINED, "operator": "DoesNotExist"}]}]
        if avoided:
            choices[0]["matchFields"] = [_name_is("NotIn", name) for name in avoided]
    for pod in pods:
        # Terms are alternatives, so each of the runtime's own must be narrowed.
        own = dig(runtime, *pod, *_TERMS) or [{}]
        terms = [
            term | {key: term.get(key, []) + rules for key, rules in choice.items()}
            for term in own
            for choice in choices
        ]
        runtime = replaced(runtime, (*pod, *_TERMS), terms)
    return runtime


def _name_is(operator: str, name: str) -> Json:
    return {"key": "metadata.name", "operator": operator, "values": [name]}
