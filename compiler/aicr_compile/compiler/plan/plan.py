"""Puts the plan together: which runs there are, where, and in which wave."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import UNSET

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.parameters import check_settings
from aicr_compile.compiler.options import CheckOptions, NodeOptions
from aicr_compile.compiler.plan.campaign.planner import begin_step, check_budget, fitted, next_runs
from aicr_compile.compiler.plan.campaign.stages import Stages, read_stages
from aicr_compile.compiler.plan.hami import HAMI_VERSION
from aicr_compile.compiler.plan.inventory import Inventory
from aicr_compile.compiler.plan.nodes import NodeChooser
from aicr_compile.compiler.plan.nothing_to_run import SEE_THE_LIST, why_no_check
from aicr_compile.compiler.plan.parts import find_parts, refuse_shared_short_names
from aicr_compile.compiler.plan.planned import Placement, Plan, PlannedCheck, PlannedRun
from aicr_compile.compiler.plan.previous import (
    check_previous,
    newly_repaired,
    refuse_lost_groups,
    still_in_repair,
    warn_of_changed_flags,
    warn_of_lost_floors,
)
from aicr_compile.compiler.plan.qualify import Qualifier
from aicr_compile.compiler.plan.remarks import warn_of_floor, warn_of_row, warn_of_values
from aicr_compile.compiler.plan.requested import RequestedCheck, read_requests
from aicr_compile.compiler.plan.scopes.interface import Group
from aicr_compile.compiler.plan.shape import Shaper
from aicr_compile.compiler.plan.timing import timed
from aicr_compile.compiler.plan.topology import Topology
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.compiler.plan.waves import assign_waves
from aicr_compile.compiler.sources import ParserFacts
from aicr_compile.core.errors import Problems, abbreviate
from aicr_compile.core.hashing import sha256
from aicr_compile.core.located import Located
from aicr_compile.formats.bundle import SkippedCheck, Sweep
from aicr_compile.formats.campaign import thresholds_for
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
    previous_report: Report | None  # to retest, or to go on from


class _Wanted(NamedTuple):
    """A run with no name and no wave yet."""

    check: PlannedCheck
    nodes: Group
    stage: str = ""


def make_plan(
    recipe: Located, means: Means, fleet: Fleet, checks: CheckOptions, nodes: NodeOptions, problems: Problems
) -> Plan:
    """Raises InputError if there is nothing to run."""
    return _Planner(recipe, means, fleet, checks, nodes, problems).plan()


class _Planner:
    def __init__(
        self,
        recipe: Located,
        means: Means,
        fleet: Fleet,
        checks: CheckOptions,
        nodes: NodeOptions,
        problems: Problems,
    ) -> None:
        """Reads what is asked for. Raises InputError, with every mistake in that."""
        self._recipe = recipe
        self._means = means
        self._fleet = fleet
        self._options = nodes
        self._problems = problems
        criteria = recipe.strings("criteria")
        catalog = means.catalog
        self._flags = [f"--set={name}={value}" for name, value in sorted(checks.parameters.items())]
        self._flags += [f"--fabric={checks.fabric}"] if checks.fabric else []
        check_settings(checks.parameters, catalog["parameters"], problems)
        self._stages = Stages([], [])
        if nodes.campaign:
            listed = [check.text for check in recipe.list("validation", "performance", "checks")]
            self._stages = read_stages(nodes.campaign, catalog, means.parsers, listed, checks.only, problems)
            checks = checks._replace(only=self._stages.checks)
        requests = read_requests(recipe, catalog, checks, problems, in_campaign=bool(nodes.campaign))
        self._requests = requests.checks if checks.only or not nodes.campaign else []
        refuse_shared_short_names([request.check for request in self._requests], problems)
        self._qualifier = Qualifier(
            catalog, criteria, checks.fabric, requests.runtime_setting, means.own_runtimes
        )
        self._qualifier.check_fabric(self._requests, problems)

        chooser, self._repaired = _read_nodes(recipe, fleet, nodes, problems)
        self._chooser = chooser
        earlier = (fleet.previous_report and fleet.previous_report.groups) or []
        self._topology = Topology(list(chooser.nodes.values()), nodes.topology, earlier, catalog, problems)
        problems.stop_on_errors()

        self._used = {HAMI_VERSION} if any(node.hami for node in chooser.nodes.values()) else set()
        self._shaper = Shaper(
            catalog,
            criteria,
            checks.parameters,
            chooser.selector.strings(),
            fleet.inventory,
            self._used,
            problems,
        )
        self._checks: dict[str, PlannedCheck] = {}
        self._groups: dict[str, Sequence[Sequence[str]]] = {}  # by check: its runs; in a campaign, its pools
        self._skipped = list(self._stages.skipped)

    def plan(self) -> Plan:
        chooser = self._chooser
        problems = self._problems
        for request in self._requests:
            with problems.gathering():
                if skipped := self._add_check(request):
                    self._skipped.append(skipped)
                    problems.warn(request.at, f"{skipped.check} is skipped: {skipped.reason}")
        problems.stop_on_errors()

        excluded = chooser.excluded_nodes(list(self._checks))
        left_out = (
            "left out: " + abbreviate(f"{node.name} ({node.reason})" for node in excluded) if excluded else ""
        )
        if not any(self._groups.values()):
            hint = why_no_check(self._recipe.strings("criteria"), self._means.catalog, self._fleet.inventory)
            _explain_nothing_to_run(
                self._recipe, self._requests, bool(self._checks), left_out, hint, problems
            )
            problems.stop_on_errors()
        if left_out and self._fleet.inventory:
            problems.warn(self._fleet.inventory.at, left_out)
        sweep = self._sweep() if chooser.sweep else None
        wanted = self._campaign_runs(sweep, left_out) if sweep and sweep.campaign else self._plain_runs()
        runs = _named_and_ordered(wanted, sweep, self._options.max_parallel)
        worst = sum(run.worst_gpu_hours for run in runs)
        check_budget(worst, self._fleet.previous_report, self._options.max_gpu_hours)
        placement = Placement(chooser.selector, chooser.avoided, chooser.tolerations)
        return Plan(runs, self._skipped, excluded, chooser.nodes, placement, sweep, self._used)

    def _add_check(self, request: RequestedCheck) -> SkippedCheck | None:
        name = request.check.name
        chooser = self._chooser
        means = self._means
        if not request.check.workload:
            return SkippedCheck(
                name, request.check.entry.string("skipReason") or "the catalog has no way to run it"
            )
        if request.check.entry.data("skipWithoutThreshold") and not request.thresholds:
            return SkippedCheck(name, f"the recipe has no {' or '.join(request.check.constraint_names)}")
        qualified = self._qualifier.qualify(
            request, find_parts(request.check, means.workloads, means.parsers)
        )
        if isinstance(qualified, SkippedCheck):
            return qualified
        shape = self._shaper.shape(qualified, list(chooser.nodes.values()))
        qualified, burn_in = timed(qualified, shape.parameters, self._problems)
        check = PlannedCheck(qualified, shape, chooser.node_count(qualified), burn_in)
        groups: Sequence[Sequence[str]]
        if self._options.campaign:
            groups = chooser.campaign_pools(qualified, shape)
        else:
            groups = chooser.groups(qualified, shape, check.node_count, self._topology.layout(qualified))
        if chooser.leaves_out_every_node(name):
            return SkippedCheck(name, f"no node can run it: {chooser.why_left_out(name)}")
        self._checks[name] = check
        self._groups[name] = groups
        warn_of_row(check, self._problems)
        warn_of_floor(check, self._recipe.string("criteria", "service"), self._problems)
        warn_of_values(check, self._problems)
        self._used.update(check.settings)
        return None

    def _sweep(self) -> Sweep:
        options = self._options
        previous = self._fleet.previous_report
        checks = self._checks
        retest = (previous.retest or 0) + 1 if previous and not options.campaign else 0
        thresholds = {request.check.name: request.thresholds for request in self._requests}
        sweep = Sweep(self._chooser.rounds, retest, list(checks), self._chooser.names, thresholds)
        # The runs of a check that this bundle lacks are diagnosed again too.
        levels = {
            run.check: self._topology.earlier_levels(run) for run in (previous.runs if previous else ())
        }
        levels |= {name: self._topology.levels(check.qualified) for name, check in checks.items()}
        levels = {name: labels for name, labels in levels.items() if labels}
        groups = {group.id: group for labels in levels.values() for group in self._topology.groups(labels)}
        sweep.groups = list(groups.values()) or UNSET
        sweep.levels = levels or UNSET
        sweep.repaired = sorted(self._repaired) or UNSET
        sweep.flags = self._flags or UNSET
        if previous:
            refuse_lost_groups(previous, sweep, self._problems)
            self._problems.stop_on_errors()
            warn_of_changed_flags(previous, self._flags, self._problems)
        if options.campaign or any(request.sized for request in self._requests):
            sweep.floors = {name: check.floors for name, check in checks.items()}
        if options.campaign:
            caps = {name: self._chooser.cap(check.qualified) for name, check in checks.items()}
            stages = fitted(self._stages.stages, caps, options.rounds)
            pools = {name: [list(pool) for pool in pools] for name, pools in self._groups.items()}
            sweep.campaign = begin_step(options, stages, pools, previous, self._repaired)
            if previous:
                warn_of_lost_floors(previous, sweep.floors or {}, self._problems)
        return sweep

    def _plain_runs(self) -> list[_Wanted]:
        """Outside a campaign, a size with no floor of its own has the check's, with a warning."""
        wanted = []
        for name, check in self._checks.items():
            for group in self._groups[name]:
                size = len(group) or check.node_count
                thresholds = thresholds_for(check.request.sized, size) or check.request.thresholds
                wanted.append(_Wanted(check.on(size, thresholds), tuple(group)))
        return wanted

    def _campaign_runs(self, sweep: Sweep, left_out: str) -> list[_Wanted]:
        wanted = []
        for name, nodes, stage in next_runs(sweep, self._fleet.previous_report, left_out):
            check = self._checks[name]
            wanted.append(
                _Wanted(check.on(len(nodes), thresholds_for(check.floors, len(nodes))), nodes, stage)
            )
        floorless = {
            run.check.key
            for run in wanted
            if run.check.request.check.metrics and not run.check.request.thresholds
        }
        for name in sorted({name for name, _ in floorless}):
            sizes = abbreviate(str(size) for check, size in sorted(floorless) if check == name)
            self._problems.note(
                "--campaign", f"{name} has no floor for {sizes} node(s), so like runs are compared"
            )
        return wanted


