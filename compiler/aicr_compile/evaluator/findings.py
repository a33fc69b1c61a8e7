"""What the evaluator says of a run."""

from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

from aicr_compile.evaluator.codes import Code

PASS: Final = "pass"
FAIL: Final = "fail"
INCONCLUSIVE: Final = "inconclusive"
NOTE: Final = "note"
WHOLE_LOG = (
    "Save the launcher's whole log; `kubectl logs` returns only what the kubelet has not rotated away."
)
THIS_RUNS_LOG = "Check that it is this run's log."


class Quote(NamedTuple):
    """A line of a log, by its number."""

    line: int
    text: str
    node: str = ""  # whose pod it names, where the evidence tells


class Finding(NamedTuple):
    """One thing that the evidence shows, or lacks. Its code never changes; its message may."""

    code: Code
    verdict: Literal["pass", "fail", "inconclusive", "note"]
    message: str
    next: str = ""  # what to look at
    lines: tuple[Quote, ...] = ()
    lacking: bool = False  # it only says what the evidence lacks, as any run that ended early would
    symptom: bool = False  # a failure that any obstacle to the run would bring about too


def lacks(code: Code, message: str, advice: str, lines: tuple[Quote, ...] = ()) -> Finding:
    """A finding that some evidence is missing."""
    return Finding(code, INCONCLUSIVE, message, advice, lines, lacking=True)


def no_log(whose: str = "the run") -> Finding:
    """A finding that there is no log at all."""
    return lacks("log-missing", f"{whose} left no log", "Read the events in run.json.")


def log_gap(lines: tuple[Quote, ...]) -> Finding:
    """A finding that a part of the log was lost, at these lines."""
    return lacks("log-gap", "part of the log was lost", WHOLE_LOG, lines)


def quote(number: int, text: str) -> Quote:
    """A line, cut to a length that a report can show."""
    return Quote(number, text.strip()[:400])


def led_by(cause: Finding | None, findings: list[Finding]) -> list[Finding]:
    """The cause first, without the findings that merely follow from it."""
    if cause is None:
        return findings
    return [cause, *(finding for finding in findings if not finding.lacking)]


def overall(findings: Iterable[Finding]) -> Literal["pass", "fail", "inconclusive"]:
    """Evidence of a fault outranks missing evidence, and a pass needs something that passed."""
    verdicts = {finding.verdict for finding in findings}
    if FAIL in verdicts:
        return FAIL
    return PASS if PASS in verdicts and INCONCLUSIVE not in verdicts else INCONCLUSIVE
