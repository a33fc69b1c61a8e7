import hashlib
import json
from typing import Any

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def sha256(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def digest_of(data: Any) -> str:
    # Hash JSON, not the emitted YAML: another emitter may quote differently, and that must
    # not make an unchanged run look new.
    return "sha256:" + sha256(_canonical(data).encode())
