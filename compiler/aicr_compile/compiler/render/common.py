"""What the objects of every run have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from aicr_compile.api.inputs import Inputs
from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.pin.pinner import Pinner
from aicr_compile.compiler.plan.inventory import Taint
from aicr_compile.compiler.plan.plan import Plan, PlannedCheck
from aicr_compile.compiler.sources import Sources
from aicr_compile.core import names
from aicr_compile.core.errors import Position, Problems
from aicr_compile.core.located import Json, Located

# Objects are hashed with this in place of their namespace, whose name holds that hash.
PLACEHOLDER = "aicr-namespace-placeholder"
COMPILER = Position("(compiler)")


class Context(NamedTuple):
    inputs: Inputs
    sources: Sources
    catalog: Catalog
    plan: Plan
    pinner: Pinner
    problems: Problems


class Site(NamedTuple):
    """All that a run's objects take from its nodes, apart from their names. Most runs share one."""

    named: bool
    hami: bool
    taints: tuple[Taint, ...] | None  # None without an inventory


class Rendered(NamedTuple):
    """One check at one site, with a placeholder namespace and no node names."""

    objects: Sequence[Located]  # the Namespace first, the job last
    workload: Sequence[Located]  # the same, without anything that holds a threshold
    image: str
    max_bytes: int | None
    selector: dict[str, str]
    gated: bool = False


def labelled(manifest: Located, check: PlannedCheck) -> Located:
    for key, value in (
        ("app.kubernetes.io/managed-by", "aicr-compile"),
        (names.CHECK_LABEL, check.workload.demand.name),
    ):
        manifest = manifest.setting(("metadata", "labels", key), Located.of(value, COMPILER))
    if manifest.string("kind") == "Namespace":
        return manifest
    return manifest.setting(("metadata", "namespace"), Located.of(PLACEHOLDER, COMPILER))


def namespace(context: Context, level: Located | None) -> Located:
    inputs, sweep = context.inputs, context.plan.sweep
    # IPC_LOCK and hostPath volumes are beyond the baseline level.
    labels: Json = {
        f"pod-security.kubernetes.io/{mode}": level or "privileged" for mode in ("enforce", "audit", "warn")
    }
    for key, value in inputs.namespace_labels.items():
        if key in labels or key == "app.kubernetes.io/managed-by":
            context.problems.error("--namespace-label", f"the compiler sets {key} itself")
        labels[key] = Located.of(value, Position("--namespace-label"))
    annotations = {}
    if inputs.run_id:
        annotations[names.PREFIX + "run-id"] = Located.of(inputs.run_id, Position("--run-id"))
    if sweep and sweep["retest"]:  # A pair that meets again is a new run, with evidence of its own.
        annotations[names.PREFIX + "retest"] = Located.of(str(sweep["retest"]), Position("--retest"))
    metadata = {"name": PLACEHOLDER, "labels": labels} | ({"annotations": annotations} if annotations else {})
    return Located.of({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, COMPILER)


def pull_secrets(inputs: Inputs) -> Located:
    return Located.of(
        [{"name": name} for name in sorted(inputs.image_pull_secrets)], Position("--image-pull-secret")
    )


def cpu_arch(check: PlannedCheck) -> str:
    arch = check.shape.parameters.get("cpuArch")
    return arch.text if arch else ""


def deadline_seconds(check: PlannedCheck) -> int:
    """The bound on a whole run: its timeout, and time to schedule and pull images."""
    demand = check.workload.demand
    return int(demand.timeout.value + check.shape.parameters.require("startupSeconds", demand.at).value)


def refuse_cordon_bypass(context: Context, check: PlannedCheck, scheduler: Located | None) -> None:
    expected = check.shape.parameters.require("hamiScheduler", check.workload.demand.at).text
    if scheduler and scheduler.text not in (expected, "default-scheduler"):
        message = f"the scheduler {scheduler.text!r} would bypass HAMi's GPU cordon on these nodes"
        context.problems.error(scheduler.at, message, f"leave scheduling to {expected}")
    if context.inputs.namespace_labels.get("hami.io/webhook") == "ignore":
        context.problems.error("--namespace-label", "hami.io/webhook=ignore would bypass HAMi's GPU cordon")
