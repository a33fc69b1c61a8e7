"""What the last report says of one check, in the form that planning asks of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from aicr_compile.formats.campaign import DOUBT
from aicr_compile.formats.report import Report, ReportedCause, ReportedRun
from aicr_compile.formats.topology import Cause, Layout


class History:
    """A node that has just been repaired starts afresh, and its failures are no longer doubts."""

    def __init__(self, check: str, layout: Layout, report: Report | None, repaired: Collection[str]) -> None:
        self.check, self.layout = check, layout
        runs = [
            run for run in (report.runs if report else ()) if run.check == check and not run.is_superseded
        ]
        self._runs: dict[str, list[ReportedRun]] = defaultdict(list)
        void = set()
        for run in runs:
            if run.verdict != "pass" and any(node in repaired for node in run.nodes):
                void.add(run.name)
                continue
            for node in run.nodes:
                if node not in repaired and node not in (run.repaired or ()):
                    self._runs[node].append(run)

        def standing(found: Iterable[ReportedCause]) -> list[Cause]:
            return [item.cause for item in found if item.check == check and not void.issuperset(item.runs)]

        self.named = standing((report and report.causes) or ())
        self.doubts = standing((report and report.doubts) or ())

    def runs(self, node: str, stage: str | None = None) -> Sequence[ReportedRun]:
        """All that count for it, or those of one stage."""
        runs = self._runs.get(node, ())
        return runs if stage is None else [run for run in runs if run.stage == stage]

    def passes(self, node: str, stage: str | None = None) -> list[ReportedRun]:
        """Those of them that passed."""
        return [run for run in self.runs(node, stage) if run.verdict == "pass"]

    def probes(self, node: str) -> int:
        """How many pairs it has been in, to settle a doubt."""
        return sum(len(run.nodes) == 2 for run in self.runs(node, DOUBT))

    def partners(self, node: str, verdicts: Collection[str]) -> set[str]:
        """Those with which it has had a pair's run that ended so."""
        pairs = (run.nodes for run in self.runs(node) if len(run.nodes) == 2 and run.verdict in verdicts)
        return {name for pair in pairs for name in pair} - {node}

    def have_passed_together(self, nodes: Collection[str]) -> bool:
        """Whether one run held them all."""
        large = (run for run in self.passes(min(nodes)) if len(run.nodes) >= len(nodes))
        return any(set(run.nodes).difference(run.repaired or ()).issuperset(nodes) for run in large)
