"""Explains a recipe that has no performance check: what was not recognised, and what would help."""

from collections.abc import Mapping

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.plan.inventory import Inventory, commonest, is_product
from aicr_compile.compiler.resolve.matching import ADD_A_PLATFORM, ANY

SEE_THE_LIST = f"see `aicr-compile list`, or {ADD_A_PLATFORM}"


def why_no_check(criteria: Mapping[str, str], catalog: Catalog, inventory: Inventory | None) -> str:
    """A hint. It names only flags that were not given, and no other service."""
    reasons = []
    unstated = [key for key in ("service", "accelerator", "intent") if criteria[key] == ANY]
    accelerator = criteria["accelerator"]
    if "accelerator" in unstated and inventory and inventory.nodes:
        accelerator, reason = _accelerator_of(inventory, catalog)
        reasons.append(reason)
        if accelerator != ANY:
            unstated.remove("accelerator")
    if unstated:
        reasons.append(
            "add " + " and ".join("--intent training" if key == "intent" else f"--{key}" for key in unstated)
        )
    else:
        reasons.append(
            f"no overlay gives a floor for {accelerator} on {criteria['service']}, for {criteria['intent']}"
        )
    here = {**criteria, "accelerator": accelerator}.items()
    rows = [
        row
        for row in catalog["qualifications"].values()
        if row.strings("criteria").items() <= here and row.get("fabric")
    ]
    if rows and "accelerator" not in unstated:
        check = rows[0].string("check")
        fabrics = " or ".join(sorted({row.string("fabric") for row in rows}))
        reasons.append(f"{check} runs here over {fabrics}, once an overlay of yours lists it with a floor")
    return "; ".join([*reasons, SEE_THE_LIST])


def _accelerator_of(inventory: Inventory, catalog: Catalog) -> tuple[str, str]:
    instance_type = commonest(node.instance_type for node in inventory.nodes)
    product = commonest(node.product for node in inventory.nodes)
    known = catalog["instanceTypes"].get(instance_type)
    by_product = (name for name, entry in catalog["accelerators"].items() if is_product(product, entry))
    if name := next(by_product, known.string("accelerator") if known else ""):
        return name, f"the nodes' accelerator is {name}"
    by_type = (
        f"the instance type {instance_type} is not recognised"
        if instance_type
        else "the nodes have no instance type"
    )
    by_label = f"the product {product} is not recognised" if product else "no label names their GPU"
    return ANY, f"the accelerator could not be told: {by_type}, and {by_label}"
