"""What a Certification and its Workflows say, beside their measurements."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.kubernetes import true_conditions
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.core.names import MAIN_CONTAINER
from aicr_compile.core.quantity import same_amount
from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, NOTE, Finding
from aicr_compile.evaluator.thresholds import meets
from aicr_compile.formats.record import CreObjects, RunRecord

_LOOK = "Read the Certification, Workflow and Job in run.json."
_NEVER_STARTED = (
    "WorkflowValidationFailed",
    "CategoryNotFound",
    "WorkflowNameCollision",
    "PartitionError",
    "NodeDiscoveryError",
    "DependencyCreationError",
    "WorkloadCreationError",
)
_ONLY_PASSED_UP = {"WorkflowFailed", "IterationsFailed"}
_BY_THRESHOLD = {"ValidationFailed", "JobValidationFailed", "ThresholdViolation"}


def judge_certification(record: RunRecord, cre: CreObjects, peak: float | None) -> list[Finding]:
    """How it ended, and what CRE changed. `peak` is the bandwidth that it measured."""
    return [*_ending(cre, peak), *_overrides(record, cre)]


def _ending(cre: CreObjects, peak: float | None) -> list[Finding]:
    holds = true_conditions(cre.certification)
    signs = [
        str(condition.get("reason", "")) if name == "Failed" else name
        for item in (cre.certification, *cre.workflows, *cre.jobs)
        for name, condition in true_conditions(item).items()
        if name in ("Failed", "HardwareFailed", "ValidationFailed")
    ]
    if not signs and not cre.failed_nodes:
        if "Succeeded" in holds:
            return []
        return [Finding("cre-unfinished", INCONCLUSIVE, "the Certification has not finished", _LOOK)]
    if setup := next((sign for sign in signs if sign in _NEVER_STARTED), None):
        message = f"CRE could not start the run: {setup}: {dig(holds, 'Failed', 'message', default='')}"
        return [Finding("cre-not-started", INCONCLUSIVE, message, _LOOK)]

    messages = [f"CRE failed the run: {abbreviate(dict.fromkeys(signs))}"] if signs else []
    for node in cre.failed_nodes:
        said = f" ({node.message})" if node.message else ""
        messages.append(f"CRE lists the node {node.name} as failed: {node.reason or 'no reason'}{said}")
    causes = {*signs, *(node.reason for node in cre.failed_nodes)} - _ONLY_PASSED_UP
    if causes and causes <= _BY_THRESHOLD and _missed_own_threshold(cre, peak):
        # What CRE failed only by an earlier threshold is judged again by today's.
        return [Finding("cre-earlier-threshold", NOTE, message) for message in messages]
    # CRE lists every node of a workload that failed, whatever the reason.
    symptom = not any("Hardware" in cause for cause in causes)
    return [Finding("cre-failed", FAIL, message, _LOOK, symptom=symptom) for message in messages]


def _missed_own_threshold(cre: CreObjects, peak: float | None) -> bool:
    expression = str(dig(cre.certification, "spec", "thresholds", "busBandwidthGBps"))
    match = re.fullmatch(r"value ([<>]=?|[=!]=) (\d+\.?\d*)", expression)
    return bool(match and peak is not None and not meets(peak, match[1], float(match[2])))


def coverage(node_names: Sequence[str], cre: CreObjects) -> list[Finding]:
    """CRE drops nodes and shrinks groups in silence, and still succeeds."""
    plans = [dig_map(workflow, "status", "orchestration") for workflow in cre.workflows]
    groups = [set(map(str, dig_list(group, "nodes"))) for plan in plans for group in dig_list(plan, "groups")]
    if not groups:
        return [Finding("cre-nodes-unknown", INCONCLUSIVE, "no Workflow says which nodes ran", _LOOK)]
    if dropped := sorted(set(node_names).difference(*groups)):
        why = next((f": {plan['exclusionReason']}" for plan in plans if plan.get("exclusionReason")), "")
        advice = (
            "Check that it is not cordoned, has all its GPUs, and has the label nvidia.com/gpu.present=true."
        )
        return [
            Finding(
                "cre-dropped-node", INCONCLUSIVE, f"CRE left out the node {abbreviate(dropped)}{why}", advice
            )
        ]
    if any(group != set(node_names) for group in groups):
        message = f"CRE did not run the {len(node_names)} named nodes together in one group"
        return [Finding("cre-split-group", INCONCLUSIVE, message, _LOOK)]
    return []


def _overrides(record: RunRecord, cre: CreObjects) -> list[Finding]:
    """CRE bakes its platform's overrides in without a trace, so what ran is compared with what was asked."""
    in_pods = [main.resources for pod in record.workers if (main := pod.container(MAIN_CONTAINER))]
    in_workflows = [found for workflow in cre.workflows for found in _main_resources(dig(workflow, "spec"))]
    ran = next(filter(None, (*in_pods, *in_workflows)), None)
    if not ran:
        return []
    changes = []
    for side in ("requests", "limits"):
        for name, asked in sorted(dig_map(cre.certification, "spec", "resources", side).items()):
            actual = dig(ran, side, name, default="none")
            if not same_amount(actual, asked):
                changes.append(f"{side}.{name} {asked} became {actual}")
    message = f"CRE's platform override replaced the resources that were asked for: {', '.join(changes)}"
    return [Finding("cre-overrode-resources", NOTE, message)] if changes else []


def _main_resources(data: Any) -> Iterator[Json]:
    if isinstance(data, dict) and data.get("name") == MAIN_CONTAINER and data.get("resources"):
        yield data["resources"]
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _main_resources(item)
