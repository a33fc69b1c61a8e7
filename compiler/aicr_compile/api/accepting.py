"""`accept`: builds, runs and evaluates a campaign until it is done. Its folder is all its memory."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.evaluating import judge_bundle
from aicr_compile.api.inputs import Inputs
from aicr_compile.api.patches import write_patches
from aicr_compile.api.rma import write_rma
from aicr_compile.api.running import RunRequest, attempts_on_file, carry_out, find_resumption
from aicr_compile.api.steps import describe_step
from aicr_compile.applier.driver import Listener
from aicr_compile.applier.inventory import take_inventory
from aicr_compile.applier.runner import RunOptions
from aicr_compile.applier.session import Interrupted, Session
from aicr_compile.compiler.pipeline import compile_sources
from aicr_compile.compiler.plan.campaign.planner import NoNextStep
from aicr_compile.compiler.plan.inventory import GPU_RESOURCE
from aicr_compile.core.errors import Diagnostic, InputError, abbreviate, input_error
from aicr_compile.core.files import os_error, write_atomically
from aicr_compile.core.names import GPU
from aicr_compile.evaluator.evaluate import Evaluation, Rules
from aicr_compile.evaluator.quarantine import quarantine_files
from aicr_compile.formats.bundle import INDEX, Bundle
from aicr_compile.formats.files import read_sweep_report
from aicr_compile.formats.report import Report
from aicr_compile.formats.stored import StoredBundle
from aicr_compile.formats.writing import write_bundle
from aicr_compile.reports import render

_PATCHES = "quarantine"
_REPORTS = {"json": "report.json", "html": "report.html"}
_RMA = "rma"
_LOCK = ".lock"


class Acceptance(NamedTuple):
    """Everything that one `accept` is asked to do, and how it tells of it."""

    inputs: Inputs
    folder: Path
    options: RunOptions
    session: Session
    watch: Callable[[Bundle, Path], AbstractContextManager[Listener]]  # given a step's bundle and evidence


class Ending(NamedTuple):
    """Where the campaign stands."""

    report: Report | None  # none before the first step has ended
    stopped_by: NoNextStep | None = None
    problems: Sequence[str] = ()  # why a step is left for the next `accept`


class _Step(NamedTuple):
    """A step has ended once it has a report."""

    folder: Path

    @property
    def bundle(self) -> Path:
        return self.folder / "bundle"

    @property
    def evidence(self) -> Path:
        return self.folder / "evidence"

    @property
    def report(self) -> Path:
        return self.folder / "report.json"

    def bundle_if_begun(self) -> StoredBundle | None:
        """It has begun if it has results to keep, or a killed process may have left runs on the cluster."""
        if not (self.bundle / INDEX).is_file() or not self.evidence.is_dir():
            return None
        bundle = StoredBundle(self.bundle)
        attempts = attempts_on_file(bundle.index, self.evidence)
        if attempts and (not attempts[-1].ended_at or find_resumption(bundle.index, self.evidence).settled):
            return bundle
        return None


def accept(task: Acceptance) -> Ending:
    """Goes on from wherever the folder shows that it stopped."""
    with _held(task.folder):
        number = 1
        while _step(task, number).report.is_file():
            number += 1
        repaired = list(task.inputs.repaired)
        said = set[Diagnostic]()
        while True:
            step = _step(task, number)
            before = _step(task, number - 1).report if number > 1 else None
            bundle = step.bundle_if_begun()
            if not bundle:
                try:
                    _build(task, replace(task.inputs, previous=before, repaired=repaired), step, said)
                except NoNextStep as stop:
                    return Ending(_look_back(task, number - 1), stopped_by=stop)
                repaired = []
                bundle = StoredBundle(step.bundle)
            evaluation, problems = _carry_out(
                task, step, bundle, read_sweep_report(before) if before else None
            )
            _publish(task, evaluation, bundle)
            if problems:
                return Ending(evaluation.report, problems=problems)
            write_atomically(step.report, render(evaluation.report, "json").encode())
            if evaluation.report.campaign and evaluation.report.campaign.done and not repaired:
                return Ending(evaluation.report)
            number += 1


def _step(task: Acceptance, number: int) -> _Step:
    return _Step(task.folder / f"step-{number:02}")


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """The system drops the lock when the process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        present = [path.name for path in folder.iterdir()]
        if present and _LOCK not in present and "step-01" not in present:
            message = f"{folder} holds {abbreviate(sorted(present))}, and is not a campaign's folder"
            raise input_error("--dir", message, "name a new or an empty folder")
        lock = os.open(folder / _LOCK, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o644)
    except OSError as error:
        raise os_error(folder, "keep the campaign here", error) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise input_error("--dir", f"another `accept` is at work in {folder}") from None
        yield
    finally:
        os.close(lock)


