"""Trainer's install manifests, as a prerequisite of the bundle."""

from collections.abc import Sequence

from aicr_compile.core.errors import Problems
from aicr_compile.core.kubernetes import TRAINJOB_CRD
from aicr_compile.core.located import Located


def render_trainer(documents: Sequence[Located], problems: Problems) -> list[Located]:
    """Its objects, one by one. There are none without --trainer-manifests."""
    objects = []
    manifests = [item for document in documents for item in document.list("items") or [document]]
    for manifest in manifests:
        kind = manifest.string("kind")
        values = (item.value for key in ("data", "stringData") for item in manifest.map(key).values())
        if not (kind and manifest.string("apiVersion") and manifest.string("metadata", "name")):
            problems.error(manifest.at, "an object needs apiVersion, kind and metadata.name")
        elif kind == "Secret" and any(values):
            hint = "Trainer fills its own certificates; leave them empty"
            problems.error(manifest.at, "this Secret holds a value, and no bundle may", hint)
        else:
            objects.append(manifest)
    if documents and not any(item.string("metadata", "name") == TRAINJOB_CRD for item in objects):
        message = f"these manifests lack the CRD {TRAINJOB_CRD}"
        problems.error(next(iter(documents)).at.file, message, "docs/running.md shows how to make them")
    return objects
