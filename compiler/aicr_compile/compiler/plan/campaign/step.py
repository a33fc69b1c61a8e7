"""The next step: the runs that settle doubts, and for every other node those of its next stage."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from aicr_compile.compiler.plan.campaign.doubts import Doubts
from aicr_compile.compiler.plan.campaign.history import History
from aicr_compile.compiler.plan.campaign.seating import Ground, Partners, Run, Seating
from aicr_compile.compiler.plan.campaign.stage_runs import owed
from aicr_compile.formats.bundle import Sweep
from aicr_compile.formats.campaign import DOUBT, CampaignStep, ReportedStage, Stage
from aicr_compile.formats.report import Report, ReportedRun

SPARE_STEPS = 10  # A campaign ends this many steps after it would have with no failure.
_PATIENCE = 2  # steps for which each stage of large runs waits for nodes that are in doubt


class StepRun(NamedTuple):
    """A run of the next step."""

    check: str
    nodes: Run
    stage: str


class Outlook(NamedTuple):
    """With no runs, the campaign is done."""

    runs: list[StepRun]
    stages: list[ReportedStage]


def look_ahead(sweep: Sweep, report: Report) -> tuple[bool, list[ReportedStage]]:
    """Whether a step follows the one that `sweep` and the report are of, and how far each stage is."""
    assert sweep.campaign
    outlook = plan_step(sweep, sweep.campaign, sweep.campaign.step + 1, report, repaired=())
    return bool(outlook.runs), outlook.stages


def plan_step(
    sweep: Sweep, campaign: CampaignStep, number: int, report: Report | None, repaired: Collection[str]
) -> Outlook:
    """The step of that number. `report` is on the one before it, and knows nothing yet of the `repaired`."""
    step = _Step(sweep, campaign, number, report, repaired)
    step.settle_doubts()
    step.repeat(report.pairs_to_repeat(repaired) if report else ())
    stages, late_at = [], campaign.since
    for stage in campaign.stages:
        late_at += _PATIENCE if stage.scope in ("group", "fleet") else 0
        stages.append(step.go_through(stage, late=number >= late_at))
        late_at += 1
    if number - campaign.since >= len(campaign.stages) + SPARE_STEPS:
        return Outlook([], stages)
    return Outlook([StepRun(check, nodes, stage) for (check, nodes), stage in step.runs.items()], stages)


class _Step:
    """Each stage admits only the nodes that are through all before it."""

    def __init__(
        self,
        sweep: Sweep,
        campaign: CampaignStep,
        number: int,
        report: Report | None,
        repaired: Collection[str],
    ) -> None:
        self._campaign = campaign
        self._number = number
        self._known = {
            node.name: node for node in (report and report.nodes) or () if node.name not in repaired
        }
        self._histories = {
            check: History(check, sweep.layout(check), report, repaired) for check in campaign.pools
        }
        self._faulty = {name for name, node in self._known.items() if node.status == "faulty"}
        self._at_fault = self._faulty | {
            name for name, node in self._known.items() if node.status == "suspect"
        }
        self._everyone = {*sweep.nodes, *self._known}
        self._admitted = self._everyone - self._at_fault
        self._awaited: set[str] = set()  # They may be admitted once this step has run.
        self._grounds = {
            check: list(self._grounds_of(history, self._admitted))
            for check, history in self._histories.items()
        }
        self.runs: dict[tuple[str, Run], str] = {}  # the stage of each, by its check and nodes

    def _grounds_of(self, history: History, fit: Collection[str]) -> Iterator[Ground]:
        """Its partners are those of the `fit` that have passed, and that no pair has put in doubt."""
        seating = Seating(history.layout, f"{self._campaign.seed}/{self._number}")
        doubted = {node for cause in history.doubts for node in cause.nodes if cause.kind != "unknown"}
        for pool in self._campaign.pools[history.check]:
            proven = [node for node in pool if node in fit and node not in doubted and history.passes(node)]
            yield Ground(pool, history, Partners(proven, history, seating), seating)

    def settle_doubts(self) -> None:
        """A node that another check has found faulty is still run, so that its partner can be cleared."""
        for check, history in self._histories.items():
            if not history.doubts:
                continue
            lost = {name for name, node in self._known.items() if node.checks.get(check) == "faulty"}
            order = Seating(history.layout, self._campaign.seed)
            for ground in self._grounds_of(history, self._everyone - self._faulty):
                doubts = Doubts(
                    ground._replace(pool=[node for node in ground.pool if node not in lost]), order
                )
                self.runs |= {(check, run): DOUBT for run in doubts.plan()}
                self._awaited |= doubts.subjects - self._faulty
        self._admitted -= self._awaited

    def repeat(self, runs: Iterable[ReportedRun]) -> None:
        """Those that can still be run, and that no faulty node would fail."""
        pools = {check: list(map(set, pools)) for check, pools in self._campaign.pools.items()}
        for run in runs:
            check, pair = run.check, tuple(sorted(run.nodes))
            if self._faulty.isdisjoint(pair) and any(pool.issuperset(pair) for pool in pools.get(check, ())):
                self.runs.setdefault((check, pair), DOUBT)

    def go_through(self, stage: Stage, late: bool) -> ReportedStage:
        """Adds its runs, and says how far it has come without them."""
        stopped = set[str]()
        waiting = set[str]()
        for check in stage.checks:
            history = self._histories[check]
            seating = Seating(history.layout, f"{self._campaign.seed}/{stage.name}")
            admitted = self._admitted | self._hidden_by_a_switch(stage, history)
            for ground in self._grounds[check]:
                found = owed(stage, ground._replace(seating=seating), admitted, self._awaited, late)
                for run in found.runs:
                    self.runs.setdefault((check, run), stage.name)
                stopped |= found.given_up
                waiting |= found.waiting
            if waiting or any(history.passes(node, stage.name) for node in self._admitted):
                stopped.update(
                    node for node in self._dropped_out(check) if not history.passes(node, stage.name)
                )
        self._admitted -= stopped | waiting
        self._awaited |= waiting - self._at_fault
        missing = sorted(self._everyone - self._admitted - self._at_fault)
        return ReportedStage(stage.name, stage.checks, stage.scope, len(self._admitted), missing)

    def _dropped_out(self, check: str) -> Iterator[str]:
        """Nodes that can take no more of this check. One that only suited other checks goes on to those."""
        pooled = {
            name: {node for pool in pools for node in pool} for name, pools in self._campaign.pools.items()
        }
        for node in self._admitted - pooled[check]:
            if self._histories[check].runs(node) or not any(node in nodes for nodes in pooled.values()):
                yield node

    def _hidden_by_a_switch(self, stage: Stage, history: History) -> set[str]:
        """Nodes whose pairs all lay inside a faulty group. Partners outside it can still test them."""
        if stage.scope != "pair" or stage.across:
            return set()
        groups = (cause.groups[0] for cause in history.named if cause.kind == "inside")
        behind = {node for group in groups for node in history.layout.members.get(group, ())}
        return {node for node in behind - self._faulty if history.runs(node) and not history.passes(node)}
