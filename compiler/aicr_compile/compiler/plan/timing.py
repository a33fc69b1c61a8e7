"""How long a check may take: by its level, and as a burn-in."""

from typing import NamedTuple

from aicr_compile.compiler.catalog.parameters import Parameters
from aicr_compile.compiler.plan.qualify import QualifiedCheck
from aicr_compile.core.duration import format_duration, whole_seconds
from aicr_compile.core.errors import Problems
from aicr_compile.core.located import Located

_TO_WIND_UP = 60  # seconds, so that an iteration's own deadline comes before the whole one's


class BurnIn(NamedTuple):
    """In seconds: for how long new iterations are started, and the deadline of each."""

    duration: Located
    each: Located


def timed(
    check: QualifiedCheck, parameters: Parameters, problems: Problems
) -> tuple[QualifiedCheck, BurnIn | None]:
    """The check with its whole timeout."""
    timeout = _for_one_pass(check, parameters, problems)
    burn_in = None
    repeats = check.parts.parser.repeats and not check.parts.workload.saves_objects
    if repeats and (duration := parameters.get("duration")):
        burn_in = BurnIn(whole_seconds(duration), timeout)
        timeout = Located.of(burn_in.duration.value + timeout.value + _TO_WIND_UP, duration.at)
    return check._replace(request=check.request._replace(timeout=timeout)), burn_in


def _for_one_pass(check: QualifiedCheck, parameters: Parameters, problems: Problems) -> Located:
    request = check.request
    table = check.request.check.entry.get("timeoutBy")
    choice = parameters.require(table.string("parameter"), table.at).text if table else ""
    if not table or not (suited := table.get("values", choice)):
        return request.timeout
    if not request.timeout_is_the_recipes:
        return whole_seconds(suited)
    if request.timeout.value < whole_seconds(suited).value:
        message = (
            f"{check.name} may need {suited.text} with {table.string('parameter')}={choice}, "
            f"and this gives it {format_duration(request.timeout.value)}"
        )
        problems.warn(request.timeout.at, message)
    return request.timeout
