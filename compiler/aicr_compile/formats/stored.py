"""A bundle on disk: checking it, and reading it."""

import os
from collections.abc import Iterator
from pathlib import Path

from aicr_compile.core import limits
from aicr_compile.core.errors import Diagnostic, InputError, Position, abbreviate, input_error
from aicr_compile.core.files import decode, inside, link_refused, os_error, read_bytes, read_json, read_text
from aicr_compile.core.hashing import digest_of, sha256
from aicr_compile.core.located import Json, dig
from aicr_compile.core.model import read_model
from aicr_compile.core.yamlread import parse_data
from aicr_compile.formats.bundle import (
    CHECKSUM_LINE,
    CHECKSUMS,
    INDEX,
    Bundle,
    RunObjects,
    RunSpec,
    bundle_digest,
)
from aicr_compile.formats.bundle_v1 import upgraded

_NOT_CONTENT = (".git", ".DS_Store")


class AlteredBundle(InputError):
    """A bundle whose files are not those of its checksums."""

    def __init__(self, folder: Path, differences: list[str]) -> None:
        hint = "rebuild it, or restore it from version control"
        super().__init__(Diagnostic(Position(str(folder)), text, hint) for text in differences[:20])
        self.differences = differences


class StoredBundle:
    """Opening one checks its files against their checksums."""

    def __init__(self, folder: Path) -> None:
        require_bundle(folder)
        self.folder = folder
        self.checksums = _checked_checksums(folder)
        self.index = _read_index(folder)

    def objects(self, run: RunSpec) -> RunObjects[Json]:
        """Read from the run's files, and checked."""
        return self.checked_objects(run, self.read_objects(run.files))

    def checked_objects(self, run: RunSpec, objects: list[Json]) -> RunObjects[Json]:
        """By role. Raises unless they are what bundle.json says, in the run's namespace."""
        self._check_digest(objects, run.files, run.objects_digest)

        def named(kind: str, name: str) -> list[Json]:
            return [
                item for item in objects if (dig(item, "kind"), dig(item, "metadata", "name")) == (kind, name)
            ]

        namespaces = named("Namespace", run.namespace)
        jobs = named(run.kind, run.job_name)
        within = [item for item in objects if item not in namespaces]
        homes = {str(dig(item, "metadata", "namespace")) for item in within}
        if len(namespaces) != 1 or len(jobs) != 1 or homes != {run.namespace}:
            raise input_error(str(self.folder), f"the objects of {run.name} do not stay in its namespace")
        return RunObjects(namespaces[0], jobs[0], [item for item in within if item is not jobs[0]])

    def trainer_objects(self) -> list[Json]:
        """Trainer's install, if the bundle carries one."""
        trainer = self.index.trainer
        if not trainer.file:
            return []
        objects = self.read_objects([trainer.file])
        self._check_digest(objects, [trainer.file], trainer.objects_digest or "")
        return objects

    def read_objects(self, files: list[str]) -> list[Json]:
        """What these files of the bundle hold."""
        paths = [inside(self.folder, name) for name in files]
        return [
            item for path in paths for item in parse_data(read_text(path, limits.MANIFEST_BYTES), str(path))
        ]

    def _check_digest(self, objects: list[Json], files: list[str], digest: str) -> None:
        if digest_of(objects) != digest:
            raise input_error(
                str((self.folder / files[-1]).parent.parent),
                f"these objects are not the ones that {INDEX} describes",
                "rebuild the bundle",
            )


def _read_index(folder: Path) -> Bundle:
    path = folder / INDEX
    stored = read_json(path)
    current = upgraded(stored) if dig(stored, "formatVersion") == 1 else stored
    index = read_model(Bundle, "bundle", current, str(path))
    if index.digest != bundle_digest(stored):
        hint = "edit the inputs and rebuild, not the bundle"
        raise input_error(str(path), "its content does not match its digest", hint)
    if missing := {run.transport for run in index.runs if run.transport} - index.transports.keys():
        raise input_error(str(path), f"it lacks the proof of the transport {abbreviate(sorted(missing))}")
    for run in index.runs:
        if run.check not in index.checks or index.checks[run.check].job.kind != run.kind:
            raise input_error(str(path), f"it does not say what ends the {run.kind} of the check {run.check}")
    return index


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
    """What checksums.txt says, by path."""
    path = inside(folder, CHECKSUMS)
    lines = decode(read_bytes(path, limits.DUMP_BYTES), str(path)).splitlines()
    return {match[2]: match[1] for line in lines if (match := CHECKSUM_LINE.fullmatch(line))}


def require_bundle(folder: Path) -> None:
    """Raises for a folder that is not even a damaged bundle."""
    if not (folder / INDEX).exists() and not (folder / CHECKSUMS).exists():
        if folder.is_dir():
            why = f"it has no {INDEX}"
        else:
            why = "it is a file, and a bundle is a folder" if folder.exists() else "there is no such folder"
        raise input_error(str(folder), f"not a bundle: {why}", "`aicr-compile build ... -o DIR` makes one")


def _checked_checksums(folder: Path) -> dict[str, str]:
    try:
        present = set(list_files(folder))
    except InputError as error:
        raise AlteredBundle(folder, [f"{found.at}: {found.message}" for found in error.diagnostics]) from None
    if CHECKSUMS not in present:
        raise AlteredBundle(folder, [f"{CHECKSUMS} is missing"])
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
    if found:
        raise AlteredBundle(folder, found)
    return listed
