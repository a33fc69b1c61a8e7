"""What the record of a run's pods says of where it ran, in what image, and on which GPUs."""

import re
from collections.abc import Sequence

from aicr_compile.core.errors import abbreviate
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, Finding, Quote
from aicr_compile.formats.bundle import RunSpec, Saving
from aicr_compile.formats.record import ContainerFacts, RunRecord

_WORD = re.compile(r"[\w-]+")
READ_THE_RECORD = "Read the events and pods in run.json, and the workers' logs beside it."


def _main_containers(record: RunRecord, saving: Saving) -> list[ContainerFacts]:
    ours = (pod for pod in record.pods if pod.is_worker or pod.is_judged)
    return [container for pod in ours if (container := pod.container(saving.container))]


def images_that_ran(run: RunSpec, record: RunRecord, saving: Saving) -> list[str]:
    """As the container runtime names them. Of a Job, those of its server too."""
    every = [container for pod in record.pods for container in pod.containers]
    found = {item.image_id for item in (every if run.kind == "Job" else _main_containers(record, saving))} - {
        ""
    }
    return sorted({image.removeprefix("docker-pullable://") for image in found})


def strayed(run: RunSpec, record: RunRecord) -> list[str]:
    """Nodes that ran a worker or a server, and that the run does not name."""
    pods = record.pods if run.has_server else record.workers
    return sorted({pod.node for pod in pods} - {"", *run.nodes}) if run.nodes else []


def placement(run: RunSpec, record: RunRecord, saving: Saving) -> list[Finding]:
    """Where the pods were not as the bundle asked."""
    findings = []
    nodes = [pod.node for pod in record.workers]
    # A log names pods, not machines. A controller's retry leaves several for one node.
    if saving.own_pods and (shared := sorted({node for node in nodes if nodes.count(node) > 1})):
        message = f"two workers shared the node {abbreviate(shared)}, so no fabric lay between them"
        findings.append(Finding("workers-shared-node", FAIL, message, READ_THE_RECORD))
    if record.outcome == "complete" and not nodes:
        message = "the workers were gone when this was collected, so nothing shows where they ran"
        findings.append(Finding("workers-gone", NOTE, message))
    if others := strayed(run, record):
        message = f"workers ran on {abbreviate(others)}, which this run does not name"
        findings.append(Finding("other-nodes", INCONCLUSIVE, message, READ_THE_RECORD))
    pinned = run.image.partition("@")[2]
    asked = {container.image for container in _main_containers(record, saving)} - {""}
    if pinned and (changed := sorted(image for image in asked if not image.endswith(pinned))):
        message = f"the pods ran {abbreviate(changed)}, not the pinned image"
        advice = "Look for an admission webhook that rewrites images."
        findings.append(Finding("other-image", INCONCLUSIVE, message, advice))
    return findings + _restarts(run, record) + _troubled_nodes(record)


def _restarts(run: RunSpec, record: RunRecord) -> list[Finding]:
    """Only a server is ever restarted in a Job. Whatever it served since, it is no sound one."""
    restarted = [
        f"{item.name} of {pod.name}" for pod in record.pods for item in pod.containers if item.restarts
    ]
    if not restarted or run.kind != "Job":
        return []
    message = f"the container {abbreviate(restarted)} was restarted during the run"
    return [Finding("server-restarted", INCONCLUSIVE, message, READ_THE_RECORD)]


def _troubled_nodes(record: RunRecord) -> list[Finding]:
    """That a pod was on a cordoned or dead node, as that node was when the run ended."""
    facts = record.cluster.nodes
    advice = "To keep runs off such nodes, build with --inventory, --node or --toleration."
    return [
        Finding(
            "node-out-of-service", NOTE, f"the run landed on {name}, which is {facts[name].trouble}", advice
        )
        for name in sorted({pod.node for pod in record.pods} & facts.keys())
        if facts[name].trouble
    ]


def with_node_names(findings: Sequence[Finding], record: RunRecord) -> list[Finding]:
    """A log knows only its pods' hostnames, and a reader only the nodes."""
    nodes = {pod.hostname: pod.node for pod in record.workers if pod.hostname != pod.node}

    def named(word: re.Match[str]) -> str:
        return f"{nodes[word[0]]} ({word[0]})" if word[0] in nodes else word[0]

    def placed(said: Quote) -> Quote:
        return said._replace(
            node=next((nodes[word] for word in _WORD.findall(said.text) if word in nodes), "")
        )

    return [
        finding._replace(message=_WORD.sub(named, finding.message), lines=tuple(map(placed, finding.lines)))
        for finding in findings
    ]
