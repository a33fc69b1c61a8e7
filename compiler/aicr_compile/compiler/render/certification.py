"""The `certification` workload: a run that NVIDIA's Cluster Readiness Engine carries out."""

from collections.abc import Sequence

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.catalog.expand import expand
from aicr_compile.compiler.plan.inventory import GPU_PRESENT, Node, Taint
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.compiler.render import common
from aicr_compile.compiler.render.common import COMPILER
from aicr_compile.compiler.render.interface import Context, Draft, Fetch, Rendered, Site, Workload
from aicr_compile.core.duration import format_duration
from aicr_compile.core.errors import Position, Problems, abbreviate, input_error
from aicr_compile.core.located import Json, Located, replaced
from aicr_compile.core.names import GPU, HOSTNAME, LAUNCHER, MAIN_CONTAINER, ROLE_LABEL, WORKER
from aicr_compile.formats.bundle import JobKind, RunObjects, Saving

_API_VERSION = "nvcre.nvidia.com/v1alpha1"
# CRE's names for the metrics that it can judge. Its training entries drop thresholds, so they get none.
_THRESHOLD_KEYS = {"busbw": "busBandwidthGBps"}
_BY_TAG = "pulled by tag, since CRE applies spec.image to its main containers only"
_GREEN = (
    "A `Succeeded` Certification proves neither its transport nor that every node took part; "
    "only `evaluate` does."
)


def _definition(catalog: Catalog, check: Check, row: Located) -> Located | None:
    return catalog["creEntries"].get(row.string("cre", "entry"))


def _refuse_node(node: Node) -> str | None:
    if node.labels.get(HOSTNAME) != node.name:
        return f"CRE cannot pin it: its {HOSTNAME} label is not its name"
    if node.labels.get(GPU_PRESENT) != "true":
        return f"CRE would drop it: it lacks the label {GPU_PRESENT}=true"
    return None


def _shared_taints(nodes: Sequence[Node], problems: Problems) -> tuple[Taint, ...]:
    """CRE makes tolerations of a Certification's taints, but drops each node that lacks one."""
    taints = {taint for node in nodes for taint in node.taints}
    shared = {taint for taint in taints if all(taint in node.taints for node in nodes)}
    if others := sorted({taint.key for taint in taints - shared}):
        message = (
            f"CRE can tolerate only taints that all of a run's nodes share, and so not {abbreviate(others)}"
        )
        problems.warn("--inventory", message)
    return tuple(sorted(shared))


def _draft(context: Context, check: PlannedCheck) -> Draft:
    options = context.options
    row = check.qualified.row["cre"]
    entry = check.qualified.definition
    _check_fit(check)
    if options.runtime_image:
        context.problems.warn(
            common.RUNTIME_IMAGE, f"it does not apply to {check.name}, whose commands are CRE's"
        )
    lookup = common.parameter_lookup(check, {})
    timeout = check.request.timeout
    domain, variant = entry.string("name").split("/")
    spec: Json = expand(entry.get("options") or Located({}, entry.at), lookup).value | {
        "categories": Located.of([{"domain": domain, "variant": variant}], row["entry"].at),
        "target": {},
        "nodesPerJob": Located.of(check.node_count, row["nodeCap"].at),
        "gpusPerNode": check.parameter("gpusPerNode"),
        "timeoutPerJob": timeout.holding(format_duration(timeout.value)),
        "image": row["image"],
    }
    if options.gang_scheduler:
        gang = {
            "schedulerName": options.gang_scheduler,
            "queue": options.gang_queue,
            "queueLabelKey": options.gang_queue_label,
        }
        spec["gangScheduler"] = Located.of(
            {key: value for key, value in gang.items() if value}, Position("--gang-scheduler")
        )
    if options.image_pull_secrets:
        spec["imagePullSecrets"] = common.pull_secrets(options)
    metadata = {"name": f"aicr-{check.request.check.short_name}"}
    manifest = {"apiVersion": _API_VERSION, "kind": "Certification", "metadata": metadata, "spec": spec}
    fetches = [
        *(Fetch(image.text, _BY_TAG, image.at, is_image=True) for image in row.list("otherImages")),
        *(Fetch(item.string("name"), item.string("how"), item.at) for item in entry.list("fetches")),
    ]
    # Its target has no nodes yet, so it is whole only once it is placed.
    return Draft(Located.of(manifest, COMPILER), lookup, fetches, is_whole=False)


