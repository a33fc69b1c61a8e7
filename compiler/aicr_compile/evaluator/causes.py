"""Why a run ended badly, by its record. Only a failed precondition counts against its nodes."""

from aicr_compile.core.located import dig
from aicr_compile.evaluator.codes import Code
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, Finding
from aicr_compile.evaluator.parsers.interface import Exit
from aicr_compile.evaluator.pods import READ_THE_RECORD
from aicr_compile.formats.bundle import CheckSpec, RunSpec
from aicr_compile.formats.record import ENOUGH_LIKE_RUNS, ContainerFacts, PodFacts, RunRecord

_PRECONDITION = "precondition failed"  # how a container says that its node is unfit
_NO_MODEL = "aicr-inference: no model: "
_STOPPED = (137, 143)  # by SIGKILL and SIGTERM
_GATE_VERDICTS = (1, 3)
# By the record's outcome: the code, and what to say.
UNFINISHED: dict[str, tuple[Code, str]] = {
    "timeout": ("run-timed-out", "the run passed its time limit"),
    "stuck": ("run-stuck", "the run could not start"),
    "interrupted": ("run-interrupted", "the run was interrupted"),
    "error": ("run-error", "the run could not be carried out"),
    "running": ("run-unfinished", "the run had not finished when this evidence was saved"),
}


def unfinished(record: RunRecord) -> Finding | None:
    """That the applier gave up on the run, or had not seen its end."""
    if not record.outcome or record.outcome not in UNFINISHED:
        return None
    if record.admitted is False and record.outcome == "stuck":
        advice = "Check the queue's quotas and its namespaceSelector, or raise --queue-timeout."
        return Finding("never-admitted", INCONCLUSIVE, f"the run was never admitted: {record.detail}", advice)
    code, what = UNFINISHED[record.outcome]
    return Finding(code, INCONCLUSIVE, f"{what}: {record.detail}" if record.detail else what, READ_THE_RECORD)


def hung_again(record: RunRecord, ending: Finding | None) -> Finding | None:
    """That the applier cut a begun benchmark short, with enough like runs to know that it had hung."""
    if (
        record.shortened
        and record.shortened.like_runs >= ENOUGH_LIKE_RUNS
        and ending
        and ending.code == "deadline-passed"
    ):
        return ending._replace(code="hung-again", message=record.detail)
    return None


def outside_cause(record: RunRecord, check: CheckSpec) -> Finding | None:
    """What ended the run from outside the benchmark. Whatever its log then said merely follows from it."""
    if record.outcome == "error":
        return unfinished(record)
    if record.outcome == "complete":
        return _out_of_memory(record)
    for pod in record.pods:
        if pod.disruption:
            message = f"the pod {pod.name} was ended from outside: {pod.disruption}"
            return Finding("pod-disrupted", INCONCLUSIVE, message, "Run it again.")
        if pod.phase == "Failed" and pod.reason:
            message = f"the kubelet on {pod.node} ended the pod {pod.name}: {pod.reason}: {pod.message}"
            return Finding("pod-disrupted", INCONCLUSIVE, message.strip(": "), READ_THE_RECORD)
    found = _out_of_memory(record) or _failed_precondition(record) or _missing_model(record)
    return found or _first_to_end(record, check)


def _missing_model(record: RunRecord) -> Finding | None:
    for pod in record.pods:
        for item in pod.containers:
            if not item.exit_code:
                continue
            if why := item.message.partition(_NO_MODEL)[2].strip():
                advice = "Check the model's name and revision, the route to its hub, and tokenSecret."
                return Finding(
                    "model-missing", INCONCLUSIVE, f"the model could not be had: {why[:400]}", advice
                )
    return None


def _out_of_memory(record: RunRecord) -> Finding | None:
    for pod in record.pods:
        if any(item.reason == "OOMKilled" and item.exit_code for item in pod.containers):
            advice = (
                "Raise the pod's memory limit." if pod.is_worker else "Raise it with --set launcherMemory."
            )
            return Finding(
                "out-of-memory", INCONCLUSIVE, f"the pod {pod.name} ran out of memory (OOMKilled)", advice
            )
    return None


