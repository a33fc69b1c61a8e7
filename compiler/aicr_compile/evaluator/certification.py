"""What a Certification and its Workflows say, beside their measurements."""

import re
from collections.abc import Iterator
from typing import Any

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.located import Json, dig, dig_list, dig_map
from aicr_compile.core.names import MAIN_CONTAINER
from aicr_compile.core.quantity import amount
from aicr_compile.evaluator.judge.bandwidth import OPERATORS
from aicr_compile.evaluator.judge.model import FAIL, INCONCLUSIVE, NOTE, Finding
from aicr_compile.evaluator.pods import workers
from aicr_compile.formats.bundle import true_conditions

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


def judge_certification(run: Json, record: Json, busbw: float | None, excused: bool) -> list[Finding]:
    """`excused` says that something other than its nodes is known to have ended the run."""
    cre = record["cre"]
    return [*_ending(cre, busbw, excused), *coverage(run, cre), *_overrides(record)]


def _ending(cre: Json, busbw: float | None, excused: bool) -> list[Finding]:
    holds = true_conditions(cre["certification"])
    signs = [
        str(condition.get("reason", "")) if name == "Failed" else name
        for item in (cre["certification"], *cre.get("workflows", ()), *cre.get("jobs", ()))
        for name, condition in true_conditions(item).items()
        if name in ("Failed", "HardwareFailed", "ValidationFailed")
    ]
    nodes = cre.get("failedNodes", ())
    if not signs and not nodes:
        return (
            []
            if "Succeeded" in holds
            else [Finding(INCONCLUSIVE, "the Certification has not finished", _LOOK)]
        )
    if setup := next((sign for sign in signs if sign in _NEVER_STARTED), None):
        said = dig(holds, "Failed", "message", default="")
        return [Finding(INCONCLUSIVE, f"CRE could not start the run: {setup}: {said}", _LOOK)]
    # What CRE failed only by an earlier threshold is judged again by today's.
    causes = {*signs, *(node.get("reason", "") for node in nodes)} - {"WorkflowFailed", "IterationsFailed"}
    if excused and not any("Hardware" in cause for cause in causes):
        return []  # CRE lists every node of a workload that failed, whatever the reason.
    by_threshold = (
        causes
        and causes <= {"ValidationFailed", "JobValidationFailed", "ThresholdViolation"}
        and _missed_own_threshold(cre, busbw)
    )
    verdict = NOTE if by_threshold else FAIL
    findings = (
        [
            Finding(
                verdict,
                f"CRE failed the run: {abbreviate(dict.fromkeys(signs))}",
                "" if by_threshold else _LOOK,
            )
        ]
        if signs
        else []
    )
    for node in nodes:
        said = f" ({node['message']})" if node.get("message") else ""
        findings.append(
            Finding(
                verdict,
                f"CRE lists the node {node['name']} as failed: {node.get('reason', 'no reason')}{said}",
            )
        )
    return findings


def _missed_own_threshold(cre: Json, busbw: float | None) -> bool:
    expression = str(dig(cre, "certification", "spec", "thresholds", "busBandwidthGBps"))
    match = re.fullmatch(r"value ([<>]=?|[=!]=) (\d+\.?\d*)", expression)
    return bool(match and busbw is not None and not OPERATORS[match[1]](busbw, float(match[2])))


def coverage(run: Json, cre: Json) -> list[Finding]:
    """CRE drops nodes and shrinks groups in silence, and still succeeds."""
    plans = [dig_map(workflow, "status", "orchestration") for workflow in cre.get("workflows", ())]
    groups = [set(map(str, dig_list(group, "nodes"))) for plan in plans for group in dig_list(plan, "groups")]
    if not groups:
        return [Finding(INCONCLUSIVE, "no Workflow says which nodes ran", _LOOK)]
    if dropped := sorted(set(run["nodes"]).difference(*groups)):
        why = next((f": {plan['exclusionReason']}" for plan in plans if plan.get("exclusionReason")), "")
        advice = (
            "Check that it is not cordoned, has all its GPUs, and has the label nvidia.com/gpu.present=true."
        )
        return [Finding(INCONCLUSIVE, f"CRE left out the node {abbreviate(dropped)}{why}", advice)]
    if any(group != set(run["nodes"]) for group in groups):
        return [
            Finding(
                INCONCLUSIVE,
                f"CRE did not run the {len(run['nodes'])} named nodes together in one group",
                _LOOK,
            )
        ]
    return []


def _overrides(record: Json) -> list[Finding]:
    """CRE bakes its platform's overrides in without a trace, so what ran is compared with what was asked."""
    asked = dig_map(record, "cre", "certification", "spec", "resources")
    from_pods = (item for pod in workers(record) for item in _main_containers(pod))
    from_workflows = (
        item
        for workflow in record["cre"].get("workflows", ())
        for item in _main_containers(dig(workflow, "spec"))
    )
    ran = next(from_pods, None) or next(from_workflows, None)
    changes = [
        f"{side}.{name} {value} became {actual}"
        for side in ("requests", "limits")
        for name, value in sorted(dig_map(asked, side).items())
        if ran and amount(actual := dig(ran, "resources", side, name, default="none")) != amount(value)
    ]
    return (
        [
            Finding(
                NOTE,
                f"CRE's platform override replaced the resources that were asked for: {', '.join(changes)}",
            )
        ]
        if changes
        else []
    )


def _main_containers(data: Any) -> Iterator[Json]:
    if isinstance(data, dict) and data.get("name") == MAIN_CONTAINER and data.get("resources"):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _main_containers(item)
