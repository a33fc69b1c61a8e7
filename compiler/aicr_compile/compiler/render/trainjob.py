"""The objects of a TrainJob run: bounded, placed, pinned and, if asked, gated."""

import json

from aicr_compile.compiler.catalog.expand import Lookup, expand
from aicr_compile.compiler.plan.plan import PlannedCheck
from aicr_compile.compiler.render import runtime as runtimes
from aicr_compile.compiler.render.common import (
    COMPILER,
    Context,
    Rendered,
    Site,
    cpu_arch,
    deadline_seconds,
    namespace,
    pull_secrets,
    refuse_cordon_bypass,
)
from aicr_compile.compiler.render.pods import main_container, pod_paths
from aicr_compile.compiler.render.runtime import apply_piece, parameter_lookup
from aicr_compile.compiler.validate.lint import claim_templates, lint_for_hami, lint_names
from aicr_compile.compiler.validate.schemas import check_shape
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json, Located
from aicr_compile.core.names import ARCH, LAUNCHER, WORKER
from aicr_compile.formats.demand import log_demand

JOB_NAME = "nccl-all-reduce-tj"
_SIZES = {"K": 2**10, "M": 2**20, "G": 2**30}


def render_trainjob(context: Context, check: PlannedCheck, site: Site) -> Rendered:
    workload, pieces = check.workload, context.catalog["pieces"]
    own = workload.own_runtime
    runtime, lookup = (
        runtimes.from_user(context, check, own) if own else runtimes.from_catalog(context, check)
    )
    # Before anything is merged onto it, since that would supply what a misspelt name lacks.
    check_shape(runtime)
    lint_names(runtime)
    objects = _objects(workload.runtime, lookup)
    if own:
        offered = _objects(pieces["compute-domain"], lookup)
        objects = offered if claim_templates(runtime) else []
    if site.hami:
        refuse_cordon_bypass(context, check, runtime.get(*pod_paths(runtime)[WORKER], "schedulerName"))
        lint_for_hami(runtime, context.problems)
        runtime = apply_piece(runtime, pieces["hami"], lookup)
    for piece in ("bounded", "open-mpi"):
        runtime = apply_piece(runtime, pieces[piece], lookup)
    runtime = _placed(context, check, site, runtime)
    runtime = context.pinner.pin_containers(runtime, cpu_arch(check))

    sized = not own or any("${MAX_MESSAGE_SIZE}" in leaf.text for _, leaf in own.leaves())
    max_bytes = _bytes(check.shape.parameters.require("maxBytes", workload.demand.at).text) if sized else None
    if not own and _bytes((smallest := check.shape.parameters.require("minBytes", COMPILER)).text) > (
        max_bytes or 0
    ):
        raise input_error(smallest.at, f"minBytes {smallest.text} is above maxBytes")
    setup, job = [namespace(context, workload.runtime.get("podSecurity")), *objects], _trainjob(check)
    plain = final = [*setup, _wrapped(runtime, pieces["bounded"], lookup), job]
    if context.inputs.gated:
        lookup = parameter_lookup(check, _gate_values(context, check, max_bytes))
        gated = _wrapped(apply_piece(runtime, pieces["gate"], lookup), pieces["gate"], lookup)
        final = [*setup, *_objects(pieces["gate"], lookup), gated, job]
    worker = pod_paths(runtime)[WORKER]
    image = runtime.nearest(main_container(runtime, worker) or ()).string("image")
    return Rendered(
        final, plain, image, max_bytes, runtime.nearest(worker).strings("nodeSelector"), context.inputs.gated
    )


def _bytes(size: str) -> int:
    return int(size[:-1]) * _SIZES[size[-1]] if size[-1] in _SIZES else int(size)


def _objects(piece: Located, lookup: Lookup) -> list[Located]:
    return [expand(entry["manifest"], lookup) for entry in piece.list("objects")]


def _trainjob(check: PlannedCheck) -> Located:
    spec = {
        # Without `kind`, Trainer looks for a ClusterTrainingRuntime.
        "runtimeRef": {"apiGroup": "trainer.kubeflow.org", "kind": "TrainingRuntime", "name": runtimes.NAME},
        "trainer": {"numNodes": Located.of(check.node_count, Position("--nodes"))},
        # Only a backstop: when this one passes, Trainer deletes the pods and their logs.
        "activeDeadlineSeconds": Located.of(deadline_seconds(check), check.workload.demand.timeout.at),
    }
    return Located.of(
        {
            "apiVersion": runtimes.API_VERSION,
            "kind": "TrainJob",
            "metadata": {"name": JOB_NAME},
            "spec": spec,
        },
        COMPILER,
    )


