"""Keeps a second process off a bundle for a whole attempt, also at moments when no run of it is live.

The lock is the Lease of an empty namespace, which `gc` and `cleanup` treat like a run's.
"""

from collections.abc import Sequence

from aicr_compile.applier.ownership import Claim, claim, creator_of, inherit
from aicr_compile.applier.resources import NAMESPACES, is_terminating
from aicr_compile.applier.session import Session
from aicr_compile.core.hashing import digest_of
from aicr_compile.core.names import CHECK_LABEL
from aicr_compile.formats.bundle import RunSpec


def lock_name(runs: Sequence[RunSpec]) -> str:
    """The same for any bundle of the same runs, whatever its thresholds."""
    return f"aicr-lock-{digest_of(sorted(run.workload_digest for run in runs))[-10:]}"


def take_lock(session: Session, runs: Sequence[RunSpec], outwait: bool) -> Claim | None:
    """Raises Conflict if it is held; with `outwait`, only if its holder is alive. A lone run needs none."""
    if len(runs) == 1:
        return None
    name = lock_name(runs)
    found = session.kube.get(NAMESPACES, None, name) if outwait else None
    if found and creator_of(found) and not is_terminating(found):
        return inherit(session, found)
    metadata = {"name": name, "labels": {CHECK_LABEL: "lock"}}
    return claim(session, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
