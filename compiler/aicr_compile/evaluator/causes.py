"""Why a run ended badly, by its record. Only a failed precondition counts against its nodes."""

from aicr_compile.core.located import Json
from aicr_compile.core.names import LAUNCHER, MAIN_CONTAINER, WORKER
from aicr_compile.evaluator.judge.model import FAIL, INCONCLUSIVE, NOTE, Finding, Run
from aicr_compile.evaluator.pods import READ_THE_RECORD

_UNFINISHED = {
    "timeout": "the run passed its time limit",
    "stuck": "the run could not start",
    "interrupted": "the run was interrupted",
    "error": "the run could not be carried out",
    "running": "the run had not finished when this evidence was saved",
}
_PRECONDITION = "precondition failed"  # how a container says that its node is unfit
_STOPPED = (137, 143)  # by SIGKILL and SIGTERM
_GATE_VERDICTS = (1, 3)


def unfinished(record: Json) -> Finding | None:
    """That the applier gave up on the run, or had not seen its end."""
    if what := _UNFINISHED.get(record.get("outcome", "")):
        message = f"{what}: {record['detail']}" if record.get("detail") else what
        return Finding(INCONCLUSIVE, message, READ_THE_RECORD)
    return None


def outside_cause(record: Json, workers_only_serve: bool) -> Finding | None:
    """What ended the run from outside the benchmark. Whatever mpirun said then merely follows from it.

    `workers_only_serve` says that a worker runs sshd, and not the benchmark itself.
    """
    if record.get("outcome") == "error":
        return unfinished(record)
    if record.get("outcome") == "complete" and not _out_of_memory(record):
        return None
    pods = record.get("pods", ())
    for pod in pods:
        if pod.get("disruption"):
            message = f"the pod {pod['name']} was ended from outside: {pod['disruption']}"
            return Finding(INCONCLUSIVE, message, "Run it again.")
        if pod.get("phase") == "Failed" and pod.get("reason"):
            message = f"the kubelet on {pod['node']} ended the pod {pod['name']}: {pod['reason']}"
            return Finding(INCONCLUSIVE, f"{message}: {pod.get('message', '')}".strip(": "), READ_THE_RECORD)
    if cause := _out_of_memory(record):
        return cause
    first = next((pod for pod in pods if pod.get("endedFirst")), None)
    if not first or record.get("outcome") != "failed":
        return None
    if first["endedFirst"] == "deleted":
        return Finding(
            INCONCLUSIVE, f"someone deleted the pod {first['name']} during the run", "Run it again."
        )
    return _worker_exit(first) if first["role"] == WORKER and workers_only_serve else None


def _out_of_memory(record: Json) -> Finding | None:
    for pod in record.get("pods", ()):
        if any(
            item.get("reason") == "OOMKilled" and item.get("exitCode") for item in pod.get("containers", ())
        ):
            advice = (
                "Raise it with --set launcherMemory."
                if pod["role"] == LAUNCHER
                else "Raise the pod's memory limit, or the namespace's default one."
            )
            return Finding(INCONCLUSIVE, f"the pod {pod['name']} ran out of memory (OOMKilled)", advice)
    return None


def _worker_exit(pod: Json) -> Finding:
    """A worker only serves sshd, which never ends by itself."""
    if failed := [item for item in pod.get("containers", ()) if item.get("exitCode")]:
        return _container_exit(pod, min(failed, key=lambda item: item["exitCode"] in _STOPPED))
    return Finding(INCONCLUSIVE, f"the worker {pod['name']} was stopped during the run", READ_THE_RECORD)


def _container_exit(pod: Json, container: Json) -> Finding:
    said = container.get("message", "").strip()
    message = (
        f"the container {container['name']} of {pod['name']} on {pod['node']} exited with "
        f"{container['exitCode']}: {said[-300:] or container.get('reason') or 'no reason given'}"
    )
    return Finding(FAIL if _PRECONDITION in said else INCONCLUSIVE, message, READ_THE_RECORD)


def trainjob_failure(record: Json, gated: bool, log: Run | None) -> Finding | None:
    """Why a TrainJob failed, where its log does not say."""
    conditions = record.get("conditions", ())
    failed = next((item for item in conditions if (item["type"], item["status"]) == ("Failed", "True")), None)
    # Workers are killed when a run ends well too, so their exit codes count only in a failed one.
    exits = [
        (pod, item)
        for pod in record.get("pods", ())
        for item in pod.get("containers", ())
        if item.get("exitCode") and (failed or pod["role"] == LAUNCHER)
    ]
    if not failed and not exits and record.get("outcome") != "failed":
        return None
    reason = failed.get("reason", "") if failed else ""
    if reason in ("DeadlineExceeded", "TrainingRuntimeNotSupported"):
        return Finding(
            INCONCLUSIVE, f"Trainer ended the run ({reason}) and deleted its pods", READ_THE_RECORD
        )
    launcher_exits = [
        item["exitCode"] for pod, item in exits if (pod["role"], item["name"]) == (LAUNCHER, MAIN_CONTAINER)
    ]
    if gated and log and log.exit_status == 0 and all(code in _GATE_VERDICTS for code in launcher_exits):
        return Finding(NOTE, "the gate failed this TrainJob, by the threshold that it was built with")
    if exits:
        # The cause, before the containers that were only stopped because of it.
        pod, item = min(
            exits, key=lambda pair: (pair[1]["exitCode"] in _STOPPED, pair[0]["role"] != LAUNCHER)
        )
        return _container_exit(pod, item)
    return Finding(INCONCLUSIVE, f"the TrainJob failed: {reason or 'no reason given'}", READ_THE_RECORD)
