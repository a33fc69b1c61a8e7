"""A BuildConfig: the flags of `build` in a file, shaped so that kustomize can use it as a generator."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from aicr_compile.core.errors import Problems, input_error
from aicr_compile.core.files import read_text
from aicr_compile.core.located import Located
from aicr_compile.core.schema import check_document
from aicr_compile.core.yamlread import parse_document
from aicr_compile.formats.threshold import parse_tolerance

API_VERSION = "aicr-compile/v1"
KIND = "BuildConfig"
Form = Literal["text", "texts", "map", "path", "paths", "boolean", "integer", "number", "fraction"]
OUTPUT = "output"
# By its key, which is its flag in camelCase: the field of `Inputs` that it sets, and its form.
KEYS: dict[str, tuple[str, Form]] = {
    **{key: (key, "text") for key in ("service", "accelerator", "os", "intent", "platform", "profile")},
    "recipe": ("recipe", "path"),
    "data": ("data", "paths"),
    "builtinOverlays": ("builtin_overlays", "boolean"),
    "only": ("only", "texts"),
    "node": ("node_names", "texts"),
    "nodes": ("nodes", "integer"),
    "inventory": ("inventory", "path"),
    "nodeSelector": ("node_selector", "map"),
    "toleration": ("tolerations", "texts"),
    "sweep": ("sweep", "boolean"),
    "rounds": ("rounds", "integer"),
    "maxParallel": ("max_parallel", "integer"),
    "retest": ("retest", "path"),
    "campaign": ("campaign", "text"),
    "previous": ("previous", "path"),
    "topology": ("topology", "texts"),
    "repaired": ("repaired", "texts"),
    "maxGpuHours": ("max_gpu_hours", "number"),
    "set": ("parameters", "map"),
    "runId": ("run_id", "text"),
    "fabric": ("fabric", "text"),
    "tolerance": ("tolerance", "fraction"),
    "namespaceLabel": ("namespace_labels", "map"),
    "queue": ("queue", "text"),
    "gangScheduler": ("gang_scheduler", "text"),
    "gangQueue": ("gang_queue", "text"),
    "gangQueueLabel": ("gang_queue_label", "text"),
    "runtimeImage": ("runtime_image", "text"),
    "serverImage": ("server_image", "text"),
    "clientImage": ("client_image", "text"),
    "imagePullSecret": ("image_pull_secrets", "texts"),
    "registryMirror": ("registry_mirrors", "map"),
    "allowUnpinned": ("allow_unpinned", "boolean"),
    "airGapped": ("air_gapped", "boolean"),
    "trainerManifests": ("trainer_manifests", "path"),
    "crd": ("crds", "paths"),
    "strict": ("strict", "boolean"),
    "format": ("format", "text"),
    "gate": ("gate", "boolean"),
    "sourceUrl": ("source_url", "text"),
    "sourcePath": ("source_path", "text"),
    "sourceRevision": ("source_revision", "text"),
    "sourceName": ("source_name", "text"),
    "name": ("gitops_name", "text"),
    OUTPUT: (OUTPUT, "path"),
}


class Config(NamedTuple):
    """What one says."""

    fields: dict[str, Any]  # of `Inputs`
    output: Path | None


def read_config(path: Path) -> Config:
    """Its paths are relative to the file."""
    return config_from(parse_document(read_text(path), str(path)), path.parent)


def config_from(document: Located, folder: Path) -> Config:
    """Raises InputError, with every mistake in it."""
    if document.string("kind") != KIND:
        hint = (
            f"it starts with `apiVersion: {API_VERSION}` and `kind: {KIND}`, and has its flags under `spec`"
        )
        raise input_error(document.nearest(["kind"]).at, f"this is not a {KIND}", hint)
    check_document("config", document, Problems())
    given = ((key, item) for key, item in document.map("spec").items() if item.value is not None)
    fields = {KEYS[key][0]: _value(item, KEYS[key][1], folder) for key, item in given}
    return Config(fields, fields.pop(OUTPUT, None))


def _value(item: Located, form: Form, folder: Path) -> Any:
    listed = item.list() if item.is_list else [item]
    match form:
        case "text":
            return item.text
        case "texts":
            return [entry.text for entry in listed]
        case "map":
            return {
                key: ",".join(one.text for one in value.list() or [value])
                for key, value in item.map().items()
            }
        case "path":
            return folder / item.text
        case "paths":
            return [folder / entry.text for entry in listed]
        case "fraction":
            return parse_tolerance(item.text, item.at)
        case _:
            return item.value
