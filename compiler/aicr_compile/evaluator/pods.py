"""What the record of a run's pods and conditions adds to its log."""

from aicr_compile.core.errors import some
from aicr_compile.core.names import LAUNCHER, MAIN_CONTAINER, WORKER
from aicr_compile.core.node import Json
from aicr_compile.evaluator.judge.model import FAIL, INCONCLUSIVE, NOTE, Finding, Run

_UNFINISHED = {
    "timeout": "the run passed its time limit",
    "stuck": "the run could not start",
    "interrupted": "the run was interrupted",
    "error": "the run could not be carried out",
    "running": "the run had not finished when this evidence was saved",
}
_LOOK = "Read the events and pods in run.json, and the workers' logs beside it."


def workers(record: Json) -> list[Json]:
    return [pod for pod in record.get("pods", ()) if pod["role"] == WORKER and pod["node"]]


def _main_containers(record: Json) -> list[Json]:
    return [
        item
        for pod in record.get("pods", ())
        for item in pod.get("containers", ())
        if item["name"] == MAIN_CONTAINER
    ]


def images_that_ran(record: Json) -> list[str]:
    return sorted(
        {
            item["imageID"].removeprefix("docker-pullable://")
            for item in _main_containers(record)
            if item.get("imageID")
        }
    )


def unfinished(record: Json) -> list[Finding]:
    if what := _UNFINISHED.get(record.get("outcome", "")):
        return [Finding(INCONCLUSIVE, f"{what}: {record['detail']}" if record.get("detail") else what, _LOOK)]
    return []


def ended_from_outside(record: Json) -> list[Finding]:
    """A drain, a preemption or a delete kills mpirun too, and says nothing of the nodes."""
    if record.get("outcome") == "error":
        return unfinished(record)
    pods = record.get("pods", ()) if record.get("outcome") != "complete" else ()
    return [
        Finding(
            INCONCLUSIVE,
            f"the pod {pod['name']} was ended from outside: {pod['disruption']}",
            "Run it again.",
        )
        for pod in pods
        if pod.get("disruption")
    ][:1]


def strayed(run: Json, record: Json) -> list[str]:
    """Nodes that ran a worker, and that the run does not name."""
    return sorted({pod["node"] for pod in workers(record)} - set(run["nodes"])) if run["nodes"] else []


def placement(run: Json, record: Json) -> list[Finding]:
    findings = []
    nodes = [pod["node"] for pod in workers(record)]
    # A log names pods, not machines. CRE may retry, which leaves several pods for a node.
    if run["kind"] == "TrainJob" and (shared := sorted({node for node in nodes if nodes.count(node) > 1})):
        findings.append(
            Finding(FAIL, f"two workers shared the node {some(shared)}, so no fabric lay between them", _LOOK)
        )
    if record.get("outcome") == "complete" and not nodes:
        findings.append(
            Finding(NOTE, "the workers were gone when this was collected, so nothing shows where they ran")
        )
    if others := strayed(run, record):
        findings.append(
            Finding(INCONCLUSIVE, f"workers ran on {some(others)}, which this run does not name", _LOOK)
        )
    pinned = run["image"].partition("@")[2]
    asked = {item.get("image", "") for item in _main_containers(record)} - {""}
    if pinned and (changed := sorted(image for image in asked if not image.endswith(pinned))):
        findings.append(
            Finding(
                INCONCLUSIVE,
                f"the pods ran {some(changed)}, not the pinned image",
                "Look for an admission webhook that rewrites images.",
            )
        )
    return findings


def trainjob_ending(run: Json, record: Json, log: Run | None) -> list[Finding]:
    failed = next(
        (
            item
            for item in record.get("conditions", ())
            if (item["type"], item["status"]) == ("Failed", "True")
        ),
        None,
    )
    # Workers are killed when a run ends well too, so their exit codes count only in a failed one.
    ended_badly = [
        (pod, item)
        for pod in record.get("pods", ())
        for item in pod.get("containers", ())
        if item.get("exitCode") and (failed or pod["role"] == LAUNCHER)
    ]
    if not failed and not ended_badly and record.get("outcome") != "failed":
        return []
    if record.get("gate", run["gate"]):
        if log and log.exit_status == 0:
            return [Finding(NOTE, "the gate failed this TrainJob, by the threshold that it was built with")]
        if (
            log
            and log.exit_status is None
            and any("aicr-gate: this image" in item.get("message", "") for _, item in ended_badly)
        ):
            return [
                Finding(
                    INCONCLUSIVE,
                    "the gate could not start: the image has no python3",
                    "Use an image that has it, or --no-gate.",
                )
            ]
    reason = failed.get("reason", "") if failed else ""
    if reason in ("DeadlineExceeded", "TrainingRuntimeNotSupported"):
        return [Finding(INCONCLUSIVE, f"Trainer ended the run ({reason}) and deleted its pods", _LOOK)]
    # The cause, before the containers that were only stopped because of it.
    ended_badly.sort(key=lambda pair: (pair[1]["exitCode"] in (137, 143), pair[0]["role"] != LAUNCHER))
    for pod, item in ended_badly[:1]:
        said = (
            "" if pod["role"] == LAUNCHER and log and log.failures else item.get("message", "").strip()[-300:]
        )
        message = (
            f"the container {item['name']} of {pod['name']} on {pod['node']} exited with {item['exitCode']}"
        )
        return [Finding(FAIL, f"{message}: {said or item.get('reason') or 'no reason given'}", _LOOK)]
    return [Finding(FAIL, f"the TrainJob failed: {reason or 'no reason given'}", _LOOK)]
