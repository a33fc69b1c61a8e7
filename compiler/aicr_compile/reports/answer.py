"""What every format says first: the verdict, what was and was not tested, and each cause once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import UNSET

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.markup import count
from aicr_compile.formats.report import (
    Report,
    ReportedCause,
    ReportedFinding,
    ReportedGpu,
    ReportedRun,
    coverage_of,
)
from aicr_compile.formats.topology import group_name
from aicr_compile.reports.common import findings, origin

_TAKE_IT_OUT = "Take it out of service, and read its failed runs."


class Trouble(NamedTuple):
    """One cause; or several nodes that have the same thing wrong."""

    verdict: str
    title: str
    details: list[str]
    runs: list[ReportedRun]  # the first stands for them all
    next: str

    @property
    def finding(self) -> ReportedFinding | None:
        """What led that run's verdict."""
        return next(iter(findings(self.runs[0])), None) if self.runs else None


class Answer(NamedTuple):
    """In plain text, for each format to mark up."""

    verdict: str
    summary: str
    faulty: list[str]  # groups first, then nodes
    suspect: list[str]
    origin: list[tuple[str, str]]
    tested: list[str]
    not_tested: list[str]
    troubles: list[Trouble]

    def labelled(self) -> list[tuple[str, str]]:
        """All of it, for formats that have only properties."""
        lines = [("Verdict", f"{self.verdict}: {self.summary}"), *self.origin]
        lines += [("Tested", line) for line in self.tested] + [
            ("Not tested", line) for line in self.not_tested
        ]
        told = ((trouble.title, abbreviate(trouble.details), trouble.next) for trouble in self.troubles)
        return lines + [("Cause", ". ".join(filter(None, parts))) for parts in told]


def answer_of(report: Report) -> Answer:
    """Also of a report from before there were causes."""

    def having(status: str) -> list[str]:
        groups = [group_name(group.id) for group in report.groups or () if group.status == status]
        return groups + [node.name for node in report.nodes or () if node.status == status]

    return Answer(
        report.verdict,
        report.summary,
        having("faulty"),
        having("suspect"),
        origin(report),
        list(_tested(report)),
        list(_not_tested(report)),
        _troubles(report),
    )


def causes_of(report: Report) -> list[ReportedCause]:
    """An older report has only its faulty nodes."""
    if report.causes is not UNSET:
        return report.causes
    failures = defaultdict(list)
    for run in report.runs:
        if run.verdict != "fail":
            continue
        for name in run.nodes:
            failures[name].append(run.name)
    return [
        ReportedCause(
            "node", "", [node.name], [], failures[node.name], f"{node.name}: {node.reason}", _TAKE_IT_OUT
        )
        for node in report.nodes or ()
        if node.status == "faulty"
    ]


def faulty_gpus(runs: Sequence[ReportedRun], node: str) -> list[ReportedGpu]:
    """Those of this node that these runs single out, each once."""
    gpus = (gpu for run in runs if not run.is_superseded for gpu in run.faulty_gpus or () if gpu.node == node)
    return list({gpu.uuid or gpu.bus_id or gpu.index: gpu for gpu in gpus}.values())


def _tested(report: Report) -> Iterator[str]:
    by_size = sorted(report.runs, key=lambda run: -len(run.nodes))
    floors = {run.check: run.headline for run in by_size if run.headline}  # of its smallest runs
    for item in coverage_of(report.runs):
        if conclusive := item.runs.get("pass", 0) + item.runs.get("fail", 0):
            where = _on_how_many(item.nodes, len(report.nodes or ()))
            text = f"{item.check}{where}, in {count(conclusive, 'run')}"
            if item.largest > 2:
                text += f" of up to {item.largest:,} nodes"
            if item.check in floors:
                who = "its smallest " if item.largest > 2 else ""
                text += f"; {who}needed {floors[item.check].describe()}"
            yield text


def _on_how_many(tested: int, fleet: int) -> str:
    if not tested:
        return ""
    return f" on {tested:,} of {fleet:,} nodes" if fleet else f" on {count(tested, 'node')}"


