"""A compiled bundle: its objects as one stream, or its files."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import cast

import msgspec
from msgspec.structs import replace

from aicr_compile.compiler.emit.layout import Contents, Extras, Format, kustomization
from aicr_compile.compiler.emit.stamping import StampedRun
from aicr_compile.compiler.pin.pinner import Pinner
from aicr_compile.compiler.plan.planned import Plan
from aicr_compile.compiler.plan.requested import cluster_constraints
from aicr_compile.compiler.render.workloads import Template
from aicr_compile.compiler.resolve.draft import enabled_components
from aicr_compile.core.constraints import Constraint
from aicr_compile.core.errors import Problems
from aicr_compile.core.hashing import digest_of
from aicr_compile.core.located import Json, Located, dig, replaced
from aicr_compile.core.model import indented_json
from aicr_compile.core.yamlwrite import Emitter, dump
from aicr_compile.formats.bundle import (
    INDEX,
    Bundle,
    CheckSpec,
    HamiNode,
    RunObjects,
    RunSpec,
    TrainerSpec,
    bundle_digest,
    with_checksums,
)
from aicr_compile.formats.demand import Transport

_TRAINER = "prerequisites/trainer"
_ANNOTATIONS = ("metadata", "annotations")


class Compiled:
    """What is costly and that a stream does not need, such as the digests, is worked out on first use."""

    def __init__(
        self,
        recipe: Located,
        plan: Plan,
        runs: list[StampedRun],
        trainer: list[Json],
        pinner: Pinner,
        output_format: Format,
        problems: Problems,
    ) -> None:
        self.recipe = recipe
        self.runs = runs
        self.pinner = pinner
        self.problems = problems
        self.plan = plan
        self._trainer = trainer
        self._format = output_format
        self._stamps = list(dict.fromkeys(run.stamp for run in runs))
        self._objects = {run.planned.name: self._marked(run) for run in runs}
        self._emitter = Emitter(stamp.objects.in_order() for stamp in self._stamps)

    def objects(self) -> Iterator[Json]:
        """In the order to apply them."""
        yield from self._trainer
        for objects in self._objects.values():
            yield from objects.in_order()

    def stream(self) -> Iterator[str]:
        """Each of them as a YAML document."""
        return ("---\n" + self._emitter.dump(manifest) for manifest in self.objects())

    @cached_property
    def extras(self) -> Extras:
        """The format's own files."""
        return self._format.extras(self._contents)

    @cached_property
    def index(self) -> Bundle:
        """What bundle.json holds."""
        templates = [stamp.template for stamp in self._stamps]
        render = self._format.render
        transports = filter(None, (template.check.qualified.transport for template in templates))
        runs = [
            replace(
                spec,
                workload_digest=run.stamp.workload_digest(run),
                objects_digest=digest_of(self._objects[spec.name].in_order()),
            )
            for spec, run in zip(self._contents.runs, self.runs, strict=True)
        ]
        index = Bundle(
            format_version=2,
            digest="",
            format=self._format.output.format,
            run_id=render.run_id,
            criteria=self.recipe.strings("criteria"),
            constraints=[_constraint(item) for item in cluster_constraints(self.recipe)],
            checks={template.check.name: _check_spec(template) for template in templates},
            runs=runs,
            skipped=self.plan.skipped,
            excluded_nodes=self.plan.excluded,
            images=sorted(self.pinner.images),
            unpinned=self.pinner.unpinned,
            allow_unpinned=self.pinner.options.allow_unpinned,
            runtime_image=render.runtime_image or None,
            transports={
                transport.string("name"): cast(Transport, transport.plain()) for transport in transports
            },
            warnings=sorted(
                {found.message for found in self.problems.remarks if found.severity == "warning"}
            ),
            trainer=self._trainer_spec(),
            hami={
                name: HamiNode(
                    sorted(card.uuid for card in hami.cards), list(hami.cordoned), bool(hami.honours_cordon)
                )
                for name, node in self.plan.nodes.items()
                if (hami := node.hami)
            },
            sweep=self.plan.sweep,
            server_image=render.server_image or msgspec.UNSET,
            client_image=render.client_image or msgspec.UNSET,
        )
        index.digest = bundle_digest(index.as_json())
        return index

    def files(self) -> Iterator[tuple[str, bytes]]:
        """One at a time: a large gated sweep has hundreds of megabytes of them."""
        return with_checksums((path, text.encode()) for path, text in self._texts())

    def _texts(self) -> Iterator[tuple[str, str]]:
        # Loaded late, since a stream has no README.
        from aicr_compile.compiler.emit.readme import Remarks, readme

        folders = []
        listing = cache(kustomization)  # Most runs' folders list the same files.
        if self._trainer:
            folders.append(_TRAINER)
            yield f"{_TRAINER}/trainer.yaml", self._emitter.dump_all(self._trainer)
            yield f"{_TRAINER}/kustomization.yaml", kustomization(["trainer.yaml"])
        for name, objects in self._objects.items():
            for folder, files in _folders(name, objects).items():
                folders.append(folder)
                yield from (
                    (f"{folder}/{file}", self._emitter.dump(manifest)) for file, manifest in files.items()
                )
                yield f"{folder}/kustomization.yaml", listing(tuple(files))
        yield from self.extras.texts.items()
        yield from ((path, self._emitter.dump_all(objects)) for path, objects in self.extras.objects.items())
        yield "kustomization.yaml", kustomization([*folders, *self.extras.folders], keep_order=True)
        yield "recipe.yaml", dump(self.recipe.plain())
        yield INDEX, indented_json(self.index.as_json())
        green = list(dict.fromkeys(stamp.template.rendered.green for stamp in self._stamps))
        remarks = Remarks(
            green, self._format.instructions(self._contents), self.pinner.used_recorded, self._preconditions()
        )
        yield "README.md", readme(self.index, remarks)
        yield (
            ".gitattributes",
            "# The checksums cover these bytes, so Git must not change line ends.\n* -text\n",
        )

    def _preconditions(self) -> list[tuple[str, str]]:
        checks = {stamp.template.check.name: stamp.template.check for stamp in self._stamps}
        return [
            (name, item.string("text"))
            for name, check in checks.items()
            for holder in (check.qualified.definition, check.request.check.entry)
            for item in holder.list("preconditions")
        ]

    def _marked(self, run: StampedRun) -> RunObjects[Json]:
        def mark(manifest: Json) -> Json:
            if manifest is run.objects.job:
                marks = self._format.job_marks(run.template.workload.job, run.planned.wave)
            else:
                marks = self._format.setup_marks(manifest, run.planned.wave)
            return (
                replaced(manifest, _ANNOTATIONS, dig(manifest, *_ANNOTATIONS, default={}) | marks)
                if marks
                else manifest
            )

        return run.objects.each(mark)

    @cached_property
    def _contents(self) -> Contents:
        shared = {stamp: _run_spec(stamp.template) for stamp in self._stamps}
        runs = [
            replace(
                shared[run.stamp],
                name=run.planned.name,
                namespace=run.namespace,
                wave=run.planned.wave,
                stage=run.planned.stage or msgspec.UNSET,
                nodes=list(run.planned.node_names),
                files=[
                    f"{folder}/{file}"
                    for folder, files in _folders(run.planned.name, run.objects).items()
                    for file in files
                ],
            )
            for run in self.runs
        ]
        kinds = (stamp.template.workload.job for stamp in self._stamps)
        return Contents(runs, {kind.kind: kind for kind in kinds}, self._objects)

    def _trainer_spec(self) -> TrainerSpec:
        spec = TrainerSpec(declared="kubeflow-trainer" in enabled_components(self.recipe))
        if self._trainer:
            spec.file = f"{_TRAINER}/trainer.yaml"
            spec.objects_digest = digest_of(self._trainer)
        return spec


