"""The `job` workload: a batch Job that runs the check's own `pod` on one node."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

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
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json, KeyPath, Located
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
    job = draft.manifest
    name = _judged_container(draft.manifest.nearest(JOB_POD))
    container = container_path(job, JOB_POD, name) or ()
    if probe := job.get(*container, "livenessProbe"):
        raise input_error(
            probe.key_at, "the judged container's livenessProbe is ours: it keeps the check's timeout"
        )
    if not job.get(*JOB_POD, "automountServiceAccountToken"):
        job = job.setting((*JOB_POD, "automountServiceAccountToken"), Located.of(False, COMPILER))
    extras = common.objects_of(entry, draft.lookup)
    servers = {
        (item.string("kind"), item.string("metadata", "name")): pods
        for item in extras
        if (pods := server_pod_paths(item))
    }
    if servers and context.options.queue:
        raise input_error("--queue", f"{check.name}'s server would take its GPUs outside the queue")
    placer = _Placer(context, check, site, draft.lookup, beside_server=bool(servers) and not site.named)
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
        green=(_GATED if gated else _UNGATED) + f" {_HOLDS_GPUS}" * bool(servers),
        has_server=bool(servers),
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


class _Placer(NamedTuple):
    """Says where a pod may go, and who schedules it: the job's own, or a server's."""

    context: Context
    check: PlannedCheck
    site: Site
    lookup: Lookup
    beside_server: bool

    def place(self, manifest: Located, pod: KeyPath) -> Located:
        context = self.context
        pieces = self.context.catalog["pieces"]
        if gang := queues.gang_piece(context, self.check):
            manifest = _merged(manifest, pod, expand(gang[0]["pods"], gang[1]))
        if self.beside_server:
            manifest = _merged(manifest, pod, pieces["beside-server"]["pods"])
        if self.site.hami:
            manifest = self._under_hami(manifest, pod)
        for key, value in self._selector(manifest.nearest(pod).map("nodeSelector")).items():
            manifest = manifest.setting((*pod, "nodeSelector", key), value)
        manifest = common.with_more_tolerations(
            manifest, pod, common.tolerations(context, self.check, self.site)
        )
        return common.with_pull_secrets(manifest, pod, context.options)

    def _selector(self, own: Mapping[str, Located]) -> dict[str, Located]:
        """With a selector of its own, a pod needs no default one."""
        wanted = self.context.placement.selector.value or not own
        labels = common.worker_selector(self.context, self.check, self.site).map() if wanted else {}
        if ARCH not in {*own, *labels} and (arch := self.check.shape.parameters.get("cpuArch")):
            return labels | {ARCH: arch}
        return labels

    def _under_hami(self, manifest: Located, pod: KeyPath) -> Located:
        """What the piece gives the container `node`, it gives to each that takes GPUs."""
        template = expand(self.context.catalog["pieces"]["hami"]["worker"], self.lookup)
        whole_cards = template.nearest(container_path(template, ("spec",)) or ())
        for kind in ("initContainers", "containers"):
            for container in manifest.nearest(pod).list(kind):
                if container.get("resources", "limits", self.check.shape.gpu_resource):
                    common.refuse_cordon_bypass(self.context, self.check, manifest.get(*pod, "schedulerName"))
                    fields = {key: item for key, item in template.map("spec").items() if key != "containers"}
                    own = {kind: [whole_cards.value | {"name": container["name"]}]}
                    manifest = _merged(
                        manifest, pod, Located.of(template.value | {"spec": fields | own}, template.at)
                    )
        return manifest


def _merged(manifest: Located, pod: KeyPath, template: Located) -> Located:
    return manifest.setting(pod[:-1], merge(manifest.nearest(pod[:-1]), template), remember=False)


WORKLOAD = Workload(
    traits=WorkloadTraits(scopes=("node",), definition=_definition, devices=_devices),
    job=JobKind("batch/v1", "Job", "jobs", succeeded="Complete", failed="Failed"),
    draft=_draft,
    finish=_finish,
)