def _placed(context: Context, check: PlannedCheck, site: Site, runtime: Located) -> Located:
    workload, pieces, pods = check.workload, context.catalog["pieces"], pod_paths(runtime)
    selector = context.plan.selector
    if not selector.value and not site.named and not workload.own_runtime:
        selector = check.shape.selector
    if selector.value:
        runtime = runtime.setting(
            (*pods[WORKER], "nodeSelector"), expand(selector, parameter_lookup(check, {}), as_text=True)
        )
    placed_apart = any(runtime.get(*pods[LAUNCHER], field) for field in ("nodeSelector", "affinity"))
    if arch := runtime.get(*pods[WORKER], "nodeSelector", ARCH) or check.shape.parameters.get("cpuArch"):
        for job in (WORKER, LAUNCHER):
            runtime = runtime.setting((*pods[job], "nodeSelector", ARCH), arch)
    if not site.named and not placed_apart:
        runtime = apply_piece(runtime, pieces["beside-workers"], parameter_lookup(check, {}))
    elif not site.named and not arch:
        runtime = apply_piece(runtime, pieces["follow-workers"], parameter_lookup(check, {}))
    if not site.named and workload.transport and (label := workload.transport.get("poolLabel")):
        runtime = apply_piece(runtime, pieces["one-pool"], parameter_lookup(check, {"poolLabel": label}))
    wanted = _tolerations(context, check, site)
    for job in (WORKER, LAUNCHER):
        own = (
            runtime.data(*pods[job], "tolerations", default=[])
            if job == LAUNCHER or workload.own_runtime
            else []
        )
        if context.plan.tolerations and job == WORKER:
            runtime = runtime.setting((*pods[job], "tolerations"), wanted)
        elif wanted.value and {"operator": "Exists"} not in own:
            runtime = runtime.setting(
                (*pods[job], "tolerations"),
                wanted.holding([*runtime.nearest(pods[job]).list("tolerations"), *wanted.value]),
            )
        if context.inputs.image_pull_secrets:
            secrets = pull_secrets(context.inputs)
            others = [
                s
                for s in runtime.nearest(pods[job]).list("imagePullSecrets")
                if s.plain() not in secrets.plain()
            ]
            runtime = runtime.setting(
                (*pods[job], "imagePullSecrets"), secrets.holding([*others, *secrets.value])
            )
    return runtime


def _tolerations(context: Context, check: PlannedCheck, site: Site) -> Located:
    if context.plan.tolerations:
        return Located.of(context.plan.tolerations, Position("--toleration"))
    if site.taints is not None:
        return Located.of(
            [{"key": key, "operator": "Exists", "effect": effect} for key, _, effect in site.taints],
            Position("--inventory"),
        )
    unknown_ground = check.workload.own_runtime or (
        check.workload.row.data("needsNodeChoice") and not site.named
    )
    return Located.of([] if unknown_ground else [{"operator": "Exists"}], COMPILER)


def _wrapped(runtime: Located, piece: Located, lookup: Lookup) -> Located:
    """The piece's wrapper becomes the launcher's command, and the launcher's own becomes its arguments."""
    path = main_container(runtime, pod_paths(runtime)[LAUNCHER]) or ()
    container = runtime.nearest(path)
    if not container.list("command"):
        raise input_error(
            container.at,
            "the launcher has no `command`, so it cannot be given a deadline",
            "spell out mpirun in `command`",
        )
    words = container["command"].holding([*container.list("command"), *container.list("args")])
    runtime = runtime.setting((*path, "args"), words, remember=False)
    return runtime.setting((*path, "command"), expand(piece["wrapper"], lookup, as_text=True), remember=False)


def _gate_values(context: Context, check: PlannedCheck, max_bytes: int | None) -> dict[str, Located]:
    transport = check.workload.transport
    assert transport
    run: Json = {"nodeCount": check.node_count, "gpusPerNode": check.shape.gpus, "maxBytes": max_bytes}
    demand = log_demand(run, transport.plain(), check.workload.demand.thresholds[0])
    # Escaped, since the kubelet expands dollars in a variable's value.
    text = json.dumps(demand, sort_keys=True).replace("$", "\\u0024")
    return {
        "gateDemand": Located.of(text, check.workload.demand.at),
        "gateSource": Located.of(dict(context.sources.gate_source), COMPILER),
    }
