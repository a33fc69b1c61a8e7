"""A module for each kind of output. interface.py says what one must offer."""

from aicr_compile.evaluator.parsers import cre, json_output, nccl_tests, regex
from aicr_compile.evaluator.parsers.interface import Parser

# By the name that a check's `parser` gives.
PARSERS: dict[str, Parser] = {
    "nccl-tests": nccl_tests.PARSER,
    "cre": cre.PARSER,
    "regex": regex.PARSER,
    "json": json_output.PARSER,
}
