"""Holds a recipe's constraints against readings. The preflight and the evaluator both use it."""

from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import UNSET, UnsetType

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.expression import ExpressionError, holds
from aicr_compile.core.model import Model

# Each place that has a reading, with its value: a node's name, or "" for the whole cluster.
Reader = Callable[[str], Mapping[str, str]]
ConstraintStatus = Literal["pass", "fail", "warning", "not-checked"]
GPU_NODE_LABEL = "NodeTopology.gpu-nodes.label"  # its values are not expressions


class Constraint(Model):
    """What a recipe asks of the cluster."""

    name: str
    value: str
    severity: str | UnsetType = UNSET
    remediation: str | UnsetType = UNSET
    unit: str | UnsetType = UNSET


class ConstraintResult(Model):
    """Whether a constraint holds, and what was found."""

    name: str
    expected: str
    status: ConstraintStatus
    detail: str


def check_constraint(constraint: Constraint, read: Reader) -> ConstraintResult:
    """It must hold in every place that has a reading."""
    try:
        readings = read(constraint.name)
        wrong = {place: value for place, value in readings.items() if not holds(constraint.value, value)}
    except ExpressionError as error:
        return not_checked(constraint, str(error))
    if wrong:
        found = (f"{value} on {place}" if place else value for place, value in sorted(wrong.items()))
        return violated(constraint, f"found {abbreviate(found)}")
    if readings:
        return satisfied(constraint, f"found {abbreviate(sorted(set(readings.values())))}")
    return not_checked(constraint, "no reading")


def satisfied(constraint: Constraint, detail: str) -> ConstraintResult:
    """The result for a constraint that holds."""
    return ConstraintResult(constraint.name, constraint.value, "pass", detail)


def not_checked(constraint: Constraint, why: str) -> ConstraintResult:
    """The result for a constraint that has no usable reading."""
    return ConstraintResult(constraint.name, constraint.value, "not-checked", why)


def violated(constraint: Constraint, detail: str) -> ConstraintResult:
    """A failure, or a warning if that is the constraint's severity."""
    if constraint.remediation:
        detail += f"; {constraint.remediation}"
    status: ConstraintStatus = "warning" if constraint.severity == "warning" else "fail"
    return ConstraintResult(constraint.name, constraint.value, status, detail)
