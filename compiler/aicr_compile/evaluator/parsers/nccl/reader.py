"""Reads an nccl-tests log as it really arrives, benchmark by benchmark."""

import re
from collections.abc import Iterable, Iterator

from aicr_compile.evaluator.findings import Quote, quote
from aicr_compile.evaluator.parsers.interface import Rank
from aicr_compile.evaluator.parsers.lines import (
    GAP,
    GATE_MARK,
    PREFIXES,
    RUN_MARK,
    count_lines,
    prefixed_blocks,
    starts_with_prefix,
    without_prefixes,
)
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark, Footer, Header
from aicr_compile.evaluator.parsers.nccl.debug import MOST_FACTS, VERSION, DebugReader
from aicr_compile.evaluator.parsers.nccl.table import (
    FIGURE,
    ROW_START,
    header_columns,
    parse_row,
    without_time_stamps,
)
from aicr_compile.formats.gpulist import GPU_MARK

_SPEAKER = rb":\d{1,10}:\d{1,10} \[-?\d{1,4}\] (?:NCCL INFO |[^\n]{0,400}?NCCL WARN )"
_DEBUG_LINES = re.compile(rb"(?:(?!\[)[^ :\n]{1,300}" + _SPEAKER + rb".*\n){1,1000}")
# The bulk of a long log. To search for where such lines stop takes half the time of matching them.
_INFO = rb"[-.0-9A-Z_a-z]{1,300}:[0-9]{1,10}:[0-9]{1,10} \[[0-9]{1,4}\] NCCL INFO "
_INFO_LINE = re.compile(_INFO)
_END_OF_INFO_LINES = re.compile(rb"\n(?!" + _INFO + rb")")
_SPLICED = re.compile(_SPEAKER)
_LOOSE_PREFIXES = re.compile(PREFIXES + rb"{1,4}$")
_HEADER = re.compile(
    r"# nThread \d+ nGpus \d+ minBytes (\d{1,20}) maxBytes (\d{1,20}) "
    r"step: (\d{1,20})\((factor|bytes)\).*validation: (\d+)"
)
_RANK = re.compile(
    r"#\s+Rank\s+(\d{1,9})\s+(?:Group\s+(\d{1,9})\s+)?Pid\s+(\d{1,10})"
    r"\s+on\s+(\S{1,300})\s+device\s+(\d{1,4})\s+\[(\S{0,40})\]\s*(.{0,80})"
)
_OPENING = ("# nccl-tests version", "# Collective test starting", "# nThread")
_FAILURE = re.compile(
    r"Test (?:NCCL failure|CUDA failure|timeout|failure)|exited with non-zero status|exited on signal"
    r"|a non-zero exit code\. Per user-direction|noticed that process rank|exiting improperly"
    r"|\*\*\* Process received signal|MPI_ABORT was invoked"
    r"|RTE (?:has lost communication|was unable to reliably start)"
)
# What `srun --label` and `mpirun -prepend-rank` put before each piece that a rank writes.
_RANK_LABEL = re.compile(rb"^(?: *\d{1,6}:(?: |$)|\[\d{1,6}\] ?)", re.MULTILINE)
_LABEL_IN_ROW = re.compile(r"\[\d{1,6}\]|(?<= )\d{1,6}: ")
_TRACE = re.compile(r"\.\. (\S+) pid (\d{1,10}): Test failure")


def read_log(chunks: Iterable[bytes], detail_patterns: Iterable[str] = ()) -> Iterator[Benchmark]:
    """Each benchmark, and at least one. `detail_patterns` come from a transport's proof."""
    reader = _Reader(detail_patterns)
    for block in prefixed_blocks(chunks):
        reader.read(block)
        yield from reader.closed
        reader.closed = []
    reader.close_row()
    yield from (*reader.closed, reader.benchmark)


def _debug_lines_at(block: bytes, position: int) -> bytes:
    """NCCL's own lines that follow each other from here, if any do."""
    if _INFO_LINE.match(block, position):
        found = _END_OF_INFO_LINES.search(block, position)
    else:
        found = _DEBUG_LINES.match(block, position)
    return block[position : found.end()] if found else b""


