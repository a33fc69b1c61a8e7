"""Reads one data folder: ours, or a user's `--data`."""

import os
from collections.abc import Iterator
from pathlib import Path

from aicr_compile.compiler.sources import Layer
from aicr_compile.core import limits
from aicr_compile.core.errors import Problems, input_error, nearest
from aicr_compile.core.files import inside, link_refused, read_text
from aicr_compile.core.located import Located
from aicr_compile.core.yamlread import parse_document, parse_documents

SUFFIXES = (".yaml", ".yml", ".json")
LOCK = "catalog/images.lock.yaml"
RUNTIMES = "validators/performance/testdata"
_OURS = ("overlays", "mixins", "catalog")
_AICR_ONLY = ("checks", "components", "validators")


def read_layer(folder: Path, problems: Problems, parts: tuple[str, ...] | None = None) -> Layer:
    """`parts` names the subfolders to read; a user's folder is read whole."""
    if not folder.is_dir():
        raise input_error(
            str(folder), "no such data folder", "--data takes a folder with overlays/, mixins/ or catalog/"
        )
    overlays: dict[str, list[Located]] = {}
    mixins: dict[str, list[Located]] = {}
    catalog: list[Located] = []
    locks: list[Located] = []
    registry: list[Located] = []
    for path in _files(folder, parts, problems):
        steps = path.parts[len(folder.parts) :]
        top = steps[0]
        key = "/".join((*steps[:-1], path.stem))
        with problems.gathering():
            if top not in _OURS and key != "registry" and not _may_be_overlay(path):
                continue
            for document in parse_documents(read_text(path), str(path)):
                kind = document.string("kind")
                if top == "catalog":
                    is_lock = kind == "ImageLock" or path.stem == Path(LOCK).stem
                    (locks if is_lock else catalog).append(document)
                elif key == "registry":
                    registry.append(document)
                elif top == "mixins" or kind == "RecipeMixin":
                    mixins.setdefault(key, []).append(document)
                elif kind == "RecipeMetadata" or (top == "overlays" and _meant_as_overlay(kind)):
                    overlays.setdefault(key, []).append(document)
                elif top == "overlays":
                    problems.warn(document.at, f"a {kind} is not an overlay, and is ignored")
    return Layer(overlays, mixins, catalog, locks, registry, {} if parts else _runtimes(folder, problems))


def _meant_as_overlay(kind: str) -> bool:
    return not kind or bool(nearest(kind, ["RecipeMetadata"], 0.85))


def _may_be_overlay(path: Path) -> bool:
    """aicr finds overlays at any depth. Outside overlays/, one has to say that it is one."""
    if path.stat().st_size > limits.DOCUMENT_BYTES:
        return False
    return path.suffix != ".json" and b"RecipeMetadata" in path.read_bytes().replace(b"\0", b"")


def _files(folder: Path, parts: tuple[str, ...] | None, problems: Problems) -> Iterator[Path]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        wanted = entry.name in parts if parts else entry.name not in _AICR_ONLY
        if wanted:
            yield from _walk(entry, entry.name in _OURS, problems)


def _walk(entry: os.DirEntry[str], ours: bool, problems: Problems) -> Iterator[Path]:
    if entry.name.startswith("."):
        return
    if entry.is_symlink():
        if ours or entry.name.startswith("registry."):
            with problems.gathering():
                raise link_refused(entry.path)
    elif entry.is_dir():
        try:
            children = sorted(os.scandir(entry.path), key=lambda child: child.name)
        except OSError as error:
            problems.error(entry.path, f"cannot read it: {error.strerror}")
            return
        for child in children:
            yield from _walk(child, ours, problems)
    elif entry.is_file() and entry.name.lower().endswith(SUFFIXES):
        yield Path(entry.path)
    elif ours and entry.name.lower().removesuffix(".txt").endswith(SUFFIXES) and entry.is_file():
        problems.warn(entry.path, "this file is ignored", "remove the .txt, which Windows may hide from you")


def _runtimes(folder: Path, problems: Problems) -> dict[str, Located]:
    found = {}
    for path in sorted(folder.glob(f"{RUNTIMES}/*/*/runtime.*")):
        if path.suffix in SUFFIXES:
            with problems.gathering():
                text = read_text(inside(folder, path.relative_to(folder).as_posix()))
                found["/".join(path.parts[-3:-1])] = parse_document(text, str(path))
    return found
