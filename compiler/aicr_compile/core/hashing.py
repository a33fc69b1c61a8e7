import hashlib
import json
from collections.abc import Iterable
from typing import Any

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def sha256(raw: bytes) -> str:
    """In hex."""
    return hashlib.sha256(raw).hexdigest()


def digest_of(data: Any) -> str:
    """Of plain data, whatever the order of its keys."""
    # Hash JSON, not the emitted YAML: another emitter may quote differently, and that must
    # not make an unchanged run look new.
    return "sha256:" + sha256(_canonical(data).encode())


def sha256_of_chunks(chunks: Iterable[bytes]) -> str:
    """For content too large to hold."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
