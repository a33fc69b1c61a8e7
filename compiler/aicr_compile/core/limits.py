"""Bounds on what is read. docs/formats.md lists them."""

from aicr_compile.core.errors import InputError, Position, input_error

MIB = 1024 * 1024
DOCUMENT_BYTES = 4 * MIB  # overlays, recipes, catalogs, locks, runtimes
MANIFEST_BYTES = 32 * MIB  # install manifests, which hold CRDs
DUMP_BYTES = 512 * MIB  # what programs write: inventories, snapshots, CRDs, bundles, evidence, reports
NESTING = 100
ALIAS_VALUES = 200_000
ALIAS_BYTES = 16 * MIB


def exceeded(at: Position | str, limit: str, value: str) -> InputError:
    """The error for input that passed one of these limits."""
    return input_error(
        at, f"passed the {limit} limit of {value}", "real input stays far below it; check the file"
    )


def too_deep(at: Position | str) -> InputError:
    """That error, for nesting."""
    return exceeded(at, "nesting", f"{NESTING} levels")
