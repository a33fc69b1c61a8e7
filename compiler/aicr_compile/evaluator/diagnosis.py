"""From the verdicts of runs to a verdict for each node. docs/fleets.md states the rules."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from msgspec import UNSET

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.evaluator.findings import FAIL, NOTE, PASS, Finding
from aicr_compile.evaluator.results import reported_finding
from aicr_compile.formats.bundle import ExcludedNode
from aicr_compile.formats.report import STATUSES, NodeStatus, ReportedNode, ReportedRun


class _Standing(NamedTuple):
    status: NodeStatus
    why: str


def judge_nodes(
    names: Iterable[str], checks: Sequence[str], runs: Sequence[ReportedRun], excluded: Sequence[ExcludedNode]
) -> list[ReportedNode]:
    """Each check is judged on its own, and a node has its worst status."""
    left_out = {(node.name, check): node.reason for node in excluded for check in node.checks}
    histories = {check: _History(run for run in runs if run.check == check) for check in checks}
    nodes = []
    for name in sorted(names):
        standings = {
            check: history.standing(name, left_out.get((name, check))) for check, history in histories.items()
        }
        worst = min((standing.status for standing in standings.values()), key=STATUSES.index)
        reason = "; ".join(f"{check}: {why}" for check, (status, why) in standings.items() if status == worst)
        nodes.append(
            ReportedNode(name, worst, reason, {check: item.status for check, item in standings.items()})
        )
    return nodes


class _History:
    """The conclusive runs of one check."""

    def __init__(self, runs: Iterable[ReportedRun]) -> None:
        self._alone: dict[str, list[ReportedRun]] = defaultdict(list)
        # A node's partner in each of its runs.
        self._passed_with: dict[str, list[str]] = defaultdict(list)
        self._failed_with: dict[str, list[str]] = defaultdict(list)
        for run in runs:
            if run.verdict not in (PASS, FAIL) or run.misplaced:
                continue
            if len(run.nodes) == 1:
                self._alone[run.nodes[0]].append(run)
            elif len(run.nodes) == 2:
                partners = self._passed_with if run.verdict == PASS else self._failed_with
                for name, partner in (run.nodes, reversed(run.nodes)):
                    partners[name].append(partner)

    def standing(self, name: str, left_out: str | None) -> _Standing:
        if name in self._alone:
            return self._by_itself(self._alone[name])
        if name in self._passed_with or name in self._failed_with:
            return self._in_pairs(name)
        return _Standing("untested", f"left out: {left_out}" if left_out else "no conclusive run")

    @staticmethod
    def _by_itself(runs: Sequence[ReportedRun]) -> _Standing:
        """With no partner to share the blame, one failure is enough."""
        for run in runs:
            if run.verdict == FAIL:
                return _Standing("faulty", next((item.message for item in run.findings), "failed by itself"))
        return _Standing("healthy", f"passed {count(len(runs), 'run')}")

    def _is_faulty(self, name: str) -> bool:
        partners = self._failed_with.get(name, [])
        a_partner_passed = any(partner in self._passed_with for partner in partners)
        return name not in self._passed_with and len(partners) >= 2 and a_partner_passed

    def _in_pairs(self, name: str) -> _Standing:
        passes, failed_with = len(self._passed_with.get(name, [])), self._failed_with.get(name, [])
        partners = sorted(set(failed_with))
        if self._is_faulty(name):
            sound = abbreviate(partner for partner in partners if partner in self._passed_with)
            return _Standing("faulty", f"failed all {len(failed_with)} runs, and {sound} passed elsewhere")
        if not passes:
            why = (
                "one run cannot say which is at fault"
                if len(failed_with) == 1
                else "no partner passed elsewhere"
            )
            return _Standing("suspect", f"failed with {abbreviate(partners)}, and {why}")
        passed = f"passed {count(passes, 'run')}"
        if unexplained := [partner for partner in partners if not self._is_faulty(partner)]:
            why = f"failed with {abbreviate(unexplained)}, which is not known to be faulty"
            return _Standing("suspect", f"{passed}, but {why}")
        if partners:
            return _Standing("healthy", f"{passed}, and failed only with the faulty {abbreviate(partners)}")
        return _Standing("healthy", passed)


def flag_outliers(runs: Sequence[ReportedRun]) -> None:
    """Marks passing runs far worse than their peers. A few bad runs cannot move the modified z-score."""
    peers: dict[str, list[tuple[ReportedRun, float]]] = defaultdict(list)
    for run in runs:
        run.outlier = UNSET
        if run.verdict == PASS and run.figure is not None:
            peers[run.check].append((run, run.figure))
    for group in (group for group in peers.values() if len(group) >= 5):
        middle = median(figure for _, figure in group)
        spread = median(abs(figure - middle) for _, figure in group) / 0.6745
        # A very even fleet has almost no spread, so a run must also be 5% off to count.
        margin = max(3.5 * spread, 0.05 * abs(middle))
        for run, figure in group:
            assert run.headline
            if (middle - figure if run.headline.is_floor else figure - middle) > margin:
                side = "below" if run.headline.is_floor else "above"
                _flag(
                    run,
                    f"it passed, but far {side} the median of its peers, {middle:.2f} {run.headline.unit}",
                )


def _flag(run: ReportedRun, message: str) -> None:
    run.outlier = True
    if not run.previous:  # which has the note already
        finding = Finding("outlier", NOTE, message.rstrip(), "Look at these nodes and their links.")
        run.reasons.insert(0, finding.message)
        run.findings.insert(0, reported_finding(finding))