def _build(task: Acceptance, inputs: Inputs, step: _Step, said: set[Diagnostic]) -> None:
    """From the nodes as they are now, unless the user brought an inventory."""
    if not inputs.inventory:
        nodes = take_inventory(task.session.kube, inputs.parameters.get(GPU_RESOURCE, GPU))
        inputs = replace(inputs, inventory=task.folder / "inventory.json")
        write_atomically(task.folder / "inventory.json", json.dumps(nodes, indent=1, sort_keys=True).encode())
    compiled = compile_sources(options_of(inputs), sources_of(inputs))
    for remark in compiled.problems.remarks:
        if remark in said:
            continue
        said.add(remark)
        task.session.say(str(remark))
    task.session.say(describe_step(compiled.plan))
    write_bundle(compiled.files(), step.bundle)


def _carry_out(
    task: Acceptance, step: _Step, bundle: StoredBundle, previous: Report | None
) -> tuple[Evaluation, Sequence[str]]:
    """Runs what is left of a step, and judges it. With that comes why it is not over, if it is not."""
    campaign = bundle.index.sweep.campaign if bundle.index.sweep else None
    if not campaign or campaign.name != task.inputs.campaign:
        raise input_error("--dir", f"{step.bundle} is not a step of the campaign {task.inputs.campaign!r}")
    if task.session.stop.is_set():
        raise Interrupted
    resumption = None
    if step.evidence.is_dir() and attempts_on_file(bundle.index, step.evidence):
        resumption = find_resumption(bundle.index, step.evidence)
        task.session.say(f"going on with step {campaign.step}: {len(resumption.settled):,} runs are settled")
    request = RunRequest(
        bundle, step.evidence, task.options, resumption, (previous and previous.cluster) or None
    )
    with task.watch(bundle.index, step.evidence) as listener:
        _, outcome = carry_out(lambda: task.session, request, listener)
    evaluation = _judge(task, step, bundle, previous)
    # One dead node must not stop a delivery. Held GPUs must, and so must a cluster on which nothing works.
    nothing_works = not any(run.verdict in ("pass", "fail") for run in evaluation.report.runs)
    if outcome.cut_short or outcome.needs_a_look or nothing_works:
        return evaluation, outcome.problems_to_say() or ["no run passed or failed"]
    for problem in outcome.problems_to_say():
        task.session.say(f"warning: {problem}")
    return evaluation, ()


def _judge(task: Acceptance, step: _Step, bundle: StoredBundle, previous: Report | None) -> Evaluation:
    return judge_bundle(bundle.index, step.evidence, Rules(previous=previous, strict=task.inputs.strict))


def _look_back(task: Acceptance, number: int) -> Report | None:
    """The campaign as of the step of that number, judged from its evidence."""
    if not number:
        return None
    step = _step(task, number)
    bundle = StoredBundle(step.bundle)
    previous = read_sweep_report(_step(task, number - 1).report) if number > 1 else None
    evaluation = _judge(task, step, bundle, previous)
    _publish(task, evaluation, bundle)
    return evaluation.report


def _publish(task: Acceptance, evaluation: Evaluation, bundle: StoredBundle) -> None:
    """After every step, so that the folder never shows a verdict that has been overtaken."""
    for form, name in _REPORTS.items():
        write_atomically(task.folder / name, render(evaluation.report, form).encode())
    write_patches(quarantine_files(evaluation, bundle.index), task.folder / _PATCHES)
    try:
        write_rma(evaluation, bundle, sorted(task.folder.glob("step-*/evidence")), task.folder / _RMA)
    except InputError as error:  # A summary that someone has edited must not stop the campaign.
        task.session.say(f"warning: {_RMA}/ is not up to date: {error.diagnostics[0].message}")
