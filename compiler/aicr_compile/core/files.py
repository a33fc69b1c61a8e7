"""Reading files as people save them, and never outside the folder that names them."""

import codecs
import os
import stat
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from aicr_compile.core import limits
from aicr_compile.core.errors import InputError, Position, input_error
from aicr_compile.core.jsonread import parse_json


def os_error(path: Path | str, action: str, error: OSError) -> InputError:
    """Such as "FILE: error: cannot read it: Permission denied"."""
    return input_error(str(path), f"cannot {action}: {error.strerror or error}")


def read_bytes(path: Path | str, limit: int = limits.DOCUMENT_BYTES) -> bytes:
    """Raises InputError for a file that cannot be read, or is larger than `limit`."""
    try:
        with open(path, "rb") as file:  # noqa: PTH123 - a Path for each of a sweep's files is slow
            status = os.fstat(file.fileno())
            if status.st_size > limit:
                raw = None
            else:  # A pipe has no size to ask for.
                raw = file.read() if stat.S_ISREG(status.st_mode) else file.read(limit + 1)
    except OSError as error:
        raise os_error(path, "read it", error) from None
    if raw is None or len(raw) > limit:
        raise limits.exceeded(str(path), "file size", f"{limit // limits.MIB} MiB")
    return raw


def decode(raw: bytes, name: str) -> str:
    """UTF-8, with or without a BOM, or the UTF-16 that PowerShell's `>` writes."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif len(raw) > 1 and raw[:2].count(0) == 1:
        encoding = "utf-16-be" if raw[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8"
        raw = raw.removeprefix(codecs.BOM_UTF8)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        at = Position(
            name, raw.count(b"\n", 0, error.start) + 1, error.start - raw.rfind(b"\n", 0, error.start)
        )
        raise input_error(at, "the text is neither UTF-8 nor UTF-16", "save the file as UTF-8") from None
    return text.replace("\r\n", "\n")


def read_text(path: Path, limit: int = limits.DOCUMENT_BYTES) -> str:
    """The same, decoded, and with LF line ends."""
    return decode(read_bytes(path, limit), str(path))


def read_json(path: Path) -> Any:
    """A large file that a program wrote, as plain data."""
    return parse_json(read_text(path, limits.DUMP_BYTES), str(path))


def inside(folder: Path, relative: str) -> Path:
    """`folder/relative`, refused if the name or a link on the way could lead out of the folder."""
    parts = PurePosixPath(relative).parts
    if not parts or relative.startswith("/") or ".." in parts or "\\" in relative or "\0" in relative:
        raise input_error(str(folder), f"the path {relative!r} does not stay inside this folder")
    path = folder
    for part in parts:
        path = path / part
        if path.is_symlink():
            raise link_refused(path)
    return path


def real_path(path: Path) -> Path:
    """With every link followed. It need not exist, but it must be a name that could."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise os_error(path, "use it", error) from None
    return Path(os.path.realpath(path))


def link_refused(path: Path | str) -> InputError:
    """The error for a symbolic link."""
    return input_error(str(path), "symbolic links are not followed", "put the file itself here")


def write_atomically(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(content)
            return
        scratch.write_bytes(content)
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    except OSError as error:
        with suppress(OSError):
            scratch.unlink()
        raise os_error(path, "write it", error) from None


def check_writable(folder: Path) -> None:
    """That it is a folder which can be written to, or could be made, without making it."""
    existing = next(path for path in (folder, *real_path(folder).parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise input_error(
            str(folder), f"cannot write here: {existing} is not a folder that can be written to"
        )


def numbered(stem: Path) -> Path:
    """The first of stem1, stem2 and so on that does not exist."""
    number = 1
    while (path := stem.with_name(f"{stem.name}{number}")).exists():
        number += 1
    return path
