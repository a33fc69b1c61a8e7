"""Compiling, for programs."""

import copy
from pathlib import Path
from typing import Any

from aicr_compile.api.door import options_of, sources_of
from aicr_compile.api.inputs import Inputs
from aicr_compile.compiler.emit.assemble import Compiled
from aicr_compile.compiler.pipeline import compile_sources
from aicr_compile.core.errors import Diagnostic
from aicr_compile.formats.writing import write_bundle


class Bundle:
    """A compiled bundle, in memory. `compile_bundle` makes one."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled

    @property
    def manifest(self) -> dict[str, Any]:
        """What bundle.json holds."""
        return copy.deepcopy(self._compiled.index.as_json())

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """What `build` would print as warnings."""
        return tuple(found for found in self._compiled.problems.remarks if found.severity == "warning")

    def yaml(self) -> str:
        """The objects as one YAML stream, in the order to apply them."""
        return "".join(self._compiled.stream())

    def files(self) -> dict[str, bytes]:
        """Every file, by its path in the bundle."""
        return dict(self._compiled.files())

    def write(self, folder: str | Path) -> None:
        """Atomically, as `build -o` does."""
        write_bundle(self._compiled.files(), Path(folder))


def compile_bundle(inputs: Inputs) -> Bundle:
    """Raises InputError, with every mistake found."""
    return Bundle(compile_sources(options_of(inputs), sources_of(inputs)))
