"""Puts the plan together: which runs there are, where, and in which wave."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.parameters import check_settings
from aicr_compile.compiler.options import CheckOptions, NodeOptions
from aicr_compile.compiler.plan.hami import HAMI_VERSION
from aicr_compile.compiler.plan.inventory import Inventory, Node
from aicr_compile.compiler.plan.nodes import NodeChooser
from aicr_compile.compiler.plan.nothing_to_run import SEE_THE_LIST, why_no_check
from aicr_compile.compiler.plan.parts import find_parts, refuse_shared_short_names
from aicr_compile.compiler.plan.qualify import QualifiedCheck, Qualifier
from aicr_compile.compiler.plan.requested import RequestedCheck, read_requests
from aicr_compile.compiler.plan.scopes.interface import Group
from aicr_compile.compiler.plan.shape import Shape, Shaper
from aicr_compile.compiler.plan.timing import BurnIn, timed
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.compiler.plan.waves import assign_waves
from aicr_compile.compiler.sources import ParserFacts
from aicr_compile.core.errors import Problems, abbreviate
from aicr_compile.core.hashing import sha256
from aicr_compile.core.located import Json, Located
from aicr_compile.formats.bundle import ExcludedNode, SkippedCheck, Sweep
from aicr_compile.formats.demand import BURN_IN_SECONDS, WITHIN_NODE, Settings
from aicr_compile.formats.report import Report


class Means(NamedTuple):
    """All that checks can be made of."""

    catalog: Catalog
    workloads: Mapping[str, WorkloadTraits]
    parsers: Mapping[str, ParserFacts]
    own_runtimes: Mapping[str, Located]  # users' TrainingRuntimes, by `accelerator/service`


class Fleet(NamedTuple):
    """What is known of the nodes."""

    inventory: Inventory | None
    previous_report: Report | None  # to retest


class PlannedCheck(NamedTuple):
    """A check, with everything settled but its nodes' names."""

    qualified: QualifiedCheck
    shape: Shape
    node_count: int
    burn_in: BurnIn | None = None

    @property
    def request(self) -> RequestedCheck:
        """What the recipe wants of it."""
        return self.qualified.request

    @property
    def name(self) -> str:
        """The check's."""
        return self.qualified.name

    @property
    def deadline_seconds(self) -> int:
        """The bound on a whole run: its timeout, and time to schedule and pull images."""
        return int(self.request.timeout.value + self.parameter("startupSeconds").value)

    @property
    def settings(self) -> Settings:
        """What its parser must know, beyond the thresholds."""
        values = ((name, self.shape.parameters.get(name)) for name in self.qualified.parts.parser.settings)
        settings: Settings = {name: found.value for name, found in values if found}
        if within := self.request.check.entry.string("withinNode"):
            settings[WITHIN_NODE] = within
        if self.burn_in:
            settings[BURN_IN_SECONDS] = self.burn_in.duration.value
        return settings

    def parameter(self, name: str) -> Located:
        """Raises InputError if it has no value."""
        return self.shape.parameters.require(name, self.request.at)


class PlannedRun(NamedTuple):
    """One check on one group of nodes."""

    name: str
    check: PlannedCheck
    node_names: Group
    wave: int


class Placement(NamedTuple):
    """What the user says of where pods may go."""

    selector: Located
    avoided: Sequence[str]
    tolerations: Sequence[Json]


class Plan(NamedTuple):
    """The runs, by wave and name, and what has none."""

    runs: list[PlannedRun]
    skipped: list[SkippedCheck]
    excluded: list[ExcludedNode]
    nodes: Mapping[str, Node]  # empty without an inventory
    placement: Placement
    sweep: Sweep | None
    used_parameters: set[str]  # rendering adds to it


def make_plan(
    recipe: Located, means: Means, fleet: Fleet, checks: CheckOptions, nodes: NodeOptions, problems: Problems
) -> Plan:
    """Raises InputError if there is nothing to run."""
    criteria, catalog, previous = recipe.strings("criteria"), means.catalog, fleet.previous_report
    check_settings(checks.parameters, catalog["parameters"], problems)
    requests = read_requests(recipe, catalog, checks, problems)
    refuse_shared_short_names([request.check for request in requests.checks], problems)
    qualifier = Qualifier(catalog, criteria, checks.fabric, requests.runtime_setting, means.own_runtimes)
    qualifier.check_fabric(requests.checks, problems)
    selection = recipe.get("validation", "performance", "nodeSelection") or Located({}, recipe.at)
    chooser = NodeChooser(
        nodes, selection, fleet.inventory, (previous.nodes or []) if previous else None, problems
    )
    if previous and previous.criteria and previous.criteria != criteria:
        problems.error(
            "--retest", "the report is of a recipe with other criteria", "give the inputs of the first sweep"
        )
    problems.stop_on_errors()

    used = {HAMI_VERSION} if any(node.hami for node in chooser.nodes.values()) else set()
    shaper = Shaper(
        catalog, criteria, checks.parameters, chooser.selector.strings(), fleet.inventory, used, problems
    )
    placed: list[tuple[PlannedCheck, list[Group]]] = []
    skipped = []
    for request in requests.checks:
        with problems.gathering():
            outcome = _plan_check(request, means, qualifier, shaper, chooser)
            if isinstance(outcome, SkippedCheck):
                skipped.append(outcome)
                problems.warn(request.at, f"{outcome.check} is skipped: {outcome.reason}")
            else:
                placed.append(outcome)
                _warn_of_row(outcome[0], problems)
                _warn_of_floor(outcome[0], criteria["service"], problems)
                used.update(outcome[0].settings)
    problems.stop_on_errors()

    names = [check.name for check, _ in placed]
    excluded = chooser.excluded_nodes(names)
    left_out = (
        "left out: " + abbreviate(f"{node.name} ({node.reason})" for node in excluded) if excluded else ""
    )
    if not any(groups for _, groups in placed):
        hint = why_no_check(criteria, catalog, fleet.inventory)
        _explain_nothing_to_run(recipe, requests.checks, bool(placed), left_out, hint, problems)
        problems.stop_on_errors()
    if left_out and fleet.inventory:
        problems.warn(fleet.inventory.at, left_out)
    retest = (previous.retest or 0) + 1 if previous else 0
    thresholds = {request.check.name: request.thresholds for request in requests.checks}
    sweep = Sweep(chooser.rounds, retest, names, chooser.names, thresholds) if chooser.sweep else None
    placement = Placement(chooser.selector, chooser.avoided, chooser.tolerations)
    return Plan(
        _runs(placed, sweep, nodes.max_parallel), skipped, excluded, chooser.nodes, placement, sweep, used
    )


