"""The diagnosis: one pure function of all results and the topology."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.evaluator.diagnosis import wording
from aicr_compile.evaluator.diagnosis.explain import explain
from aicr_compile.evaluator.diagnosis.trials import Trials
from aicr_compile.formats.bundle import ExcludedNode
from aicr_compile.formats.report import (
    STATUSES,
    NodeStatus,
    ReportedCause,
    ReportedGroup,
    ReportedNode,
    ReportedRun,
)
from aicr_compile.formats.topology import Cause, Layout, NodeGroup, group_name


class Diagnosis(NamedTuple):
    """The parts of the report that it fills."""

    nodes: list[ReportedNode]
    groups: list[ReportedGroup]
    causes: list[ReportedCause]
    doubts: list[ReportedCause]


class _Standing(NamedTuple):
    status: NodeStatus
    why: str


def diagnose(
    names: Iterable[str],
    runs: Sequence[ReportedRun],
    layouts: Mapping[str, Layout],
    groups: Sequence[NodeGroup] = (),
    excluded: Sequence[ExcludedNode] = (),
) -> Diagnosis:
    """`layouts` has one for each check. Each is judged apart, and a node or group has its worst status."""
    left_out = {(node.name, check): node.reason for node in excluded for check in node.checks}
    checks = [
        _Check(check, Trials((run for run in runs if run.check == check), layout))
        for check, layout in layouts.items()
    ]
    diagnosis = Diagnosis([], [], [], [])
    for name in sorted(names):
        standings = {check.name: check.of_node(name, left_out.get((name, check.name))) for check in checks}
        by_check = {check: standing.status for check, standing in standings.items()}
        diagnosis.nodes.append(ReportedNode(name, *_worst(standings), by_check))
    for group in groups:
        standings = {check.name: check.of_group(group.id) for check in checks if check.has_group(group.id)}
        diagnosis.groups.append(
            ReportedGroup(group.label, group.path, group.nodes, group.path[-1], *_worst(standings))
        )
    for check in checks:
        diagnosis.causes.extend(check.causes())
        diagnosis.doubts.extend(check.doubts())
    # Shared ones come first.
    diagnosis.causes.sort(key=lambda cause: (not cause.groups, cause.groups, cause.nodes))
    return diagnosis


def _worst(standings: Mapping[str, _Standing]) -> _Standing:
    if not standings:
        return _Standing("untested", "no check runs between nodes")
    worst = min((standing.status for standing in standings.values()), key=STATUSES.index)
    why = "; ".join(f"{check}: {why}" for check, (status, why) in standings.items() if status == worst)
    return _Standing(worst, why)


class _Check:
    """What one check's runs say of each node and group."""

    def __init__(self, name: str, trials: Trials) -> None:
        self.name = name
        self._trials = trials
        self._layout = trials.layout
        self._found = explain(trials)
        self._named: dict[str, list[Cause]] = defaultdict(list)  # by node or group
        self._excuses: dict[str, dict[str, None]] = defaultdict(dict)  # by node: what failed its runs
        for cause, runs in self._found.named.items():
            for place in cause.nodes or cause.groups:
                self._named[place].append(cause)
            subject = wording.subject(cause)
            for run in runs:
                for node in run.nodes:
                    self._excuses[node][subject] = None
        self._possible: dict[str, list[ReportedRun]] = {}  # by group
        for cause, runs in self._found.possible.items():
            for group in [self._layout.enclosing(cause.nodes)] if cause.kind == "unknown" else cause.groups:
                self._possible.setdefault(group, runs)

    def causes(self) -> list[ReportedCause]:
        return [
            wording.named(self.name, cause, runs, self._trials) for cause, runs in self._found.named.items()
        ]

    def doubts(self) -> list[ReportedCause]:
        return [wording.possible(self.name, cause, runs) for cause, runs in self._found.possible.items()]

    def has_group(self, group: str) -> bool:
        return group in self._layout.members

    def of_node(self, node: str, left_out: str | None) -> _Standing:
        named = self._named.get(node, [])
        if own := [cause for cause in named if cause.is_a_node]:
            return _Standing("faulty", wording.evidence(own[0], self._found.named[own[0]], self._trials))
        if behind := self._behind(self._layout.chain(node)):
            return behind
        if named:
            return _Standing("suspect", self._in_words(named))
        passes = self._trials.passes[node]
        excuses = abbreviate(self._excuses.get(node, ()))
        if node in self._found.doubted:
            return _Standing("suspect", self._doubt(node, self._found.doubted[node]))
        if passes:
            but = f", and failed only through {excuses}" if excuses else ""
            return _Standing("healthy", f"passed {count(passes, 'run')}{but}")
        if left_out:
            return _Standing("untested", f"left out: {left_out}")
        return _Standing("untested", f"its runs failed through {excuses}" if excuses else "no conclusive run")

    def of_group(self, group: str) -> _Standing:
        named = self._named.get(group, [])
        if own := [cause for cause in named if cause.kind != "path"]:
            return _Standing("faulty", self._in_words(own))
        chain = self._layout.chain(min(self._layout.members[group]))
        if behind := self._behind(chain[: chain.index(group)]):
            return behind
        if named:
            return _Standing("suspect", self._in_words(named))
        if runs := self._possible.get(group):
            return _Standing("suspect", f"it may be why {abbreviate((run.name for run in runs), 3)} failed")
        if group in self._trials.passed_groups:
            return _Standing("healthy", "runs through it passed, and no failure points to it")
        return _Standing("untested", "no run through it passed")

    def _behind(self, groups: Iterable[str]) -> _Standing | None:
        for group in groups:
            if causes := [cause for cause in self._named.get(group, ()) if cause.kind != "path"]:
                return _Standing(
                    "suspect", f"behind the faulty {group_name(group)}: {self._in_words(causes)}"
                )
        return None

    def _in_words(self, causes: Iterable[Cause]) -> str:
        return "; ".join(
            f"{wording.subject(cause)} {wording.evidence(cause, self._found.named[cause], self._trials)}"
            for cause in causes
        )

    def _doubt(self, node: str, runs: Sequence[ReportedRun]) -> str:
        if len(runs[0].nodes) > 2:
            company = f"among {count(len(runs[0].nodes), 'node')}"
        else:
            company = f"with {abbreviate(sorted({name for run in runs for name in run.nodes} - {node}))}"
        failed = f"failed {company} {wording.runs_in_words(runs)}"
        if not self._trials.passes:
            return f"{failed}, and no run passed at all: look at the floor and the set-up first"
        passes = self._trials.passes[node]
        passed = f"passed {count(passes, 'run')}, but " if passes else ""
        return f"{passed}{failed}, and the runs so far do not show the cause"