def _read_nodes(
    recipe: Located, fleet: Fleet, options: NodeOptions, problems: Problems
) -> tuple[NodeChooser, set[str]]:
    """The nodes to choose from, and those of them that begin again after a repair."""
    previous = fleet.previous_report
    selection = recipe.get("validation", "performance", "nodeSelection") or Located({}, recipe.at)
    reported = (previous.nodes or []) if previous else None
    chooser = NodeChooser(options, selection, fleet.inventory, reported, problems)
    if previous:
        check_previous(previous, recipe.strings("criteria"), fleet.inventory, options.campaign, problems)
    repaired = newly_repaired(options, previous, chooser.names, problems)
    chooser.begin_again(repaired, despite_cordon=still_in_repair(previous))
    if previous and not options.campaign:
        chooser.repeat(previous.pairs_to_repeat(repaired))
    return chooser, repaired


def _named_and_ordered(wanted: Sequence[_Wanted], sweep: Sweep | None, width: int | None) -> list[PlannedRun]:
    runs_of = Counter(run.check.name for run in wanted)
    waves = assign_waves([run.nodes for run in wanted], width)
    runs = (
        PlannedRun(
            _name_by_nodes(check, nodes, sweep) if sweep or runs_of[check.name] > 1 else check.name,
            check,
            nodes,
            wave,
            stage,
        )
        for (check, nodes, stage), wave in zip(wanted, waves, strict=True)
    )
    return sorted(runs, key=lambda run: (run.wave, run.name))


