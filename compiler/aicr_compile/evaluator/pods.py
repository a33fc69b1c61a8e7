"""What the record of a run's pods says of where it ran, and in what image."""

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.located import Json, dig_map
from aicr_compile.core.names import MAIN_CONTAINER, WORKER
from aicr_compile.evaluator.judge.model import FAIL, INCONCLUSIVE, NOTE, Finding

READ_THE_RECORD = "Read the events and pods in run.json, and the workers' logs beside it."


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


def strayed(run: Json, record: Json) -> list[str]:
    """Nodes that ran a worker, and that the run does not name."""
    return sorted({pod["node"] for pod in workers(record)} - set(run["nodes"])) if run["nodes"] else []


def placement(run: Json, record: Json) -> list[Finding]:
    findings = []
    nodes = [pod["node"] for pod in workers(record)]
    # A log names pods, not machines. CRE may retry, which leaves several pods for a node.
    if run["kind"] == "TrainJob" and (shared := sorted({node for node in nodes if nodes.count(node) > 1})):
        findings.append(
            Finding(
                FAIL,
                f"two workers shared the node {abbreviate(shared)}, so no fabric lay between them",
                READ_THE_RECORD,
            )
        )
    if record.get("outcome") == "complete" and not nodes:
        findings.append(
            Finding(NOTE, "the workers were gone when this was collected, so nothing shows where they ran")
        )
    if others := strayed(run, record):
        findings.append(
            Finding(
                INCONCLUSIVE,
                f"workers ran on {abbreviate(others)}, which this run does not name",
                READ_THE_RECORD,
            )
        )
    pinned = run["image"].partition("@")[2]
    asked = {item.get("image", "") for item in _main_containers(record)} - {""}
    if pinned and (changed := sorted(image for image in asked if not image.endswith(pinned))):
        findings.append(
            Finding(
                INCONCLUSIVE,
                f"the pods ran {abbreviate(changed)}, not the pinned image",
                "Look for an admission webhook that rewrites images.",
            )
        )
    return findings


def troubled_nodes(record: Json) -> list[Finding]:
    """That a pod was on a cordoned or dead node, as that node was when the run ended."""
    facts = dig_map(record, "cluster", "nodes")
    landed = sorted({pod["node"] for pod in record.get("pods", ())} & facts.keys())
    advice = "To keep runs off such nodes, build with --inventory, --node or --toleration."
    return [
        Finding(NOTE, f"the run landed on {name}, which is {facts[name]['trouble']}", advice)
        for name in landed
        if facts[name].get("trouble")
    ]
