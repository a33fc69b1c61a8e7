"""The compiler, stage by stage. Values in, a bundle out: no file, clock, network or environment."""

from typing import NamedTuple

from aicr_compile.api.inputs import Inputs
from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.emit.assemble import Compiled
from aicr_compile.compiler.pin.pinner import Pinner, read_locks
from aicr_compile.compiler.pin.reference import parse_image
from aicr_compile.compiler.plan.detect import detect_criteria
from aicr_compile.compiler.plan.flags import check_flags
from aicr_compile.compiler.plan.hami import HAMI_VERSION
from aicr_compile.compiler.plan.inventory import Inventory, read_inventory
from aicr_compile.compiler.plan.plan import make_plan
from aicr_compile.compiler.render.common import Context
from aicr_compile.compiler.render.runs import Run, render_runs
from aicr_compile.compiler.render.runtime import RUNTIME_IMAGE
from aicr_compile.compiler.render.trainer import render_trainer
from aicr_compile.compiler.resolve.recipe import resolve
from aicr_compile.compiler.sources import Sources
from aicr_compile.compiler.validate.lint import lint
from aicr_compile.compiler.validate.schemas import Validator
from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Located


class Resolved(NamedTuple):
    recipe: Located
    catalog: Catalog
    inventory: Inventory | None
    problems: Problems


def resolve_recipe(inputs: Inputs, sources: Sources) -> Resolved:
    problems = Problems(sources.remarks)
    check_flags(inputs, problems)
    catalog = Catalog(sources.layers, problems)
    hami_version = str(inputs.parameters.get(HAMI_VERSION, "")).strip()
    inventory = (
        read_inventory(sources.inventory, catalog, hami_version, problems) if sources.inventory else None
    )
    detected = {}
    if inventory:
        named = set(inputs.node_names)
        chosen = [
            m for m in inventory.nodes if m.matches(inputs.node_selector) and (not named or m.name in named)
        ]
        detected = detect_criteria(chosen, catalog, inventory.at)
    return Resolved(
        resolve(inputs, sources, catalog["criteria"], detected, problems), catalog, inventory, problems
    )


def compile_sources(inputs: Inputs, sources: Sources) -> Compiled:
    recipe, catalog, inventory, problems = resolve_recipe(inputs, sources)
    if inputs.runtime_image:
        with problems.gathering():
            parse_image(inputs.runtime_image, RUNTIME_IMAGE)
    lock = read_locks([document for layer in sources.layers for document in layer.locks], problems)
    plan = make_plan(recipe, catalog, inventory, inputs, sources, problems)
    context = Context(
        inputs, sources, catalog, plan, Pinner(lock, catalog["imageRewrites"], inputs, problems), problems
    )
    trainer = render_trainer(context)
    runs = render_runs(context)
    validator = Validator(sources.crds, problems)
    _validate(runs, validator, problems)
    compiled = Compiled(context, recipe, runs, trainer)
    for manifest in (item for objects in compiled.extras.objects.values() for item in objects):
        validator.check(manifest)
    _warn_of_unused(context)
    validator.warn_of_unused_crds()
    problems.stop_on_errors(inputs.strict)
    return compiled


def _validate(runs: list[Run], validator: Validator, problems: Problems) -> None:
    for run in runs:
        for manifest, source in zip(run.objects, run.template.nodes, strict=True):
            validator.check(manifest, source)
    problems.stop_on_errors()
    for template in dict.fromkeys(run.template for run in runs):
        lint(template.nodes, problems)


def _warn_of_unused(context: Context) -> None:
    inputs, problems = context.inputs, context.problems
    for name in sorted(inputs.parameters.keys() - context.plan.used_parameters):
        problems.warn(f"--set {name}", f"no run of this bundle uses the parameter {name!r}")
    for source in sorted(context.pinner.mirrors.unused):
        problems.warn(
            "--registry-mirror", f"no image comes from {source!r}", "`aicr-compile images DIR` lists them"
        )
    if inputs.gang_scheduler and not all(run.check.workload.is_cre for run in context.plan.runs):
        problems.warn(
            "--gang-scheduler",
            "the gang scheduler applies to CRE checks only: a TrainJob's launcher waits for its workers",
        )
