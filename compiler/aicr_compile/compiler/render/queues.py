"""Puts a run in a shared cluster's queue: Kueue's, or a gang scheduler's."""

from aicr_compile.compiler.catalog.expand import Lookup
from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.render.common import COMPILER, objects_of, parameter_lookup
from aicr_compile.compiler.render.interface import Context, Rendered
from aicr_compile.core.errors import Position
from aicr_compile.core.located import Located
from aicr_compile.formats.bundle import Queueing, RunObjects

_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def gang_piece(context: Context, check: PlannedCheck) -> tuple[Located, Lookup] | None:
    """What --gang-scheduler adds to a run's pods, and the values for it."""
    options = context.options
    pieces = context.catalog["pieces"]
    if not options.gang_scheduler:
        return None
    piece = pieces.get(f"gang-{options.gang_scheduler}") or pieces["gang"]
    given = {
        "gangScheduler": (options.gang_scheduler, "--gang-scheduler"),
        "gangQueue": (options.gang_queue, "--gang-queue"),
        "gangQueueLabel": (options.gang_queue_label, "--gang-queue-label"),
    }
    values = {
        name: Located.of(text, Position(flag)) if text else piece.get(name) or pieces["gang"][name]
        for name, (text, flag) in given.items()
    }
    return piece, parameter_lookup(check, values)


def backstop(context: Context, check: PlannedCheck) -> Located:
    """A job's own deadline. Kueue stops that clock while the job waits, and a gang scheduler does not."""
    waiting = check.parameter("queueSeconds").value if context.options.gang_scheduler else 0
    return Located.of(check.deadline_seconds + waiting, check.request.timeout.at)


def queued(context: Context, check: PlannedCheck, rendered: Rendered) -> Rendered:
    """With its LocalQueue, and with what the applier must know of its waiting."""
    options = context.options
    own_pods = rendered.saving.own_pods
    if not options.queue and not options.gang_scheduler:
        return rendered
    suspended = bool(options.queue) and own_pods
    unplaced = bool(options.gang_scheduler) or not own_pods
    rendered = rendered._replace(
        queueing=Queueing(check.parameter("queueSeconds").value, suspended, unplaced)
    )
    if not options.queue:
        return rendered
    # A job that a controller makes cannot be labelled. Kueue gives those to the queue named `default`.
    local = Located.of("aicr" if own_pods else "default", COMPILER)
    values = {"localQueue": local, "clusterQueue": Located.of(options.queue, Position("--queue"))}
    local_queue = objects_of(context.catalog["pieces"]["kueue"], parameter_lookup(check, values))

    def enqueue(objects: RunObjects[Located]) -> RunObjects[Located]:
        job = objects.job.setting(("metadata", "labels", _QUEUE_LABEL), local) if own_pods else objects.job
        return objects._replace(extras=[*local_queue, *objects.extras], job=job)

    return rendered._replace(
        objects=enqueue(rendered.objects), unjudged=rendered.unjudged and enqueue(rendered.unjudged)
    )
