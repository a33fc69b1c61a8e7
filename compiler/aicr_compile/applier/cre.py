"""Follows a Certification's references, and keeps what it finds: CRE deletes things as it goes."""

import base64
import json
import zlib
from typing import Any

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.resources import (
    CERTIFICATIONS,
    CONFIG_MAPS,
    CRE_JOBS,
    MEASUREMENTS,
    WORKFLOWS,
    Resource,
    name_of,
)
from aicr_compile.core import limits
from aicr_compile.core.kubernetes import owned_by, true_conditions
from aicr_compile.core.located import Json, dig, dig_list
from aicr_compile.formats.record import CreObjects, FailedNode

WATCHED = (WORKFLOWS, CRE_JOBS, *MEASUREMENTS.values())  # beside the Certification


class CreChain:
    """CRE's objects of one run, each as it last was."""

    def __init__(self) -> None:
        self._certification: Json = {}
        self._seen: dict[Resource, dict[str, Json]] = {resource: {} for resource in WATCHED}
        self._named: set[tuple[Resource, str]] = set()  # what a reference has ever led to

    def take(self, resource: Resource, item: Json) -> None:
        """One that a watch has shown. Other kinds are ignored."""
        if resource == CERTIFICATIONS:
            self._certification = item
            self._named.update((WORKFLOWS, dig(part, "workflowRef", "name")) for part in self._categories)
        elif resource in WATCHED:
            self._seen[resource][name_of(item)] = item
        for workflow in self._reached(WORKFLOWS):
            groups = dig_list(workflow, "status", "orchestration", "groups")
            self._named.update((CRE_JOBS, dig(group, "jobRef", "name")) for group in groups)

    @property
    def _categories(self) -> list[Json]:
        return dig_list(self._certification, "status", "categoryStatuses")

    def _reached(self, resource: Resource) -> list[Json]:
        return [item for name, item in self._seen[resource].items() if (resource, name) in self._named]

    @property
    def _measurements(self) -> list[Json]:
        """All of them: which are stale or foreign is the evaluator's to say."""
        return [item for resource in MEASUREMENTS.values() for item in self._seen[resource].values()]

    @property
    def measurements_are_final(self) -> bool:
        """A Certification can succeed before its measurement has been read to the end."""
        jobs = self._reached(CRE_JOBS)
        ours = [item for item in self._measurements if owned_by(item, [*self._reached(WORKFLOWS), *jobs])]
        measured = {dig(item, "spec", "jobRef", "name") for item in ours}
        return (
            bool(jobs)
            and measured >= set(map(name_of, jobs))
            and all("Complete" in true_conditions(item) for item in ours)
        )

    def record(self) -> CreObjects | None:
        """What run.json keeps, but for the failed nodes. None where no Certification was seen."""
        if not self._certification:
            return None
        return CreObjects(
            self._certification, self._reached(WORKFLOWS), self._reached(CRE_JOBS), self._measurements
        )


def failure_logs(objects: CreObjects) -> dict[str, str]:
    """The end of each failed job's log, which CRE keeps when it deletes the pods."""
    return {name_of(job): tail for job in objects.jobs if (tail := dig(job, "status", "failureLog", "tail"))}


def read_failed_nodes(kube: Kube, namespace: str, objects: CreObjects) -> list[FailedNode]:
    """From the jobs, and from the ConfigMaps that the Certification and its Workflows name."""
    holders = dig_list(objects.certification, "status", "categoryStatuses")
    holders = [*holders, *(workflow.get("status") for workflow in objects.workflows)]
    names = {dig(holder, "failedNodesRef", "name") for holder in holders} - {None}
    lists = filter(None, (kube.get(CONFIG_MAPS, namespace, name) for name in names))
    rows = [row for item in lists for row in _failed_nodes(item)]
    rows += [row for job in objects.jobs for row in dig_list(job, "status", "failedNodes")]
    nodes = (
        FailedNode(*(str(dig(row, key, default="")) for key in ("name", "reason", "message"))) for row in rows
    )
    return [node for _, node in sorted({(node.name, node.reason): node for node in nodes}.items())]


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


def trimmed_for_evidence(item: Json) -> Json:
    """One of CRE's objects, as run.json may hold it."""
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
