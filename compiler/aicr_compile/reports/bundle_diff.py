"""What changed in meaning between two bundles."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from aicr_compile.core.hashing import digest_of
from aicr_compile.core.located import Json, dig
from aicr_compile.formats.bundle import (
    ARGOCD_APPLICATION,
    FLUX_CHAIN,
    FLUX_SOURCE,
    HELM_CHART,
    Bundle,
    RunSpec,
)
from aicr_compile.formats.stored import StoredBundle

ABSENT = "(none)"
_SOURCES = (ARGOCD_APPLICATION, FLUX_SOURCE, FLUX_CHAIN, HELM_CHART)
_TOPICS = (
    ("source", _SOURCES),
    ("thresholds", ("threshold",)),
    ("images", (".image", "images[", "unpinned[")),
    ("environment", (".env[", "-x ")),
    ("resources", ("resources.", "resourceClaims", "gpusPerNode", "numProcPerNode")),
    ("nodes", ("nodes", "Nodes", "nodeCount", "nodeSelector", "affinity", "tolerations", "target.")),
)
_SCHEDULING = ("argocd.argoproj.io/sync-wave",)


class Change(NamedTuple):
    """One field's old and new value."""

    topic: str
    field: str
    old: str
    new: str


class Difference(NamedTuple):
    """What differs between two bundles."""

    changes: dict[Change, list[str]]  # with the runs that have each; none for the bundle's own
    restarted: list[str]
    added: list[str]
    removed: list[str]

    @property
    def is_empty(self) -> bool:
        """Whether they mean the same."""
        return not any(self)


def compare(old: StoredBundle, new: StoredBundle) -> Difference:
    """Runs are matched by their names."""
    before, after = ({run.name: run for run in bundle.index.runs} for bundle in (old, new))
    own_fields = (_bundle_fields(bundle.index) | _source_fields(bundle) for bundle in (old, new))
    changes: dict[Change, list[str]] = {change: [] for change in _changes(*own_fields)}
    restarted = []
    for name in after:
        if name not in before or before[name] == after[name]:
            continue
        read_objects = before[name].objects_digest != after[name].objects_digest
        fields = [
            _run_fields(bundle, runs[name], read_objects) for bundle, runs in ((old, before), (new, after))
        ]
        for change in _changes(*fields):
            changes.setdefault(change, []).append(name)
        if before[name].namespace != after[name].namespace:
            restarted.append(name)
    return Difference(
        dict(sorted(changes.items())),
        restarted,
        sorted(after.keys() - before.keys()),
        sorted(before.keys() - after.keys()),
    )


def _changes(old: dict[str, str], new: dict[str, str]) -> Iterator[Change]:
    for field in old.keys() | new.keys():
        if old.get(field) != new.get(field):
            topic = next((topic for topic, words in _TOPICS if any(word in field for word in words)), "other")
            yield Change(topic, field, old.get(field, ABSENT), new.get(field, ABSENT))


def _bundle_fields(index: Bundle) -> dict[str, str]:
    stored = index.as_json()
    fields = dict(
        _flatten(
            {
                key: stored[key]
                for key in ("format", "runId", "criteria", "transports", "trainer", "allowUnpinned")
            },
            "",
        )
    )
    fields |= {
        f"constraints[{item.name}]": f"{item.value} {item.severity or ''}".strip()
        for item in index.constraints
    }
    for name, check in index.checks.items():  # how it is judged; the rest shows in its objects
        patterns = {
            metric["name"]: found
            for metric in check.metrics
            if (found := metric.get("pattern") or metric.get("path"))
        }
        fields |= dict(
            _flatten({"parser": check.parser, "collective": check.collective, **patterns}, f"checks[{name}]")
        )
    fields |= {f"skipped[{item.check}]": item.reason for item in index.skipped}
    fields |= {f"excludedNodes[{item.name}]": item.reason for item in index.excluded_nodes}
    fields |= {f"unpinned[{item.what}]": item.why for item in index.unpinned}
    return fields | {
        f"images[{image.partition('@')[0]}]": image.partition("@")[2] or "no digest" for image in index.images
    }


def _source_fields(bundle: StoredBundle) -> dict[str, str]:
    """Where a GitOps tool finds the bundle, and what it calls it. Flux's first step speaks for all."""
    fields: dict[str, str] = {}
    for path in bundle.checksums.keys() & _SOURCES:
        first = dig(bundle.read_objects([path]), 0)
        told = {
            "name": dig(first, "metadata", "name") or dig(first, "name"),
            **{key: dig(first, "spec", key) for key in ("source", "url", "ref", "sourceRef", "path")},
        }
        fields.update(_flatten({key: value for key, value in told.items() if value}, path))
    return fields


def _run_fields(bundle: StoredBundle, run: RunSpec, read_objects: bool) -> dict[str, str]:
    stored = run.as_json()
    fields = {
        key: str(stored[key])
        for key in ("wave", "runtime", "transport", "gate", "nodeCount", "timeoutSeconds")
    }
    fields["nodes"] = ", ".join(run.nodes) or "by selector"
    fields |= {f"threshold[{item.metric}]": item.describe() for item in run.thresholds}
    if read_objects:
        for manifest in bundle.objects(run).in_order():
            fields |= _object_fields(manifest, run)
    return fields


def _object_fields(manifest: Json, run: RunSpec) -> dict[str, str]:
    """Without the nodes, the wave and the gate's thresholds, which are told once for the run."""
    told = (".matchFields", ".nodeNames", "AICR_GATE_DEMAND", *_SCHEDULING)
    if dig(manifest, "data", "gate.py"):  # Our own judge's source is no reading for a reviewer.
        return {"the gate's source": digest_of(manifest["data"])}
    flat = list(_flatten(manifest, manifest["kind"]))
    fields = {}
    for field, value in flat:
        if not any(word in field for word in told):
            short = field.replace(".spec.template.spec.replicatedJobs", "")
            short = short.replace(".template.spec.template.spec", "")
            fields[short] = value.replace(run.namespace, "NAMESPACE")
    if not run.nodes:  # Then these name the nodes to avoid.
        fields |= {field: value for field, value in flat if ".matchFields" in field}
    return fields


def _flatten(data: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict) and data:
        for key, item in data.items():
            if key != "name" or not path.endswith("]") or len(data) == 1:
                yield from _flatten(item, f"{path}.{key}".removeprefix("."))
    elif isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        labels = [dig(item, "name", default=index) for index, item in enumerate(data)]
        for index, (label, item) in enumerate(zip(labels, data, strict=True)):
            yield from _flatten(item, f"{path}[{label if labels.count(label) == 1 else index}]")
    elif isinstance(data, list) and path.endswith((".args", ".command")):
        yield from _command(data, path)
    else:
        yield path, data if isinstance(data, str) else json.dumps(data)


def _command(words: list[str], path: str) -> Iterator[tuple[str, str]]:
    """mpirun's variables each get a line of their own, so that one change does not print them all."""
    rest, variables = [], {}
    remaining = iter(words)
    for word in remaining:
        if word == "-x":
            name, _, value = next(remaining, "").partition("=")
            variables[f"{path} -x {name}"] = value or "(inherited)"
        else:
            rest.append(word)
    yield from variables.items()
    yield path, " ".join(rest)
