"""What nvidia-smi says of each GPU: `-q -x` or `--query-gpu`, and `nvlink -s`."""

from aicr_compile.evaluator.parsers.interface import Output, Parser, Reading
from aicr_compile.formats.demand import Demand


def read(output: Output, demand: Demand) -> Reading:
    """A log may hold any of the three."""
    # Loaded late, since `build` needs only what this parser declares.
    from aicr_compile.evaluator.parsers.node.health import read_health

    return read_health(output, demand)


PARSER = Parser(
    read,
    lambda metric: "it gives none",
    needs_metrics=False,
    settings=("pcieWidth", "nvlinks", "nvlinkDomain"),
)
