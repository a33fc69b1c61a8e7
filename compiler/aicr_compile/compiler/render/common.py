"""What the objects of every workload have in common."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from aicr_compile.compiler.catalog.expand import Lookup, expand
from aicr_compile.compiler.options import RenderOptions
from aicr_compile.compiler.plan.inventory import CORDON
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.render.interface import Context, Fetch, Site
from aicr_compile.core import names
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.located import Json, KeyPath, Located
from aicr_compile.core.sizes import parse_size
from aicr_compile.formats.bundle import RunObjects
from aicr_compile.formats.demand import Demand, Transport

# Objects are hashed with this in place of their namespace, whose name holds that hash.
PLACEHOLDER = "aicr-namespace-placeholder"
COMPILER = Position("(compiler)")
RUNTIME_IMAGE = Position("--runtime-image (or AICR_NCCL_RUNTIME_IMAGE)")
TOLERATE_EVERYTHING = {"operator": "Exists"}
_MANAGED_BY = "app.kubernetes.io/managed-by"
_DOWNLOAD = (
    r"\b(?:(?:apt|apt-get|dnf|yum|pip3?|conda)\b[^\n;&|]{0,200}\binstall"
    r"|apk add|git clone|curl|wget)\b[^\n;&|]{0,120}"
)


def parameter_lookup(check: PlannedCheck, computed: Mapping[str, Located]) -> Lookup:
    """What `{{name}}` gives in this check's templates."""
    always = {
        "nodeCount": Located.of(check.node_count, Position("--nodes")),
        "ranks": Located.of(check.node_count * check.shape.gpus, COMPILER),
        "deadlineSeconds": check.request.timeout,
        "namespace": Located.of(PLACEHOLDER, COMPILER),
        "measuredMetrics": Located.of(_measured_metrics(check), check.request.at),
    }
    return lambda name, at: computed.get(name) or always.get(name) or check.shape.parameters.require(name, at)


def _measured_metrics(check: PlannedCheck) -> list[str]:
    """For a program that is told what to measure: those that are expected, or have a threshold."""
    wanted = {threshold.metric for threshold in check.request.thresholds}
    wanted.update(metric["name"] for metric in check.request.check.metrics[:1])
    wanted.update(check.request.check.entry.data("expectedMetrics", default=()))
    return [metric["name"] for metric in check.request.check.metrics if metric["name"] in wanted]


def repeated(context: Context, check: PlannedCheck, manifest: Located, container: KeyPath) -> Located:
    """For a burn-in, the container's command runs again and again."""
    if not check.burn_in:
        return manifest
    values = {"burnInSeconds": check.burn_in.duration, "iterationSeconds": check.burn_in.each}
    return wrapped(manifest, container, context.catalog["pieces"]["burn-in"], parameter_lookup(check, values))


def largest_size(check: PlannedCheck, template: Located) -> int | None:
    """The largest message that a job's log must show, where the parameter maxBytes decides it."""
    decides = check.qualified.parts.collective and any(
        "{{maxBytes}}" in leaf.text for _, leaf in template.leaves()
    )
    return parse_size(check.parameter("maxBytes").text) if decides else None


def labelled(objects: RunObjects[Located], check: str) -> RunObjects[Located]:
    """With our labels, and in the run's namespace."""

    def label(manifest: Located) -> Located:
        fields: dict[KeyPath, str] = {
            ("labels", _MANAGED_BY): "aicr-compile",
            ("labels", names.CHECK_LABEL): check,
        }
        if manifest.string("kind") != "Namespace":
            fields["namespace",] = PLACEHOLDER
        for path, value in fields.items():
            manifest = manifest.setting(("metadata", *path), Located.of(value, COMPILER))
        return manifest

    return objects.each(label)


