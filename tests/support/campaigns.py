"""Plays a campaign on a simulated fleet: through the commands and real files, or quickly in memory."""

from pathlib import Path

from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.inputs import Inputs
from aicr_compile.compiler.pipeline import plan_sources
from aicr_compile.compiler.plan.campaign.step import look_ahead
from aicr_compile.evaluator.fleet import judge_fleet
from aicr_compile.evaluator.parsers.interface import Figure, Reading
from aicr_compile.evaluator.results import reported_run
from aicr_compile.evaluator.rounds import add_earlier_rounds
from aicr_compile.evaluator.thresholds import judge_thresholds
from aicr_compile.evaluator.verdict import concluded
from aicr_compile.formats.demand import Demand
from aicr_compile.formats.report import Report, ReportedMetric
from tests.standins import nccl
from tests.support.evidence import evaluate, save
from tests.support.inputs import BW, build, inventory, recipe, write

FLOORS = {BW: ">= 400", f"{BW}@3-4": ">= 300", f"{BW}@5+": ">= 240"}
TWO_NODE_FLOOR = {BW: ">= 400"}


def simulate(bundle, fleet, evidence="evidence"):
    for run in bundle["runs"]:
        hosts = [f"w-{number}" for number in range(len(run["nodes"]))]
        busbw = fleet.busbw(run["nodes"], run["name"])
        save(run, nccl.log(run["transport"], busbw, hosts, run["gpusPerNode"]), evidence)


class Campaign:
    """Through the commands. Each step has a folder of its own."""

    def __init__(self, fleet, *flags, floors=FLOORS, name="fabric", simulate=simulate):
        self.fleet, self.simulate, self.bundles, self.last = fleet, simulate, [], None
        self.flags = [*(recipe(floors) if floors else ()), "--campaign", name, *flags]

    @property
    def previous(self):
        return ["--previous", f"step-{len(self.bundles)}.json"] if self.bundles else []

    def inputs(self, nodes=None):
        return [*self.flags, *inventory(nodes or self.fleet.items()), *self.previous]

    def step(self, *flags, nodes=None, judging=()):
        previous, folder = self.previous, f"step-{len(self.bundles) + 1}"
        self.bundles.append(build(*self.inputs(nodes), *flags, out=folder))
        self.simulate(self.bundles[-1], self.fleet, f"{folder}-evidence")
        self.last = evaluate(*previous, *judging, bundle=folder, evidence=f"{folder}-evidence")
        assert self.last.code in (0, 1, 3), self.last.err
        write(f"{folder}.json", self.last.out)
        return self.last

    def finish(self, *flags, **more):
        while not self.step(*flags, **more).json["campaign"]["done"]:
            assert self.last.code != 0 and len(self.bundles) < 60
        return self.last

    def statuses(self, of="nodes"):
        """But for the healthy."""
        found = self.last.json[of]
        return {
            item.get("name") or item["value"]: item["status"] for item in found if item["status"] != "healthy"
        }


def play(fleet, floors=FLOORS):
    """The real planner, comparator and diagnosis, with no objects rendered and no logs written."""
    files = {"recipe": recipe(floors)[1], "inventory": inventory(fleet.items())[1]}
    inputs = Inputs(campaign="fabric", **{name: Path(path) for name, path in files.items()})
    options, sources, report = options_of(inputs), sources_of(inputs), None
    while not (report and report.campaign.done):
        plan = plan_sources(options, sources._replace(previous_report=report)).plan
        previous, report = report, Report(1, "inconclusive", "", [_judged(run, fleet) for run in plan.runs])
        if previous:
            add_earlier_rounds(report, previous, plan.sweep, None)
        judge_fleet(report, plan.sweep, plan.excluded, previous, look_ahead)
    report.simulated = True
    return concluded(report)


def _judged(run, fleet):
    busbw, thresholds = round(fleet.busbw(run.node_names, run.name), 2), run.check.request.thresholds
    demand = Demand([{"name": "busbw"}], [item.limit for item in thresholds], len(run.node_names))
    findings = judge_thresholds(
        Reading({"busbw": [Figure(busbw, f"bus bandwidth is {busbw:.2f} GB/s", "")]}, []), demand
    )
    entry = reported_run(run.name, run.check.name, thresholds, findings)
    entry.nodes, entry.stage, entry.workload_digest = list(run.node_names), run.stage, run.name
    entry.metrics = {"busbw": busbw}
    if not thresholds:
        entry.no_floor = [ReportedMetric("busbw", "GB/s", True)]
    return entry
