"""Names in the evidence format. schemas/evidence.schema.json describes run.json."""

from collections.abc import Iterable

from aicr_compile.core.located import Json, dig, dig_list

RECORD = "run.json"
LAUNCHER_LOG = "launcher.log"
# Written where two reads of a log do not join up.
GAP_MARK = b"aicr-compile: part of the log was lost here\n"


def owned_by(item: Json, owners: Iterable[Json]) -> bool:
    """By uid: a name comes back when its object is made again."""
    uids = [dig(owner, "metadata", "uid") for owner in owners]
    return any(
        dig(reference, "uid", default="") in uids
        for reference in dig_list(item, "metadata", "ownerReferences")
    )
