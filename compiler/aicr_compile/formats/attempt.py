"""attempt-ID.json: one `run` or `collect` of a bundle. schemas/attempt.schema.json is made from this."""

from typing import Annotated, Literal

from msgspec import Meta, field

from aicr_compile.core.model import Model
from aicr_compile.formats.record import ClusterIdentity

ATTEMPT_FILES = "attempt-*.json"
UNRECORDED = "unrecorded"  # the id for evidence that names no attempt


class Attempt(Model):
    """It is written first of all, so that one which gets nowhere still hides older evidence."""

    format_version: Literal[1]
    id: Annotated[str, Meta(min_length=1)]
    started_at: str
    workloads: list[str]  # the digest of each run that it was to carry out
    bundle_digest: str = ""
    resumed_at: str = ""
    ended_at: str = ""
    cut_short: bool = False  # true from its start, until it has been through all its runs
    cluster: ClusterIdentity = field(default_factory=ClusterIdentity)
    earlier_logs: list[str] = []  # the SHA-256 of each hand-saved log that was there before it

    @property
    def last_seen_at(self) -> str:
        """Attempts are ordered by this. So one that was refused beside a live one does not hide that."""
        return self.ended_at or self.resumed_at or self.started_at
