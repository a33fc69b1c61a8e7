"""Whether what something else applied is what the bundle holds."""

from typing import Any

from aicr_compile.applier import resources as r
from aicr_compile.applier.session import Session
from aicr_compile.core.located import Json, dig, dig_list, dotted
from aicr_compile.core.quantity import same_amount
from aicr_compile.formats.bundle import RunObjects

_QUANTITIES = frozenset(("resources", "sizeLimit", "overhead"))  # the fields that hold some
_KUEUE = "kueue.x-k8s.io/"


def drift(session: Session, objects: RunObjects[Json]) -> str:
    """A namespace's name proves little: someone may have patched the objects on their way in."""
    for manifest in (*(item for item in objects.setup if item["kind"] == "TrainingRuntime"), objects.job):
        live = session.kube.get(
            r.resource_of(manifest), manifest["metadata"]["namespace"], r.name_of(manifest)
        )
        if (path := _first_difference(manifest["spec"], dig(live, "spec"), ("spec",))) is not None:
            return f"the {manifest['kind']} differs at {dotted(path)}"
        if not all(map(_is_an_admission, dig_list(live, "spec", "runtimePatches"))):
            return f"the {manifest['kind']} has gained spec.runtimePatches"
        overrides = ("image", "command", "args", "env", "resourcesPerNode")
        for path in (("initializer",), *(("trainer", key) for key in overrides)):
            if dig(live, "spec", *path):
                return f"the {manifest['kind']} has gained spec.{dotted(path)}"
    return ""


def _is_an_admission(patch: Json) -> bool:
    """Kueue's patch says where the pods may go, and leaves their containers and volumes alone."""
    jobs = dig_list(patch, "trainingRuntimeSpec", "template", "spec", "replicatedJobs")
    pods = (dig(job, "template", "spec", "template", "spec", default={}) for job in jobs)
    places = all(pod.keys() <= {"nodeSelector", "tolerations", "schedulingGates", "affinity"} for pod in pods)
    return str(patch.get("manager")).startswith(_KUEUE) and places


def _first_difference(wanted: Any, live: Any, path: tuple[str | int, ...]) -> tuple[str | int, ...] | None:
    """The cluster may add defaults, drop zero values and respell quantities."""
    if isinstance(wanted, list) and len(wanted) != len(live or ()):
        return path
    if isinstance(wanted, dict | list):
        steps = wanted.items() if isinstance(wanted, dict) else enumerate(wanted)
        return next(
            filter(None, (_first_difference(item, dig(live, step), (*path, step)) for step, item in steps)),
            None,
        )
    respelt = not _QUANTITIES.isdisjoint(path) and same_amount(wanted, live)
    return None if wanted == live or (live is None and not wanted) or respelt else path
