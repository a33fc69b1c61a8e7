"""What the recipe's performance phase asks for: checks, their thresholds, and settings."""

import math
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.core.constraints import GPU_NODE_LABEL
from aicr_compile.core.duration import parse_duration
from aicr_compile.core.errors import Position, Problems, input_error, nearest, suggest
from aicr_compile.core.expression import ExpressionError, parse_expression
from aicr_compile.core.located import Json, Located
from aicr_compile.core.threshold import parse_threshold, with_tolerance

PROFILE = "nccl-benchmark-profile"
RUNTIME = "nccl-benchmark-runtime"
RUNTIME_REF = "nccl-benchmark-runtime-ref"


class Demand(NamedTuple):
    check: Located  # the catalog's entry
    at: Position  # where the recipe lists it
    thresholds: list[Json]
    timeout: Located  # in seconds

    @property
    def name(self) -> str:
        return self.check.string("name")


class Demands(NamedTuple):
    checks: list[Demand]  # in the catalog's order
    setting: tuple[str, Located] | None  # which runtime to use in place of the qualified one


def read_demands(recipe: Located, catalog: Catalog, tolerance: float | None, problems: Problems) -> Demands:
    phase = recipe.get("validation", "performance") or Located({}, recipe.at)
    listed = {check.text: check for check in phase.list("checks")}
    constraints = {item.string("name"): item for item in phase.list("constraints")}
    for name, located in listed.items():
        if name not in catalog["checks"]:
            problems.error(located.at, f"unknown check {name!r}", suggest(name, catalog["checks"]))
    demands = []
    for name, check in catalog["checks"].items():
        if name in listed:
            with problems.gathering():
                thresholds = _thresholds(check, listed[name].at, constraints, tolerance)
                timeout = phase.get("timeout") or check.get("timeout") or Located.of("1s", check.at)
                seconds = math.ceil(parse_duration(timeout.text, timeout.at))
                demands.append(Demand(check, listed[name].at, thresholds, Located.of(seconds, timeout.at)))
    _account_for_constraints(recipe, constraints, listed, catalog, problems)
    _check_expressions(recipe, problems)
    if ignored := phase.get("infrastructure"):
        problems.warn(ignored.at, "`infrastructure` has no effect on a bundle")
    if others := [
        name for name in ("deployment", "conformance") if recipe.list("validation", name, "checks")
    ]:
        problems.note(
            "recipe",
            f"only the performance phase is compiled, not {' or '.join(others)}; recipe.yaml keeps all",
        )
    settings = [
        (name, constraints[name]["value"]) for name in (PROFILE, RUNTIME_REF, RUNTIME) if name in constraints
    ]
    if len(settings) > 1:
        problems.error(
            settings[1][1].at, f"{settings[0][0]} and {settings[1][0]} exclude each other", "keep one"
        )
    return Demands(demands, settings[0] if settings else None)


def _constraint_names(check: Located) -> dict[str, Located]:
    name = check.string("name")
    return {
        f"{name}.{metric.string('name')}" if index else name: metric
        for index, metric in enumerate(check.list("metrics"))
    }


def _thresholds(
    check: Located, at: Position, constraints: dict[str, Located], tolerance: float | None
) -> list[Json]:
    found = []
    for index, (name, metric) in enumerate(_constraint_names(check).items()):
        if constraint := constraints.get(name):
            value, unit = constraint["value"], metric.string("unit")
            if (stated := constraint.get("unit")) and stated.text and unit:
                parse_threshold(f"0 {stated.text}", stated.at, unit)
            threshold = parse_threshold(value.text, value.at, unit, metric.string("operator") or ">=")
            allowed = check.data("tolerance", default=0) if tolerance is None else tolerance
            found.append({"metric": metric.string("name")} | with_tolerance(threshold, allowed))
        elif index == 0:
            raise input_error(
                at,
                f"the check {name!r} has no threshold",
                f'add `- {{name: {name}, value: ">= N"}}` to its phase\'s constraints',
            )
    return found


def _account_for_constraints(
    recipe: Located,
    constraints: dict[str, Located],
    listed: dict[str, Located],
    catalog: Catalog,
    problems: Problems,
) -> None:
    owners = dict.fromkeys((PROFILE, RUNTIME, RUNTIME_REF), "")
    for name, check in catalog["checks"].items():
        owners |= dict.fromkeys((*_constraint_names(check), *check.data("constraints", default=())), name)
    elsewhere = (recipe.list("validation", phase, "constraints") for phase in ("deployment", "conformance"))
    for constraint in (item for group in (cluster_constraints(recipe), *elsewhere) for item in group):
        if (name := constraint.string("name")) in owners:
            hint = "move it to validation.performance.constraints, in an overlay"
            problems.error(constraint["name"].at, f"the constraint {name!r} has no effect here", hint)
    for name, constraint in constraints.items():
        at = constraint["name"].at
        if name not in owners:
            # A misspelt threshold would leave a looser, inherited one in force.
            report = problems.error if nearest(name, owners, 0.8) else problems.warn
            report(at, f"no check reads the constraint {name!r}", suggest(name, owners))
        elif owners[name] and listed and owners[name] not in listed:
            problems.warn(at, f"{name!r} is not judged, since `checks` does not list {owners[name]}")


def cluster_constraints(recipe: Located) -> list[Located]:
    return [*recipe.list("constraints"), *recipe.list("validation", "readiness", "constraints")]


def _check_expressions(recipe: Located, problems: Problems) -> None:
    for constraint in cluster_constraints(recipe):
        try:
            if constraint.string("name") != GPU_NODE_LABEL:
                parse_expression(constraint.string("value"))
        except ExpressionError as error:
            problems.error(
                constraint["value"].at,
                f"bad expression: {error}",
                'write it like ">= 1.32 < 1.35 || >= 1.36"',
            )
