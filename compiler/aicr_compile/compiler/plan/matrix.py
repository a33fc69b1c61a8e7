"""The support matrix: each qualified combination, with the overlay that gives it a floor."""

from collections.abc import Iterator

from aicr_compile.compiler.catalog.catalog import Catalog
from aicr_compile.compiler.catalog.checks import Check
from aicr_compile.compiler.resolve.store import Store
from aicr_compile.core.located import Located

HEADER = ("Check", "Service", "GPU", "Runtime", "Floor", "Overlay", "Measured on")


def support_matrix(catalog: Catalog, store: Store) -> list[tuple[str, ...]]:
    """A row for each place where a check is qualified to run."""
    rows: list[tuple[str, ...]] = []
    for row in catalog["qualifications"].values():
        check = row.string("check")
        criteria = row.strings("criteria")
        floors = (
            (constraint.string("value"), name)
            for name, overlay in reversed(store.overlays.items())  # a user's come last, and count first
            if not row.get("fabric") and criteria.items() <= overlay.strings("spec", "criteria").items()
            for constraint in overlay.list("spec", "validation", "performance", "constraints")
            if constraint.string("name") == check
        )
        floor = catalog.floor_of(check, criteria.get("accelerator", ""))
        runtime = row.string("runtime") or row.string("cre", "entry")
        runtime += f" (--fabric {row.string('fabric')})" if row.get("fabric") else ""
        rows.append(
            (
                check,
                criteria.get("service", "all"),
                criteria.get("accelerator", "all"),
                runtime,
                *next(floors, (_values(floor) if floor else "yours", "-")),
                _shape(row),
            )
        )
    for job in catalog.checks.values():
        if job.workload != "job":
            continue
        for floor in catalog["floors"].values():
            if floor.string("check") == job.name:
                rows.append(
                    (job.name, "all", floor.string("accelerator"), "job", _values(floor), "-", _shape(floor))
                )
        rows += _from_overlays(job, store)
        rows.append((job.name, "all", "all", "job", "yours" if job.metrics else "none", "-", "-"))
    return rows


def _from_overlays(job: Check, store: Store) -> Iterator[tuple[str, ...]]:
    for name, overlay in store.overlays.items():
        constraints = overlay.list("spec", "validation", "performance", "constraints")
        if floors := [
            item.string("value") for item in constraints if item.string("name") in job.constraint_names
        ]:
            service, gpu = (
                overlay.string("spec", "criteria", key) or "all" for key in ("service", "accelerator")
            )
            components = [item.string("name") for item in overlay.list("spec", "componentRefs")]
            runtime = job.for_components(components).entry.string("runtime") or "job"
            yield job.name, service, gpu, runtime, ", ".join(floors), name, "-"


def _values(floor: Located) -> str:
    return ", ".join(
        f">= {value}" if value[:1].isdigit() else value for value in floor.strings("values").values()
    )


def _shape(row: Located) -> str:
    shape = row.strings("measuredOn")
    words = {
        "nodes": "{} nodes",
        "instanceType": "{}",
        "gpus": "{} GPUs",
        "fabricDevices": "fabric devices: {}",
    }
    return ", ".join(text.format(shape[key]) for key, text in words.items() if key in shape) or "-"
