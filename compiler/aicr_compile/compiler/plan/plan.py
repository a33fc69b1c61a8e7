"""Puts the plan together: which runs there are, where, and in which wave."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.api.inputs import Inputs
from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.parameters import typed
from aicr_compile.compiler.plan.demands import read_demands
from aicr_compile.compiler.plan.hami import HAMI_VERSION
from aicr_compile.compiler.plan.inventory import Inventory, Node
from aicr_compile.compiler.plan.nodes import Group, NodeChooser
from aicr_compile.compiler.plan.pairing import assign_waves
from aicr_compile.compiler.plan.qualify import Qualifier, Skip, Workload
from aicr_compile.compiler.plan.shape import Shape, Shaper
from aicr_compile.compiler.sources import Sources
from aicr_compile.core.errors import Position, Problems, abbreviate, suggest
from aicr_compile.core.hashing import sha256
from aicr_compile.core.located import Json, Located


class PlannedCheck(NamedTuple):
    workload: Workload
    shape: Shape
    node_count: int


class PlannedRun(NamedTuple):
    name: str
    check: PlannedCheck
    nodes: Group
    wave: int


class Plan(NamedTuple):
    runs: list[PlannedRun]
    skipped: list[Skip]
    excluded: list[Json]
    machines: Mapping[str, Node]  # empty without an inventory
    selector: Located  # the user's
    avoided: Sequence[str]
    tolerations: Sequence[Json]
    sweep: Json | None
    used_parameters: set[str]


def make_plan(
    recipe: Located,
    catalog: Catalog,
    inventory: Inventory | None,
    inputs: Inputs,
    sources: Sources,
    problems: Problems,
) -> Plan:
    criteria, previous = recipe.strings("criteria"), sources.previous_report
    _check_settings(inputs, catalog, problems)
    demands = read_demands(recipe, catalog, inputs.tolerance, problems)
    own_runtimes = {name: runtime for layer in sources.layers for name, runtime in layer.runtimes.items()}
    qualifier = Qualifier(catalog, criteria, inputs.fabric.strip().lower(), demands.setting, own_runtimes)
    qualifier.check_fabric(demands.checks, problems)
    selection = recipe.get("validation", "performance", "nodeSelection") or Located({}, recipe.at)
    chooser = NodeChooser(inputs, selection, inventory, previous, problems)
    if previous and previous.get("criteria", criteria) != criteria:
        problems.error(
            "--retest", "the report is of a recipe with other criteria", "give the inputs of the first sweep"
        )
    problems.stop_on_errors()

    used = {HAMI_VERSION} if any(machine.hami for machine in chooser.machines.values()) else set()
    shaper = Shaper(
        catalog, criteria, inputs.parameters, chooser.selector.strings(), inventory, used, problems
    )
    skipped, checks = [], []
    groups: list[tuple[PlannedCheck, Group]] = []
    for demand in demands.checks:
        with problems.gathering():
            workload = qualifier.qualify(demand)
            if isinstance(workload, Skip):
                skipped.append(workload)
                problems.warn(demand.at, f"{demand.name} is skipped: {workload.reason}")
                continue
            shape = shaper.shape(workload, list(chooser.machines.values()))
            check = PlannedCheck(workload, shape, chooser.node_count(workload))
            checks.append(demand.name)
            _warn_of_row(check, problems)
            groups += [(check, group) for group in chooser.groups(workload, shape, check.node_count)]
    problems.stop_on_errors()
    excluded = chooser.excluded_nodes()
    if not groups:
        _explain_nothing_to_run(recipe, bool(checks), excluded, problems)
        problems.stop_on_errors()
    if excluded and inventory:
        problems.warn(
            inventory.at, "left out: " + abbreviate(f"{node['name']} ({node['reason']})" for node in excluded)
        )

    retest = previous.get("retest", 0) + 1 if previous else 0
    sweep = (
        {"rounds": inputs.rounds or 2, "retest": retest, "checks": checks, "nodes": chooser.names}
        if chooser.sweep
        else None
    )
    waves = assign_waves([group for _, group in groups], inputs.max_parallel)
    runs = [
        PlannedRun(_run_name(check, group, sweep), check, group, wave)
        for (check, group), wave in zip(groups, waves, strict=True)
    ]
    runs.sort(key=lambda run: (run.wave, run.name))
    return Plan(
        runs,
        skipped,
        excluded,
        chooser.machines,
        chooser.selector,
        chooser.avoided,
        chooser.tolerations,
        sweep,
        used,
    )


def _check_settings(inputs: Inputs, catalog: Catalog, problems: Problems) -> None:
    for name, text in inputs.parameters.items():
        at = Position(f"--set {name}")
        if name not in catalog["parameters"]:
            problems.error(at, f"unknown parameter {name!r}", suggest(name, catalog["parameters"]))
            continue
        with problems.gathering():
            typed(name, catalog["parameters"][name], Located.of(text, at))


def _warn_of_row(check: PlannedCheck, problems: Problems) -> None:
    demand, row = check.workload.demand, check.workload.row
    if problem := row.get("knownProblem"):
        problems.warn(problem.at, f"{demand.name} has a known problem: {problem.text}")
    if fabric := row.get("fabric"):
        problems.note(
            demand.at, f"{demand.name} runs over {fabric.text}; no shipped floor was measured on that"
        )
    if (measured := row.data("measuredOn", "nodes")) and measured != check.node_count:
        message = (
            f"the floor of {demand.name} holds for {measured} nodes, and this run has {check.node_count}"
        )
        problems.warn(demand.at, message, "bus bandwidth falls with more nodes; set a floor for this count")


def _explain_nothing_to_run(
    recipe: Located, qualified: bool, excluded: list[Json], problems: Problems
) -> None:
    listed = recipe.nearest(("validation", "performance", "checks"))
    if qualified:
        left_out = "left out: " + abbreviate(f"{node['name']} ({node['reason']})" for node in excluded)
        problems.error(
            "--sweep",
            "nothing to run: no pair of nodes needs and can take a test",
            left_out if excluded else "every node is settled",
        )
    elif recipe.list("validation", "performance", "checks"):
        problems.error(
            listed.at, "nothing to run: every check is skipped", "`aicr-compile list` shows what is qualified"
        )
    else:
        hint = (
            "`aicr-compile list` shows the criteria that have checks; "
            "they include --accelerator and --intent training"
        )
        problems.error(
            listed.at,
            "nothing to run: the recipe has no performance check",
            "this clears them" if listed.value == [] else hint,
        )


def _run_name(check: PlannedCheck, group: Group, sweep: Json | None) -> str:
    """Also the run's folder. No node name holds an underscore, so two pairs never get one name."""
    demand = check.workload.demand
    if not sweep:
        return demand.name
    nodes = (name if len(name) <= 80 else f"{name[:70]}-{sha256(name.encode())[:8]}" for name in group)
    retest = [f"retest{sweep['retest']}"] if sweep["retest"] else []
    return "_".join((demand.check.string("shortName"), *nodes, *retest))
