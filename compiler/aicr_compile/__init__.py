"""Compile GPU cluster acceptance tests, and judge their evidence. docs/python.md is the manual.

Only the names in `__all__` are public. They load on first use, so that no command pays for another.
"""

from typing import TYPE_CHECKING, Any

from aicr_compile.version import __version__

if TYPE_CHECKING:
    from aicr_compile.api.compiling import Bundle, compile_bundle
    from aicr_compile.api.evaluating import evaluate, evaluate_log, render_report
    from aicr_compile.api.inputs import Inputs
    from aicr_compile.core.errors import Diagnostic, InputError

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


def __getattr__(name: str) -> Any:
    if name in ("Bundle", "compile_bundle"):
        from aicr_compile.api import compiling

        return getattr(compiling, name)
    if name in ("evaluate", "evaluate_log", "render_report"):
        from aicr_compile.api import evaluating

        return getattr(evaluating, name)
    if name in ("Diagnostic", "InputError"):
        from aicr_compile.core import errors

        return getattr(errors, name)
    if name == "Inputs":
        from aicr_compile.api.inputs import Inputs

        return Inputs
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
