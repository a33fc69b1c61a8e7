"""Records an attempt: that a bundle was run or collected, when, and on which cluster."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.resources import NAMESPACES
from aicr_compile.applier.retrying import ApiError
from aicr_compile.applier.session import timestamp
from aicr_compile.core.errors import InputError
from aicr_compile.core.located import dig
from aicr_compile.core.moments import moment_of
from aicr_compile.formats.attempt import Attempt
from aicr_compile.formats.bundle import Bundle
from aicr_compile.formats.files import read_attempts, write_attempt
from aicr_compile.formats.logfile import launcher_log_in, log_hash
from aicr_compile.formats.record import RECORD, ClusterIdentity


@contextmanager
def attempting(bundle: Bundle, evidence: Path, resumed: Attempt | None = None) -> Iterator[Attempt]:
    """Its file is there from the start, however the block ends. The block clears `cut_short`."""
    now = timestamp(_after_all_others(evidence))
    if resumed:
        attempt = replace(resumed, resumed_at=now, ended_at="", cut_short=True)
    else:
        attempt = Attempt(
            format_version=1,
            id=f"{now[:19].replace('-', '').replace(':', '')}Z-{secrets.token_hex(2)}",
            started_at=now,
            workloads=[run.workload_digest for run in bundle.runs],
            bundle_digest=bundle.digest,
            cut_short=True,
            earlier_logs=_hand_saved_logs(bundle, evidence),
        )
    write_attempt(attempt, evidence)
    try:
        yield attempt
    finally:
        with suppress(InputError):  # The first writing is the one that matters.
            attempt.ended_at = timestamp(_after_all_others(evidence))
            write_attempt(attempt, evidence)


def identify(kube: Kube) -> ClusterIdentity:
    """Its address alone must do where an older role may not read a namespace."""
    try:
        uid = dig(kube.get(NAMESPACES, None, "kube-system"), "metadata", "uid", default="")
    except ApiError as error:
        if error.status != 403:
            raise
        uid = ""
    return ClusterIdentity(uid, kube.address)


def note_cluster(attempt: Attempt, kube: Kube, evidence: Path) -> None:
    """By its address alone, if it does not answer."""
    if not attempt.cluster.id:
        attempt.cluster = ClusterIdentity(server=kube.address)
        attempt.cluster = identify(kube)
    write_attempt(attempt, evidence)


def _after_all_others(evidence: Path) -> float:
    """Now; or later, if another machine's clock ran ahead of ours."""
    moments = (moment_of(attempt.last_seen_at) or 0 for attempt in read_attempts(evidence))
    return max(time.time(), max(moments, default=0) + 0.001)


def _hand_saved_logs(bundle: Bundle, evidence: Path) -> list[str]:
    hashes = set()
    for run in bundle.runs:
        folder = evidence / run.namespace
        with suppress(InputError):  # The evaluator refuses such a folder too.
            if not (folder / RECORD).exists() and (log := launcher_log_in(folder)):
                hashes.add(log_hash(log))
    return sorted(hashes)