def _not_tested(report: Report) -> Iterator[str]:
    yield from (
        f"{run.check}: {run.reasons[0]}" for run in report.runs if run.verdict == "skipped" and run.reasons
    )
    untested = defaultdict(list)
    for node in report.nodes or ():
        if node.status == "untested":
            untested[node.reason].append(node.name)
    for reason, names in list(untested.items())[:5]:
        yield f"{abbreviate(names)}: {reason}"
    if others := sum(map(len, list(untested.values())[5:])):
        yield f"{count(others, 'more node')}, for other reasons"
    if report.campaign and not report.campaign.done:
        if stages := [stage.name for stage in report.campaign.stages if stage.missing]:
            yield f"not yet every node in the stages {abbreviate(stages, 12)}"
    elif report.campaign:
        explained = {name for names in untested.values() for name in names}
        for stage in report.campaign.stages:
            if names := [name for name in stage.missing if name not in explained]:
                yield f"{abbreviate(names)}: not through the stage {stage.name}, or any after it"
                explained.update(names)
    elif report.nodes and all(len(run.nodes) <= 2 for run in report.runs):
        yield "no whole switch, rack or fleet: no run had more than two nodes"
    if unread := [item.name for item in report.constraints if item.status == "not-checked"]:
        yield f"{count(len(unread), 'constraint')} not checked: {abbreviate(unread)}"


def _troubles(report: Report) -> list[Trouble]:
    """Shared causes, nodes, failures with no known cause, runs with no result, and unmet constraints."""
    runs = {run.name: run for run in report.runs}
    alike: dict[object, list[tuple[ReportedCause, list[ReportedRun]]]] = defaultdict(list)
    for cause in causes_of(report):
        own = [runs[name] for name in cause.runs if name in runs]
        of_a_node = (cause.kind, cause.next, _kind_of(own[0]) if own else "")
        alike[of_a_node if cause.cause.is_a_node else id(cause)].append((cause, own))
    troubles = [_of_causes(causes) for causes in alike.values()]

    explained = {run.name for trouble in troubles for run in trouble.runs}
    others: dict[tuple[str, ...], list[ReportedRun]] = defaultdict(list)
    for run in report.runs:
        if run.name in explained or run.is_superseded:
            continue
        if run.verdict == "fail" or (run.verdict == "inconclusive" and not run.previous):
            others[run.verdict, *_kind_of(run)].append(run)
    troubles += (_of_runs(others[kind], report) for kind in sorted(others))
    for item in report.constraints:
        if item.status != "fail":
            continue
        title = f"The constraint {item.name} {item.expected} is not met"
        troubles.append(Trouble("fail", title, [item.detail], [], "Change the cluster, or the recipe."))
    return troubles


def _kind_of(run: ReportedRun) -> tuple[str, str]:
    """A finding from before there were codes is known by its words, without their numbers."""
    first = next(iter(findings(run)), ReportedFinding("note", "", "", []))
    return run.check, re.sub(r"\S*\d\S*", "", first.message) if first.code == "uncoded" else first.code


def _of_causes(causes: Sequence[tuple[ReportedCause, list[ReportedRun]]]) -> Trouble:
    first, details = causes[0][0], []
    for cause, own in causes:
        gpus = faulty_gpus(own, cause.nodes[0]) if cause.cause.is_a_node else []
        details.append(cause.message + "".join(f"; the faulty GPU is {gpu.describe()}" for gpu in gpus))
    places = first.nodes or list(map(group_name, first.groups))
    if first.kind == "path":
        title = f"The path between {' and '.join(places)} is faulty"
    elif first.groups:
        title = f"The {first.kind} of {places[0]} is faulty"
    else:
        what = "intermittent" if first.kind == "intermittent" else "faulty"
        title = f"{places[0]} is {what}" if len(causes) == 1 else f"{len(causes):,} nodes are {what}"
    runs = [run for _, own in causes for run in own]
    return Trouble("fail", f"{title} ({first.check})" if first.check else title, details, runs, first.next)


def _of_runs(runs: list[ReportedRun], report: Report) -> Trouble:
    first = runs[0]
    advice = next((finding.next for finding in findings(first) if finding.next), "")
    nodes = sorted({name for run in runs for name in run.nodes})
    details = [f"on {abbreviate(nodes, 8)}"] if nodes else [abbreviate(run.name for run in runs)]
    ending = "failed" if first.verdict == "fail" else "had no result"
    title = f"{count(len(runs), 'run')} of {first.check} {ending}"
    if report.nodes and first.verdict == "fail":
        title += ", with no known cause"
        if not report.campaign:
            advice = f"Build with --retest and this report, to tell the nodes apart. {advice}"
        elif not report.campaign.done:
            advice = "Go on with the campaign: its next step looks for the cause."
    return Trouble(first.verdict, title, details, runs, advice.strip())
