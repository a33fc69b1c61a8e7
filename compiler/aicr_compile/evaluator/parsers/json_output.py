"""Any program's JSON. Each metric has a `path`, such as `jobs[*].read.bw`. The worst value counts."""

import re
from collections.abc import Iterator
from typing import Any

from aicr_compile.evaluator.findings import INCONCLUSIVE, WHOLE_LOG, Finding, lacks
from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.formats.demand import Demand, Metric

MOST_CHARACTERS = 32 << 20
_STEP = r'\.?([^.\[\]"]+)|\[(\d{1,9}|\*)\]|\["([^"]*)"\]'


def read(output: Output, demand: Demand) -> Reading:
    """The log may hold several documents, with other text around them."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.documents import documents
    from aicr_compile.evaluator.parsers.program import Program

    program = Program(output, demand)
    size = 0
    lines: list[str] = []
    for number, text in program.lines():
        if (size := size + len(text) + 1) <= MOST_CHARACTERS:
            lines += [""] * (number - 1 - len(lines)) + [text]
    if size > MOST_CHARACTERS:
        message = f"the log is over {MOST_CHARACTERS >> 20} MiB, which is more JSON than the reader keeps"
        program.doubt(Finding("log-overflow", INCONCLUSIVE, message, "Print less."))
    for document, said, _, _ in documents("\n".join(lines)):
        if document is None:
            message = "the log holds JSON that is cut or malformed"
            program.doubt(lacks("json-malformed", message, WHOLE_LOG, (said,)))
            continue
        for metric in demand.metrics:
            values = list(_values(document, re.findall(_STEP, metric["path"])))
            # A document that has it nowhere is about something else. One that has it in part hides some.
            if any(value is not None for value in values):
                for value in values:
                    program.add(metric, value, said)
    return program.reading()


def _values(data: Any, steps: list[tuple[str, str, str]]) -> Iterator[Any]:
    """None for each place where the path breaks off."""
    if not steps:
        yield data
        return
    key, index, quoted_key = steps[0]
    rest = steps[1:]
    if index == "*" and isinstance(data, list | dict):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item, rest)
    elif index.isdigit() and isinstance(data, list) and int(index) < len(data):
        yield from _values(data[int(index)], rest)
    elif not index and isinstance(data, dict):
        yield from _values(data.get(key or quoted_key), rest)
    else:
        yield None


def _refuse(metric: Metric) -> str | None:
    if "path" not in metric or "pattern" in metric:
        return "it needs a `path`, and no `pattern`"
    if re.sub(_STEP, "", metric["path"]) or metric["path"].startswith("$"):
        return 'its path is not one such as jobs[*].read.bw or totals["p99.9"]'
    return None


PARSER = Parser(read, _refuse)
