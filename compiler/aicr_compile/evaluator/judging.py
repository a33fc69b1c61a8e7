"""Judges one run's output: its parser reads it, and the comparator holds it against the thresholds."""

from typing import NamedTuple

from aicr_compile.evaluator.findings import INCONCLUSIVE, Finding, led_by, overall
from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.evaluator.thresholds import judge_thresholds, worst_figures
from aicr_compile.formats.demand import Demand


class Judgement(NamedTuple):
    """The findings lead with why the run ended badly, if it did."""

    findings: list[Finding]
    metrics: dict[str, float | None]
    reading: Reading

    @property
    def verdict(self) -> str:
        """What the findings amount to."""
        return overall(self.findings)


def judge_output(parser: Parser, output: Output, demand: Demand, cause: Finding | None = None) -> Judgement:
    """`cause` is what ended the run from outside. It outranks whatever the output then said of its end."""
    reading = parser.read(output, demand)
    findings = [*reading.findings, *judge_thresholds(reading, demand)]
    cause = cause or reading.ending
    if cause and cause.verdict == INCONCLUSIVE:
        findings = [finding for finding in findings if not finding.symptom]
    return Judgement(led_by(cause, findings), worst_figures(reading, demand), reading)
