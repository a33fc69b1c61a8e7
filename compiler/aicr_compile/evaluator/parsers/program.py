"""What the parsers of a user's own program share: its lines, its figures, and how it ended."""

import math
from collections.abc import Iterator

from aicr_compile.evaluator.findings import (
    INCONCLUSIVE,
    Finding,
    Quote,
    log_gap,
    no_log,
    quote,
)
from aicr_compile.evaluator.parsers.ending import EndingSigns, judge_ending
from aicr_compile.evaluator.parsers.interface import Figure, Output, Reading
from aicr_compile.evaluator.parsers.lines import GAP, GATE_MARK, RUN_MARK, blocks
from aicr_compile.formats.demand import Demand, Metric

MOST_VALUES = 100_000
_ADVICE = "Read the program's log, and compare this node with the others."


class Program:
    """A parser takes `lines()`, hands back what it finds with `add` or `doubt`, and returns `reading()`."""

    def __init__(self, output: Output, demand: Demand) -> None:
        self._output = output
        self._signs = EndingSigns("the program")
        self._figures: dict[str, dict[float, Figure]] = {metric["name"]: {} for metric in demand.metrics}
        self._doubts: dict[str, Finding] = {}  # the first of each code

    def lines(self) -> Iterator[tuple[int, str]]:
        """The program's own, numbered, without colours or kubectl's prefixes."""
        if self._output.log is None:
            self.doubt(no_log())
            return
        lines = (line for block in blocks(self._output.log) for line in block.split(b"\n")[:-1])
        for number, raw in enumerate(lines, 1):
            text = raw.decode(errors="replace")
            if text == GAP:
                self.doubt(log_gap((quote(number, text),)))
            elif not text.startswith((GATE_MARK, RUN_MARK)) and not self._signs.note(
                text.strip(), quote(number, text)
            ):
                yield number, text

    def add(self, metric: Metric, written: object, said: Quote) -> None:
        """One value of a metric, as the program wrote it."""
        figures = self._figures[metric["name"]]
        value = _number(written)
        if value is None:
            message = f"{metric['name']} is given as {str(written)[:80]!r}, which is not a finite number"
            self.doubt(
                Finding("metric-unreadable", INCONCLUSIVE, message, "Check the program's output.", (said,))
            )
        elif len(figures) >= MOST_VALUES and value not in figures:
            message = "the log holds more distinct figures than the reader keeps"
            self.doubt(Finding("log-overflow", INCONCLUSIVE, message, "Print fewer."))
        else:
            statement = f"{metric['name']} is {value:.12g} {metric.get('unit', '')}".rstrip()
            figures.setdefault(value, Figure(value, statement, _ADVICE, (said,)))

    def doubt(self, finding: Finding) -> None:
        """Something that keeps the run from passing."""
        self._doubts.setdefault(finding.code, finding)

    def reading(self) -> Reading:
        """The program counts as begun once it has given a figure."""
        figures = {name: list(values.values()) for name, values in self._figures.items()}
        began = any(figures.values())
        self._signs.note_exit(self._output.exit)
        ending = judge_ending(self._signs, began=began, finished=began)
        return Reading(figures, list(self._doubts.values()), ending, self._signs.exit_status)


def _number(written: object) -> float | None:
    if isinstance(written, bool) or not isinstance(written, str | int | float):
        return None
    try:
        value = float(written)
    except (ValueError, OverflowError):
        return None
    return value if math.isfinite(value) else None