class _Reader:
    def __init__(self, detail_patterns: Iterable[str]) -> None:
        self.debug = DebugReader(detail_patterns)
        self.benchmark = Benchmark()
        self.closed: list[Benchmark] = []  # not yet handed on
        self.number = 1  # of the next line
        self.cells: list[str] = []  # of a row that may resume on a later line
        self.row_lines: list[Quote] = []
        self.cuda_failed: set[str] = set()

    def read(self, block: bytes) -> None:
        position = 0
        prefixed = False
        labelled = False
        while position < len(block):
            if not prefixed and starts_with_prefix(block, position):
                block = without_prefixes(block[position:])
                position = 0
                prefixed = True
            if not labelled and _RANK_LABEL.match(block, position):
                rest = block[position:] if prefixed else without_prefixes(block[position:])
                block = _RANK_LABEL.sub(b"", rest)
                position = 0
                prefixed = True
                labelled = True
            if span := _debug_lines_at(block, position):
                self.debug.read(span, self.number, self.benchmark)
                position += len(span)
                self.number += count_lines(span)
            else:
                end = block.index(b"\n", position)
                self._line(block[position:end][:8000])
                position = end + 1
                self.number += 1

    def _line(self, raw: bytes) -> None:
        spliced = _SPLICED.search(raw) if b" NCCL " in raw or b"NCCL WARN " in raw else None
        start = self._host_start(raw[: spliced.start()]) if spliced else len(raw)
        own = _LOOSE_PREFIXES.sub(b"", raw[:start]) if spliced else raw
        if text := own.decode(errors="replace").strip():
            self._text(text, quote(self.number, raw.decode(errors="replace")))
        if spliced:
            self.debug.read(raw[start:] + b"\n", self.number, self.benchmark)

    def _host_start(self, before: bytes) -> int:
        """A debug line lands in a row with no space before its host: `-1` and `node-0` read `-1node-0`."""
        word = before[before.rfind(b" ") + 1 :]
        hosts = {rank.host.encode() for rank in self.benchmark.ranks.values()}
        if known := max((host for host in hosts if word.endswith(host)), key=len, default=None):
            return len(before) - len(known)
        figure = re.match(rb"N/A|\d\d:\d\d:\d\d|[-+]?\d+\.?\d*(?:e[-+]\d\d)?%?|", word)
        end = figure.end() if figure else 0
        # Where the host may start with a digit too, the cell is given up.
        return len(before) - len(word) + (end if word[end : end + 1].isalpha() else 0)

    def _text(self, text: str, said: Quote) -> None:
        if text.startswith((GATE_MARK, RUN_MARK, GPU_MARK)):
            return
        if _FAILURE.search(text):
            self._failure(text, said)
        elif text.startswith("#"):
            self._comment(text, said)
        elif text == GAP:
            self.close_row()
            self.benchmark.gap = said
        elif match := VERSION.match(text):
            self.benchmark.version = match[1]
        elif (not text[0].isdigit() or "aicr-compile" in text) and self.benchmark.signs.note(text, said):
            self.benchmark.ended |= self.benchmark.signs.exit_status is not None
        else:
            self._figures(_LABEL_IN_ROW.sub(" ", without_time_stamps(text)), said)
        self.benchmark.last_line = (said,)

    def _failure(self, text: str, said: Quote) -> None:
        benchmark = self.benchmark
        benchmark.ended |= "Test " not in text
        benchmark.signs.note(text, said)
        if len(benchmark.signs.failures) < 20:
            benchmark.signs.failures.append(said)
            if "Test CUDA failure" in text:
                self.cuda_failed.add(text.partition(":")[0])
            elif (trace := _TRACE.search(text)) and trace[1] in self.cuda_failed:
                benchmark.gpu_errors.setdefault(((trace[1], int(trace[2])), None), said)

    def _figures(self, text: str, said: Quote) -> None:
        cells = text.split()
        if ROW_START.match(text) and not (self.cells and cells[2] in ("inf", "nan")):
            self.close_row()
            if self.benchmark.finished:
                self._start_benchmark()
        elif not (
            self.cells
            and len(self.cells) < (len(self.benchmark.columns) or 21)
            and all(map(FIGURE.fullmatch, cells))
        ):
            return
        self.cells += cells
        self.row_lines = [*self.row_lines[:3], said]

    def close_row(self) -> None:
        if self.cells and (row := parse_row(self.cells, self.benchmark.columns, tuple(self.row_lines))):
            if len(self.benchmark.rows) < MOST_FACTS:
                self.benchmark.rows.append(row)
            else:
                self.benchmark.overflowed = True
        self.cells, self.row_lines = [], []

    def _start_benchmark(self, opened: bool = False) -> None:
        self.close_row()
        earlier = self.benchmark
        self.benchmark = Benchmark()
        self.closed.append(earlier)
        self.cuda_failed = set()
        if not opened and len(earlier.ranks) == 1:
            # A build without MPI: every process prints its own head at once, and its table later.
            self.benchmark.ranks = earlier.ranks
            self.benchmark.header = earlier.header

    def _comment(self, text: str, said: Quote) -> None:
        if opening := next((start for start in _OPENING if text.startswith(start)), None):
            self._opening(opening, text, said)
        elif match := _RANK.match(text):
            number, group, pid, host, device, bus, gpu = match.groups()
            if self.benchmark.in_table or int(number) in self.benchmark.ranks:
                self._start_benchmark(opened=True)
            if len(self.benchmark.ranks) < MOST_FACTS:
                self.benchmark.ranks[int(number)] = Rank(
                    int(number),
                    int(group or 0),
                    host.partition(".")[0],
                    int(pid),
                    int(device),
                    bus,
                    gpu.strip(),
                    said,
                )
        elif match := re.match(r"# Reducing maxBytes to (\d{1,20})", text):
            self.benchmark.reduced = int(match[1]), said
        elif columns := header_columns(text):
            self.close_row()
            if self.benchmark.in_table:
                self._start_benchmark()
            self.benchmark.columns = columns
        elif match := re.match(r"# Out of bounds values\s*:\s*(\S+)\s+(OK|FAILED)", text):
            self.close_row()
            if not self.benchmark.out_of_bounds or self.benchmark.out_of_bounds.is_ok:
                self.benchmark.out_of_bounds = Footer(match.groups() == ("0", "OK"), said)
        elif re.match(r"# Avg bus bandwidth\s*:\s*\S", text):
            self.close_row()
            self.benchmark.average = said
        elif (
            match := re.match(r"# Collective test concluded: (\S+_perf)", text)
        ) and not self.benchmark.program:
            self.benchmark.program = match[1], said

    def _opening(self, opening: str, text: str, said: Quote) -> None:
        later = _OPENING[_OPENING.index(opening) :]
        if (
            self.benchmark.preamble.intersection(later)
            or self.benchmark.ranks
            or self.benchmark.in_table
            or self.benchmark.ended
            or self.cells
        ):
            self._start_benchmark(opened=True)
        self.benchmark.preamble.add(opening)
        if match := _HEADER.match(text):
            self.benchmark.header = Header(
                int(match[1]),
                int(match[2]),
                int(match[3]),
                match[4] == "factor",
                match[5].strip("0") != "",
                said,
            )
        elif match := re.match(r"# Collective test starting: (\S+)", text):
            self.benchmark.program = match[1], said
