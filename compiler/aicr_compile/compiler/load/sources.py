"""Turns the paths that a user gives into values."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aicr_compile.compiler.load.datafolder import SUFFIXES, read_layer
from aicr_compile.compiler.sources import Dump, Layer, Sources
from aicr_compile.core import limits
from aicr_compile.core.errors import Problems, input_error
from aicr_compile.core.files import decode, read_bytes, read_text
from aicr_compile.core.located import Located
from aicr_compile.core.schema import DATA
from aicr_compile.core.yamlread import parse_data, parse_document, parse_documents
from aicr_compile.formats.files import read_sweep_report

# Most of a node list's bulk, and of no use here.
_NODE_BULK = ("images", "managedFields", "volumesAttached", "volumesInUse", "runtimeHandlers", "addresses")


class InputFiles(NamedTuple):
    """The paths that a user gives."""

    data: Sequence[str | Path] = ()
    builtin_overlays: bool = True
    recipe: str | Path | None = None
    inventory: str | Path | None = None
    previous_report: str | Path | None = None
    trainer_manifests: str | Path | None = None
    crds: Sequence[str | Path] = ()


def load_sources(files: InputFiles) -> Sources:
    """Raises InputError, with every file that cannot be read."""
    problems = Problems()
    layers: list[Layer] = []
    with problems.gathering():
        parts = ("catalog", "mixins", "overlays") if files.builtin_overlays else ("catalog", "mixins")
        layers.append(read_layer(DATA, problems, parts))
    for folder in files.data:
        with problems.gathering():
            layers.append(read_layer(Path(folder), problems))
            if not any(layers[-1]):
                problems.note(str(folder), "found nothing in overlays/, mixins/ or catalog/ here")

    sources = Sources(layers)
    if files.recipe:
        with problems.gathering():
            sources = sources._replace(
                recipe=parse_document(read_text(Path(files.recipe)), str(files.recipe))
            )
    if files.inventory:
        with problems.gathering():
            sources = sources._replace(inventory=_dump(Path(files.inventory), _NODE_BULK))
    if files.previous_report:
        with problems.gathering():
            sources = sources._replace(previous_report=read_sweep_report(Path(files.previous_report)))
    if files.trainer_manifests:
        with problems.gathering():
            sources = sources._replace(trainer_manifests=_manifests(Path(files.trainer_manifests)))
    with problems.gathering():
        sources = sources._replace(
            crds=[_dump(file) for path in files.crds for file in _crd_files(Path(path))]
        )
    problems.stop_on_errors()
    return sources._replace(remarks=problems.remarks)


def _dump(path: Path, skip: tuple[str, ...] = ()) -> Dump:
    return Dump(str(path), parse_data(read_text(path, limits.DUMP_BYTES), str(path), skip))


def _crd_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.rglob("*") if file.suffix in SUFFIXES):
        return files
    raise input_error(
        str(path), "this folder holds no YAML or JSON file", "--crd takes `kubectl get crd -o yaml`"
    )


def _manifests(path: Path) -> list[Located]:
    raw = read_bytes(path, limits.MANIFEST_BYTES)
    if raw.startswith(b"\x1f\x8b"):
        raw = _unpacked(path)
    if documents := parse_documents(decode(raw, str(path)), str(path)):
        return documents
    raise input_error(str(path), "the file is empty")


def _unpacked(path: Path) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.open(path) as file:
            raw = file.read(limits.MANIFEST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise input_error(str(path), f"cannot unpack it: {error}") from None
    if len(raw) > limits.MANIFEST_BYTES:
        raise limits.exceeded(str(path), "file size", f"{limits.MANIFEST_BYTES // limits.MIB} MiB")
    return raw
