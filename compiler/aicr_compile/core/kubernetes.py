"""What more than one part reads from Kubernetes' own objects, which stay raw JSON."""

from collections.abc import Iterable

from aicr_compile.core.located import Json, dig, dig_list

TRAINJOB_CRD = "trainjobs.trainer.kubeflow.org"


def true_conditions(status_holder: Json) -> dict[str, Json]:
    """The conditions that hold, by their type."""
    conditions = dig_list(status_holder, "status", "conditions")
    return {str(dig(item, "type")): item for item in conditions if dig(item, "status") == "True"}


def owned_by(item: Json, owners: Iterable[Json]) -> bool:
    """By uid: a name comes back when its object is made again."""
    uids = [dig(owner, "metadata", "uid") for owner in owners]
    references = dig_list(item, "metadata", "ownerReferences")
    return any(dig(reference, "uid", default="") in uids for reference in references)


def generated_claim_template(manifest: Json) -> str | None:
    """The template that NVIDIA's DRA driver makes from a ComputeDomain. Pods need it to start."""
    name: str | None = dig(manifest, "spec", "channel", "resourceClaimTemplate", "name")
    return name if manifest["kind"] == "ComputeDomain" else None
