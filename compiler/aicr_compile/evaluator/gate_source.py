"""The files of the gate's ConfigMap: the evaluator's own source for one parser, and a script to start it.

So every module that the gate or a log parser imports keeps to the standard library of Python 3.10. A
package's __init__.py is not shipped.
"""

import re
from pathlib import Path

from aicr_compile.core.files import read_text
from aicr_compile.evaluator.parsers.interface import Parser

_ROOT = Path(__file__).parents[2]
# An import that only type checkers follow says so at the end of its line.
_IMPORT = re.compile(r"^ *from (aicr_compile[\w.]+) import (?!.*# not in the gate$)", re.MULTILINE)
_START = '''\
"""Starts the gate. A ConfigMap has no folders, so each module is a file here under its full name."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path


class Modules:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name.partition(".")[0] != "aicr_compile":
            return None
        file = Path(__file__).with_name(name + ".py")
        if file.exists():
            return spec_from_file_location(name, file)
        return ModuleSpec(name, None, is_package=True)


sys.meta_path.insert(0, Modules)

from aicr_compile.evaluator.gate import run_gate
from {parser} import PARSER

sys.exit(run_gate(PARSER))
'''


def gate_source(parser: Parser) -> dict[str, str]:
    """By file name. The pod runs gate.py."""
    files = {"gate.py": _START.format(parser=parser.read.__module__)}
    pending = _IMPORT.findall(files["gate.py"])
    while pending:
        module = pending.pop()
        if f"{module}.py" not in files:
            files[f"{module}.py"] = text = read_text(_ROOT / f"{module.replace('.', '/')}.py")
            pending += _IMPORT.findall(text)
    return files
