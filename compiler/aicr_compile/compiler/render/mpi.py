"""The `mpi` workload: a Kubeflow TrainJob whose launcher starts ranks on the workers."""

from collections.abc import Sequence

from msgspec.structs import replace

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.catalog.expand import Lookup
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.compiler.podspecs import (
    REPLICATED_JOBS,
    claim_templates,
    container_path,
    on_nodes,
    pod_paths,
)
from aicr_compile.compiler.render import common, queues
from aicr_compile.compiler.render.common import COMPILER, parameter_lookup
from aicr_compile.compiler.render.interface import Context, Draft, Rendered, Site, Workload
from aicr_compile.compiler.render.mpi_runtime import API_VERSION, apply_piece, draft_runtime, name_stem
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json, Located
from aicr_compile.core.names import ARCH, LAUNCHER, MAIN_CONTAINER, ROLE_LABEL, WORKER
from aicr_compile.core.sizes import parse_size
from aicr_compile.formats.bundle import JobKind, RunObjects, Saving

_SAVING = Saving(
    judged_pod={ROLE_LABEL: LAUNCHER},
    worker_pods={ROLE_LABEL: WORKER},
    container=MAIN_CONTAINER,
    end_marks=["aicr-compile: mpirun exit status"],
    own_pods=True,
    objects=[],
)


def _definition(catalog: Catalog, check: Check, row: Located) -> Located | None:
    if not row.get("runtime"):
        return None
    more = Located.of({"use": check.entry.list("use")}, check.entry.at)
    return catalog.compose(catalog["runtimes"][row.string("runtime")], more)


def _finish(context: Context, check: PlannedCheck, site: Site, draft: Draft) -> Rendered:
    """Bounded, placed and, if asked, gated."""
    pieces = context.catalog["pieces"]
    runtime = draft.manifest
    pods = pod_paths(draft.manifest)
    if gang := queues.gang_piece(context, check):
        runtime = _started_together(context, check, apply_piece(runtime, *gang))
    if site.hami:
        common.refuse_cordon_bypass(context, check, runtime.get(*pods[WORKER], "schedulerName"))
        runtime = apply_piece(runtime, pieces["hami"], draft.lookup)
    for name in ("bounded", "open-mpi"):
        runtime = apply_piece(runtime, pieces[name], draft.lookup)
    runtime = _with_tolerations(context, check, site, _with_affinity(context, check, site, runtime))
    for job in (WORKER, LAUNCHER):
        runtime = common.with_pull_secrets(runtime, pods[job], context.options)

    launcher, worker = (container_path(runtime, pods[job]) or () for job in (LAUNCHER, WORKER))
    runtime = common.repeated(context, check, runtime, launcher)
    objects = ungated = RunObjects(
        namespace=common.namespace(context, check.qualified.definition.get("podSecurity")),
        extras=_extras(context, check, runtime, draft.lookup),
        runtime=common.wrapped(runtime, launcher, pieces["bounded"], draft.lookup),
        job=_trainjob(context, check, runtime),
    )
    max_bytes = _max_bytes(check)
    gated = context.options.gated and check.request.check.entry.data("gate") is not False
    if gated:
        lookup = common.gate_lookup(check, "mpirun", max_bytes)
        with_gate = common.wrapped(
            apply_piece(runtime, pieces["gate"], lookup), launcher, pieces["gate"], lookup
        )
        objects = ungated._replace(gate=common.objects_of(pieces["gate"], lookup), runtime=with_gate)

    def place_on_nodes(plain: RunObjects[Json], names: Sequence[str]) -> RunObjects[Json]:
        # The launcher goes with its workers, so that no node outside the run can spoil it.
        paths = [pods[WORKER], pods[LAUNCHER]]
        return plain._replace(runtime=on_nodes(plain.runtime or {}, paths, names, context.placement.avoided))

    return Rendered(
        objects=objects,
        unjudged=ungated if gated else None,
        image_path=(*worker, "image"),
        place_on_nodes=place_on_nodes,
        saving=replace(_SAVING, marked=common.marks_its_log(pieces["gate" if gated else "bounded"])),
        green=_green(check, gated),
        selector=runtime.nearest(pods[WORKER]).strings("nodeSelector"),
        max_bytes=max_bytes,
        gated=gated,
    )


def _started_together(context: Context, check: PlannedCheck, runtime: Located) -> Located:
    """A gang waits for all its pods, so none may wait to be created. The launcher waits once it runs."""
    ordered = runtime.string(*REPLICATED_JOBS[:-1], "startupPolicy", "startupPolicyOrder") == "InOrder"
    if not ordered and not any(job.get("dependsOn") for job in runtime.list(*REPLICATED_JOBS)):
        return runtime
    pods = pod_paths(runtime)
    launcher, worker = (
        runtime.nearest(container_path(runtime, pods[job]) or ()) for job in (LAUNCHER, WORKER)
    )
    port = worker.string("readinessProbe", "tcpSocket", "port")
    values = {
        "launcherImage": launcher.get("image") or Located.of("", launcher.at),
        "sshPort": Located.of(port if port.isdecimal() else "22", COMPILER),
    }
    jobs = [{"name": name, "dependsOn": None} for name in pods]
    unordered = {"spec": {"template": {"spec": {"startupPolicy": None, "replicatedJobs": jobs}}}}
    runtime = merge(runtime, Located.of(unordered, COMPILER))
    return apply_piece(runtime, context.catalog["pieces"]["await-workers"], parameter_lookup(check, values))


