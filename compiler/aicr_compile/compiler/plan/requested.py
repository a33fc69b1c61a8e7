"""What the recipe's performance phase asks for: checks, their thresholds, and settings."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.options import CheckOptions
from aicr_compile.compiler.plan.sized_floors import Constraints, Sizes, split_by_size
from aicr_compile.compiler.resolve.draft import enabled_components
from aicr_compile.core.constraints import GPU_NODE_LABEL
from aicr_compile.core.duration import whole_seconds
from aicr_compile.core.errors import Position, Problems, input_error, nearest, suggest
from aicr_compile.core.expression import ExpressionError, parse_expression
from aicr_compile.core.located import Located
from aicr_compile.formats.campaign import SizeFloor
from aicr_compile.formats.threshold import Threshold, doubt_about, parse_threshold

PROFILE = "nccl-benchmark-profile"
RUNTIME = "nccl-benchmark-runtime"
RUNTIME_REF = "nccl-benchmark-runtime-ref"


class RequestedCheck(NamedTuple):
    """A check, with what the recipe wants of it."""

    check: Check
    at: Position  # where it is asked for
    thresholds: list[Threshold]
    timeout: Located  # in seconds
    timeout_is_the_recipes: bool
    floor: Located | None  # the catalog's, where any threshold comes from that
    sized: Sequence[SizeFloor] = ()  # for runs on so many nodes, the narrowest range first
    inputs: Mapping[str, Located] = {}  # the parameters that the recipe's constraints set


class RuntimeSetting(NamedTuple):
    """A constraint that names a runtime to use in place of the qualified one."""

    name: str
    value: Located


class Requests(NamedTuple):
    """All that the phase asks for."""

    checks: list[RequestedCheck]  # in the catalog's order
    runtime_setting: RuntimeSetting | None


def read_requests(
    recipe: Located, catalog: Catalog, options: CheckOptions, problems: Problems, in_campaign: bool = False
) -> Requests:
    """The checks that the recipe lists or, with --only, just those that it names."""
    phase = recipe.get("validation", "performance") or Located({}, recipe.at)
    listed = {check.text: check.at for check in phase.list("checks")}
    wanted = {
        name: listed.get(name, Position("--campaign" if in_campaign else "--only")) for name in options.only
    } or listed
    constraints = {item.string("name"): item for item in phase.list("constraints")}
    constraints, by_size = split_by_size(constraints, catalog, problems)
    for name, at in wanted.items():
        if name not in catalog.checks:
            problems.error(at, f"unknown check {name!r}", suggest(name, catalog.checks))
    requests = []
    components = enabled_components(recipe)
    reader = _Reader(
        recipe, phase, catalog, constraints, by_size, options.tolerance, not in_campaign, problems
    )
    for check in catalog.checks.values():
        if check.name in wanted:
            with problems.gathering():
                requests.append(reader.request(check.for_components(components), wanted[check.name]))
    # With --only, that other checks' thresholds go unjudged is just what was asked for.
    _account_for_constraints(recipe, constraints, () if options.only else listed, catalog, problems)
    _check_expressions(recipe, problems)
    _remark_on_what_is_ignored(recipe, phase, problems)
    return Requests(requests, _runtime_setting(constraints, problems))


class _Reader(NamedTuple):
    """Reads what the phase wants of each check."""

    recipe: Located
    phase: Located
    catalog: Catalog
    constraints: Constraints  # those with no size
    by_size: Mapping[str, Mapping[Sizes, Constraints]]  # by check
    tolerance: float | None
    needs_floors: bool
    problems: Problems

    def request(self, check: Check, at: Position) -> RequestedCheck:
        own_timeout = self.phase.get("timeout")
        timeout = whole_seconds(own_timeout or check.entry.get("timeout") or Located.of("1s", at))
        floor = self.catalog.floor_of(check.name, self.recipe.string("criteria", "accelerator"))
        shipped = _from_floor(check, floor, self.constraints)
        given = {**shipped, **self.constraints}
        must_have = self.needs_floors and not check.entry.data("skipWithoutThreshold")
        thresholds = []
        if must_have or any(name in given for name in check.constraint_names):
            thresholds = _thresholds(check, at, given, self.tolerance, self.problems)
        sized = [
            SizeFloor(fewest, most, _thresholds(check, at, floors, self.tolerance, self.problems))
            for (fewest, most), floors in self.by_size.get(check.name, {}).items()
        ]
        inputs = {
            parameter.text: self.constraints[name]["value"]
            for name, parameter in check.entry.map("inputs").items()
            if name in self.constraints
        }
        return RequestedCheck(
            check, at, thresholds, timeout, bool(own_timeout), floor if shipped else None, sized, inputs
        )


def _runtime_setting(constraints: Mapping[str, Located], problems: Problems) -> RuntimeSetting | None:
    names = [name for name in (PROFILE, RUNTIME_REF, RUNTIME) if name in constraints]
    if not names:
        return None
    first, *others = names
    for other in others:
        problems.error(constraints[other]["value"].at, f"{first} and {other} exclude each other", "keep one")
    return RuntimeSetting(first, constraints[first]["value"])


def _from_floor(check: Check, floor: Located | None, constraints: Collection[str]) -> dict[str, Located]:
    """As constraints, for the metrics that the recipe gives none."""
    values = floor.map("values") if floor else {}
    return {
        name: Located.of({"value": value}, value.at)
        for name, metric in check.constraint_names.items()
        if name not in constraints and (value := values.get(metric["name"]))
    }


def _thresholds(
    check: Check,
    at: Position,
    constraints: Mapping[str, Located],
    tolerance: float | None,
    problems: Problems,
) -> list[Threshold]:
    if check.name in check.constraint_names and check.name not in constraints:
        symbol = check.constraint_names[check.name].get("operator", ">=")
        hint = (
            f'add `- {{name: {check.name}, value: "{symbol} N"}}` to '
            "validation.performance.constraints, in an overlay"
        )
        raise input_error(at, f"the check {check.name!r} has no threshold", hint)
    allowed = check.entry.data("tolerance", default=0) if tolerance is None else tolerance
    thresholds = []
    for name, metric in check.constraint_names.items():
        if constraint := constraints.get(name):
            if (unit := constraint.get("unit")) and unit.text and metric.get("unit"):
                parse_threshold(f"0 {unit.text}", unit.at, metric)  # only to refuse another unit
            value = constraint["value"]
            thresholds.append(parse_threshold(value.text, value.at, metric).with_tolerance(allowed))
            has_own_name = name.partition(".")[0] != check.name
            if has_own_name and thresholds[-1].operator != metric.get("operator", ">="):
                raise input_error(value.at, f"{name} takes only {metric.get('operator', '>=')}")
            if doubt := doubt_about(thresholds[-1], metric):
                problems.warn(value.at, doubt, f"write it like '{metric.get('operator', '>=')} N'")
        elif metric["name"] in check.entry.data("expectedMetrics", default=()):
            message = f"{name} has no threshold, so it is not judged"
            problems.warn(at, message, "add it to validation.performance.constraints, in an overlay")
    return thresholds


def _account_for_constraints(
    recipe: Located,
    constraints: Mapping[str, Located],
    listed: Collection[str],
    catalog: Catalog,
    problems: Problems,
) -> None:
    owners = dict.fromkeys((PROFILE, RUNTIME, RUNTIME_REF), "")
    for check in catalog.checks.values():
        owners |= dict.fromkeys(
            (
                *check.constraint_names,
                *check.entry.map("inputs"),
                *check.entry.data("constraints", default=()),
            ),
            check.name,
        )
    elsewhere = cluster_constraints(recipe)
    for phase in ("deployment", "conformance"):
        elsewhere += recipe.list("validation", phase, "constraints")
    for constraint in elsewhere:
        if (name := constraint.string("name")).partition("@")[0] in owners:
            hint = "move it to validation.performance.constraints, in an overlay"
            problems.error(constraint["name"].at, f"the constraint {name!r} has no effect here", hint)
    for name, constraint in constraints.items():
        at = constraint["name"].at
        check_name = name.partition(".")[0]
        if name not in owners and check_name in catalog.checks:
            known = catalog.checks[check_name].constraint_names
            problems.error(at, f"no check reads the constraint {name!r}", suggest(name, known))
        elif name not in owners:
            # A misspelt threshold would leave a looser, inherited one in force.
            report = problems.error if nearest(name, owners, 0.8) else problems.warn
            report(at, f"no check reads the constraint {name!r}", suggest(name, owners))
        elif owners[name] and listed and owners[name] not in listed:
            problems.warn(at, f"{name!r} is not judged, since `checks` does not list {owners[name]}")


def cluster_constraints(recipe: Located) -> list[Located]:
    """Those that describe the cluster, and no measurement."""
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


def _remark_on_what_is_ignored(recipe: Located, phase: Located, problems: Problems) -> None:
    if ignored := phase.get("infrastructure"):
        problems.warn(ignored.at, "`infrastructure` has no effect on a bundle")
    if others := [
        name for name in ("deployment", "conformance") if recipe.list("validation", name, "checks")
    ]:
        problems.note(
            "recipe",
            f"only the performance phase is compiled, not {' or '.join(others)}; recipe.yaml keeps all",
        )
