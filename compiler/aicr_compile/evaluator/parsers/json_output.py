"""Any program's JSON. Each metric has a `path`, such as `jobs[*].read.bw`. The worst value counts."""

import json
import re
from collections.abc import Iterator
from typing import Any

from aicr_compile.evaluator.findings import INCONCLUSIVE, WHOLE_LOG, Finding, Quote, lacks, quote
from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.formats.demand import Demand, Metric

MOST_CHARACTERS = 32 << 20
_STEP = r'\.?([^.\[\]"]+)|\[(\d{1,9}|\*)\]|\["([^"]*)"\]'
_OPENING = r'\{\s*"|\[\s*\{\s*"'


def read(output: Output, demand: Demand) -> Reading:
    """The log may hold several documents, with other text around them."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.program import Program

    program, size = Program(output, demand), 0
    lines: list[str] = []
    for number, text in program.lines():
        if (size := size + len(text) + 1) <= MOST_CHARACTERS:
            lines += [""] * (number - 1 - len(lines)) + [text]
    if size > MOST_CHARACTERS:
        message = f"the log is over {MOST_CHARACTERS >> 20} MiB, which is more JSON than the reader keeps"
        program.doubt(Finding("log-overflow", INCONCLUSIVE, message, "Print less."))
    for document, said in _documents("\n".join(lines)):
        if document is None:
            message = "the log holds JSON that is cut or malformed"
            program.doubt(lacks("json-malformed", message, WHOLE_LOG, (said,)))
            continue
        for metric in demand.metrics:
            values = list(_values(document, re.findall(_STEP, metric["path"])))
            # A document that has it nowhere is about something else. One that has it in part hides some.
            for value in values if any(value is not None for value in values) else ():
                program.add(metric, value, said)
    return program.reading()


def _documents(text: str) -> Iterator[tuple[Any, Quote]]:
    """Each with its first line. One that cannot be read is None, and the last: its parts might look whole."""
    decoder, opening = json.JSONDecoder(object_pairs_hook=_without_repeats), re.compile(_OPENING)
    position, counted, number = 0, 0, 1
    while match := opening.search(text, position):
        number, counted = number + text.count("\n", counted, match.start()), match.start()
        said = quote(number, text[match.start() : match.start() + 400].partition("\n")[0])
        try:
            document, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError):
            yield None, said
            return
        yield document, said


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)


def _values(data: Any, steps: list[tuple[str, str, str]]) -> Iterator[Any]:
    """None for each place where the path breaks off."""
    if not steps:
        yield data
        return
    (key, index, quoted_key), rest = steps[0], steps[1:]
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
