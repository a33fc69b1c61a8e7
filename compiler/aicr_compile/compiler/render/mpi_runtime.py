"""Turns composed pieces, or a user's own runtime, into the draft of a TrainingRuntime."""

import math

from aicr_compile.compiler.catalog.expand import Lookup, expand, fill_placeholders
from aicr_compile.compiler.catalog.pieces import merge
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.podspecs import REPLICATED_JOBS, container_images
from aicr_compile.compiler.render.common import (
    COMPILER,
    PLACEHOLDER,
    RUNTIME_IMAGE,
    downloads,
    parameter_lookup,
)
from aicr_compile.compiler.render.interface import Context, Draft, Fetch
from aicr_compile.compiler.render.placeholders import refuse_unfilled
from aicr_compile.core.errors import Position, input_error
from aicr_compile.core.limits import MIB
from aicr_compile.core.located import Located
from aicr_compile.core.names import LAUNCHER, MAIN_CONTAINER, WORKER
from aicr_compile.core.quantity import NANO, billionths

API_VERSION = "trainer.kubeflow.org/v1alpha1"
_ALL_REDUCE = "all_reduce"
# aicr's placeholders, and the parameter that each stands for.
_PLACEHOLDERS = {
    "WORKER_COUNT": "nodeCount",
    "GPU_COUNT_PER_NODE": "gpusPerNode",
    "GPU_COUNT": "ranks",
    "MIN_MESSAGE_SIZE": "minBytes",
    "MAX_MESSAGE_SIZE": "maxBytes",
}


def name_stem(check: PlannedCheck) -> str:
    """What the names of its runtime and its TrainJob start with."""
    collective = check.qualified.parts.collective
    return f"nccl-{collective.replace('_', '-')}" if collective else f"aicr-{check.request.check.short_name}"


def apply_piece(runtime: Located, piece: Located, lookup: Lookup) -> Located:
    """Merge the piece's `runtime`, `pods`, `launcher` and `worker` onto a TrainingRuntime."""
    if spec := piece.get("runtime"):
        runtime = merge(runtime, Located.of({"spec": expand(spec, lookup)}, spec.at))
    for key, jobs in (("pods", (WORKER, LAUNCHER)), ("worker", (WORKER,)), ("launcher", (LAUNCHER,))):
        if pod := piece.get(key):
            entries = [{"name": job, "template": {"spec": {"template": expand(pod, lookup)}}} for job in jobs]
            runtime = merge(
                runtime, Located({}, pod.at).setting(REPLICATED_JOBS, Located.of(entries, pod.at))
            )
    return runtime


def draft_runtime(context: Context, check: PlannedCheck) -> Draft:
    """The recipe's own runtime if it has one, and else the qualified one."""
    own = check.qualified.own_runtime
    return _from_user(context, check, own) if own else _from_catalog(context, check)


def _from_catalog(context: Context, check: PlannedCheck) -> Draft:
    piece = check.qualified.definition
    parameters = check.shape.parameters
    steps = [
        step
        for step in sorted(piece.list("startup"), key=lambda step: step.string("name"))
        if not step.get("when") or parameters.require(step.string("when"), step.at).value
    ]
    computed = {"startupSteps": Located.of([step["script"] for step in steps], piece.at)}
    if image := piece.get("image"):
        computed["image"] = image
    if check.node_count > 2 and "launcherMemory" not in parameters.set_by_user:
        computed["launcherMemory"] = _launcher_memory(check)
    if (collective := check.qualified.parts.collective) and collective != _ALL_REDUCE:
        computed["benchmarkPath"] = _program_for(collective, check.parameter("benchmarkPath"))
    lookup = parameter_lookup(check, computed)
    computed["mpirunOptions"] = _mpirun_options(expand(piece.get("mpirun") or Located({}, piece.at), lookup))
    runtime = apply_piece(_with_header(Located({}, piece.at), check), piece, lookup)
    if context.options.runtime_image:
        runtime = _with_image(runtime, piece, Located.of(context.options.runtime_image, RUNTIME_IMAGE))
    fetched = filter(None, (step.get("fetches") for step in steps))
    return Draft(
        runtime, lookup, [Fetch(item.string("name"), item.string("how"), item.at) for item in fetched]
    )


def _from_user(context: Context, check: PlannedCheck, own: Located) -> Draft:
    lookup = parameter_lookup(check, {})
    collective = check.qualified.parts.collective
    fixed = {"NAMESPACE": PLACEHOLDER, "TEST_TYPE": f"{collective}_perf"}

    def placeholder(name: str, at: Position) -> Located | None:
        if name in fixed:
            return Located.of(fixed[name], COMPILER)
        if name in _PLACEHOLDERS:
            return lookup(_PLACEHOLDERS[name], at)
        return None

    if context.options.runtime_image:
        context.problems.warn(
            RUNTIME_IMAGE, f"it does not apply to {check.name}, which has a runtime of its own"
        )
    runtime = _with_header(fill_placeholders(own, placeholder), check)
    refuse_unfilled(runtime, [*fixed, *_PLACEHOLDERS], context.problems)
    if collective != _ALL_REDUCE and not any(fixed["TEST_TYPE"] in leaf.text for _, leaf in runtime.leaves()):
        message = f"{check.name} needs {fixed['TEST_TYPE']}, which this runtime does not start"
        raise input_error(own.at, message, "write ${TEST_TYPE} for the program's name")
    return Draft(runtime, lookup, downloads(runtime))


def _program_for(collective: str, all_reduce: Located) -> Located:
    """nccl-tests builds its programs side by side."""
    folder, slash, program = all_reduce.text.rpartition("/")
    if _ALL_REDUCE not in program and collective not in program:
        message = f"benchmarkPath names {program!r}, so the program for {collective} cannot be told from it"
        raise input_error(
            all_reduce.at, message, f"give the path of {_ALL_REDUCE}_perf, or of {collective}_perf"
        )
    return all_reduce.holding(folder + slash + program.replace(_ALL_REDUCE, collective))


def _launcher_memory(check: PlannedCheck) -> Located:
    """Each node costs an ssh process in the launcher, and facts for the gate to keep."""
    for_two = check.parameter("launcherMemory")
    for_each = check.parameter("launcherMemoryPerNode")
    total = (billionths(for_two.text) or 0) + (check.node_count - 2) * (billionths(for_each.text) or 0)
    limit = for_two.holding(f"{math.ceil(total / NANO / MIB)}Mi")
    limit.uses = (("launcherMemoryPerNode", for_each),)
    return limit


def _with_header(runtime: Located, check: PlannedCheck) -> Located:
    metadata = {"name": f"{name_stem(check)}-runtime", "labels": {"trainer.kubeflow.org/framework": "mpi"}}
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
    for path, leaf in list(container_images(runtime)):
        container = runtime.nearest(path[:-1])
        shares = leaf.text == piece.string("image") and container.string("restartPolicy") != "Always"
        if shares or container.string("name") == MAIN_CONTAINER:
            runtime = runtime.setting(path, image)
            found = True
    if not found:
        hint = f"name the main container {MAIN_CONTAINER!r}"
        raise input_error(piece.at, "--runtime-image finds no workload container in this runtime", hint)
    return runtime
