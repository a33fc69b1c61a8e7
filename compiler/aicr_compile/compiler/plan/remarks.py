"""What a user should know of a planned check's qualification and floor."""

import re

from aicr_compile.compiler.plan.planned import PlannedCheck
from aicr_compile.compiler.plan.shape import warn_of_other_shape
from aicr_compile.core.errors import Problems
from aicr_compile.formats.campaign import thresholds_for


def warn_of_row(check: PlannedCheck, problems: Problems) -> None:
    """A known problem, and a floor that was measured on another fabric or number of nodes."""
    at = check.request.at
    row = check.qualified.row
    measured_on = check.qualified.measured_on
    if problem := row.get("knownProblem"):
        problems.warn(problem.at, f"{check.name} has a known problem: {problem.text}")
    if (fabric := row.get("fabric")) and not check.request.floor:
        problems.note(at, f"{check.name} runs over {fabric.text}; no shipped floor was measured on that")
    has_own_floor = thresholds_for(check.request.sized, check.node_count)
    if (
        measured_on
        and not has_own_floor
        and (measured := measured_on.data("nodes"))
        and measured != check.node_count
    ):
        message = f"the floor of {check.name} holds for {measured} nodes, and this run has {check.node_count}"
        problems.warn(
            at, message, f"bus bandwidth falls with more nodes; set {check.name}@{check.node_count}"
        )


def warn_of_floor(check: PlannedCheck, service: str, problems: Problems) -> None:
    """Where a shipped floor comes from, and that it was measured on other nodes."""
    if not (floor := check.request.floor):
        return
    problems.note(check.request.at, f"the floors of {check.name} are from {floor.string('source')}")
    have: dict[str, object] = {"gpus": check.shape.gpus, "service": service}
    measured = floor.data("measuredOn", default={})
    warn_of_other_shape(check.qualified, have, measured, problems)


def warn_of_values(check: PlannedCheck, problems: Problems) -> None:
    """Those that its templates use, and that their parameter's declaration advises against."""
    templates = " ".join(leaf.text for _, leaf in check.qualified.definition.leaves())
    for name, declaration in check.shape.parameters.declared.items():
        if not (rule := declaration.get("warnUnless")) or "{{" + name + "}}" not in templates:
            continue
        if not re.fullmatch(rule.string("pattern"), value := check.parameter(name).text):
            problems.warn(
                check.request.at, f"{rule.string('message')}: {name} is {value}", f"use --set {name}="
            )
