"""Finds a check's workload, parser and scope, and refuses a check whose parts do not fit together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.plan.traits import WorkloadTraits
from aicr_compile.compiler.sources import ParserFacts
from aicr_compile.core.errors import Problems, input_error, suggest


class Parts(NamedTuple):
    """What a check is made of, with the defaults filled in."""

    workload: WorkloadTraits
    parser: ParserFacts
    scope: str
    collective: str | None  # the NCCL collective that its log must prove


def find_parts(
    check: Check, workloads: Mapping[str, WorkloadTraits], parsers: Mapping[str, ParserFacts]
) -> Parts:
    """Raises InputError, with every misfit."""
    if check.workload not in workloads:
        raise input_error(
            check.at("workload").at,
            f"unknown workload {check.workload!r}",
            suggest(check.workload, workloads),
        )
    if check.parser not in parsers:
        message = f"unknown parser {check.parser!r}" if check.parser else f"{check.name} needs a `parser`"
        raise input_error(check.at("parser").at, message, suggest(check.parser, parsers))
    problems = Problems()
    workload = workloads[check.workload]
    parser = parsers[check.parser]
    scope = check.scope or next(iter(workload.scopes))
    if scope not in workload.scopes:
        message = f"a {check.workload} workload cannot have the scope {scope!r}"
        problems.error(check.at("scope").at, message, suggest(scope, workload.scopes))
    if ([parser.needs_objects] if parser.needs_objects else []) != list(workload.saves_objects):
        message = f"the {check.parser} parser cannot read what a {check.workload} workload leaves"
        problems.error(check.at("parser").at, message)
    if parser.needs_metrics and not check.metrics:
        problems.error(check.entry.at, f"a check with the {check.parser} parser needs `metrics`")
    if (within := check.entry.get("withinNode")) and scope != "node":
        problems.error(within.at, "`withinNode` needs the scope `node`")
    check.refuse_metrics(parser.refuse, problems)
    runs_collective = parser.runs_collective(check.metrics)
    stated = check.entry.get("collective") or check.entry.get("transport") or within
    if stated and not runs_collective:
        problems.error(
            stated.at, f"the {check.parser} parser proves no collective or transport of {check.name}"
        )
    problems.stop_on_errors()
    return Parts(workload, parser, scope, check.collective if runs_collective else None)


def refuse_shared_short_names(checks: Sequence[Check], problems: Problems) -> None:
    """A short name goes into the names of runs, and so of their folders."""
    owners: dict[str, Check] = {}
    for check in checks:
        if (other := owners.setdefault(check.short_name, check)) is not check:
            message = f"{check.name} and {other.name} have one shortName, {check.short_name!r}"
            problems.error(
                check.at("shortName").at, message, f"change one; the other is at {other.at('shortName').at}"
            )
