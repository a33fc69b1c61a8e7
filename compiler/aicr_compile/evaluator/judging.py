"""Judges one run's output: its parser reads it, and the comparator holds it against the thresholds."""

from collections.abc import Sequence
from typing import NamedTuple

from aicr_compile.evaluator.findings import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    THIS_RUNS_LOG,
    WHOLE_LOG,
    Finding,
    Quote,
    lacks,
    led_by,
    overall,
)
from aicr_compile.evaluator.iterations import Iterations, Mark
from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.evaluator.thresholds import judge_thresholds, worst_figures
from aicr_compile.formats.demand import BURN_IN_SECONDS, Demand

MOST_ITERATIONS = 100_000


class Iteration(NamedTuple):
    """One round of a burn-in."""

    start: Mark
    verdict: str
    figure: float | None  # for the check's first threshold


class Judgement(NamedTuple):
    """The findings lead with why the run ended badly, if it did. Of a burn-in, they are its worst round's."""

    findings: list[Finding]
    metrics: dict[str, float | None]
    reading: Reading
    iterations: Sequence[Iteration] = ()

    @property
    def verdict(self) -> str:
        """What the findings amount to."""
        return overall(self.findings)


def judge_output(parser: Parser, output: Output, demand: Demand, cause: Finding | None = None) -> Judgement:
    """`cause` is what ended the run from outside. It outranks whatever the output then said of its end."""
    if output.log is None or not parser.repeats:
        return _led_by(cause, _judge_once(parser, output, demand))
    split = Iterations(output.log)
    rounds: list[Iteration] = []
    worst: Judgement | None = None
    for start, lines_before, log in split:
        judgement = _judge_once(parser, output._replace(log=log, exit=None if start else output.exit), demand)
        if start:
            judgement = _placed(judgement, start, lines_before)
            if len(rounds) < MOST_ITERATIONS:
                rounds.append(Iteration(start, judgement.verdict, _figure(judgement, demand)))
        # Before the first iteration there is nothing, unless the log has lost its start.
        replaces_nothing = len(rounds) == 1 and worst and worst.verdict != FAIL
        if not worst or replaces_nothing or _badness(judgement, demand) > _badness(worst, demand):
            worst = judgement
    assert worst
    if rounds or demand.setting(BURN_IN_SECONDS):
        length = _length(rounds, split.end, int(demand.setting(BURN_IN_SECONDS) or 0))
        # It stops at the first iteration that breaks.
        about = [length] if worst.verdict == PASS or length.verdict == PASS else []
        worst = worst._replace(findings=[*worst.findings, *about], iterations=rounds)
    return _led_by(cause, worst)


def _judge_once(parser: Parser, output: Output, demand: Demand) -> Judgement:
    reading = parser.read(output, demand)
    findings = [*reading.findings, *judge_thresholds(reading, demand)]
    return Judgement(_after(reading.ending, findings), worst_figures(reading, demand), reading)


def _after(cause: Finding | None, findings: list[Finding]) -> list[Finding]:
    if cause and cause.verdict == INCONCLUSIVE:
        findings = [finding for finding in findings if not finding.symptom]
    return led_by(cause, findings)


def _led_by(cause: Finding | None, judgement: Judgement) -> Judgement:
    if not cause:
        return judgement
    return judgement._replace(
        findings=_after(cause, judgement.findings[1 if judgement.reading.ending else 0 :])
    )


def _placed(judgement: Judgement, start: Mark, lines_before: int) -> Judgement:
    """Its findings say which iteration they are of, and number their lines as the whole log does."""
    findings = [
        finding._replace(
            message=f"in iteration {start.number}, after {start.seconds} s: {finding.message}",
            lines=tuple(Quote(said.line + lines_before, said.text) for said in finding.lines),
        )
        for finding in judgement.findings
    ]
    return judgement._replace(findings=findings)


def _figure(judgement: Judgement, demand: Demand) -> float | None:
    return judgement.metrics.get(demand.limits[0]["metric"]) if demand.limits else None


def _badness(judgement: Judgement, demand: Demand) -> tuple[int, float]:
    """Of two that fail the first counts, and of two that pass the one with the poorer figure."""
    if judgement.verdict != PASS:
        return (2 if judgement.verdict == FAIL else 1), 0
    more_is_worse = bool(demand.limits) and demand.limits[0]["operator"].startswith("<")
    return 0, (_figure(judgement, demand) or 0) * (1 if more_is_worse else -1)


def _length(rounds: Sequence[Iteration], end: Mark | None, wanted: int) -> Finding:
    if not end or [item.start.number for item in rounds] != list(
        range(1, min(end.number, MOST_ITERATIONS + 1) + 1)
    ):
        return lacks(
            "burn-in-short", "the log does not show every iteration of a burn-in, and its end", WHOLE_LOG
        )
    if end.seconds < wanted:
        message = f"the burn-in lasted {end.seconds} s, not {wanted}"
        return Finding("burn-in-short", INCONCLUSIVE, message, THIS_RUNS_LOG)
    return Finding(
        "burn-in-complete", PASS, f"the burn-in ran {end.number} iteration(s), for {end.seconds} s"
    )
