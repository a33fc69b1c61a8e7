"""A bundle on disk: checking it, and reading it."""

import os
from collections.abc import Iterator
from pathlib import Path

from aicr_compile.core import limits
from aicr_compile.core.errors import Diagnostic, InputError, Position, abbreviate, input_error
from aicr_compile.core.files import decode, inside, link_refused, os_error, read_bytes, read_json, read_text
from aicr_compile.core.hashing import digest_of, sha256
from aicr_compile.core.located import Json, dig
from aicr_compile.core.schema import check_data
from aicr_compile.core.yamlread import parse_data
from aicr_compile.formats.bundle import CHECKSUM_LINE, CHECKSUMS, MANIFEST, bundle_digest

_NOT_CONTENT = (".git", ".DS_Store")


class StoredBundle:
    """Opening one checks its files against their checksums."""

    def __init__(self, folder: Path) -> None:
        if found := file_differences(folder):
            hint = "rebuild it, or restore it from version control"
            raise InputError(Diagnostic(Position(str(folder)), text, hint) for text in found[:20])
        self.folder = folder
        self.manifest = _read_manifest(folder)
        self.runs: list[Json] = self.manifest["runs"]

    def objects(self, run: Json) -> list[Json]:
        """In the order to create them: the Namespace first, the job last."""
        objects = self._load(run["files"], run["objectsDigest"])
        homes = [
            dig(item, "metadata", "namespace" if index else "name") for index, item in enumerate(objects)
        ]
        ends = (dig(objects, 0, "kind"), dig(objects, -1, "kind"))
        if set(homes) != {run["namespace"]} or ends != ("Namespace", run["kind"]):
            raise input_error(str(self.folder), f"the objects of {run['name']} do not stay in its namespace")
        return objects

    def trainer_objects(self) -> list[Json]:
        trainer = self.manifest["trainer"]
        return self._load([trainer["file"]], trainer.get("objectsDigest", "")) if "file" in trainer else []

    def _load(self, files: list[str], digest: str) -> list[Json]:
        paths = [inside(self.folder, name) for name in files]
        objects = [
            item for path in paths for item in parse_data(read_text(path, limits.MANIFEST_BYTES), str(path))
        ]
        if digest_of(objects) != digest:
            raise input_error(
                str(paths[-1].parent.parent),
                f"these objects are not the ones that {MANIFEST} describes",
                "rebuild the bundle",
            )
        return objects


def verify(folder: Path) -> list[str]:
    """Everything that is wrong with a bundle, in words."""
    if found := file_differences(folder):
        return found
    try:
        bundle = StoredBundle(folder)
        for run in bundle.runs:
            bundle.objects(run)
        bundle.trainer_objects()
    except InputError as error:
        if "formatVersion" in error.diagnostics[0].message:
            raise
        return [f"{found.at}: {found.message}" for found in error.diagnostics]
    return []


def _read_manifest(folder: Path) -> Json:
    path = folder / MANIFEST
    manifest: Json = read_json(path)
    check_data("bundle", manifest, str(path))
    if manifest["digest"] != bundle_digest(manifest):
        raise input_error(
            str(path), "its content does not match its digest", "edit the inputs and rebuild, not the bundle"
        )
    if missing := {run["transport"] for run in manifest["runs"]} - {None, *manifest["transports"]}:
        raise input_error(str(path), f"it lacks the proof of the transport {abbreviate(sorted(missing))}")
    return manifest


def list_files(folder: Path) -> Iterator[str]:
    """Every file and link, as a path from `folder`. Links are not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            entries = list(os.scandir(f"{folder}/{prefix}"))
        except OSError as error:
            raise os_error(folder / prefix, "read it", error) from None
        for entry in entries:
            if entry.name in _NOT_CONTENT:
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                yield prefix + entry.name
            else:
                raise link_refused(entry.path)


def listed_checksums(folder: Path) -> dict[str, str]:
    path = inside(folder, CHECKSUMS)
    lines = decode(read_bytes(path, limits.DUMP_BYTES), str(path)).splitlines()
    return {match[2]: match[1] for line in lines if (match := CHECKSUM_LINE.fullmatch(line))}


def file_differences(folder: Path) -> list[str]:
    if not (folder / MANIFEST).exists() and not (folder / CHECKSUMS).exists():
        raise input_error(
            str(folder),
            f"not a bundle: it has no {MANIFEST}",
            "make one with `aicr-compile build ... -o DIR`",
        )
    try:
        present = set(list_files(folder))
    except InputError as error:
        return [f"{found.at}: {found.message}" for found in error.diagnostics]
    if CHECKSUMS not in present:
        return [f"{CHECKSUMS} is missing"]
    listed = listed_checksums(folder)
    found = [f"{name} is not in {CHECKSUMS}" for name in sorted(present - listed.keys() - {CHECKSUMS})]
    converted = []
    # Only names that the walk found are opened, so no line of checksums.txt leads outside.
    for name, expected in listed.items():
        if name not in present:
            found.append(f"{name} is missing")
        elif sha256(raw := read_bytes(f"{folder}/{name}", limits.DUMP_BYTES)) != expected:
            if sha256(raw.replace(b"\r\n", b"\n")) == expected:
                converted.append(name)
            else:
                found.append(f"{name} does not match its checksum")
    if converted:
        found.append(
            f"line ends were changed to CRLF in {abbreviate(converted, 3)}, as Git does with core.autocrlf; "
            "commit the bundle's .gitattributes, and check the folder out again"
        )
    return found
