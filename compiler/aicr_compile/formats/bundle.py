"""Names and rules of the bundle format. schemas/bundle.schema.json describes bundle.json."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aicr_compile.core.hashing import digest_of, sha256
from aicr_compile.core.located import Json, dig, dig_list

Files = Iterable[tuple[str, bytes]]  # each path in the bundle, with its content
MANIFEST = "bundle.json"
CHECKSUMS = "checksums.txt"
TRAINJOB_CRD = "trainjobs.trainer.kubeflow.org"
CHECKSUM_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")


class JobKind(NamedTuple):
    api_version: str
    plural: str
    succeeded: str  # the condition that ends it well
    failed: tuple[str, ...]

    @property
    def group(self) -> str:
        return self.api_version.partition("/")[0]


JOB_KINDS = {
    "TrainJob": JobKind("trainer.kubeflow.org/v1alpha1", "trainjobs", "Complete", ("Failed",)),
    "Certification": JobKind(
        "nvcre.nvidia.com/v1alpha1", "certifications", "Succeeded", ("Failed", "ValidationFailed")
    ),
}


def bundle_digest(manifest: Json) -> str:
    """bundle.json holds a digest of each run's objects, so this covers them too."""
    return digest_of({key: value for key, value in manifest.items() if key != "digest"})


def with_checksums(files: Files) -> Iterator[tuple[str, bytes]]:
    """The same files, and then checksums.txt."""
    sums = {}
    for path, content in files:
        sums[path] = sha256(content)
        yield path, content
    yield CHECKSUMS, "".join(f"{sums[path]}  {path}\n" for path in sorted(sums)).encode()


def waves(runs: list[Json]) -> list[list[Json]]:
    grouped: dict[int, list[Json]] = {}
    for run in runs:
        grouped.setdefault(run["wave"], []).append(run)
    return [grouped[number] for number in sorted(grouped)]


def generated_claim_template(manifest: Json) -> str | None:
    """The template that NVIDIA's DRA driver makes from a ComputeDomain. Pods need it to start."""
    name: str | None = dig(manifest, "spec", "channel", "resourceClaimTemplate", "name")
    return name if manifest["kind"] == "ComputeDomain" else None


def true_conditions(status_holder: Json) -> dict[str, Json]:
    conditions = dig_list(status_holder, "status", "conditions")
    return {str(dig(item, "type")): item for item in conditions if dig(item, "status") == "True"}
