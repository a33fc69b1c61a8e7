"""aiperf's export: a language model's throughput and time to first token, if every request was answered."""

from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading, refuse_other_metrics
from aicr_compile.formats.demand import Demand


def read(output: Output, demand: Demand) -> Reading:
    """Of profile_export_aiperf.json, or of a log that holds it."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.node.inference import read_inference

    return read_inference(output, demand)


PARSER = Parser(
    read,
    refuse_other_metrics({"inference-throughput": "tokens/s", "inference-ttft-p99": "ms"}),
    settings=("requestCount", "outputTokens"),
)
