"""Any program's text. Each metric has a `pattern`, whose first group is a figure. The worst counts."""

import re

from aicr_compile.evaluator.findings import quote
from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.formats.demand import Demand, Metric


def read(output: Output, demand: Demand) -> Reading:
    """A pattern is matched within each line."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.program import Program

    program = Program(output, demand)
    patterns = [(metric, re.compile(metric["pattern"])) for metric in demand.metrics]
    for number, text in program.lines():
        for metric, pattern in patterns:
            for match in pattern.finditer(text):
                program.add(metric, match[1], quote(number, text))
    return program.reading()


def _refuse(metric: Metric) -> str | None:
    if "pattern" not in metric or "path" in metric:
        return "it needs a `pattern`, and no `path`"
    try:
        groups = re.compile(metric["pattern"]).groups
    except (re.error, OverflowError, RecursionError) as error:
        return f"its pattern is not a regular expression: {error}"
    return None if groups else "its pattern needs a group around the figure, such as ([0-9.]+)"


PARSER = Parser(read, _refuse)
