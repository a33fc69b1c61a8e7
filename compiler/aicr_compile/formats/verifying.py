"""Checks a whole bundle: its files against their checksums, and its objects against bundle.json."""

from pathlib import Path
from typing import Any

from aicr_compile.core.errors import InputError, input_error
from aicr_compile.core.hashing import sha256
from aicr_compile.core.located import Json, replaced, strings_in
from aicr_compile.core.schema import NewerFormat
from aicr_compile.core.yamlwrite import Emitter
from aicr_compile.formats.bundle import RunSpec
from aicr_compile.formats.stored import AlteredBundle, StoredBundle, require_bundle


def verify(folder: Path) -> list[str]:
    """Everything that is wrong with a bundle, in words."""
    return _examine(folder)[1]


def open_intact(folder: Path) -> StoredBundle:
    """Raises InputError for a bundle in which `verify` finds anything."""
    bundle, faults = _examine(folder)
    if not bundle:
        raise input_error(str(folder), f"this bundle is not intact: {faults[0]}", "`verify` lists the rest")
    return bundle


def _examine(folder: Path) -> tuple[StoredBundle | None, list[str]]:
    require_bundle(folder)
    try:
        bundle = StoredBundle(folder)
        _check_runs(bundle)
        bundle.trainer_objects()
    except AlteredBundle as error:
        return None, error.differences
    except NewerFormat:  # which is no fault of the bundle's
        raise
    except InputError as error:
        return None, [f"{found.at}: {found.message}" for found in error.diagnostics]
    return bundle, []


def _check_runs(bundle: StoredBundle) -> None:
    """Parsing YAML is slow, so a run is first taken for the last like one, with other names."""
    models: dict[tuple[str, int], _Model] = {}
    for run in bundle.index.runs:
        likeness = (run.check, len(run.nodes))
        model = models.get(likeness)
        objects = model.objects_of(run) if model else None
        if objects is None:
            objects = bundle.read_objects(run.files)
            models[likeness] = _Model(bundle, run, objects)
        bundle.checked_objects(run, objects)


class _Model:
    """A run that was parsed, and where its objects name its namespace and its nodes."""

    def __init__(self, bundle: StoredBundle, run: RunSpec, objects: list[Json]) -> None:
        self._checksums = bundle.checksums
        self._run = run
        self._objects = objects
        self._emitter = Emitter(objects)
        self._mentions = [
            (path, text) for path, text in strings_in(objects) if run.namespace in text or text in run.nodes
        ]

    def objects_of(self, run: RunSpec) -> list[Json] | None:
        """Its objects with another run's names, if writing those gives the very bytes of that run's files."""
        nodes = dict(zip(self._run.nodes, run.nodes, strict=True))
        objects: list[Any] = self._objects
        for path, text in self._mentions:
            renamed = nodes.get(text) or text.replace(self._run.namespace, run.namespace)
            objects = replaced(objects, path, renamed)
        written = [sha256(self._emitter.dump(manifest).encode(errors="replace")) for manifest in objects]
        return objects if written == [self._checksums.get(name) for name in run.files] else None