def _finish(context: Context, check: PlannedCheck, site: Site, draft: Draft) -> Rendered:
    certification = draft.manifest
    extras = []
    if (selectors := _taint_selectors(context, site)).value:
        certification = certification.setting(("spec", "target", "taintSelectors"), selectors)
    if site.hami:
        common.refuse_cordon_bypass(
            context, check, certification.get("spec", "gangScheduler", "schedulerName")
        )
    if secrets := certification.get("spec", "imagePullSecrets"):
        # Only CRE's training entries pass that field on. Every pod gets its ServiceAccount's secrets.
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        extras.append(Located.of(account | {"imagePullSecrets": secrets}, COMPILER))
    unjudged = RunObjects(common.namespace(context, None), certification, extras)
    for threshold in check.request.thresholds:
        if key := _THRESHOLD_KEYS.get(threshold.metric):
            expression = Located.of(
                f"value {threshold.operator} {threshold.effective:.12g}", check.request.at
            )
            certification = certification.setting(("spec", "thresholds", key), expression)
    end_marks = ["Avg bus bandwidth"] if check.qualified.parts.collective else []
    return Rendered(
        objects=unjudged._replace(job=certification),
        unjudged=None if certification is unjudged.job else unjudged,
        image_path=("spec", "image"),
        place_on_nodes=_place_on_nodes,
        saving=Saving(
            {ROLE_LABEL: LAUNCHER},
            {ROLE_LABEL: WORKER},
            MAIN_CONTAINER,
            end_marks,
            own_pods=False,
            objects=["cre"],
        ),
        green=_GREEN,
        selector={},
    )


def _place_on_nodes(objects: RunObjects[Json], names: Sequence[str]) -> RunObjects[Json]:
    return objects._replace(job=replaced(objects.job, ("spec", "target", "nodeNames"), list(names)))


def _check_fit(check: PlannedCheck) -> None:
    """CRE would shrink the job in silence, or fail only on the cluster."""
    if check.shape.gpu_resource != GPU:
        raise input_error(
            check.parameter("gpuResource").at, f"{check.name} runs under CRE, which asks only for {GPU}"
        )
    row = check.qualified.row["cre"]
    entry = check.qualified.definition
    gpus = check.node_count * check.shape.gpus
    least = max(entry.data("minGPUs", default=0), row.data("minGPUs", default=0))
    have = f"{check.node_count} nodes of {check.shape.gpus} give {gpus}"
    if gpus < least:
        message = f"{entry.string('name')} needs at least {least} GPUs, and {have}"
        raise input_error(row["entry"].at, message, "raise nodeCap and --nodes, or pick a smaller entry")
    if gpus % (multiple := row.data("gpuMultiple", default=1)):
        raise input_error(
            row["gpuMultiple"].at, f"{entry.string('name')} needs a multiple of {multiple} GPUs, and {have}"
        )


def _taint_selectors(context: Context, site: Site) -> Located:
    taints: Sequence[Json]
    if site.taints is not None:
        taints = [taint._asdict() for taint in site.taints]
        at = Position("--inventory")
    else:
        taints = context.placement.tolerations
        at = Position("--toleration")
        if any("key" not in taint for taint in taints):
            context.problems.warn(at, "CRE cannot be told to tolerate everything", "name each taint")
    selectors = ({key: taint[key] for key in Taint._fields if taint.get(key)} for taint in taints)
    return Located.of([selector for selector in selectors if "key" in selector], at)


WORKLOAD = Workload(
    traits=WorkloadTraits(
        scopes=("pair",),
        definition=_definition,
        refuse_node=_refuse_node,
        needs_node_names="without them CRE takes every GPU node",
        saves_objects=("cre",),
    ),
    job=JobKind(
        _API_VERSION,
        "Certification",
        "certifications",
        "Succeeded",
        "Failed",
        missed_threshold="ValidationFailed",
    ),
    draft=_draft,
    finish=_finish,
    taints=_shared_taints,
)
