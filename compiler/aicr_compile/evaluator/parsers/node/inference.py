"""Reads aiperf's export. aiperf exits with 0 though requests fail, and measures only the others."""

import math
import re
from collections.abc import Iterator
from typing import Any

from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, PASS, WHOLE_LOG, Finding, Quote, lacks
from aicr_compile.evaluator.parsers.documents import documents, items, part, words
from aicr_compile.evaluator.parsers.interface import Figure, Output, Reading
from aicr_compile.evaluator.parsers.transcript import Transcript
from aicr_compile.formats.demand import Demand

# By metric: its field, which of that field's figures, its unit there and here, and what to call it.
_FIELDS = {
    "inference-throughput": ("output_token_throughput", "avg", "tokens/sec", "tokens/s", "the throughput"),
    "inference-ttft-p99": ("time_to_first_token", "p99", "ms", "ms", "the p99 time to first token"),
}
_BETWEEN_MARKS = re.compile(r"===AIPERF-RESULT===(.*?)(?:===AIPERF-RESULT===|\Z)", re.DOTALL)
_ALL_FAILED = re.compile(r"All (\d+) inference request\(s\) failed")
_CLIENT = re.compile(r"aicr-inference: (no model: |no server: |the benchmark passed its deadline)(.*)")
_BEGAN = "aicr-inference: the benchmark begins"
_UNREACHABLE = re.compile("ClientConnector|Cannot connect to host")
_SERVER_LOG = "Read the server's log, which lies beside this one."
_SLOW = "Check the node's GPUs with gpu-health, and that nothing else uses its CPUs."
_RETOKENISED = 0.95  # A client that counts an answer's tokens by itself may find a few less.


def read_inference(output: Output, demand: Demand) -> Reading:
    """Every export in it is judged."""
    transcript = Transcript(output, "aiperf")
    figures = {name: list[Figure]() for name in _FIELDS}
    exports = list(_exports(transcript))
    has_served = _BEGAN in transcript.text or not _UNREACHABLE.search(transcript.text)
    for export, said in exports:
        findings = list(_judge_requests(export, demand, (said,)))
        for name, figure in _figures(export, (said,)).items():
            figures[name] += [figure] if figure else []
            if not figure and not findings:
                field, which, unit, *_ = _FIELDS[name]
                message = f"the export has no {field}.{which} in {unit}"
                findings.append(lacks("metric-missing", message, "Check the version of aiperf.", (said,)))
        answered = Finding("requests-answered", PASS, "every request was answered at full length")
        for finding in findings or [answered]:
            transcript.add(
                finding
                if has_served or _number(export, "request_count", "avg")
                else _without_a_server(finding)
            )
    if all_failed := _ALL_FAILED.search(transcript.text):
        message = f"all {all_failed[1]} requests failed"
        lines = transcript.line_at(all_failed.start())
        finding = Finding("requests-failed", FAIL, message, _SERVER_LOG, lines, symptom=True)
        transcript.add(finding if has_served else _without_a_server(finding))
    stop = _clients_word(transcript)
    transcript.add(stop)
    reading = transcript.reading(bool(exports or all_failed or stop), figures=figures)
    if stop and stop.verdict == FAIL:
        reading = reading._replace(
            ending=stop, findings=[item for item in reading.findings if item is not stop]
        )
    # A figure of short, few or failed answers says nothing of the node.
    return reading._replace(provisional=transcript.has(FAIL, INCONCLUSIVE))


def _without_a_server(finding: Finding) -> Finding:
    """For a run that never reached its server."""
    if finding.verdict != FAIL:
        return finding
    return Finding(
        "server-not-ready",
        INCONCLUSIVE,
        f"no server was there: {finding.message}",
        _SERVER_LOG,
        finding.lines,
    )


def _exports(transcript: Transcript) -> Iterator[tuple[Any, Quote]]:
    """Where our client has marked them, nothing else is read: aiperf's log quotes scraps of JSON."""
    text = transcript.text
    marked = [match.span(1) for match in _BETWEEN_MARKS.finditer(text)]
    for start, end in marked or ([] if "aicr-inference: " in text else [(0, len(text))]):
        for document in documents(text[start:end]):
            (said,) = transcript.line_at(start + document.start)
            if document.data is None:
                transcript.add(lacks("json-malformed", "the export is cut or malformed", WHOLE_LOG, (said,)))
            elif part(document.data, "input_config") or part(document.data, "aiperf_version"):
                transcript.take(start + document.start, start + document.end)
                yield document.data, said


