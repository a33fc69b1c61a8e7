"""Compile GPU cluster acceptance tests, and judge their evidence. docs/python.md is the manual.

Only the names in `__all__` are public. They load on first use, so that no command pays for another.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aicr_compile.version import __version__

if TYPE_CHECKING:
    from aicr_compile.api.compiling import Bundle, compile_bundle
    from aicr_compile.api.evaluating import evaluate, evaluate_log
    from aicr_compile.api.inputs import Inputs
    from aicr_compile.core.errors import Diagnostic, InputError
    from aicr_compile.reports import render_report

__all__ = [
    "Bundle",
    "Diagnostic",
    "InputError",
    "Inputs",
    "__version__",
    "compile_bundle",
    "evaluate",
    "evaluate_log",
    "render_report",
]

_HOMES = {
    "Bundle": "api.compiling",
    "compile_bundle": "api.compiling",
    "evaluate": "api.evaluating",
    "evaluate_log": "api.evaluating",
    "Diagnostic": "core.errors",
    "InputError": "core.errors",
    "render_report": "reports",
    "Inputs": "api.inputs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
