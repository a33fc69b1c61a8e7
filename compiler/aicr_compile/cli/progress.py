"""Shows how `run` and `collect` are getting on, and judges each run as its evidence is saved."""

import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from aicr_compile.applier.driver import Counts
from aicr_compile.cli.output import say
from aicr_compile.core.duration import format_duration
from aicr_compile.core.markup import printable
from aicr_compile.evaluator.evidence import read_evidence
from aicr_compile.evaluator.rounds import with_tolerance
from aicr_compile.evaluator.runs import judge_run
from aicr_compile.formats.bundle import Bundle, RunSpec
from aicr_compile.reports.common import figure

if TYPE_CHECKING:
    from rich.live import Live

_SUMMARY_SECONDS = 60
_COLOURS = {"fail": "bold red", "inconclusive": "yellow"}


class Progress:
    """On a terminal, a live view under the failures. Elsewhere, a line for each run and a summary."""

    def __init__(self, bundle: Bundle, evidence: Path, tolerance: float | None, verbose: bool) -> None:
        self._bundle = bundle
        self._evidence = evidence
        self._tolerance = tolerance
        self._verbose = verbose
        self._verdicts: Counter[str] = Counter(dict.fromkeys(("pass", "fail", "inconclusive"), 0))
        self._summed_up_at = time.monotonic()
        self._judge = ThreadPoolExecutor(1)  # A long log must not keep the applier waiting.
        self._live: Live | None = None

    def __enter__(self) -> "Progress":
        if sys.stderr and sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, highlight=False, markup=False, emoji=False)
            if console.is_interactive:
                self._live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)
                self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._judge.shutdown()
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def changed(self, run: RunSpec, state: str) -> None:
        """Only with --verbose."""
        if self._verbose:
            say(f"{run.name}: {state}")

    def saved(self, run: RunSpec) -> None:
        """Judges it by itself. The report, which also sees the other runs, has the last word."""
        self._judge.submit(self._tell_verdict, run)

    def counted(self, counts: Counts) -> None:
        """Redraws the view; or, now and then, prints it as a line."""
        if self._live:
            self._draw(self._live, counts)
        elif time.monotonic() - self._summed_up_at > _SUMMARY_SECONDS:
            self._summed_up_at = time.monotonic()
            say(self._summary(counts))

    def _tell_verdict(self, run: RunSpec) -> None:
        evidence = read_evidence(self._evidence / run.namespace, run.namespace)
        run = replace(run, thresholds=with_tolerance(run.thresholds, self._tolerance))
        entry = judge_run(self._bundle, run, evidence).entry
        self._verdicts[entry.verdict] += 1
        why = figure(entry) if entry.verdict == "pass" else entry.findings[0].message
        line = f"{entry.verdict.upper():<12} {run.name}: {' '.join(why.split())}".removesuffix(": -")
        if not self._live:
            say(line)
        elif entry.verdict != "pass" or self._verbose:
            with suppress(OSError):
                self._live.console.print(printable(line), style=_COLOURS.get(entry.verdict))

    def _summary(self, counts: Counts) -> str:
        verdicts = ", ".join(f"{number:,} {verdict}" for verdict, number in self._verdicts.items() if number)
        parts = [
            f"{counts.done:,} done" + (f" ({verdicts})" if verdicts else ""),
            f"{counts.running:,} running",
        ]
        parts += [f"{counts.queued:,} queued"] if counts.queued else []
        parts.append(f"{counts.waiting:,} waiting")
        if counts.seconds_left:
            parts.append(f"about {format_duration(counts.seconds_left)} left")
        return ", ".join(parts)

    def _draw(self, live: "Live", counts: Counts) -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar

        total = counts.done + counts.running + counts.queued + counts.waiting
        with suppress(OSError):  # A closed terminal must not stop a teardown.
            live.update(Group(self._summary(counts), ProgressBar(total, counts.done, width=60)), refresh=True)
