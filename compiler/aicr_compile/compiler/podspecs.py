"""Finds the pods in a TrainingRuntime or a Job, and pins them to nodes."""

from collections.abc import Iterator, Sequence

from aicr_compile.core.located import Json, KeyPath, Located, dig, replaced
from aicr_compile.core.names import MAIN_CONTAINER, QUARANTINED

REPLICATED_JOBS = ("spec", "template", "spec", "replicatedJobs")  # in a TrainingRuntime
JOB_POD: KeyPath = ("spec", "template", "spec")  # in a Job
_TERMS = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")


def pod_paths(runtime: Located) -> dict[str, KeyPath]:
    """The path of each pod spec in a TrainingRuntime, by the name of its job."""
    return {
        job.string("name"): (*REPLICATED_JOBS, index, "template", *JOB_POD)
        for index, job in enumerate(runtime.list(*REPLICATED_JOBS))
    }


def server_pod_paths(manifest: Located) -> list[KeyPath]:
    """The path of each pod spec that an operator makes from this object, and keeps running."""
    found = (path[: path.index("podTemplate") + 1] for path, _ in manifest.leaves() if "podTemplate" in path)
    return [(*path, "spec") for path in dict.fromkeys(found)]


def container_path(manifest: Located, pod: KeyPath, name: str = MAIN_CONTAINER) -> KeyPath | None:
    """Of the container of that name, in the pod spec at `pod`."""
    for index, container in enumerate(manifest.nearest(pod).list("containers")):
        if container.string("name") == name:
            return (*pod, "containers", index)
    return None


def container_images(manifest: Located) -> Iterator[tuple[KeyPath, Located]]:
    """Every container's image, however deep its pod lies."""
    for path, leaf in manifest.leaves():
        if len(path) > 2 and path[-1] == "image" and path[-3] in _CONTAINER_LISTS:
            yield path, leaf


def claim_templates(pod: Located) -> list[Located]:
    """The names of the templates that a pod spec's claims are made from."""
    return [name for claim in pod.list("resourceClaims") if (name := claim.get("resourceClaimTemplateName"))]


def on_nodes(manifest: Json, pods: Sequence[KeyPath], named: Sequence[str], avoided: Sequence[str]) -> Json:
    """Keep the pods to the named nodes or, with none named, off the avoided and the quarantined ones."""
    choices: list[Json]
    if named:
        # By the node's name, since its hostname label may differ. A field selector takes one value only.
        choices = [{"matchFields": [_name_is("In", name)]} for name in named]
    else:
        choice: Json = {"matchExpressions": [{"key": QUARANTINED, "operator": "DoesNotExist"}]}
        if avoided:
            choice["matchFields"] = [_name_is("NotIn", name) for name in avoided]
        choices = [choice]
    for pod in pods:
        # Terms are alternatives, so each of the pod's own must be narrowed.
        own = dig(manifest, *pod, *_TERMS) or [{}]
        terms = [
            term | {key: term.get(key, []) + rules for key, rules in choice.items()}
            for term in own
            for choice in choices
        ]
        manifest = replaced(manifest, (*pod, *_TERMS), terms)
    return manifest


def _name_is(operator: str, name: str) -> Json:
    return {"key": "metadata.name", "operator": operator, "values": [name]}
