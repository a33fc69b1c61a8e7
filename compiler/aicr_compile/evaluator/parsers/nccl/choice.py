"""Of the benchmarks in one file, picks the one to judge, and notes what the others show."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from aicr_compile.evaluator.findings import FAIL, NOTE, Finding, Quote
from aicr_compile.evaluator.parsers.lines import as_utf8
from aicr_compile.evaluator.parsers.nccl.bandwidth import other_collective
from aicr_compile.evaluator.parsers.nccl.benchmark import Benchmark
from aicr_compile.evaluator.parsers.nccl.reader import read_log
from aicr_compile.evaluator.parsers.nccl.results_file import OPENING, read_results_file

CHECK_FOR_ERRORS = "Check these nodes' GPUs and links for ECC, Xid and CRC errors."


class Choice(NamedTuple):
    """The benchmark that counts, and findings about the rest of the file."""

    benchmark: Benchmark
    findings: list[Finding]


def choose(chunks: Iterable[bytes], collective: str, detail_patterns: Sequence[str]) -> Choice:
    """The last run of this collective; or, where there is none, the last of any."""
    chosen = None
    last = Benchmark()
    runs = 0
    others: set[str] = set()
    wrong_earlier: tuple[Quote, ...] = ()
    for last in _benchmarks(chunks, detail_patterns):
        if other_collective(last, collective):
            others.add(last.program[0][:60] if last.program and len(others) < 20 else "another collective")
            if chosen and last.gap:  # A later run of ours may have been lost there.
                chosen.gap = last.gap
        else:
            wrong_earlier = wrong_earlier or (chosen.wrong_values if chosen else ())
            chosen, runs = last, runs + 1
    findings = []
    if wrong_earlier:
        message = f"an earlier {collective.replace('_', '-')} in this log returned wrong values"
        findings.append(Finding("wrong-values", FAIL, message, CHECK_FOR_ERRORS, wrong_earlier))
    if runs > 1:
        findings.append(Finding("several-runs", NOTE, f"the log holds {runs} runs, and the last one counts"))
    if chosen and others:
        message = f"the log also holds {', '.join(sorted(others))}, which is not judged"
        findings.append(Finding("several-runs", NOTE, message))
    return Choice(chosen or last, findings)


def _benchmarks(chunks: Iterable[bytes], detail_patterns: Sequence[str]) -> Iterator[Benchmark]:
    rest = as_utf8(chunks)
    head = b""
    while len(head) < 100 and (chunk := next(rest, None)) is not None:
        head += chunk
    if OPENING.match(head):
        yield read_results_file(chain([head], rest)) or Benchmark()
    else:
        yield from read_log(chain([head], rest), detail_patterns)
