"""Follows a Certification's references, and keeps what it finds: CRE deletes things as it goes."""

import base64
import json
import zlib
from typing import Any

from aicr_compile.applier.kube import Kube, Resource
from aicr_compile.applier.resources import CONFIG_MAPS, CRE_JOBS, MEASUREMENTS, WORKFLOWS, name_of
from aicr_compile.core import limits
from aicr_compile.core.kubernetes import owned_by, true_conditions
from aicr_compile.core.located import Json, dig, dig_list
from aicr_compile.formats.record import CreObjects, FailedNode


class CreChain:
    def __init__(self, kube: Kube, namespace: str) -> None:
        self._kube, self._namespace = kube, namespace
        self.certification: Json = {}
        self._workflows: dict[str, Json] = {}
        self._jobs: dict[str, Json] = {}
        self._measurements: dict[tuple[str, str], Json] = {}
        self._failed: dict[tuple[str, str], Json] = {}

    def refresh(self, certification: Json, patience: float) -> None:
        self.certification = certification
        categories = dig_list(certification, "status", "categoryStatuses")
        self._workflows |= self._fetch(
            WORKFLOWS, [dig(item, "workflowRef", "name") for item in categories], patience
        )
        groups = [
            group
            for item in self._workflows.values()
            for group in dig_list(item, "status", "orchestration", "groups")
        ]
        self._jobs |= self._fetch(CRE_JOBS, [dig(group, "jobRef", "name") for group in groups], patience)
        for kind, resource in MEASUREMENTS.items():
            # All of them: which are stale or foreign is the evaluator's to say.
            self._measurements |= {
                (kind, name_of(item)): item for item in self._kube.list(resource, self._namespace, patience)
            }
        holders = [*categories, *(item.get("status") for item in self._workflows.values())]
        lists = self._fetch(
            CONFIG_MAPS, [dig(holder, "failedNodesRef", "name") for holder in holders], patience
        )
        rows = [row for item in lists.values() for row in _failed_nodes(item)]
        for row in (
            *rows,
            *(row for job in self._jobs.values() for row in dig_list(job, "status", "failedNodes")),
        ):
            node = {key: str(dig(row, key, default="")) for key in ("name", "reason", "message")}
            self._failed[node["name"], node["reason"]] = node

    def _fetch(self, resource: Resource, names: list[str | None], patience: float) -> dict[str, Json]:
        found = {
            name: self._kube.get(resource, self._namespace, name, patience) for name in set(names) if name
        }
        return {name: item for name, item in found.items() if item}

    @property
    def measurements_are_final(self) -> bool:
        """A Certification can succeed before its measurement has been read to the end."""
        owners = [*self._workflows.values(), *self._jobs.values()]
        ours = [item for item in self._measurements.values() if owned_by(item, owners)]
        measured = {dig(item, "spec", "jobRef", "name") for item in ours}
        return (
            bool(self._jobs)
            and measured >= self._jobs.keys()
            and all("Complete" in true_conditions(item) for item in ours)
        )

    @property
    def failure_logs(self) -> dict[str, str]:
        return {
            name: tail
            for name, job in self._jobs.items()
            if (tail := dig(job, "status", "failureLog", "tail"))
        }

    def record(self) -> CreObjects:
        """What run.json keeps."""
        return CreObjects(
            certification=_trimmed(self.certification),
            workflows=[_trimmed(item) for item in self._workflows.values()],
            jobs=[_trimmed(item) for item in self._jobs.values()],
            measurements=[_trimmed(item) for item in self._measurements.values()],
            failed_nodes=[FailedNode(**self._failed[key]) for key in sorted(self._failed)],
        )


def _failed_nodes(config_map: Json) -> list[Json]:
    try:
        packed = base64.b64decode(dig(config_map, "binaryData", "failed-nodes.json.gz", default=""))
        return dig_list(
            json.loads(zlib.decompressobj(wbits=31).decompress(packed, limits.DOCUMENT_BYTES) or b"[]")
        )
    except (ValueError, zlib.error):
        return [
            {
                "name": "(unknown)",
                "reason": "Unreadable",
                "message": f"the list in {name_of(config_map)} cannot be read",
            }
        ]


def _trimmed(item: Json) -> Json:
    kept = ("name", "uid", "creationTimestamp", "ownerReferences", "labels")
    return dict(_without_secrets(item)) | {
        "metadata": {key: value for key, value in item.get("metadata", {}).items() if key in kept}
    }


def _without_secrets(data: Any) -> Any:
    """A Workflow embeds whole objects as its dependencies. Variables and Secrets stay out of evidence."""
    if isinstance(data, list):
        return [_without_secrets(item) for item in data if dig(item, "kind") != "Secret"]
    if isinstance(data, dict):
        return {key: _without_secrets(item) for key, item in data.items() if key not in ("env", "stringData")}
    return data