def _failed_precondition(record: RunRecord) -> Finding | None:
    for pod in record.pods:
        for container in pod.containers:
            if container.exit_code and _PRECONDITION in container.message:
                return Finding("precondition-failed", FAIL, _exit_in_words(pod, container), READ_THE_RECORD)
    return None


def _first_to_end(record: RunRecord, check: CheckSpec) -> Finding | None:
    first = next((pod for pod in record.pods if pod.ended_first), None)
    if not first or record.outcome != "failed":
        return None
    if first.ended_first == "deleted":
        message = f"someone deleted the pod {first.name} during the run"
        return Finding("pod-deleted", INCONCLUSIVE, message, "Run it again.")
    has_launcher = check.saving.own_pods or any(pod.is_judged for pod in record.pods)
    if first.is_judged or not first.is_worker or not has_launcher:
        return None
    # A worker beside a launcher only serves sshd, which never ends by itself.
    if failed := [container for container in first.containers if container.exit_code]:
        return _container_failed(first, min(failed, key=lambda container: container.exit_code in _STOPPED))
    message = f"the worker {first.name} was stopped during the run"
    return Finding("worker-stopped", INCONCLUSIVE, message, READ_THE_RECORD)


def own_exit(record: RunRecord, run: RunSpec, check: CheckSpec) -> Exit | None:
    """How the program ended, where the judged container is the program itself: no launcher, and no gate."""
    if record.shortened and record.shortened.like_runs >= ENOUGH_LIKE_RUNS:
        return Exit(_STOPPED[0], timed_out=True)
    containers = [
        pod.container(check.saving.container) for pod in record.pods if pod.is_judged and pod.is_worker
    ]
    container = next(filter(None, containers), None)
    if record.gate or not container or container.exit_code is None or container.reason == "StartError":
        return None
    return Exit(container.exit_code, timed_out=(container.ran_seconds or 0) >= run.timeout_seconds)


def job_failure(
    record: RunRecord, run: RunSpec, check: CheckSpec, program_status: int | None
) -> Finding | None:
    """Why a job failed, where its log does not say. `program_status` is the exit status in that log."""
    failures = [
        item
        for item in record.conditions
        if (item.get("type"), item.get("status")) == (check.job.failed, "True")
    ]
    # Workers are killed when a run ends well too, so their exit codes count only in a failed one.
    exits = [
        (pod, container)
        for pod in record.pods
        for container in pod.containers
        if container.exit_code and (failures or (pod.is_judged and container.name == check.saving.container))
    ]
    if not failures and not exits and record.outcome != "failed":
        return None
    reason = str(dig(failures, 0, "reason", default=""))
    if reason in ("DeadlineExceeded", "TrainingRuntimeNotSupported"):
        message = f"the {run.kind}'s controller ended the run ({reason}) and deleted its pods"
        return Finding("job-failed", INCONCLUSIVE, message, READ_THE_RECORD)
    judged = [item.exit_code for pod, item in exits if pod.is_judged and item.name == check.saving.container]
    gated = record.gate if isinstance(record.gate, bool) else run.gate
    if gated and program_status == 0 and all(code in _GATE_VERDICTS for code in judged):
        return Finding(
            "gate-failed", NOTE, f"the gate failed this {run.kind}, by the thresholds that it was built with"
        )
    if exits:
        # The cause, before the containers that were only stopped because of it.
        return _container_failed(
            *min(exits, key=lambda pair: (pair[1].exit_code in _STOPPED, not pair[0].is_judged))
        )
    message = f"the {run.kind} failed: {reason or 'no reason given'}"
    return Finding("job-failed", INCONCLUSIVE, message, READ_THE_RECORD)


def _container_failed(pod: PodFacts, container: ContainerFacts) -> Finding:
    return Finding("container-failed", INCONCLUSIVE, _exit_in_words(pod, container), READ_THE_RECORD)


def _exit_in_words(pod: PodFacts, container: ContainerFacts) -> str:
    said = container.message.strip()[-300:] or container.reason or "no reason given"
    return (
        f"the container {container.name} of {pod.name} on {pod.node} exited with "
        f"{container.exit_code}: {said}"
    )
