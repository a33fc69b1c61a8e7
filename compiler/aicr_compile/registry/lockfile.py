"""Edits a user's lock file, keeping its comments and order."""

import io
from collections.abc import Mapping
from pathlib import Path

from ruamel.yaml import YAML

from aicr_compile.core.files import read_text, write_atomically
from aicr_compile.core.schema import FORMAT_VERSION
from aicr_compile.registry.client import Resolved

_NEW = f"kind: ImageLock\nformatVersion: {FORMAT_VERSION}\n"


def record_digests(path: Path, found: Mapping[str, Resolved]) -> None:
    """Adds or replaces these entries, and keeps the rest of the file."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = read_text(path) if path.exists() else ""
    if yaml.load(text) is None:  # nothing yet, or only comments
        text = f"{text.rstrip()}\n{_NEW}".lstrip()
    document = yaml.load(text)
    if not document.get("images"):
        document["images"] = {}
    for reference, resolved in found.items():
        entry = document["images"].setdefault(reference, {})
        entry.update(digest=resolved.digest, status="resolved")
        if entry.get("architectures", []) != resolved.architectures:
            entry["architectures"] = resolved.architectures
    out = io.StringIO()
    yaml.dump(document, out)
    write_atomically(path, out.getvalue().encode())
