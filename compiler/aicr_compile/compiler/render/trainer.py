"""Trainer's install manifests, as a prerequisite of the bundle."""

from aicr_compile.compiler.render.common import Context
from aicr_compile.core.errors import input_error
from aicr_compile.core.located import Json
from aicr_compile.formats.bundle import TRAINJOB_CRD


def render_trainer(context: Context) -> list[Json]:
    documents = context.sources.trainer_manifests
    if not documents:
        return []
    if context.inputs.format != "kustomize":
        message = (
            f"a {context.inputs.format} bundle cannot carry Trainer: "
            "pruning it would delete everyone's TrainJobs"
        )
        raise input_error(
            "--trainer-manifests", message, "install Trainer on its own, or use --format kustomize and `run`"
        )
    objects = []
    for manifest in (item for document in documents for item in document.list("items") or [document]):
        kind = manifest.string("kind")
        if not (kind and manifest.string("apiVersion") and manifest.string("metadata", "name")):
            context.problems.error(manifest.at, "an object needs apiVersion, kind and metadata.name")
        elif kind == "Secret" and any(
            item.value for key in ("data", "stringData") for item in manifest.map(key).values()
        ):
            context.problems.error(
                manifest.at,
                "this Secret holds a value, and no bundle may",
                "Trainer fills its own certificates; leave them empty",
            )
        else:
            objects.append(
                (
                    manifest
                    if kind == "CustomResourceDefinition"
                    else context.pinner.pin_containers(manifest)
                ).plain()
            )
    if not any(item["metadata"]["name"] == TRAINJOB_CRD for item in objects):
        context.problems.error(
            documents[0].at.file,
            f"these manifests lack the CRD {TRAINJOB_CRD}",
            "docs/running.md shows how to make them",
        )
    return objects