def _plan_check(
    request: RequestedCheck, means: Means, qualifier: Qualifier, shaper: Shaper, chooser: NodeChooser
) -> tuple[PlannedCheck, list[Group]] | SkippedCheck:
    name = request.check.name
    if not request.check.workload:
        return SkippedCheck(
            name, request.check.entry.string("skipReason") or "the catalog has no way to run it"
        )
    qualified = qualifier.qualify(request, find_parts(request.check, means.workloads, means.parsers))
    if isinstance(qualified, SkippedCheck):
        return qualified
    shape = shaper.shape(qualified, list(chooser.nodes.values()))
    qualified, burn_in = timed(qualified, shape.parameters, shaper.problems)
    check = PlannedCheck(qualified, shape, chooser.node_count(qualified), burn_in)
    groups = chooser.groups(qualified, shape, check.node_count)
    if chooser.leaves_out_every_node(name):
        return SkippedCheck(name, f"no node can run it: {chooser.why_left_out(name)}")
    return check, groups


def _runs(
    placed: Sequence[tuple[PlannedCheck, list[Group]]], sweep: Sweep | None, width: int | None
) -> list[PlannedRun]:
    named = [
        (_name_by_nodes(check, group, sweep) if sweep or len(groups) > 1 else check.name, check, group)
        for check, groups in placed
        for group in groups
    ]
    waves = assign_waves([group for _, _, group in named], width)
    runs = (
        PlannedRun(name, check, group, wave) for (name, check, group), wave in zip(named, waves, strict=True)
    )
    return sorted(runs, key=lambda run: (run.wave, run.name))


def _name_by_nodes(check: PlannedCheck, group: Group, sweep: Sweep | None) -> str:
    """Also the run's folder. No node name holds an underscore, so two groups never get one name."""
    names = (name if len(name) <= 80 else f"{name[:70]}-{sha256(name.encode())[:8]}" for name in group)
    retest = [f"retest{sweep.retest}"] if sweep and sweep.retest else []
    return "_".join((check.request.check.short_name, *names, *retest))


def _warn_of_row(check: PlannedCheck, problems: Problems) -> None:
    at, row, measured_on = check.request.at, check.qualified.row, check.qualified.measured_on
    if problem := row.get("knownProblem"):
        problems.warn(problem.at, f"{check.name} has a known problem: {problem.text}")
    if (fabric := row.get("fabric")) and not check.request.floor:
        problems.note(at, f"{check.name} runs over {fabric.text}; no shipped floor was measured on that")
    if measured_on and (measured := measured_on.data("nodes")) and measured != check.node_count:
        message = f"the floor of {check.name} holds for {measured} nodes, and this run has {check.node_count}"
        problems.warn(at, message, "bus bandwidth falls with more nodes; set a floor for this count")


def _warn_of_floor(check: PlannedCheck, service: str, problems: Problems) -> None:
    if not (floor := check.request.floor):
        return
    problems.note(check.request.at, f"the floors of {check.name} are from {floor.string('source')}")
    have = {"gpus": check.shape.gpus, "service": service}
    measured = floor.data("measuredOn", default={})
    if differences := [
        f"{key} {have[key]}, not {value}" for key, value in sorted(measured.items()) if have[key] != value
    ]:
        message = f"the floor of {check.name} was not measured on this node shape ({'; '.join(differences)})"
        problems.warn(
            check.request.at, message, "floors are never scaled; set one that holds for these nodes"
        )


def _explain_nothing_to_run(
    recipe: Located,
    requests: Sequence[RequestedCheck],
    qualified: bool,
    left_out: str,
    why_none: str,
    problems: Problems,
) -> None:
    listed = recipe.nearest(("validation", "performance", "checks"))
    if qualified:
        message = "nothing to run: no node needs and can take a test"
        problems.error("--sweep", message, left_out or "every node is settled")
    elif requests:
        problems.error(listed.at, "nothing to run: every check is skipped", SEE_THE_LIST)
    elif listed.value == []:
        problems.error(listed.at, "nothing to run: the recipe has no performance check", "this clears them")
    else:
        problems.error(listed.at, "nothing to run: the recipe has no performance check", why_none)
