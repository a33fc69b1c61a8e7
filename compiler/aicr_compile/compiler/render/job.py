"""The `job` workload: a batch Job that runs the check's own `pod` on one node."""

from collections import Counter
from collections.abc import Mapping, Sequence

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.catalog.expand import Lookup, expand
from aicr_compile.compiler.catalog.parameters import Parameters
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.compiler.podspecs import JOB_POD, container_path, on_nodes
from aicr_compile.compiler.render import common, queues
from aicr_compile.compiler.render.common import COMPILER
from aicr_compile.compiler.render.interface import Context, Draft, Rendered, Site, Workload
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json, Located
from aicr_compile.core.names import ARCH, MAIN_CONTAINER
from aicr_compile.core.quantity import device_count
from aicr_compile.formats.bundle import JobKind, RunObjects, Saving

_JUDGED = "main"  # of several containers
_EXIT_LINE = "aicr-compile: program exit status"
_GATED = "A Job is `Complete` only if its log passed the judge."
_UNGATED = (
    "A `Complete` Job means only that its program exited with 0. "
    "It says nothing about the thresholds; only `evaluate` does."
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
    lookup = common.parameter_lookup(check, {})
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
    return Draft(job, lookup, common.downloads(job))


def _finish(context: Context, check: PlannedCheck, site: Site, draft: Draft) -> Rendered:
    """Bounded, placed and, where its image can take that, gated."""
    pieces, entry = context.catalog["pieces"], check.request.check.entry
    job, name = draft.manifest, _judged_container(draft.manifest.nearest(JOB_POD))
    container = container_path(job, JOB_POD, name) or ()
    if probe := job.get(*container, "livenessProbe"):
        raise input_error(
            probe.key_at, "the judged container's livenessProbe is ours: it keeps the check's timeout"
        )
    if not job.get(*JOB_POD, "automountServiceAccountToken"):
        job = job.setting((*JOB_POD, "automountServiceAccountToken"), Located.of(False, COMPILER))
    if gang := queues.gang_piece(context, check):
        job = _with_piece(job, name, gang[0].get("pods"), gang[1])
    if site.hami:
        common.refuse_cordon_bypass(context, check, job.get(*JOB_POD, "schedulerName"))
        job = _with_piece(job, name, pieces["hami"].get("worker"), draft.lookup)
    job = _with_piece(_placed(context, check, site, job), name, pieces["bounded"].get("pods"), draft.lookup)

    announced = bool(entry.data("announce"))
    if announced:
        job = common.wrapped(job, container, pieces["announce"], draft.lookup)
    job, max_bytes = common.repeated(context, check, job, container), common.largest_size(check, entry["pod"])

    objects = ungated = RunObjects(
        namespace=common.namespace(context, entry.get("podSecurity")),
        extras=common.objects_of(entry, draft.lookup),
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
        return plain._replace(job=on_nodes(plain.job, [JOB_POD], names, context.placement.avoided))

    its_pod = {"batch.kubernetes.io/job-name": job.string("metadata", "name")}
    return Rendered(
        objects=objects,
        unjudged=ungated if gated else None,
        image_path=(*container, "image"),
        place_on_nodes=place_on_nodes,
        saving=Saving(
            its_pod,
            its_pod,
            container=name,
            end_marks=[_EXIT_LINE] if announced else [],
            own_pods=True,
            objects=[],
            marked=(gated or announced) and common.marks_its_log(pieces["gate" if gated else "announce"]),
        ),
        green=_GATED if gated else _UNGATED,
        selector=job.nearest(JOB_POD).strings("nodeSelector"),
        max_bytes=max_bytes,
        gated=gated,
    )


def _judged_container(pod: Located) -> str:
    names = [container.string("name") for container in pod.list("containers")]
    if len(names) != 1 and _JUDGED not in names:
        message = f"the pod needs one container, or one named {_JUDGED!r}, whose log is judged"
        raise input_error(pod.nearest(["containers"]).at, message)
    return _JUDGED if _JUDGED in names else names.pop()


def _with_piece(job: Located, judged: str, template: Located | None, lookup: Lookup) -> Located:
    """Merge part of a pod template. What a piece calls the container `node` is the judged one here."""
    if not template:
        return job
    template = expand(template, lookup)
    if path := container_path(template, ("spec",), MAIN_CONTAINER):
        template = template.setting((*path, "name"), Located.of(judged, COMPILER), remember=False)
    return merge(job, Located.of({"spec": {"template": template}}, template.at))


def _placed(context: Context, check: PlannedCheck, site: Site, job: Located) -> Located:
    """The pod's own selector and tolerations stay. With a selector of its own, it needs no default one."""
    own = job.nearest(JOB_POD).map("nodeSelector")
    labels = (
        common.worker_selector(context, check, site).map()
        if context.placement.selector.value or not own
        else {}
    )
    if ARCH not in own | labels and (arch := check.shape.parameters.get("cpuArch")):
        labels = labels | {ARCH: arch}
    for key, value in labels.items():
        job = job.setting((*JOB_POD, "nodeSelector", key), value)
    job = common.with_more_tolerations(job, JOB_POD, common.tolerations(context, check, site))
    return common.with_pull_secrets(job, JOB_POD, context.options)


WORKLOAD = Workload(
    traits=WorkloadTraits(scopes=("node",), definition=_definition, devices=_devices),
    job=JobKind("batch/v1", "Job", "jobs", succeeded="Complete", failed="Failed"),
    draft=_draft,
    finish=_finish,
)
