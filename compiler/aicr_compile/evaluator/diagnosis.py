"""From the verdicts of pairs to a verdict for each node. docs/fleets.md states the rules."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from aicr_compile.core.errors import abbreviate
from aicr_compile.core.located import Json
from aicr_compile.core.markup import count
from aicr_compile.evaluator.judge.model import FAIL, PASS

STATUSES = ("faulty", "suspect", "untested", "healthy")  # the worst first


def judge_nodes(
    names: Iterable[str], checks: Sequence[str], runs: Sequence[Json], excluded: Sequence[Json]
) -> list[Json]:
    reasons = {(node["name"], check): node["reason"] for node in excluded for check in node["checks"]}
    by_check = {check: _Check(run for run in runs if run["check"] == check) for check in checks}
    nodes = []
    for name in sorted(names):
        found = {check: judged.status(name, reasons.get((name, check))) for check, judged in by_check.items()}
        worst = min((status for status, _ in found.values()), key=STATUSES.index)
        reason = "; ".join(f"{check}: {why}" for check, (status, why) in found.items() if status == worst)
        nodes.append(
            {
                "name": name,
                "status": worst,
                "reason": reason,
                "checks": {check: status for check, (status, _) in found.items()},
            }
        )
    return nodes


class _Check:
    def __init__(self, runs: Iterable[Json]) -> None:
        self.partners: Mapping[str, dict[str, list[str]]] = {PASS: {}, FAIL: {}}  # one entry for each run
        for run in runs:
            if run["verdict"] in self.partners and len(run["nodes"]) == 2 and not run.get("misplaced"):
                for name, partner in (run["nodes"], run["nodes"][::-1]):
                    self.partners[run["verdict"]].setdefault(name, []).append(partner)

    def is_faulty(self, name: str) -> bool:
        passed, failed_with = self.partners[PASS], self.partners[FAIL].get(name, [])
        return (
            name not in passed and len(failed_with) >= 2 and any(partner in passed for partner in failed_with)
        )

    def status(self, name: str, left_out: str | None) -> tuple[str, str]:
        passed, failed = (self.partners[verdict].get(name, []) for verdict in (PASS, FAIL))
        if not passed and not failed:
            return "untested", f"left out: {left_out}" if left_out else "no conclusive run"
        if self.is_faulty(name):
            sound = sorted({partner for partner in failed if partner in self.partners[PASS]})
            return "faulty", f"failed all {len(failed)} runs, and {abbreviate(sound)} passed elsewhere"
        unexplained = sorted({partner for partner in failed if not self.is_faulty(partner)})
        if passed and not unexplained:
            return "healthy", f"passed {count(len(passed), 'run')}" + (
                f", and failed only with the faulty {abbreviate(sorted(set(failed)))}" if failed else ""
            )
        if passed:
            return (
                "suspect",
                f"passed {count(len(passed), 'run')}, "
                f"but failed with {abbreviate(unexplained)}, which is not known to be faulty",
            )
        why = "one run cannot say which is at fault" if len(failed) == 1 else "no partner passed elsewhere"
        return "suspect", f"failed with {abbreviate(sorted(set(failed)))}, and {why}"


def flag_outliers(runs: Sequence[Json]) -> None:
    """Marks passing runs far below their peers, by the modified z-score: a few bad runs cannot move it."""
    peers: dict[str, list[Json]] = {}
    for run in runs:
        run.pop("outlier", None)
        if run["verdict"] == PASS and run["metrics"]["busbw"] is not None:
            peers.setdefault(run["check"], []).append(run)
    for group in peers.values():
        figures = [run["metrics"]["busbw"] for run in group]
        middle = median(figures)
        spread = median(abs(figure - middle) for figure in figures) / 0.6745
        # A very even fleet has almost no spread, so a run must also be 5% down to count.
        limit = middle - max(3.5 * spread, 0.05 * middle)
        for run in group:
            if len(group) >= 5 and run["metrics"]["busbw"] < limit:
                run["outlier"] = True
                if not run.get("previous"):
                    message = f"it passed, but far below the median of its peers, {middle:.2f} GB/s"
                    run["reasons"].insert(0, message)
                    run["findings"].insert(
                        0,
                        {
                            "verdict": "note",
                            "message": message,
                            "next": "Look at these nodes' links.",
                            "lines": [],
                        },
                    )
