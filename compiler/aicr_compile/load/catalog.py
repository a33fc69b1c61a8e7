"""For the commands that need the catalog, and no recipe."""

from collections.abc import Sequence
from pathlib import Path

from aicr_compile.catalog.catalog import Catalog
from aicr_compile.core.errors import Problems
from aicr_compile.core.schema import DATA
from aicr_compile.load.datafolder import read_layer


def load_catalog(data: Sequence[str | Path]) -> Catalog:
    problems = Problems()
    return Catalog([read_layer(Path(folder), problems, ("catalog",)) for folder in (DATA, *data)], problems)
