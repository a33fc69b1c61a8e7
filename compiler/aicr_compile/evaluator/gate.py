"""Runs in the judged container: passes the program's output on, and exits by the verdict on it."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from aicr_compile.evaluator.findings import FAIL, PASS
from aicr_compile.evaluator.judging import judge_output
from aicr_compile.evaluator.parsers.interface import Output, Parser
from aicr_compile.evaluator.parsers.lines import GATE_MARK
from aicr_compile.formats.demand import Demand

TERMINATION_LOG = "/dev/termination-log"
EXIT_CODES: dict[str, int] = {PASS: 0, FAIL: 1, "inconclusive": 3}


def _passed_on() -> Iterator[bytes]:
    while chunk := os.read(sys.stdin.fileno(), 1 << 20):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
        yield chunk


def run_gate(parser: Parser) -> int:
    """Returns the exit status."""
    output = _passed_on()
    judgement = judge_output(parser, Output(output), Demand(**json.loads(os.environ["AICR_GATE_DEMAND"])))
    for _ in output:  # A parser may stop early, and the log must still be whole.
        pass
    reasons = [finding.message for finding in judgement.findings if finding.verdict == judgement.verdict]
    text = "".join(f"{GATE_MARK} {line}\n" for line in (judgement.verdict, *reasons)).encode(errors="replace")
    sys.stdout.buffer.write(text)
    # The kubelet keeps 4096 bytes of this file in the pod's status, where log rotation cannot reach.
    with contextlib.suppress(OSError):
        Path(os.environ.get("AICR_GATE_RESULT", TERMINATION_LOG)).write_bytes(text[:4000])
    return EXIT_CODES[judgement.verdict]
