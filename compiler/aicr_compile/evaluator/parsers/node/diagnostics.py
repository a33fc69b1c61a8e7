"""Judges DCGM's diagnostics. It exits 0 when it skips a test, and never says which level it ran."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from aicr_compile.evaluator.findings import FAIL, INCONCLUSIVE, PASS, Finding, Quote
from aicr_compile.evaluator.parsers.documents import items, part, words
from aicr_compile.evaluator.parsers.gpus import RESET, Gpu, identified, identifier, judge_count, singled_out
from aicr_compile.evaluator.parsers.interface import Output, Reading
from aicr_compile.evaluator.parsers.node.dcgm_errors import Meaning, meaning_of
from aicr_compile.evaluator.parsers.transcript import MOST_GPUS, Transcript
from aicr_compile.formats.demand import Demand

_ROOT, _OLD_ROOT = "DCGM Diagnostic", "DCGM GPU Diagnostic"  # of 4.x and 3.x
_ADDED_AT_LEVEL = (
    ("software",),
    ("memory", "pcie"),
    ("diagnostic", "memory_bandwidth", "targeted_stress", "targeted_power", "nvbandwidth"),
    ("memtest", "pulse_test"),
)
_NEW_IN_4 = "nvbandwidth"


class _Error(NamedTuple):
    id: str
    text: str
    meaning: Meaning


class _Row(NamedTuple):
    """One result of one test."""

    test: str  # by its name in 4.x
    gpus: tuple[int, ...] | None  # empty for all of them, and None for a CPU or a summary
    status: str
    errors: tuple[_Error, ...]


def read_diagnostics(output: Output, demand: Demand) -> Reading:
    """Every run in the log counts."""
    judge = _Judge(Transcript(output, "dcgmi"), demand)
    has_result = False
    for document, said in judge.transcript.json_documents():
        repeats = items(document, "iterations")
        if repeats or part(document, _ROOT) or part(document, _OLD_ROOT):
            has_result = True
            for run in repeats or [document]:
                judge.run(run, said)
        if part(document, "Overall Result") not in (None, "Pass") and not judge.transcript.has(
            FAIL, INCONCLUSIVE
        ):
            judge.broke("it calls the whole a failure, and shows none", said)
    faulty = singled_out(judge.accused, len(judge.gpus)) if not judge.blames_the_node else []
    return judge.transcript.reading(has_result, judge.transcript.listed or list(judge.gpus.values()), faulty)


class _Judge:
    def __init__(self, transcript: Transcript, demand: Demand) -> None:
        self.transcript = transcript
        self._demand = demand
        self.gpus: dict[int, Gpu] = {}  # by DCGM's own id
        self.accused: set[Gpu] = set()
        self.blames_the_node = False

    def run(self, document: Any, said: Quote) -> None:
        root = part(document, _ROOT) or part(document, _OLD_ROOT)
        rows = list(_rows(root))
        own = _gpus(document)
        if part(root, "runtime_error") or not rows or not own:
            self.broke(words(part(root, "runtime_error")) or "it lists no test, or no GPU", said)
        if not rows or not own:
            return
        listed = self.transcript.listed
        self.gpus = {gpu.number: identified(gpu, listed, same_order=len(listed) == len(own)) for gpu in own}
        if miscount := judge_count(len(own), self._demand.ranks, (said,)):
            self.transcript.add(miscount)
            self.blames_the_node = True
        failed = {row.test for row in rows if row.errors or row.status in ("Fail", "Warn")}
        for test in sorted(failed):
            self._failures(test, [row for row in rows if row.test == test], said)
        self._coverage(rows, failed, is_old=not part(document, _ROOT), said=said)

    def broke(self, why: str, said: Quote) -> None:
        message = f"DCGM could not finish its diagnostics: {why}"
        self.transcript.add(Finding("tool-broke", INCONCLUSIVE, message, "Run it again.", (said,)))

    def _failures(self, test: str, rows: Sequence[_Row], said: Quote) -> None:
        """Some tests mark every GPU as failed. Only a row with an error says which is."""
        on_gpus = {error for row in rows if row.gpus for error in row.errors}
        for row in rows:
            gpus = [self.gpus.get(number, Gpu(number)) for number in row.gpus or ()]
            for error in row.errors:
                if gpus or error not in on_gpus:
                    self._error(test, gpus[0] if len(gpus) == 1 else None, error, said)
        if not any(row.errors for row in rows):
            self.blames_the_node = True
            message = f"DCGM's {test} test failed, and gives no error"
            self.transcript.add(Finding("dcgm-failed", FAIL, message, RESET, (said,)))

    def _error(self, test: str, gpu: Gpu | None, error: _Error, said: Quote) -> None:
        meaning = error.meaning
        lines = self.transcript.line_at(self.transcript.text.find(error.text[:60]) if error.text else -1) or (
            said,
        )
        subject = gpu.describe() if gpu else "the node"
        message = f"{subject} {meaning.words} (DCGM's {test} test, error {error.id}: {error.text})"
        if meaning.is_setup:
            self.transcript.add(Finding("dcgm-setup", INCONCLUSIVE, message, meaning.advice, lines))
            return
        self.transcript.add(Finding("dcgm-failed", FAIL, message, meaning.advice, lines))
        if gpu:
            self.accused.add(gpu)
        else:
            self.blames_the_node = True

    def _coverage(self, rows: Sequence[_Row], failed: set[str], is_old: bool, said: Quote) -> None:
        level = int(self._demand.setting("dcgmLevel") or 1)
        required = [
            test for added in _ADDED_AT_LEVEL[:level] for test in added if not is_old or test != _NEW_IN_4
        ]
        missing = [
            test for test in required if test not in failed and not self._passed_everywhere(test, rows)
        ]
        if missing and not self.transcript.has(FAIL):  # After a fault, DCGM skips that GPU's later tests.
            message = (
                f"level {level} needs {', '.join(missing)} on every GPU, and DCGM skipped or left out some"
            )
            advice = (
                "DCGM tests only the GPUs that it knows; --set dcgmArguments=-p,TEST.is_allowed=true insists."
            )
            self.transcript.add(Finding("dcgm-skipped", INCONCLUSIVE, message, advice, (said,)))
        elif not failed:
            message = (
                f"every test of level {level} passed on all {len(self.gpus)} GPU(s): {', '.join(required)}"
            )
            self.transcript.add(Finding("dcgm-passed", PASS, message, "", (said,)))

    def _passed_everywhere(self, test: str, rows: Sequence[_Row]) -> bool:
        own = [row for row in rows if row.test == test and row.gpus is not None]
        covered = {number for row in own for number in row.gpus or self.gpus}
        return all(row.status == "Pass" for row in own) and covered >= self.gpus.keys()


def _gpus(document: Any) -> list[Gpu]:
    driver = identifier(part(part(document, "metadata") or document, "Driver Version Detected"))
    serials: dict[int, object] = {
        number: part(document, "GPU Device Serials", str(number))
        for number in range(len(items(document, "GPU Device IDs")))
    }
    for group in items(document, "entity_groups"):
        if part(group, "entity_group") == "GPU":
            for entity in items(group, "entities"):
                serials |= dict.fromkeys(_numbers(part(entity, "entity_id")), part(entity, "serial_num"))
    return [Gpu(n, serial=identifier(serial), driver=driver) for n, serial in serials.items()][:MOST_GPUS]


def _rows(root: Any) -> Iterator[_Row]:
    for category in items(root, "test_categories"):
        for test in items(category, "tests"):
            name = words(part(test, "name")).lower().replace(" ", "_").removeprefix("gpu_")
            name = "software" if part(category, "category") == "Deployment" else name  # nine tests in 3.x
            for result in items(test, "results"):
                yield _Row(name, _gpus_of(result, name), words(part(result, "status")), _errors(result))
            if summary := part(test, "test_summary"):
                yield _Row(name, None, words(part(summary, "status")), _errors(summary))


def _gpus_of(result: Any, test: str) -> tuple[int, ...] | None:
    if part(result, "entity_group") not in (None, "GPU"):
        return None
    numbers = [number for key in ("entity_id", "gpu_id", "gpu_ids") for number in _numbers(part(result, key))]
    return tuple(numbers) if numbers or test == "software" else None


def _numbers(written: object) -> list[int]:
    return (
        [int(text) for text in re.findall(r"\b\d{1,4}\b", str(written))]
        if isinstance(written, int | str)
        else []
    )


def _errors(holder: Any) -> tuple[_Error, ...]:
    """Before 3.3, a result has one, as a string, with its id beside it."""
    entries = [holder] if words(part(holder, "warnings")) else items(holder, "warnings")
    return tuple(
        _Error(
            str(next(iter(_numbers(part(entry, "error_id"))), "unknown")),
            words(part(entry, "warning")) or words(part(entry, "warnings")) or words(entry),
            meaning_of(*(part(entry, f"error_{key}") for key in ("id", "category", "severity"))),
        )
        for entry in entries
    )
