"""What the parsers of the single-node tools share: the whole log as text, and how the program ended."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aicr_compile.evaluator.findings import (
    FAIL,
    INCONCLUSIVE,
    THIS_RUNS_LOG,
    WHOLE_LOG,
    Finding,
    Quote,
    lacks,
    log_gap,
    no_log,
    quote,
)
from aicr_compile.evaluator.parsers.documents import documents
from aicr_compile.evaluator.parsers.ending import EndingSigns, judge_ending
from aicr_compile.evaluator.parsers.gpus import Gpu, bus_id
from aicr_compile.evaluator.parsers.interface import Figure, Output, Reading
from aicr_compile.evaluator.parsers.lines import GAP, GATE_MARK, RUN_MARK, blocks
from aicr_compile.formats.gpulist import GPU_LINE, GPU_MARK

MOST_BYTES = 32 << 20
MOST_GPUS = 256
_MOST_FINDINGS = 200


class Transcript:
    """A parser takes its documents out of `text`, adds what it finds, and returns `reading()`."""

    def __init__(self, output: Output, program: str) -> None:
        self._exit = output.exit
        self._program = program
        self._findings: dict[tuple[str, str], Finding] = {}
        self._taken: list[tuple[int, int]] = []
        self.text = self._read(output)
        rows = (row for row in GPU_LINE.findall(self.text)[:MOST_GPUS])
        self.listed = sorted({Gpu(int(index), uuid, bus_id(bus), *rest) for index, uuid, bus, *rest in rows})

    def _read(self, output: Output) -> str:
        if output.log is None:
            self.add(no_log())
            return ""
        kept, size = [], 0
        for block in blocks(output.log):
            if (size := size + len(block)) > MOST_BYTES:
                message = f"the log is over {MOST_BYTES >> 20} MiB, which is more than {self._program} prints"
                self.add(Finding("log-overflow", INCONCLUSIVE, message, THIS_RUNS_LOG))
                break
            kept.append(block)
        text = b"".join(kept).decode(errors="replace")
        if GAP in text:
            self.add(log_gap(self.line_at(text.index(GAP), text)))
        return text

    def line_at(self, position: int, text: str = "") -> tuple[Quote, ...]:
        """The line that holds this place of the text, to quote. Nothing for a place below zero."""
        text = text or self.text
        if position < 0:
            return ()
        line = text[text.rfind("\n", 0, position) + 1 : position + 400].partition("\n")[0]
        return (quote(text.count("\n", 0, position) + 1, line),)

    def take(self, start: int, end: int) -> None:
        """That this part is the program's result, and so says nothing of how it ended."""
        self._taken.append((start, end))

    def json_documents(self) -> Iterator[tuple[Any, Quote]]:
        """Each that is whole, with its first line."""
        for document in documents(self.text):
            if document.data is None:
                message = "the log holds JSON that is cut or malformed"
                self.add(lacks("json-malformed", message, WHOLE_LOG, (document.first_line,)))
            else:
                self.take(document.start, document.end)
                yield document.data, document.first_line

    def add(self, finding: Finding | None) -> None:
        """A repeat counts once. Past the limit only a new verdict is kept."""
        if finding and (
            len(self._findings) < _MOST_FINDINGS
            or all(kept.verdict != finding.verdict for kept in self._findings.values())
        ):
            self._findings.setdefault((finding.code, finding.message), finding)

    def has(self, *verdicts: str) -> bool:
        """Whether any finding so far has one of these."""
        return any(finding.verdict in verdicts for finding in self._findings.values())

    def reading(
        self,
        has_result: bool,
        gpus: Sequence[Gpu] = (),
        faulty: Sequence[Gpu] = (),
        figures: Mapping[str, Sequence[Figure]] | None = None,
    ) -> Reading:
        """Only its result can fail a node. That the program hung or crashed is inconclusive."""
        signs = self._signs()
        explained = has_result and self.has(FAIL, INCONCLUSIVE) and not signs.timed_out
        ending = None
        if signs.failed and not explained:
            ending = judge_ending(signs, began=False, finished=False)
        if ending and ending.code == "never-began":
            how = "passed its deadline" if signs.timed_out else f"exited with {signs.exit_status}"
            ending = ending._replace(code="tool-broke", message=f"{self._program} {how}, and gave no reason")
        if not has_result:
            message = f"the log holds no result of {self._program}"
            last = (signs.last_line,) if signs.last_line else ()
            self.add(lacks("output-missing", message, "Read the log, and the pod's events.", last))
        return Reading(
            figures or {},
            list(self._findings.values()),
            ending,
            signs.exit_status,
            explains_exit=explained,
            gpus=gpus or self.listed,
            faulty_gpus=faulty,
        )

    def _signs(self) -> EndingSigns:
        signs = EndingSigns("the program")
        position = 0
        number = 1
        for start, end in (*sorted(self._taken), (len(self.text), len(self.text))):
            lines = self.text[position:start].split("\n")
            for offset, line in enumerate(lines):
                if line and not line.startswith((GATE_MARK, RUN_MARK, GPU_MARK)):
                    signs.note(line.strip()[:2000], quote(number + offset, line))
            number += self.text.count("\n", position, end)
            position = max(position, end)
        signs.note_exit(self._exit)
        return signs
