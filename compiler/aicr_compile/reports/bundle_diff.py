"""What changed in meaning between two bundles."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from aicr_compile.core.located import Json, dig
from aicr_compile.core.threshold import describe
from aicr_compile.formats.stored import StoredBundle

ABSENT = "(none)"
_TOPICS = (
    ("thresholds", ("threshold",)),
    ("images", (".image", "images[", "unpinned[")),
    ("environment", (".env[", "-x ")),
    ("resources", ("resources.", "resourceClaims", "gpusPerNode", "numProcPerNode")),
    ("nodes", ("nodes", "Nodes", "nodeCount", "nodeSelector", "affinity", "tolerations", "target.")),
)
_SCHEDULING = ("argocd.argoproj.io/sync-wave",)


class Change(NamedTuple):
    topic: str
    field: str
    old: str
    new: str


class Difference(NamedTuple):
    changes: dict[Change, list[str]]  # with the runs that have each; none for the bundle's own
    restarted: list[str]
    added: list[str]
    removed: list[str]

    @property
    def is_empty(self) -> bool:
        return not any(self)


def compare(old: StoredBundle, new: StoredBundle) -> Difference:
    before, after = ({run["name"]: run for run in bundle.runs} for bundle in (old, new))
    changes: dict[Change, list[str]] = {
        change: [] for change in _changes(_bundle_fields(old.manifest), _bundle_fields(new.manifest))
    }
    restarted = []
    for name in (name for name in after if name in before):
        if before[name] == after[name]:
            continue
        read_objects = before[name]["objectsDigest"] != after[name]["objectsDigest"]
        fields = [
            _run_fields(bundle, runs[name], read_objects) for bundle, runs in ((old, before), (new, after))
        ]
        for change in _changes(*fields):
            changes.setdefault(change, []).append(name)
        if before[name]["namespace"] != after[name]["namespace"]:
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


def _bundle_fields(manifest: Json) -> dict[str, str]:
    fields = dict(
        _flatten(
            {
                key: manifest[key]
                for key in ("format", "runId", "criteria", "transports", "trainer", "allowUnpinned")
            },
            "",
        )
    )
    fields |= {
        f"constraints[{item['name']}]": f"{item['value']} {item.get('severity', '')}".strip()
        for item in manifest["constraints"]
    }
    fields |= {f"skipped[{item['check']}]": item["reason"] for item in manifest["skipped"]}
    fields |= {f"excludedNodes[{item['name']}]": item["reason"] for item in manifest["excludedNodes"]}
    fields |= {f"unpinned[{item['what']}]": item["why"] for item in manifest["unpinned"]}
    return fields | {
        f"images[{image.partition('@')[0]}]": image.partition("@")[2] or "no digest"
        for image in manifest["images"]
    }


def _run_fields(bundle: StoredBundle, run: Json, read_objects: bool) -> dict[str, str]:
    fields = {
        key: str(run[key]) for key in ("wave", "runtime", "transport", "gate", "nodeCount", "timeoutSeconds")
    }
    fields["nodes"] = ", ".join(run["nodes"]) or "by selector"
    fields |= {f"threshold[{item['metric']}]": describe(item) for item in run["thresholds"]}
    for manifest in bundle.objects(run) if read_objects else ():
        for field, value in _flatten(manifest, manifest["kind"]):
            # The nodes, the wave and the gate's thresholds are told above, once.
            if not any(
                word in field for word in (".matchFields", ".nodeNames", "AICR_GATE_DEMAND", *_SCHEDULING)
            ):
                field = field.replace(".spec.template.spec.replicatedJobs", "").replace(
                    ".template.spec.template.spec", ""
                )
                fields[field] = value.replace(run["namespace"], "NAMESPACE")
        if not run["nodes"]:
            fields |= {
                field: value
                for field, value in _flatten(manifest, manifest["kind"])
                if ".matchFields" in field
            }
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
