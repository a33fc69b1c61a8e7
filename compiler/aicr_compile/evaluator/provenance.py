"""Whether a log is its run's own: by the hash in run.json, or by the line in it that names its run."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from aicr_compile.core.hashing import sha256_of_chunks
from aicr_compile.evaluator.parsers.lines import RUN_MARK, as_utf8
from aicr_compile.formats.logfile import chunks_of
from aicr_compile.formats.record import LAUNCHER_LOG, RunRecord

# A namespace ends in eight digits, so one that was cut short does not match.
_MARK = re.compile(re.escape(RUN_MARK.encode()) + rb"(aicr-[-a-z0-9]{1,50}-[0-9a-f]{8})(?=[^-a-z0-9])")
_OVERLAP = 100  # longer than a mark


class Provenance(NamedTuple):
    """What ties a log to its run, or keeps it from counting."""

    digest: str
    is_tied: bool = False
    refusal: str = ""


class WatchedLog:
    """A log that is hashed and searched for marks as a parser reads it, since it may be gigabytes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._digest = hashlib.sha256()
        self._named: set[str] = set()
        self.chunks = self._searched()

    def _hashed(self) -> Iterator[bytes]:
        for chunk in chunks_of(self._path):
            self._digest.update(chunk)
            yield chunk

    def _searched(self) -> Iterator[bytes]:
        tail = b""
        for chunk in as_utf8(self._hashed()):
            self._note(tail + chunk[:_OVERLAP])
            self._note(chunk)
            tail = (tail + chunk[-_OVERLAP:])[-_OVERLAP:]
            yield chunk
        self._note(tail + b"\n")

    def _note(self, text: bytes) -> None:
        if len(self._named) < 2 and RUN_MARK.encode() in text:
            self._named.update(name.decode() for name in _MARK.findall(text))

    def provenance(self, namespace: str, record: RunRecord | None) -> Provenance:
        """Reads whatever the parser has left."""
        for _ in self.chunks:
            pass
        digest = self._digest.hexdigest()
        recorded = record.logs.get(LAUNCHER_LOG) if record else None
        if others := self._named - {namespace}:
            return Provenance(digest, refusal=f"its log is that of the run in {min(others)}")
        if recorded and recorded != digest and recorded != self._hash_without_returns():
            return Provenance(digest, refusal="its log is not the one whose hash run.json holds")
        return Provenance(digest, is_tied=bool(recorded or self._named))

    def _hash_without_returns(self) -> str:
        """Git may have changed the line ends."""
        return sha256_of_chunks(chunk.replace(b"\r", b"") for chunk in chunks_of(self._path))
