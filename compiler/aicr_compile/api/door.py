"""Splits the public `Inputs` into what each stage of the compiler needs, and reads the files."""

from aicr_compile.api.inputs import Inputs
from aicr_compile.compiler import options
from aicr_compile.compiler.load.sources import InputFiles, load_sources
from aicr_compile.compiler.sources import ParserFacts, Sources
from aicr_compile.core.errors import input_error
from aicr_compile.evaluator.gate_source import gate_source
from aicr_compile.evaluator.parsers import PARSERS


def options_of(inputs: Inputs) -> options.Options:
    """Everything but the paths."""
    stated = {name: value for name in options.CRITERIA if (value := getattr(inputs, name))}
    return options.Options(
        recipe=options.RecipeOptions(stated, inputs.profile, needs_criteria=not inputs.only),
        checks=options.CheckOptions(
            only=inputs.only,
            parameters=inputs.parameters,
            fabric=inputs.fabric.strip().lower(),
            tolerance=inputs.tolerance,
        ),
        nodes=options.NodeOptions(
            names=inputs.node_names,
            per_run=inputs.nodes,
            selector=inputs.node_selector,
            tolerations=inputs.tolerations,
            sweep=inputs.sweep,
            rounds=inputs.rounds,
            max_parallel=inputs.max_parallel,
            topology=inputs.topology,
            repaired=inputs.repaired,
            campaign=inputs.campaign,
            seed=inputs.run_id,
            max_gpu_hours=inputs.max_gpu_hours,
        ),
        render=options.RenderOptions(
            run_id=inputs.run_id,
            namespace_labels=inputs.namespace_labels,
            image_pull_secrets=inputs.image_pull_secrets,
            runtime_image=inputs.runtime_image,
            server_image=inputs.server_image,
            client_image=inputs.client_image,
            queue=inputs.queue,
            gang_scheduler=inputs.gang_scheduler,
            gang_queue=inputs.gang_queue,
            gang_queue_label=inputs.gang_queue_label,
            gated=inputs.gated,
            gate_was_asked_for=bool(inputs.gate),
        ),
        pin=options.PinOptions(inputs.registry_mirrors, inputs.allow_unpinned, inputs.air_gapped),
        output=options.OutputOptions(
            format=inputs.format,
            name=inputs.gitops_name,
            source_url=inputs.source_url,
            source_path=inputs.source_path,
            source_revision=inputs.source_revision,
            source_name=inputs.source_name,
        ),
        strict=inputs.strict,
    )


def sources_of(inputs: Inputs) -> Sources:
    """The files' content, and what the compiler must know of the evaluator's parsers."""
    if inputs.previous and not inputs.campaign:
        raise input_error("--previous", "this goes with --campaign", "for a plain sweep, use --retest")
    if inputs.retest and inputs.campaign:
        raise input_error("--retest", "a campaign plans its own retests", "use --previous")
    files = InputFiles(
        data=inputs.data,
        builtin_overlays=inputs.builtin_overlays,
        recipe=inputs.recipe,
        inventory=inputs.inventory,
        previous_report=inputs.retest or inputs.previous,
        trainer_manifests=inputs.trainer_manifests,
        crds=inputs.crds,
    )
    return load_sources(files)._replace(parsers=parser_facts(inputs.gated))


def parser_facts(gated: bool) -> dict[str, ParserFacts]:
    """The gate's source is read only for a bundle that may ship it."""
    return {
        name: ParserFacts(
            refuse=parser.refuse,
            runs_collective=parser.runs_collective,
            needs_objects=parser.needs_objects,
            needs_metrics=parser.needs_metrics,
            settings=parser.settings,
            repeats=parser.repeats,
            gate_source=gate_source(parser) if gated and not parser.needs_objects else {},
        )
        for name, parser in PARSERS.items()
    }
