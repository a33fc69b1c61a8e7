"""The compiler, stage by stage. Values in, a bundle out: no file, clock, network or environment."""

from collections.abc import Mapping
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.emit.assemble import Compiled
from aicr_compile.compiler.emit.formats import format_class
from aicr_compile.compiler.emit.stamping import stamp_runs
from aicr_compile.compiler.options import Options
from aicr_compile.compiler.pin.objects import pin_object, pin_template
from aicr_compile.compiler.pin.pinner import Pinner, read_locks
from aicr_compile.compiler.pin.reference import parse_image
from aicr_compile.compiler.plan.detect import detect_criteria
from aicr_compile.compiler.plan.inventory import Inventory, read_inventory
from aicr_compile.compiler.plan.option_checks import check_options
from aicr_compile.compiler.plan.plan import Fleet, Means, make_plan
from aicr_compile.compiler.plan.planned import Plan
from aicr_compile.compiler.render.common import RUNTIME_IMAGE, replaced_images
from aicr_compile.compiler.render.interface import Context
from aicr_compile.compiler.render.trainer import render_trainer
from aicr_compile.compiler.render.workloads import (
    WORKLOADS,
    draft_checks,
    render_templates,
    warn_of_lasting_servers,
)
from aicr_compile.compiler.resolve.recipe import resolve
from aicr_compile.compiler.sources import Sources
from aicr_compile.compiler.validate.lint import check_draft, lint
from aicr_compile.compiler.validate.schemas import Validator
from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Located


class Resolved(NamedTuple):
    """What the first stages give."""

    recipe: Located
    catalog: Catalog
    inventory: Inventory | None
    problems: Problems


class Planned(NamedTuple):
    """What the stages up to planning give."""

    resolved: Resolved
    lock: Mapping[str, Located]
    plan: Plan


def resolve_recipe(options: Options, sources: Sources) -> Resolved:
    """The catalog, the inventory, and the recipe that the criteria or the inventory ask for."""
    problems = Problems(sources.remarks)
    check_options(options, sources, problems)
    catalog = Catalog(sources.layers, problems)
    inventory, detected = None, {}
    if sources.inventory:
        inventory = read_inventory(sources.inventory, catalog, options.checks.parameters, problems)
        detected = detect_criteria(inventory, options.nodes, catalog)
    # The checks of one node depend on the catalog alone.
    only = [catalog.checks.get(name) for name in options.checks.only]
    asked = options.recipe._replace(
        needs_overlay=not (only and all(check and check.is_on_one_node for check in only))
    )
    recipe = resolve(asked, sources.layers, sources.recipe, catalog["criteria"], detected, problems)
    return Resolved(recipe, catalog, inventory, problems)


def plan_sources(options: Options, sources: Sources) -> Planned:
    """Those, and which runs there are. Nothing is rendered yet."""
    recipe, catalog, inventory, problems = resolved = resolve_recipe(options, sources)
    given = [
        Located.of(options.render.runtime_image, RUNTIME_IMAGE),
        *replaced_images(options.render).values(),
    ]
    for image in given:
        if image.text:
            with problems.gathering():
                parse_image(image.text, image.at)
    lock = read_locks([document for layer in sources.layers for document in layer.locks], problems)
    traits = {name: workload.traits for name, workload in WORKLOADS.items()}
    own_runtimes = {name: runtime for layer in sources.layers for name, runtime in layer.runtimes.items()}
    means = Means(catalog, traits, sources.parsers, own_runtimes)
    fleet = Fleet(inventory, sources.previous_report)
    plan = make_plan(recipe, means, fleet, options.checks, options.nodes, problems)
    return Planned(resolved, lock, plan)


def compile_sources(options: Options, sources: Sources) -> Compiled:
    """Raises InputError, with every mistake that the stages so far have found."""
    (recipe, catalog, _, problems), lock, plan = plan_sources(options, sources)

    # Render. What users wrote is validated first, so that the rest can rely on its shape.
    retest, campaign = (plan.sweep.retest, plan.sweep.campaign) if plan.sweep else (0, None)
    context = Context(
        catalog, options.render, plan.placement, retest, campaign.step if campaign else 0, problems
    )
    drafts = draft_checks(context, plan.runs)
    for draft in drafts.values():
        if draft.is_whole:
            check_draft(draft.manifest, problems)
    problems.stop_on_errors()
    templates = render_templates(context, plan.runs, plan.nodes, drafts)
    trainer = render_trainer(sources.trainer_manifests, problems)

    # Pin.
    pinner = Pinner(lock, catalog["imageRewrites"], options.pin, problems)
    templates = [pin_template(template, pinner) for template in templates]
    trainer_objects = [pin_object(manifest, pinner).plain() for manifest in trainer]

    # Validate every object of every run.
    runs = stamp_runs(templates, options.render.run_id)
    validator = Validator(sources.crds, problems)
    for run in runs:
        for manifest, source in run.with_sources():
            validator.check(manifest, source)
    problems.stop_on_errors()
    for template in templates:
        needs_debug_lines = bool(template.check.qualified.transport)
        lint(template.rendered.objects, needs_debug_lines, template.site.hami, problems)

    # Emit.
    output_format = format_class(options.output.format)(
        options.output, options.render, bool(plan.sweep), problems
    )
    compiled = Compiled(recipe, plan, runs, trainer_objects, pinner, output_format, problems)
    for objects in compiled.extras.objects.values():
        for manifest in objects:
            validator.check(manifest)

    for name in sorted(options.checks.parameters.keys() - plan.used_parameters):
        problems.warn(f"--set {name}", f"no run of this bundle uses the parameter {name!r}")
    for name, image in replaced_images(options.render).items():
        if name not in plan.used_parameters:
            problems.warn(image.at, "no run of this bundle has such an image")
    warn_of_lasting_servers(templates, options.output.format, problems)
    pinner.warn_of_unused_mirrors()
    validator.warn_of_unused_crds()
    problems.stop_on_errors(options.strict)
    return compiled
