"""The log of one of nccl-tests' collectives: its bandwidth, its data, its ranks and its transport."""

from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading, refuse_other_metrics
from aicr_compile.formats.demand import Demand


def read(output: Output, demand: Demand) -> Reading:
    """Of a log, or of the JSON that -J writes."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.nccl.proof import read_benchmark

    return read_benchmark(output, demand)


PARSER = Parser(
    read,
    refuse_other_metrics({"busbw": "GB/s", "algbw": "GB/s"}),
    runs_collective=lambda metrics: True,
    repeats=True,
)
