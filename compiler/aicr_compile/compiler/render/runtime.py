"""Turns composed pieces, or a user's own runtime, into a TrainingRuntime."""

import math
import re
from collections.abc import Mapping

from aicr_compile.compiler.catalog.expand import Lookup, expand, fill_placeholders
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.plan.plan import PlannedCheck
from aicr_compile.compiler.render.common import COMPILER, PLACEHOLDER, Context
from aicr_compile.compiler.render.pods import JOBS
from aicr_compile.core.errors import Position, input_error, nearest
from aicr_compile.core.limits import MIB
from aicr_compile.core.located import Located
from aicr_compile.core.names import LAUNCHER, MAIN_CONTAINER, WORKER
from aicr_compile.core.quantity import amount

API_VERSION = "trainer.kubeflow.org/v1alpha1"
NAME = "nccl-all-reduce-runtime"
RUNTIME_IMAGE = Position("--runtime-image (or AICR_NCCL_RUNTIME_IMAGE)")
_FETCH = re.compile(
    r"\b(?:(?:apt|apt-get|dnf|yum|pip3?|conda)\b[^\n;&|]{0,200}\binstall"
    r"|apk add|git clone|curl|wget)\b[^\n;&|]{0,120}"
)


def parameter_lookup(check: PlannedCheck, computed: Mapping[str, Located]) -> Lookup:
    demand = check.workload.demand
    always = {
        "nodeCount": Located.of(check.node_count, Position("--nodes")),
        "ranks": Located.of(check.node_count * check.shape.gpus, COMPILER),
        "deadlineSeconds": demand.timeout,
    }
    return lambda name, at: computed.get(name) or always.get(name) or check.shape.parameters.require(name, at)


def apply_piece(runtime: Located, piece: Located, lookup: Lookup) -> Located:
    """Merge the piece's `runtime`, `pods`, `launcher` and `worker` onto a TrainingRuntime."""
    if spec := piece.get("runtime"):
        runtime = merge(runtime, Located.of({"spec": expand(spec, lookup)}, spec.at))
    for key, jobs in (("pods", (WORKER, LAUNCHER)), ("worker", (WORKER,)), ("launcher", (LAUNCHER,))):
        if pod := piece.get(key):
            entries = [{"name": job, "template": {"spec": {"template": expand(pod, lookup)}}} for job in jobs]
            runtime = merge(runtime, Located({}, pod.at).setting(JOBS, Located.of(entries, pod.at)))
    return runtime


def from_catalog(context: Context, check: PlannedCheck) -> tuple[Located, Lookup]:
    piece, parameters = check.workload.runtime, check.shape.parameters
    steps = [
        step
        for step in sorted(piece.list("startup"), key=lambda step: step.string("name"))
        if not step.get("when") or parameters.require(step.string("when"), step.at).value
    ]
    for fetch in filter(None, (step.get("fetches") for step in steps)):
        context.pinner.fetched(fetch.string("name"), fetch.string("how"), fetch.at)
    computed = {"startupSteps": Located.of([step["script"] for step in steps], piece.at)}
    if check.node_count > 2 and "launcherMemory" not in context.inputs.parameters:
        computed["launcherMemory"] = _launcher_memory(check)
    if image := piece.get("image"):
        computed["image"] = image
    lookup = parameter_lookup(check, computed)
    computed["mpirunOptions"] = _mpirun_options(expand(piece.get("mpirun") or Located({}, piece.at), lookup))
    runtime = apply_piece(_header(Located({}, piece.at)), piece, lookup)
    if context.inputs.runtime_image:
        runtime = _with_image(runtime, piece, Located.of(context.inputs.runtime_image, RUNTIME_IMAGE))
    return runtime, lookup


