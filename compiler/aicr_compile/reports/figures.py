"""Each node's runs and figures, and the fleet's."""

from collections import defaultdict
from statistics import median

from aicr_compile.formats.report import Report, ReportedMetric, ReportedRun
from aicr_compile.reports.answer import causes_of


class Figures:
    """A check's figure is that of its smallest runs, since those say most about one node."""

    def __init__(self, report: Report) -> None:
        self.runs_of: dict[str, list[ReportedRun]] = defaultdict(list)
        self.measures: dict[str, ReportedMetric] = {}  # by check
        self._alike: dict[tuple[str, int], list[float]] = defaultdict(list)  # by check and size
        self._smallest: dict[str, int] = {}
        for run in report.runs:
            for name in run.nodes:
                self.runs_of[name].append(run)
            if (measure := run.measure) and (figure := run.figure) is not None and not run.is_superseded:
                self.measures.setdefault(run.check, measure)
                self._alike[run.check, len(run.nodes)].append(figure)
                self._smallest[run.check] = min(len(run.nodes), self._smallest.get(run.check, len(run.nodes)))
        self._blamed: dict[str, set[str]] = defaultdict(set)  # by run: the nodes that its causes lie in
        for cause in causes_of(report):
            for name in cause.runs:
                self._blamed[name].update(cause.nodes)

    def is_its_own(self, run: ReportedRun, node: str) -> bool:
        """Whether the run says something of this node: no repair since, and no cause that lies elsewhere."""
        elsewhere = run.name in self._blamed and node not in self._blamed[run.name]
        return not (run.is_superseded or elsewhere or run.misplaced or node in (run.repaired or ()))

    def of_node(self, node: str, check: str) -> float | None:
        """The median of its own runs."""
        runs = (
            run for run in self.runs_of.get(node, ()) if run.check == check and self.is_its_own(run, node)
        )
        figures = [run.figure for run in runs if len(run.nodes) == self._smallest.get(check)]
        known = [figure for figure in figures if figure is not None]
        return median(known) if known else None

    def of_fleet(self, check: str, size: int) -> float | None:
        """The median of all runs on so many nodes."""
        return median(figures) if (figures := self._alike.get((check, size))) else None

    def smallest_runs(self, check: str) -> tuple[int, list[float]]:
        """Their size, and their figures."""
        return self._smallest[check], self._alike[check, self._smallest[check]]
