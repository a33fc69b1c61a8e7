"""The criteria that an inventory can tell."""

import fnmatch
from collections import Counter
from collections.abc import Sequence

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.plan.inventory import Node, commonest, is_product
from aicr_compile.core.errors import Position
from aicr_compile.core.located import Located

_DETECTED = ("providerID", "osImage")


def detect_criteria(nodes: Sequence[Node], catalog: Catalog, at: Position) -> dict[str, Located]:
    """What most of the nodes agree on."""
    votes: dict[str, list[str]] = {}
    for (instance_type, product), number in Counter((m.instance_type, m.product) for m in nodes).items():
        known = catalog["instanceTypes"].get(instance_type)
        told = {key: known.string(key) for key in ("service", "accelerator")} if known else {}
        for name, entry in catalog["accelerators"].items():
            if is_product(product, entry):
                told["accelerator"] = name
        for key, value in told.items():
            votes.setdefault(key, []).extend([value] * number)
    for name, detector in catalog["detectors"].items():
        for field in _DETECTED:
            if pattern := detector.string(field):
                matches = fnmatch.filter([node.facts[field] for node in nodes], pattern)
                votes.setdefault(detector.string("criterion"), []).extend([name] * len(matches))
    return {key: Located.of(commonest(values), at) for key, values in sorted(votes.items()) if values}
