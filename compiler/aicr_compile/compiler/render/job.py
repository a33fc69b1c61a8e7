"""The `job` workload: a batch Job that runs the check's own `pod` on one node."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.catalog.expand import Lookup, expand
from aicr_compile.compiler.catalog.parameters import Parameters
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.compiler.podspecs import JOB_POD, container_path, on_nodes, server_pod_paths
from aicr_compile.compiler.render import common, queues
from aicr_compile.compiler.render.common import COMPILER
from aicr_compile.compiler.render.interface import Context, Draft, Fetch, Rendered, Site, Workload
from aicr_compile.compiler.render.placer import Placer
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json, KeyPath, Located
from aicr_compile.core.names import MAIN_CONTAINER
from aicr_compile.core.quantity import device_count
from aicr_compile.formats.bundle import JobKind, RunObjects, Saving

_JUDGED = "main"  # of several containers
_EXIT_LINE = "aicr-compile: program exit status"
_GATED = "A Job is `Complete` only if its log passed the judge."
_UNGATED = (
    "A `Complete` Job means only that its program exited with 0. "
    "It says nothing about the thresholds; only `evaluate` does."
)
_HOLDS_GPUS = (
    "**Its server holds the node's GPUs until its namespace is pruned or deleted**, even after the Job has "
    "ended, and no later run on that node can start before then. `run` deletes it by itself."
)


def _definition(catalog: Catalog, check: Check, row: Located) -> Located | None:
    """A pod needs no qualification. A check that has some runs only where one matches."""
    if not check.entry.get("pod"):
        raise input_error(check.entry.at, f"{check.name} is a job, and so needs a `pod`")
    restricted = any(other.string("check") == check.name for other in catalog["qualifications"].values())
    return check.entry["pod"] if row.value or not restricted else None


def _devices(pod: Located, parameters: Parameters, at: Position) -> Mapping[str, int]:
    devices: Counter[str] = Counter()
    for container in pod.list("containers"):
        limits = expand(container.get("resources", "limits") or Located({}, at), parameters.require)
        for name, amount in limits.map().items():
            if "/" in name:
                devices[name] += device_count(amount.text) or 0
    return devices


def _draft(context: Context, check: PlannedCheck) -> Draft:
    images = common.replaced_images(context.options)
    usual = common.parameter_lookup(check, {})

    def lookup(name: str, at: Position) -> Located | None:
        value = usual(name, at)
        return images[name].over(value) if name in images else value

    spec = {
        "backoffLimit": 0,
        # Only a backstop: when this one passes, the pod is deleted, and its log with it.
        "activeDeadlineSeconds": queues.backstop(context, check),
        "template": {"spec": expand(check.qualified.definition, lookup)},
    }
    metadata = {"name": f"aicr-{check.request.check.short_name}"}
    job = Located.of({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}, COMPILER)
    if context.options.runtime_image:
        context.problems.warn(
            common.RUNTIME_IMAGE, f"it does not apply to {check.name}, which has a pod of its own"
        )
    declared = (
        expand(item, lookup)
        for item in common.not_left_out(check.request.check.entry.list("fetches"), lookup)
    )
    fetches = [Fetch(item.string("name"), item.string("how"), item.at) for item in declared]
    return Draft(job, lookup, [*fetches, *common.downloads(job)])


def _finish(context: Context, check: PlannedCheck, site: Site, draft: Draft) -> Rendered:
    """Bounded, placed and, where its image can take that, gated."""
    pieces = context.catalog["pieces"]
    entry = check.request.check.entry
    name, container = _judged_container(draft.manifest)
    job = _with_no_token(draft.manifest)
    extras = common.objects_of(entry, draft.lookup)
    servers = {
        (item.string("kind"), item.string("metadata", "name")): pods
        for item in extras
        if (pods := server_pod_paths(item))
    }
    if servers and context.options.queue:
        raise input_error("--queue", f"{check.name}'s server would take its GPUs outside the queue")
    placer = Placer(context, check, site, draft.lookup, beside_server=bool(servers) and not site.named)
    extras = [reduce(placer.place, server_pod_paths(item), item) for item in extras]
    job = _with_piece(placer.place(job, JOB_POD), name, pieces["bounded"].get("pods"), draft.lookup)

    announced = bool(entry.data("announce"))
    if announced:
        job = common.wrapped(job, container, pieces["announce"], draft.lookup)
    job = common.repeated(context, check, job, container)
    max_bytes = common.largest_size(check, entry["pod"])

    objects = ungated = RunObjects(
        namespace=common.namespace(context, entry.get("podSecurity")),
        extras=extras,
        job=_with_piece(job, name, pieces["timed"].get("pods"), draft.lookup),
    )
    # The gate needs sh, timeout and python3, which a user's image may lack. So no format's default brings it.
    gated = context.options.gated and entry.data("gate", default=context.options.gate_was_asked_for)
    if gated:
        lookup = common.gate_lookup(check, "program", max_bytes)
        job = common.wrapped(
            _with_piece(job, name, pieces["gate"].get("launcher"), lookup), container, pieces["gate"], lookup
        )
        objects = ungated._replace(gate=common.objects_of(pieces["gate"], lookup), job=job)
    elif context.options.gated:
        message = (
            f"{check.name} has no gate, so its Job is green whatever it measures; "
            "see `gate` in docs/adding-a-check.md"
        )
        context.problems.note(check.request.at, message)

    def place_on_nodes(plain: RunObjects[Json], names: Sequence[str]) -> RunObjects[Json]:
        avoided = context.placement.avoided
        placed = [
            on_nodes(item, servers.get((item["kind"], item["metadata"]["name"]), ()), names, avoided)
            for item in plain.extras
        ]
        return plain._replace(job=on_nodes(plain.job, [JOB_POD], names, avoided), extras=placed)

    green = _GATED if gated else _UNGATED
    return Rendered(
        objects=objects,
        unjudged=ungated if gated else None,
        image_path=(*container, "image"),
        place_on_nodes=place_on_nodes,
        saving=_saving(job, name, announced, gated, pieces),
        green=f"{green} {_HOLDS_GPUS}" if servers else green,
        has_server=bool(servers),
        selector=job.nearest(JOB_POD).strings("nodeSelector"),
        max_bytes=max_bytes,
        gated=gated,
    )


def _judged_container(job: Located) -> tuple[str, KeyPath]:
    """Its name and its path."""
    pod = job.nearest(JOB_POD)
    names = [container.string("name") for container in pod.list("containers")]
    if len(names) != 1 and _JUDGED not in names:
        message = f"the pod needs one container, or one named {_JUDGED!r}, whose log is judged"
        raise input_error(pod.nearest(["containers"]).at, message)
    name = _JUDGED if _JUDGED in names else names[0]
    path = container_path(job, JOB_POD, name) or ()
    if probe := job.get(*path, "livenessProbe"):
        message = "the judged container's livenessProbe is ours: it keeps the check's timeout"
        raise input_error(probe.key_at, message)
    return name, path


def _with_no_token(job: Located) -> Located:
    """Unless the pod itself says whether it wants one."""
    path = (*JOB_POD, "automountServiceAccountToken")
    return job if job.get(*path) else job.setting(path, Located.of(False, COMPILER))


def _saving(job: Located, judged: str, announced: bool, gated: bool, pieces: Mapping[str, Located]) -> Saving:
    its_pod = {"batch.kubernetes.io/job-name": job.string("metadata", "name")}
    return Saving(
        its_pod,
        its_pod,
        container=judged,
        end_marks=[_EXIT_LINE] if announced else [],
        own_pods=True,
        objects=[],
        marked=(gated or announced) and common.marks_its_log(pieces["gate" if gated else "announce"]),
    )


def _with_piece(job: Located, judged: str, template: Located | None, lookup: Lookup) -> Located:
    """Merge part of a pod template. What a piece calls the container `node` is the judged one here."""
    if not template:
        return job
    template = expand(template, lookup)
    if path := container_path(template, ("spec",), MAIN_CONTAINER):
        template = template.setting((*path, "name"), Located.of(judged, COMPILER), remember=False)
    return merge(job, Located.of({"spec": {"template": template}}, template.at))


WORKLOAD = Workload(
    traits=WorkloadTraits(scopes=("node",), definition=_definition, devices=_devices),
    job=JobKind("batch/v1", "Job", "jobs", succeeded="Complete", failed="Failed"),
    draft=_draft,
    finish=_finish,
)
