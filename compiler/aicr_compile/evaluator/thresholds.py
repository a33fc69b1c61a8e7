"""The one comparator. It judges every threshold of every check, for `evaluate` and for the gate."""

import operator
from collections.abc import Sequence

from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, PASS, Finding, lacks
from aicr_compile.evaluator.parsers.interface import Figure, Reading
from aicr_compile.formats.demand import Demand, Limit, Metric

_FIND_IT = "Read the log, and check how the metric is found."
_HOLDS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}


def meets(value: float, symbol: str, bound: float) -> bool:
    """Whether `value SYMBOL bound` holds."""
    return bool(_HOLDS[symbol](value, bound))


def judge_thresholds(reading: Reading, demand: Demand) -> list[Finding]:
    """A finding for each threshold, but where the parser has said why its figures cannot be judged."""
    if reading.provisional:
        return []
    explained = any(finding.verdict == INCONCLUSIVE for finding in reading.findings)
    findings = []
    for limit in demand.limits:
        if figures := reading.figures.get(limit["metric"]):
            findings.append(_compare(_worst_against(limit, figures), limit))
        elif not explained:
            message = f"the output gives no figure for {limit['metric']}"
            findings.append(lacks("metric-missing", message, _FIND_IT))
    if demand.metrics and not demand.limits and not explained:
        findings.append(_measured(reading, demand.metrics[0]))
    return findings


def _measured(reading: Reading, metric: Metric) -> Finding:
    """With no floor there must still be a figure, for like runs to be compared by."""
    if not (figures := reading.figures.get(metric["name"])):
        return lacks("metric-missing", f"the output gives no figure for {metric['name']}", _FIND_IT)
    worst = _least_favourable(figures, metric.get("operator", ">="))
    return Finding("metric-measured", PASS, worst.statement, "", worst.lines)


def worst_figures(reading: Reading, demand: Demand) -> dict[str, float | None]:
    """The figure to report for each metric: the one that decides, or else the least favourable."""
    limits = {limit["metric"]: limit for limit in demand.limits}
    symbols = {metric["name"]: metric.get("operator", ">=") for metric in demand.metrics}
    worst: dict[str, float | None] = dict.fromkeys(limits)
    for name, figures in reading.figures.items():
        if not figures:
            worst[name] = None
        elif name in limits:
            worst[name] = _worst_against(limits[name], figures).value
        else:
            worst[name] = _least_favourable(figures, symbols.get(name, ">=")).value
    return worst


def _worst_against(limit: Limit, figures: Sequence[Figure]) -> Figure:
    missed = [figure for figure in figures if not meets(figure.value, limit["operator"], limit["bound"])]
    return _least_favourable(missed or figures, limit["operator"])


def _least_favourable(figures: Sequence[Figure], symbol: str) -> Figure:
    pick = max if symbol in ("<=", "<") else min
    return pick(figures, key=lambda figure: figure.value)


def _compare(figure: Figure, limit: Limit) -> Finding:
    bound = f"{limit['operator']} {limit['bound']:.12g}"
    if meets(figure.value, limit["operator"], limit["bound"]):
        return Finding("threshold-met", PASS, f"{figure.statement}, which meets {bound}", "", figure.lines)
    return Finding(
        "threshold-missed", FAIL, f"{figure.statement}, which misses {bound}", figure.advice, figure.lines
    )
