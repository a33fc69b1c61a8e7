"""Keeps a command from writing over what it reads, into a bundle, or over evidence."""

import fnmatch
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from aicr_compile.core.errors import input_error
from aicr_compile.core.files import real_path
from aicr_compile.formats.attempt import ATTEMPT_FILES
from aicr_compile.formats.bundle import CHECKSUMS, INDEX
from aicr_compile.formats.record import LAUNCHER_LOG, RECORD

Paths = Iterable[str | Path | None]
_READ_FROM_DATA = ("overlays", "mixins", "catalog", "validators", "registry.yaml")
_EVIDENCE = (RECORD, LAUNCHER_LOG, f"{LAUNCHER_LOG}.gz")


def refuse_inside_bundle(flag: str, path: Path, itself_too: bool = True) -> None:
    """Any file more or less breaks a bundle's checksums."""
    target = real_path(path)
    for folder in (*([target] if itself_too else []), *target.parents):
        if os.path.isfile(folder / INDEX) and os.path.isfile(folder / CHECKSUMS):  # noqa: PTH113 - Path's raises
            message = f"{path} is inside the bundle {folder}, and would break its checksums"
            raise input_error(flag, message, "name a place beside it")


def refuse_overwriting(output: Path | None, inputs: Paths, data: Paths = ()) -> None:
    """For -o FILE. `inputs` are the files that the command reads, and `data` its --data folders."""
    if not output or str(output) == "-":
        return
    refuse_inside_bundle("-o", output)
    target = real_path(output)
    if _is_evidence(target):
        raise input_error("-o", f"{output} would take the place of evidence", "name another file")
    for path in (*filter(None, inputs), *_data_files(data)):
        with suppress(OSError):
            if output.is_file() and output.samefile(path):  # also through a link
                raise input_error(
                    "-o", f"{output} is one of this command's inputs, and would be lost", "name another file"
                )


def _is_evidence(target: Path) -> bool:
    if fnmatch.fnmatch(target.name, ATTEMPT_FILES):
        return True
    in_a_run = any(os.path.lexists(target.with_name(name)) for name in _EVIDENCE) if target.name else False
    return in_a_run and (target.name in _EVIDENCE or target.suffix == ".log")


def _data_files(folders: Paths) -> Iterator[Path]:
    for folder in folders:
        if folder:
            for name in _READ_FROM_DATA:
                part = Path(folder, name)
                yield from (part, *part.rglob("*"))