def _constraint(written: Located) -> Constraint:
    return msgspec.convert(
        {key: item.text for key, item in written.value.items() if item.value is not None}, Constraint
    )


def _check_spec(template: Template) -> CheckSpec:
    check = template.check.request.check
    parts = template.check.qualified.parts
    return CheckSpec(
        workload=check.workload,
        parser=check.parser,
        scope=parts.scope,
        job=template.workload.job,
        saving=template.rendered.saving,
        metrics=check.metrics,
        collective=parts.collective,
        settings=template.check.settings or msgspec.UNSET,
    )


def _run_spec(template: Template) -> RunSpec:
    """With what the template's runs share. The rest is blank."""
    check = template.check
    rendered = template.rendered
    objects = rendered.objects
    qualified = check.qualified
    return RunSpec(
        name="",
        check=check.name,
        kind=objects.job.string("kind"),
        runtime=qualified.definition.string("name")
        or check.request.check.entry.string("runtime")
        or ("the recipe's own" if qualified.own_runtime else "the check's own"),
        namespace="",
        job_name=objects.job.string("metadata", "name"),
        wave=0,
        nodes=[],
        node_count=check.node_count,
        node_selector=rendered.selector,
        gpus_per_node=check.shape.gpus,
        gpu_resource=check.shape.gpu_resource,
        image=(objects.runtime or objects.job).nearest(rendered.image_path).text,
        transport=qualified.transport.string("name") if qualified.transport else None,
        max_bytes=rendered.max_bytes,
        thresholds=check.request.thresholds,
        timeout_seconds=check.request.timeout.value,
        deadline_seconds=check.deadline_seconds,
        gate=rendered.gated,
        has_server=rendered.has_server or msgspec.UNSET,
        queueing=rendered.queueing or msgspec.UNSET,
        workload_digest="",
        objects_digest="",
        files=[],
    )


def _folders(run_name: str, objects: RunObjects[Json]) -> dict[str, dict[str, Json]]:
    """A run's two folders, and in them a file for each object, named for its kind."""
    return {
        f"runs/{run_name}/setup": _by_file_name([objects.namespace, *objects.setup]),
        f"runs/{run_name}/job": _by_file_name([objects.job]),
    }


def _by_file_name(objects: Sequence[Json]) -> dict[str, Json]:
    files: dict[str, Json] = {}
    for manifest in objects:
        kind = manifest["kind"].lower()
        number = 1
        while (name := f"{kind}.yaml" if number == 1 else f"{kind}-{number}.yaml") in files:
            number += 1
        files[name] = manifest
    return files
