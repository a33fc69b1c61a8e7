"""A compiled bundle: its objects as one stream, or its files."""

import json
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module

from aicr_compile.compiler.emit.layout import Extras, Format, kustomization
from aicr_compile.compiler.emit.readme import readme
from aicr_compile.compiler.plan.demands import cluster_constraints
from aicr_compile.compiler.render.common import Context, deadline_seconds
from aicr_compile.compiler.render.runs import Run
from aicr_compile.compiler.resolve.draft import is_enabled
from aicr_compile.core.hashing import digest_of
from aicr_compile.core.located import Json, Located, dig, replaced
from aicr_compile.core.schema import FORMAT_VERSION
from aicr_compile.core.yamlwrite import Emitter, dump
from aicr_compile.formats.bundle import MANIFEST, bundle_digest, with_checksums

# Each format's module and class. Only the one in use is loaded.
_FORMATS = {"kustomize": "plain.Plain", "helm": "helm.Helm", "argocd": "argocd.ArgoCD", "flux": "flux.Flux"}
_TRAINER = "prerequisites/trainer"


class Compiled:
    def __init__(self, context: Context, recipe: Located, runs: list[Run], trainer: list[Json]) -> None:
        self.context = context
        self.recipe = recipe
        self.runs = runs
        self.trainer = trainer
        module, _, name = _FORMATS[context.inputs.format].partition(".")
        self._format: Format = getattr(import_module(f"{__package__}.{module}"), name)(
            context.inputs, bool(context.plan.sweep), context.problems
        )
        self.objects = {run.planned.name: self._marked(run) for run in runs}
        self._emitter = Emitter(template.objects for template in dict.fromkeys(run.template for run in runs))

    def stream(self) -> Iterator[str]:
        """Each object as a YAML document, in the order to apply them."""
        for objects in (self.trainer, *self.objects.values()):
            for manifest in objects:
                yield "---\n" + self._emitter.dump(manifest)

    @cached_property
    def extras(self) -> Extras:
        return self._format.extras(self._entries, self.objects)

    @cached_property
    def manifest(self) -> Json:
        inputs, _, _, plan, pinner, problems = self.context
        components = [item for item in self.recipe.list("componentRefs") if is_enabled(item)]
        trainer: Json = {"declared": any(item.string("name") == "kubeflow-trainer" for item in components)}
        if self.trainer:
            trainer |= {"file": f"{_TRAINER}/trainer.yaml", "objectsDigest": digest_of(self.trainer)}
        transports = {run.planned.check.workload.transport for run in self.runs}
        manifest: Json = {
            "formatVersion": FORMAT_VERSION,
            "format": inputs.format,
            "runId": inputs.run_id,
            "criteria": self.recipe.strings("criteria"),
            "constraints": [
                {k: v for k, v in item.plain().items() if v is not None}
                for item in cluster_constraints(self.recipe)
            ],
            "runs": [entry | self._digests(run) for entry, run in zip(self._entries, self.runs, strict=True)],
            "skipped": [skip._asdict() for skip in plan.skipped],
            "excludedNodes": plan.excluded,
            "images": sorted(pinner.images),
            "unpinned": pinner.unpinned,
            "allowUnpinned": inputs.allow_unpinned,
            "runtimeImage": inputs.runtime_image or None,
            "transports": {
                transport.string("name"): transport.plain() for transport in transports if transport
            },
            "warnings": sorted({found.message for found in problems.remarks if found.severity == "warning"}),
            "trainer": trainer,
            "hami": {
                name: {
                    "cards": sorted(card.uuid for card in machine.hami.cards),
                    "cordoned": list(machine.hami.cordoned),
                    "honoursCordon": bool(machine.hami.honours_cordon),
                }
                for name, machine in plan.machines.items()
                if machine.hami
            },
            "sweep": plan.sweep,
        }
        return manifest | {"digest": bundle_digest(manifest)}

    def files(self) -> Iterator[tuple[str, bytes]]:
        """One at a time: a large gated sweep has hundreds of megabytes of them."""
        return with_checksums((path, text.encode()) for path, text in self._texts())

    def _texts(self) -> Iterator[tuple[str, str]]:
        folders = []
        if self.trainer:
            folders.append(_TRAINER)
            yield self.manifest["trainer"]["file"], self._emitter.dump_all(self.trainer)
            yield f"{_TRAINER}/kustomization.yaml", kustomization(["trainer.yaml"])
        for entry in self._entries:
            paths = entry["files"]
            for path, manifest in zip(paths, self.objects[entry["name"]], strict=True):
                yield path, self._emitter.dump(manifest)
            for stage in (paths[:-1], paths[-1:]):
                folders.append(stage[0].rpartition("/")[0])
                yield (
                    f"{folders[-1]}/kustomization.yaml",
                    kustomization([path.rpartition("/")[2] for path in stage]),
                )
        yield from self.extras.texts.items()
        yield from ((path, self._emitter.dump_all(objects)) for path, objects in self.extras.objects.items())
        yield "kustomization.yaml", kustomization([*folders, *self.extras.folders], keep_order=True)
        yield "recipe.yaml", dump(self.recipe.plain())
        yield MANIFEST, json.dumps(self.manifest, indent=2, sort_keys=True) + "\n"
        yield "README.md", readme(self.manifest, self.extras.instructions, self.context.pinner.used_recorded)
        yield (
            ".gitattributes",
            "# The checksums cover these bytes, so Git must not change line ends.\n* -text\n",
        )

    def _marked(self, run: Run) -> list[Json]:
        objects = []
        for manifest in run.objects:
            if marks := self._format.marks(manifest, run.planned.wave, manifest is run.objects[-1]):
                path = ("metadata", "annotations")
                manifest = replaced(manifest, path, dig(manifest, *path, default={}) | marks)
            objects.append(manifest)
        return objects

    def _digests(self, run: Run) -> Json:
        return {
            "workloadDigest": run.template.workload_digest(run),
            "objectsDigest": digest_of(self.objects[run.planned.name]),
        }

    @cached_property
    def _entries(self) -> list[Json]:
        shared = {
            template: _shared_fields(run)
            for template, run in {run.template: run for run in self.runs}.items()
        }
        return [
            shared[run.template]
            | {
                "name": run.planned.name,
                "namespace": run.namespace,
                "wave": run.planned.wave,
                "nodes": list(run.planned.nodes),
                "files": _paths(run),
            }
            for run in self.runs
        ]


def _shared_fields(run: Run) -> Json:
    check, rendered, job = run.planned.check, run.template.rendered, run.objects[-1]
    workload = check.workload
    return {
        "check": workload.demand.name,
        "kind": job["kind"],
        "jobName": job["metadata"]["name"],
        "runtime": workload.runtime.string("name") or "the recipe's own",
        "nodeCount": check.node_count,
        "nodeSelector": rendered.selector,
        "gpusPerNode": check.shape.gpus,
        "image": rendered.image,
        "transport": workload.transport.string("name") if workload.transport else None,
        "maxBytes": rendered.max_bytes,
        "thresholds": workload.demand.thresholds,
        "timeoutSeconds": workload.demand.timeout.value,
        "deadlineSeconds": deadline_seconds(check),
        "gate": rendered.gated,
    }


def _paths(run: Run) -> list[str]:
    """A file for each object, named for its kind."""
    paths, kinds = [], []
    for manifest in run.objects:
        kinds.append(kind := manifest["kind"].lower())
        number = f"-{kinds.count(kind)}" if kinds.count(kind) > 1 else ""
        paths.append(
            f"runs/{run.planned.name}/{'job' if manifest is run.objects[-1] else 'setup'}/{kind}{number}.yaml"
        )
    return paths