def namespace(context: Context, level: Located | None) -> Located:
    """The run's own. `level` is its Pod Security level."""
    # IPC_LOCK and hostPath volumes are beyond the baseline level.
    labels: Json = {
        f"pod-security.kubernetes.io/{mode}": level or "privileged" for mode in ("enforce", "audit", "warn")
    }
    for key, value in context.options.namespace_labels.items():
        if key in labels or key == _MANAGED_BY:
            context.problems.error("--namespace-label", f"the compiler sets {key} itself")
        labels[key] = Located.of(value, Position("--namespace-label"))
    annotations = {}
    if context.options.run_id:
        annotations[names.PREFIX + "run-id"] = Located.of(context.options.run_id, Position("--run-id"))
    if context.retest:  # A pair that meets again is a new run, with evidence of its own.
        annotations[names.PREFIX + "retest"] = Located.of(str(context.retest), Position("--retest"))
    if context.step:
        annotations[names.PREFIX + "step"] = Located.of(str(context.step), Position("--campaign"))
    metadata = {"name": PLACEHOLDER, "labels": labels} | ({"annotations": annotations} if annotations else {})
    return Located.of({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, COMPILER)


def objects_of(holder: Located, lookup: Lookup) -> list[Located]:
    """The `objects` of a piece or a check."""
    return [expand(entry["manifest"], lookup) for entry in not_left_out(holder.list("objects"), lookup)]


def not_left_out(entries: Sequence[Located], lookup: Lookup) -> Iterator[Located]:
    """But for those whose `unless` names a parameter that has a value."""
    for entry in entries:
        found = lookup(unless.text, unless.at) if (unless := entry.get("unless")) else None
        if not (found and found.value):
            yield entry


def replaced_images(options: RenderOptions) -> dict[str, Located]:
    """By the parameter that each takes the place of."""
    given = {
        "serverImage": Located.of(options.server_image, Position("--server-image")),
        "clientImage": Located.of(options.client_image, Position("--client-image")),
    }
    return {name: image for name, image in given.items() if image.text}


def downloads(manifest: Located) -> list[Fetch]:
    """What looks like one, in the commands that a user wrote. Scripts inside an image are not searched."""
    return [
        Fetch(" ".join(command.split()), "run when a pod starts, and looks like a download", leaf.at)
        for path, leaf in manifest.leaves()
        if "command" in path or "args" in path
        for command in re.findall(_DOWNLOAD, leaf.text)
    ]


def pull_secrets(options: RenderOptions) -> Located:
    """As a pod's `imagePullSecrets`."""
    return Located.of(
        [{"name": name} for name in sorted(options.image_pull_secrets)], Position("--image-pull-secret")
    )


def with_pull_secrets(manifest: Located, pod: KeyPath, options: RenderOptions) -> Located:
    """Beside those that the pod has."""
    if not options.image_pull_secrets:
        return manifest
    ours = pull_secrets(options)
    others = [
        item for item in manifest.nearest(pod).list("imagePullSecrets") if item.plain() not in ours.plain()
    ]
    return manifest.setting((*pod, "imagePullSecrets"), ours.holding([*others, *ours.value]))


def worker_selector(context: Context, check: PlannedCheck, site: Site) -> Located:
    """The user's; or else, where no nodes are named, the platform's usual one. It may be empty."""
    selector = context.placement.selector
    if not selector.value and not site.named and not check.qualified.own_runtime:
        selector = check.shape.selector
    return expand(selector, parameter_lookup(check, {}), as_text=True)


def tolerations(context: Context, check: PlannedCheck, site: Site) -> Located:
    """The user's; or those that the nodes need; or, where the nodes are of a known kind, everything."""
    if context.placement.tolerations:
        cordon = {"key": CORDON.key, "operator": "Exists", "effect": CORDON.effect}
        repaired = [cordon] if CORDON in (site.taints or ()) else []
        return Located.of([*context.placement.tolerations, *repaired], Position("--toleration"))
    if site.taints is not None:
        needed = [{"key": taint.key, "operator": "Exists", "effect": taint.effect} for taint in site.taints]
        return Located.of(needed, Position("--inventory"))
    unknown_ground = check.qualified.own_runtime or (
        check.qualified.row.data("needsNodeChoice") and not site.named
    )
    return Located.of([] if unknown_ground else [TOLERATE_EVERYTHING], COMPILER)


def with_more_tolerations(manifest: Located, pod: KeyPath, wanted: Located) -> Located:
    """Beside those that the pod has."""
    own = manifest.nearest(pod).list("tolerations")
    return (
        manifest.setting((*pod, "tolerations"), wanted.holding([*own, *wanted.value]))
        if wanted.value
        else manifest
    )


def refuse_cordon_bypass(context: Context, check: PlannedCheck, scheduler: Located | None) -> None:
    """On HAMi nodes, only HAMi's own scheduler keeps off a cordoned GPU."""
    expected = check.parameter("hamiScheduler").text
    if scheduler and scheduler.text not in (expected, "default-scheduler"):
        message = f"the scheduler {scheduler.text!r} would bypass HAMi's GPU cordon on these nodes"
        context.problems.error(scheduler.at, message, f"leave scheduling to {expected}")
    if context.options.namespace_labels.get("hami.io/webhook") == "ignore":
        context.problems.error("--namespace-label", "hami.io/webhook=ignore would bypass HAMi's GPU cordon")


def wrapped(manifest: Located, container_path: KeyPath, piece: Located, lookup: Lookup) -> Located:
    """The piece's wrapper becomes the container's command, and the container's own becomes its arguments."""
    container = manifest.nearest(container_path)
    if not container.list("command"):
        message = (
            f"the container {container.string('name')!r} has no `command`, so it cannot be given a deadline"
        )
        raise input_error(container.at, message, "spell out its program in `command`")
    words = container["command"].holding([*container.list("command"), *container.list("args")])
    manifest = manifest.setting((*container_path, "args"), words, remember=False)
    return manifest.setting(
        (*container_path, "command"), expand(piece["wrapper"], lookup, as_text=True), remember=False
    )


def marks_its_log(piece: Located) -> bool:
    """Whether this piece's wrapper prints the run's namespace. A user's replacement may not."""
    return any("aicr-compile: run " in word.text for word in piece.list("wrapper"))


def gate_lookup(check: PlannedCheck, subject: str, max_bytes: int | None) -> Lookup:
    """For the piece `gate`. `subject` is what its wrapper calls the program."""
    qualified = check.qualified
    demand = Demand(
        metrics=check.request.check.metrics,
        limits=[threshold.limit for threshold in check.request.thresholds],
        hosts=check.node_count,
        ranks=check.node_count * check.shape.gpus,
        transport=cast(Transport, qualified.transport.plain()) if qualified.transport else None,
        collective=qualified.parts.collective,
        max_bytes=max_bytes,
        settings=check.settings,
    )
    # Escaped, since the kubelet expands dollars in a variable's value.
    text = json.dumps(demand.as_json(), sort_keys=True).replace("$", "\\u0024")
    values = {
        "gateDemand": Located.of(text, check.request.at),
        "gateSource": Located.of(dict(qualified.parts.parser.gate_source), COMPILER),
        "gateSubject": Located.of(subject, COMPILER),
    }
    return parameter_lookup(check, values)
