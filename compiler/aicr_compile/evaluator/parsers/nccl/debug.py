"""Takes the facts out of NCCL's own lines: `HOST:PID:TID [DEVICE] NCCL INFO ...`."""

import re
from collections.abc import Iterable
from typing import Any

from aicr_compile.evaluator.findings import Quote, quote
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark, Channel, Communicator, Process

MOST_FACTS = 100_000
_CHANNEL = re.compile(
    rb"NCCL INFO (?:Channel|Ring) [\d/]+ : ((\d{1,9})\[\w+\] -> (\d{1,9})\[\w+\] "
    rb"(?:\[(send|receive)\] )?via ([^\n]{1,200}))"
)
_FACTS = rb"Using network |NCCL version |MNNVL 1 |comm 0x\w+ rank |nccl\w+ comm 0x\w+ rank "
_FACT = re.compile(rb" NCCL (?:WARN |INFO (?:" + _FACTS + rb"))")
# One search for both. A channel gives its text, which mostly repeats; a fact gives b"", which is never seen.
_NOTABLE = re.compile(rb"NCCL (?:INFO (?:(?:Channel|Ring) [/0-9]+ : (.*)|" + _FACTS + rb")|WARN )")
_SPEAKER = re.compile(r"([^\s:]+):(\d{1,10}):\d+ \[(-?\d{1,4})\] ")
_NETWORK = re.compile(r"NCCL INFO Using network (.*\S)")
_COMMUNICATOR = re.compile(r" rank \d+ n[Rr]anks (\d{1,9}) (?:nNodes (\d{1,9}) )?(?:.* MNNVL (\d))?")
_CLIQUE = re.compile(r"MNNVL 1 .*cliqueSize (\d{1,9}) ")
VERSION = re.compile(r"NCCL version (\d[\w.+-]{0,40})")
_GPU_ERROR = re.compile(r"NCCL WARN .*Cuda failure", re.IGNORECASE)


class DebugReader:
    """Logs run to gigabytes of these lines, so whole spans are searched, and few lines are decoded."""

    def __init__(self, detail_patterns: Iterable[str]) -> None:
        self.details = {pattern: re.compile(pattern.encode(), re.MULTILINE) for pattern in detail_patterns}
        self.benchmark = Benchmark()
        self.seen: set[bytes] = set()

    def read(self, span: bytes, first_line: int, benchmark: Benchmark) -> None:
        """Adds what these whole lines show to the benchmark."""
        if benchmark is not self.benchmark or len(self.seen) > MOST_FACTS:
            self.benchmark = benchmark
            self.seen = set()
        if not self.seen.issuperset(_NOTABLE.findall(span)):
            self._channels(span, first_line)
            for _, line, process, device, said in self._new_lines(_FACT, span, first_line, b""):
                self._fact(line, process, device, said)
        for pattern, compiled in self.details.items():
            for match, _, process, _, said in self._new_lines(compiled, span, first_line, pattern.encode()):
                self._keep(
                    benchmark.details,
                    (pattern, process, (match[1] or b"").decode(errors="replace")[:4000]),
                    said,
                )

    def _keep(self, facts: dict[Any, Quote], key: Any, said: Quote) -> None:
        if len(facts) < MOST_FACTS:
            facts.setdefault(key, said)
        elif key not in facts:
            self.benchmark.overflowed = True

    def _new_lines(
        self, pattern: re.Pattern[bytes], span: bytes, number: int, tag: bytes
    ) -> Iterable[tuple[re.Match[bytes], str, Process, int, Quote]]:
        counted = 0
        for match in pattern.finditer(span):
            start = span.rfind(b"\n", 0, match.start()) + 1
            raw = span[start : span.find(b"\n", match.start())][:4000]
            if tag + raw not in self.seen:
                if len(raw) < 600:
                    self.seen.add(tag + raw)
                number += span.count(b"\n", counted, start)
                counted = start
                line = raw.decode(errors="replace")
                if speaker := _SPEAKER.match(line):
                    process = speaker[1].partition(".")[0], int(speaker[2])
                    yield match, line, process, int(speaker[3]), quote(number, line)

    def _channels(self, span: bytes, number: int) -> None:
        counted = 0
        for match in _CHANNEL.finditer(span):
            if match[1] not in self.seen:
                self.seen.add(match[1])
                start = span.rfind(b"\n", 0, match.start()) + 1
                number += span.count(b"\n", counted, start)
                counted = start
                channel = Channel(
                    int(match[2]),
                    int(match[3]),
                    (match[4] or b"").decode(),
                    match[5].decode(errors="replace").strip(),
                )
                self._keep(
                    self.benchmark.channels,
                    channel,
                    quote(number, span[start : match.end()].decode(errors="replace")),
                )

    def _fact(self, line: str, process: Process, device: int, said: Quote) -> None:
        benchmark = self.benchmark
        if " NCCL WARN " in line:
            benchmark.warnings = [*benchmark.warnings[:2], said]
            if _GPU_ERROR.search(line):
                benchmark.signs.note(line, said)
                self._keep(benchmark.gpu_errors, (process, device), said)
        elif match := _NETWORK.search(line):
            self._keep(benchmark.networks, (process, device, match[1][:100]), said)
        elif match := _COMMUNICATOR.search(line):
            nodes = int(match[2]) if match[2] else None
            mnnvl = match[3] != "0" if match[3] else None
            self._keep(benchmark.communicators, Communicator(int(match[1]), nodes, mnnvl), said)
        elif match := _CLIQUE.search(line):
            self._keep(benchmark.cliques, int(match[1]), said)
        elif match := VERSION.search(line):
            benchmark.version = match[1]
