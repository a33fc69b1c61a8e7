"""Runs in the launcher pod: passes mpirun's output on, and exits by the verdict on it."""

import contextlib
import json
import os
import sys
import types
from collections.abc import Iterator
from pathlib import Path

if not __package__:  # Started as a script from a mounted ConfigMap: make that folder a package.
    __package__ = "judge"
    sys.modules[__package__] = types.ModuleType(__package__)
    sys.modules[__package__].__path__ = [str(Path(__file__).parent)]

from .model import FAIL, PASS, Demand
from .reader import GATE_MARK
from .verdict import judge_log

TERMINATION_LOG = "/dev/termination-log"


def _passed_on() -> Iterator[bytes]:
    while chunk := os.read(sys.stdin.fileno(), 1 << 20):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
        yield chunk


def main() -> int:
    judgement = judge_log(_passed_on(), Demand(**json.loads(os.environ["AICR_GATE_DEMAND"])))
    reasons = [finding.message for finding in judgement.findings if finding.verdict == judgement.verdict]
    text = "".join(f"{GATE_MARK} {line}\n" for line in (judgement.verdict, *reasons)).encode(errors="replace")
    sys.stdout.buffer.write(text)
    # The kubelet keeps 4096 bytes of this file in the pod's status, where log rotation cannot reach.
    with contextlib.suppress(OSError):
        Path(os.environ.get("AICR_GATE_RESULT", TERMINATION_LOG)).write_bytes(text[:4000])
    return {PASS: 0, FAIL: 1}.get(judgement.verdict, 3)


if __name__ == "__main__":
    sys.exit(main())
