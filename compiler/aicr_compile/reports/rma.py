"""One page for the vendor who takes a node back."""

import shlex
from collections.abc import Collection, Iterator, Sequence

from msgspec import UNSET

from aicr_compile.core.markup import code, fenced, markdown, markdown_table
from aicr_compile.core.names import INSTANCE_TYPE, PRODUCT
from aicr_compile.formats.record import NodeFacts
from aicr_compile.formats.report import Report, ReportedNode, ReportedRun
from aicr_compile.reports.answer import faulty_gpus
from aicr_compile.reports.common import (
    SIMULATED,
    amount,
    figure,
    findings,
    needs,
    place_of,
    when,
    where,
    with_code,
)
from aicr_compile.reports.figures import Figures

_MOST_RUNS = 8


def failed_runs(node: ReportedNode, figures: Figures) -> list[ReportedRun]:
    """Those that count against it, the smallest first."""
    runs = (run for run in figures.runs_of[node.name] if run.verdict == "fail")
    own = [
        run for run in runs if figures.is_its_own(run, node.name) and node.checks.get(run.check) == "faulty"
    ]
    return sorted(own, key=lambda run: len(run.nodes))


def summary(
    node: ReportedNode,
    report: Report,
    figures: Figures,
    facts: NodeFacts,
    flags: Sequence[str],
    logs: Collection[str],
) -> str:
    """In Markdown. `flags` are the build's own, and `logs` the runs whose logs lie beside it."""
    runs = failed_runs(node, figures)
    parts = [
        f"# Faulty node {code(node.name)}",
        f"**{SIMULATED}**" if report.simulated else "",
        markdown(node.reason),
        "\n".join(
            f"- {name}: {code(value)}" for name, value in _identity(node, report, facts, runs) if value
        ),
        "## GPUs",
        _gpus(node, runs),
        *(["## Failed tests", *_failures(node.name, runs, figures, logs)] if runs else []),
        "## Repeat the test",
        *_repeat(node.name, runs, flags),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _identity(
    node: ReportedNode, report: Report, facts: NodeFacts, runs: Sequence[ReportedRun]
) -> Iterator[tuple[str, str]]:
    yield from (("Tested", when(report)), ("Cluster", where(report)))
    yield from ((group.label, group.value) for group in report.groups or () if node.name in group.nodes)
    yield "Type", ", ".join(filter(None, map(facts.labels.get, (INSTANCE_TYPE, PRODUCT))))
    yield from (("OS", facts.os_image), ("Kernel", facts.kernel_version), ("Kubelet", facts.kubelet_version))
    yield "NCCL", ", ".join(sorted({run.nccl_version for run in runs if run.nccl_version}))
    yield "Images", ", ".join(sorted({image for run in runs for image in run.images or ()}))


def _gpus(node: ReportedNode, runs: Sequence[ReportedRun]) -> str:
    faulty = faulty_gpus(runs, node.name)
    blamed = {gpu.uuid or gpu.bus_id for gpu in faulty} - {UNSET}
    rows = [
        (
            ("?" if gpu.index is UNSET else str(gpu.index))
            + (" **faulty**" if {gpu.uuid, gpu.bus_id} & blamed else ""),
            *(code(value or "-") for value in (gpu.serial, gpu.uuid, gpu.bus_id, gpu.vbios, gpu.driver)),
        )
        for gpu in node.gpus or faulty
    ]
    header = ("GPU", "Serial", "UUID", "Bus", "VBIOS", "Driver")
    return markdown_table(header, rows) if rows else "No run listed this node's GPUs."


def _failures(
    node: str, runs: Sequence[ReportedRun], figures: Figures, logs: Collection[str]
) -> Iterator[str]:
    rows = [
        (
            code(run.check),
            ", ".join(code(name) for name in run.nodes[:3] if name != node) or "alone",
            markdown(figure(run)),
            markdown(amount(figures.of_fleet(run.check, len(run.nodes)), run.measure.unit))
            if run.measure
            else "-",
            code(needs(run)),
            code(f"logs/{run.namespace}") if run.name in logs else "not at hand",
        )
        for run in runs[:_MOST_RUNS]
    ]
    yield markdown_table(("Test", "With", "Measured", "Fleet's median", "Needs", "Log"), rows)
    if len(runs) > _MOST_RUNS:
        yield f"{len(runs) - _MOST_RUNS} more failed."
    for run in _first_of_each_check(runs):
        if not (found := findings(run)):
            continue
        finding = found[0]
        yield f"{markdown(with_code(finding))}. {markdown(finding.next)}".strip()
        quotes = [f"{place_of(quote)}: {quote.text}" for quote in finding.lines[:3]]
        yield fenced("\n".join(quotes)) if quotes else ""


def _first_of_each_check(runs: Sequence[ReportedRun]) -> list[ReportedRun]:
    return list({run.check: run for run in reversed(runs)}.values())


def _repeat(node: str, runs: Sequence[ReportedRun], flags: Sequence[str]) -> Iterator[str]:
    if not runs:
        yield fenced(
            shlex.join(["kubectl", "get", "node", node, "-o", "jsonpath={.status.allocatable}"]), "sh"
        )
        return
    commands = []
    for run in _first_of_each_check(runs):
        named = [word for name in run.nodes for word in ("--node", name)]
        build = ["aicr-compile", "build", "--recipe", "recipe.yaml", "--only", run.check, *named, *flags]
        commands += [shlex.join([*build, "-o", "again"]), "aicr-compile run again --evidence evidence"]
    yield "From this folder. Add any `--data` and image flags that the first build had."
    yield fenced("\n".join(commands), "sh")