def _clients_word(transcript: Transcript) -> Finding | None:
    if not (match := _CLIENT.search(transcript.text)):
        return None
    lines = transcript.line_at(match.start())
    why = words(match[2])
    if match[1] == "no model: ":
        return Finding("model-missing", INCONCLUSIVE, f"the model could not be had: {why}", "", lines)
    if match[1] == "no server: ":
        return Finding(
            "server-not-ready", INCONCLUSIVE, f"the server did not serve: {why}", _SERVER_LOG, lines
        )
    return Finding(
        "deadline-passed", FAIL, f"aiperf did not finish before its deadline {why}", _SERVER_LOG, lines
    )


def _judge_requests(export: Any, demand: Demand, lines: tuple[Quote, ...]) -> Iterator[Finding]:
    """Nothing, if all is well."""
    answered = _number(export, "request_count", "avg") or 0
    errors = items(export, "error_summary")
    failed = max(
        _number(export, "error_request_count", "avg") or 0, sum(_number(e, "count") or 1 for e in errors)
    )
    asked, length = _load(export)
    cancelled = part(export, "was_cancelled") is not False
    if failed and part(export, "was_cancelled") is not True:  # To cancel a run fails what was in flight.
        why = words(part(errors[0], "error_details", "message")) if errors else ""
        message = f"{failed:g} of {failed + answered:g} requests failed" + (f": {why}" if why else "")
        yield Finding("requests-failed", FAIL, message, _SERVER_LOG, lines, symptom=True)
    elif cancelled or part(export, "is_complete") is False or not asked or answered != asked:
        message = f"the run is not known to be whole: {answered:g} of {asked or 'its'} requests were answered"
        yield Finding("benchmark-cut-short", INCONCLUSIVE, message, "Run it again.", lines)
    for name, found in (("requestCount", asked), ("outputTokens", length)):
        if found and (wanted := demand.setting(name)) and wanted != found:
            message = f"the export is of another workload: its {name} is {found}, not {wanted}"
            yield Finding("other-workload", INCONCLUSIVE, message, "Check that it is this run's.", lines)
    shortest = _number(export, "output_sequence_length", "min")
    mismatched = bool(_number(export, "osl_mismatch_count", "avg"))
    if answered and not (length and shortest and shortest >= length * (1 if mismatched else _RETOKENISED)):
        message = (
            f"not every answer has its full length: the shortest has {shortest or 0:g} of {length} tokens"
        )
        yield Finding(
            "answers-short", INCONCLUSIVE, message, "Check that the server honours ignore_eos.", lines
        )


def _load(export: Any) -> tuple[int, int]:
    """How many requests were to be measured, and the length of each answer. Zero where it does not say."""
    config = part(export, "input_config")
    phases = [
        phase
        for phase in items(config, "phases")
        if "warmup" not in (part(phase, "kind"), part(phase, "name"))
    ]
    asked = sum(_number(phase, "requests") or 0 for phase in phases) or _number(
        config, "loadgen", "request_count"
    )
    lengths = (_number(dataset, "prompts", "osl", "mean") for dataset in items(config, "datasets"))
    length = next(filter(None, lengths), None) or _number(config, "input", "prompt", "output_tokens", "mean")
    return int(asked or 0), int(length or 0)


def _figures(export: Any, lines: tuple[Quote, ...]) -> dict[str, Figure | None]:
    found: dict[str, Figure | None] = dict.fromkeys(_FIELDS)
    for name, (field, which, their_unit, unit, title) in _FIELDS.items():
        if (value := _number(export, field, which)) and part(export, field, "unit") == their_unit:
            found[name] = Figure(value, f"{title} is {value:,.1f} {unit}", _SLOW, lines)
    return found


def _number(data: Any, *keys: str) -> float | None:
    value = part(data, *keys)
    return (
        float(value) if type(value) in (int, float) and 0 <= value < 1e15 and math.isfinite(value) else None
    )