def from_user(context: Context, check: PlannedCheck, own: Located) -> tuple[Located, Lookup]:
    lookup = parameter_lookup(check, {})
    fixed = {"NAMESPACE": PLACEHOLDER, "TEST_TYPE": "all_reduce_perf"}
    ours = {
        "WORKER_COUNT": "nodeCount",
        "GPU_COUNT_PER_NODE": "gpusPerNode",
        "GPU_COUNT": "ranks",
        "MIN_MESSAGE_SIZE": "minBytes",
        "MAX_MESSAGE_SIZE": "maxBytes",
    }

    def placeholder(name: str, at: Position) -> Located | None:
        if name in fixed or name in ours:
            return Located.of(fixed[name], COMPILER) if name in fixed else lookup(ours[name], at)
        if near := nearest(name, [*fixed, *ours], 0.85):
            context.problems.warn(
                at, f"${{{name}}} is not a placeholder, and is left as it is", f"did you mean ${{{near}}}?"
            )
        return None

    if context.inputs.runtime_image:
        context.problems.warn(
            RUNTIME_IMAGE,
            f"it does not apply to {check.workload.demand.name}, which has a runtime of its own",
        )
    runtime = _header(fill_placeholders(own, placeholder))
    for path, leaf in runtime.leaves():
        for command in _FETCH.findall(leaf.text) if "command" in path or "args" in path else ():
            context.pinner.fetched(
                " ".join(command.split()), "run when a pod starts, and looks like a download", leaf.at
            )
    return runtime, lookup


def _launcher_memory(check: PlannedCheck) -> Located:
    """Each node costs an ssh process in the launcher, and facts for the gate to keep."""
    for_two, for_each = (
        check.shape.parameters.require(name, check.workload.demand.at)
        for name in ("launcherMemory", "launcherMemoryPerNode")
    )
    total = (amount(for_two.text) or 0) + (check.node_count - 2) * (amount(for_each.text) or 0)
    limit = for_two.holding(f"{math.ceil(total / MIB)}Mi")
    limit.uses = (("launcherMemoryPerNode", for_each),)
    return limit


def _header(runtime: Located) -> Located:
    metadata = {"name": NAME, "labels": {"trainer.kubeflow.org/framework": "mpi"}}
    header = Located.of({"kind": "TrainingRuntime", "metadata": metadata}, COMPILER)
    return merge(merge(Located.of({"apiVersion": API_VERSION}, COMPILER), runtime), header)


def _mpirun_options(mpirun: Located) -> Located:
    """In the order of their names, so that the order of keys in a piece changes nothing."""
    words: list[Located] = []

    def add(source: Located, *texts: str) -> None:
        words.extend(source.holding(text) for text in texts)

    def options(key: str) -> list[tuple[str, Located]]:
        return sorted((name, value) for name, value in mpirun.map(key).items() if value.value is not False)

    for name, value in options("flags"):
        add(value, name, *([] if value.value is True else [value.text]))
    if ssh := options("ssh"):
        add(
            mpirun["ssh"], "--mca", "plm_rsh_args", " ".join(f"-o {name}={value.text}" for name, value in ssh)
        )
    for name, value in options("mca"):
        add(value, "--mca", name, value.text)
    for name, value in options("env"):
        add(value, "-x", name if value.value is True else f"{name}={value.text}")
    return Located(words, mpirun.at)


def _with_image(runtime: Located, piece: Located, image: Located) -> Located:
    """A workload container is the main one, or another that has the runtime's image and is no sidecar."""
    found = False
    for path, leaf in list(runtime.leaves()):
        if path[-1:] == ("image",) and path[-3:-2] in (("containers",), ("initContainers",)):
            container = runtime.nearest(path[:-1])
            shares = leaf.text == piece.string("image") and container.string("restartPolicy") != "Always"
            if shares or container.string("name") == MAIN_CONTAINER:
                runtime, found = runtime.setting(path, image), True
    if not found:
        raise input_error(
            piece.at,
            "--runtime-image finds no workload container in this runtime",
            f"name the main container {MAIN_CONTAINER!r}",
        )
    return runtime
