"""Constraints such as `CHECK@8`, `CHECK@3-16` and `CHECK@17+`: floors for runs on so many nodes."""

import math
import re
from collections.abc import Mapping

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.core.errors import Problems, suggest
from aicr_compile.core.located import Located

Sizes = tuple[int, int | None]  # the fewest nodes and the most
Constraints = dict[str, Located]
_SIZES = re.compile(r"([1-9][0-9]{0,5})(?:-([1-9][0-9]{0,5})|(\+))?")


def split_by_size(
    constraints: Mapping[str, Located], catalog: Catalog, problems: Problems
) -> tuple[Constraints, dict[str, dict[Sizes, Constraints]]]:
    """Those with no size; and the others by their check and sizes, the narrowest range first."""
    owners = {name: check for check in catalog.checks.values() for name in check.constraint_names}
    found = []
    for written, constraint in constraints.items():
        if "@" not in written:
            continue
        at = constraint["name"].at
        name, _, sizes = written.partition("@")
        match = _SIZES.fullmatch(sizes)
        if name not in owners:
            problems.error(at, f"no check reads the constraint {name!r}", suggest(name, owners))
        elif owners[name].is_on_one_node:
            problems.error(at, f"{owners[name].name} runs on one node, so its floor takes no size")
        elif not match or int(match[2] or match[1]) < int(match[1]):
            problems.error(at, f"{sizes!r} is not a number of nodes", f"write {name}@8, @3-16 or @17+")
        else:
            most = None if match[3] else int(match[2] or match[1])
            found.append(((int(match[1]), most), name, constraint))
    by_size: dict[str, dict[Sizes, Constraints]] = {}
    for span, name, constraint in sorted(found, key=lambda item: _narrowness(item[0])):
        by_size.setdefault(owners[name].name, {}).setdefault(span, {})[name] = constraint
    return {name: item for name, item in constraints.items() if "@" not in name}, by_size


def _narrowness(sizes: Sizes) -> tuple[float, int]:
    fewest, most = sizes
    return (most or math.inf) - fewest, -fewest
