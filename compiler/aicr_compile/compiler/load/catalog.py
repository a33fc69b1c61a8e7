"""For the commands that need the catalog, and no recipe."""

from collections.abc import Sequence
from pathlib import Path

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.load.datafolder import read_layer
from aicr_compile.core.errors import Problems
from aicr_compile.core.schema import DATA


def load_catalog(data: Sequence[str | Path]) -> Catalog:
    """Ours, with those of these data folders over it."""
    problems = Problems()
    return Catalog([read_layer(Path(folder), problems, ("catalog",)) for folder in (DATA, *data)], problems)
