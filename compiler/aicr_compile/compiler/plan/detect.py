"""The criteria that an inventory can tell."""

import fnmatch
from collections import Counter

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.options import NodeOptions
from aicr_compile.compiler.plan.inventory import Inventory, commonest, is_product
from aicr_compile.core.located import Located

_DETECTED = ("providerID", "osImage")


def detect_criteria(inventory: Inventory, options: NodeOptions, catalog: Catalog) -> dict[str, Located]:
    """What most of the chosen nodes agree on."""
    named = set(options.names)
    nodes = [
        node
        for node in inventory.nodes
        if node.matches(options.selector) and (not named or node.name in named)
    ]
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
    return {
        key: Located.of(commonest(values), inventory.at) for key, values in sorted(votes.items()) if values
    }
