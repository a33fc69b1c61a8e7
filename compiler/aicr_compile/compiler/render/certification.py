"""The objects of a run that NVIDIA's Cluster Readiness Engine carries out."""

from aicr_compile.compiler.catalog.expand import expand
from aicr_compile.compiler.plan.plan import PlannedCheck
from aicr_compile.compiler.render.common import (
    COMPILER,
    Context,
    Rendered,
    Site,
    cpu_arch,
    namespace,
    pull_secrets,
    refuse_cordon_bypass,
)
from aicr_compile.compiler.render.runtime import RUNTIME_IMAGE, parameter_lookup
from aicr_compile.core.duration import format_duration
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json, Located

NODE_NAMES = ("spec", "target", "nodeNames")


def render_certification(context: Context, check: PlannedCheck, site: Site) -> Rendered:
    inputs, pinner, (demand, row, entry, *_) = context.inputs, context.pinner, check.workload
    _check_fit(check)
    if inputs.runtime_image:
        context.problems.warn(RUNTIME_IMAGE, f"it does not apply to {demand.name}, whose commands are CRE's")
    for image in row.list("cre", "otherImages"):
        pinner.pulled_by_tag(image, "pulled by tag, since CRE applies spec.image to its main containers only")
    for fetch in entry.list("fetches"):
        pinner.fetched(fetch.string("name"), fetch.string("how"), fetch.at)

    domain, variant = entry.string("name").split("/")
    selectors = _taint_selectors(context, site)
    spec: Json = expand(entry.get("options") or Located({}, entry.at), parameter_lookup(check, {})).value | {
        "categories": Located.of([{"domain": domain, "variant": variant}], row["cre"]["entry"].at),
        "target": {"taintSelectors": selectors} if selectors.value else {},
        "nodesPerJob": Located.of(check.node_count, row["cre"]["nodeCap"].at),
        "gpusPerNode": check.shape.parameters.require("gpusPerNode", demand.at),
        "timeoutPerJob": demand.timeout.holding(format_duration(demand.timeout.value)),
        "image": pinner.pin(row["cre"]["image"], cpu_arch(check)),
    }
    gang = {
        "schedulerName": inputs.gang_scheduler,
        "queue": inputs.gang_queue,
        "queueLabelKey": inputs.gang_queue_label,
    }
    if inputs.gang_scheduler:
        spec["gangScheduler"] = Located.of(
            {key: value for key, value in gang.items() if value}, Position("--gang-scheduler")
        )
    if site.hami:
        refuse_cordon_bypass(
            context, check, spec["gangScheduler"]["schedulerName"] if inputs.gang_scheduler else None
        )
    setup = [namespace(context, None)]
    if inputs.image_pull_secrets:
        # Only CRE's training entries pass this field on. Every pod gets its ServiceAccount's secrets.
        spec["imagePullSecrets"] = secrets = pull_secrets(inputs)
        account = {
            "apiVersion": "v1",
            "kind": "ServiceAccount",
            "metadata": {"name": "default"},
            "imagePullSecrets": secrets,
        }
        setup.append(Located.of(account, COMPILER))

    metadata = {"name": f"aicr-{demand.check.string('shortName')}"}
    plain = final = Located.of(
        {
            "apiVersion": "nvcre.nvidia.com/v1alpha1",
            "kind": "Certification",
            "metadata": metadata,
            "spec": spec,
        },
        COMPILER,
    )
    threshold = demand.thresholds[0]
    if threshold["metric"] == "busbw":  # CRE's training entries drop thresholds, so none is given to them.
        expression = f"value {threshold['operator']} {threshold['effective']:.12g}"
        final = plain.setting(("spec", "thresholds", "busBandwidthGBps"), Located.of(expression, demand.at))
    return Rendered([*setup, final], [*setup, plain], spec["image"].text, None, {})


def _check_fit(check: PlannedCheck) -> None:
    """CRE would shrink the job in silence, or fail only on the cluster."""
    row, entry = check.workload.row["cre"], check.workload.runtime
    gpus = check.node_count * check.shape.gpus
    least = max(entry.data("minGPUs", default=0), row.data("minGPUs", default=0))
    have = f"{check.node_count} nodes of {check.shape.gpus} give {gpus}"
    if gpus < least:
        raise input_error(
            row["entry"].at,
            f"{entry.string('name')} needs at least {least} GPUs, and {have}",
            "raise nodeCap and --nodes, or pick a smaller entry",
        )
    if gpus % (multiple := row.data("gpuMultiple", default=1)):
        raise input_error(
            row["gpuMultiple"].at, f"{entry.string('name')} needs a multiple of {multiple} GPUs, and {have}"
        )


def _taint_selectors(context: Context, site: Site) -> Located:
    """CRE makes tolerations of these, but drops each node that lacks one: so only shared taints."""
    if site.taints is not None:
        taints = [dict(zip(("key", "value", "effect"), taint, strict=True)) for taint in site.taints]
        at = Position("--inventory")
    else:
        taints, at = list(context.plan.tolerations), Position("--toleration")
        if any("key" not in taint for taint in taints):
            context.problems.warn(at, "CRE cannot be told to tolerate everything", "name each taint")
    selectors = (
        {key: taint[key] for key in ("key", "value", "effect") if taint.get(key)} for taint in taints
    )
    return Located.of([selector for selector in selectors if "key" in selector], at)
