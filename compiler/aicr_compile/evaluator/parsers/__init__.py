"""A module for each kind of output. interface.py says what one must offer."""

from aicr_compile.evaluator.parsers import (
    aiperf,
    cre,
    dcgm,
    json_output,
    nccl_tests,
    nvbandwidth,
    nvidia_smi,
    regex,
)
from aicr_compile.evaluator.parsers.interface import Parser

# By the name that a check's `parser` gives.
PARSERS: dict[str, Parser] = {
    "nccl-tests": nccl_tests.PARSER,
    "cre": cre.PARSER,
    "dcgm": dcgm.PARSER,
    "nvbandwidth": nvbandwidth.PARSER,
    "nvidia-smi": nvidia_smi.PARSER,
    "aiperf": aiperf.PARSER,
    "regex": regex.PARSER,
    "json": json_output.PARSER,
}