def _green(check: PlannedCheck, gated: bool) -> str:
    if gated:
        return "A TrainJob is `Complete` only if its log passed the judge."
    about = "bandwidth" if check.qualified.parts.collective else "its thresholds"
    return f"A `Complete` TrainJob says nothing about {about}; only `evaluate` does."


def _extras(context: Context, check: PlannedCheck, runtime: Located, lookup: Lookup) -> list[Located]:
    """A user's own runtime gets a ComputeDomain by claiming from its template."""
    if not check.qualified.own_runtime:
        return common.objects_of(check.qualified.definition, lookup)
    claims = any(claim_templates(runtime.nearest(pod)) for pod in pod_paths(runtime).values())
    return common.objects_of(context.catalog["pieces"]["compute-domain"], lookup) if claims else []


def _max_bytes(check: PlannedCheck) -> int | None:
    """The largest size that the log must show, where we decide it."""
    own = check.qualified.own_runtime
    if not check.qualified.parts.collective:
        return None
    if own and not any("${MAX_MESSAGE_SIZE}" in leaf.text for _, leaf in own.leaves()):
        return None
    largest = parse_size(check.parameter("maxBytes").text)
    if not own and parse_size((smallest := check.parameter("minBytes")).text) > largest:
        raise input_error(smallest.at, f"minBytes {smallest.text} is above maxBytes")
    return largest


def _trainjob(context: Context, check: PlannedCheck, runtime: Located) -> Located:
    runtime_name = runtime.string("metadata", "name")
    spec = {
        # Without `kind`, Trainer looks for a ClusterTrainingRuntime.
        "runtimeRef": {"apiGroup": "trainer.kubeflow.org", "kind": "TrainingRuntime", "name": runtime_name},
        "trainer": {"numNodes": Located.of(check.node_count, Position("--nodes"))},
        # Only a backstop: when this one passes, Trainer deletes the pods and their logs.
        "activeDeadlineSeconds": queues.backstop(context, check),
    }
    metadata = {"name": f"{name_stem(check)}-tj"}
    return Located.of(
        {"apiVersion": API_VERSION, "kind": "TrainJob", "metadata": metadata, "spec": spec}, COMPILER
    )


def _with_affinity(context: Context, check: PlannedCheck, site: Site, runtime: Located) -> Located:
    pieces = context.catalog["pieces"]
    pods = pod_paths(runtime)
    lookup = parameter_lookup(check, {})
    if (selector := common.worker_selector(context, check, site)).value:
        runtime = runtime.setting((*pods[WORKER], "nodeSelector"), selector)
    launcher_is_placed = any(runtime.get(*pods[LAUNCHER], field) for field in ("nodeSelector", "affinity"))
    if arch := runtime.get(*pods[WORKER], "nodeSelector", ARCH) or check.shape.parameters.get("cpuArch"):
        for job in (WORKER, LAUNCHER):
            runtime = runtime.setting((*pods[job], "nodeSelector", ARCH), arch)
    if site.named:
        return runtime
    if context.options.gang_scheduler:  # It may place the launcher first, with no worker to follow.
        if not launcher_is_placed and (own := runtime.get(*pods[WORKER], "nodeSelector")):
            runtime = runtime.setting((*pods[LAUNCHER], "nodeSelector"), own)
    elif not launcher_is_placed:
        runtime = apply_piece(runtime, pieces["beside-workers"], lookup)
    elif not arch:
        runtime = apply_piece(runtime, pieces["follow-workers"], lookup)
    if check.qualified.transport and (label := check.qualified.transport.get("poolLabel")):
        runtime = apply_piece(runtime, pieces["one-pool"], parameter_lookup(check, {"poolLabel": label}))
    return runtime


def _with_tolerations(context: Context, check: PlannedCheck, site: Site, runtime: Located) -> Located:
    pods = pod_paths(runtime)
    wanted = common.tolerations(context, check, site)
    for job in (WORKER, LAUNCHER):
        if job == WORKER and context.placement.tolerations:
            runtime = runtime.setting((*pods[job], "tolerations"), wanted)
        elif common.TOLERATE_EVERYTHING not in runtime.data(*pods[job], "tolerations", default=[]):
            runtime = common.with_more_tolerations(runtime, pods[job], wanted)
    return runtime


WORKLOAD = Workload(
    traits=WorkloadTraits(
        scopes=("pair", "node", "group", "fleet"), definition=_definition, takes_own_runtime=True
    ),
    job=JobKind(API_VERSION, "TrainJob", "trainjobs", succeeded="Complete", failed="Failed"),
    draft=draft_runtime,
    finish=_finish,
)
