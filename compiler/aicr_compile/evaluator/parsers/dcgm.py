"""The JSON of `dcgmi diag -j`, of DCGM 3.2 to 4.x."""

from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.formats.demand import Demand


def read(output: Output, demand: Demand) -> Reading:
    """Every test of the demanded level must have passed on every GPU."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.node.diagnostics import read_diagnostics

    return read_diagnostics(output, demand)


PARSER = Parser(
    read, lambda metric: "it gives none", needs_metrics=False, settings=("dcgmLevel",), repeats=True
)