def _name_by_nodes(check: PlannedCheck, group: Group, sweep: Sweep | None) -> str:
    """Also the run's folder. No node name holds an underscore, so two groups never get one name."""
    names = [name if len(name) <= 80 else f"{name[:70]}-{sha256(name.encode())[:8]}" for name in group]
    if len(group) > 2:
        names = [names[0], f"and-{len(group) - 1}-more", sha256(" ".join(group).encode())[:8]]
    if sweep and sweep.campaign:
        names.append(f"step{sweep.campaign.step}")
    elif sweep and sweep.retest:
        names.append(f"retest{sweep.retest}")
    return "_".join((check.request.check.short_name, *names))


def _explain_nothing_to_run(
    recipe: Located,
    requests: Sequence[RequestedCheck],
    qualified: bool,
    left_out: str,
    why_none: str,
    problems: Problems,
) -> None:
    listed = recipe.nearest(("validation", "performance", "checks"))
    at = listed.at if listed.at.line else "INPUTS"
    if qualified:
        message = "nothing to run: no node needs and can take a test"
        problems.error("--sweep", message, left_out or "every node is settled")
    elif requests:
        problems.error(at, "nothing to run: every check is skipped", SEE_THE_LIST)
    elif listed.value == []:
        problems.error(at, "nothing to run: the recipe has no performance check", "this clears them")
    else:
        problems.error(at, "nothing to run: the recipe has no performance check", why_none)
