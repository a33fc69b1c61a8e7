"""Writes a bundle so that its folder holds the old one or the new one, whole, at every moment."""

import errno
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from aicr_compile.core import limits
from aicr_compile.core.errors import abbreviate, input_error
from aicr_compile.core.files import numbered, os_error, read_bytes, real_path
from aicr_compile.core.hashing import sha256
from aicr_compile.formats.bundle import CHECKSUMS, INDEX, Files
from aicr_compile.formats.stored import list_files, listed_checksums


class Kept(NamedTuple):
    """A user's own files, from a bundle that was replaced."""

    folder: Path
    names: list[str]


def write_bundle(files: Files, folder: Path) -> Kept | None:
    """Returns the copy that it made of files which a user had added or edited, if there were any."""
    target = real_path(folder)
    if Path.cwd().is_relative_to(target):
        raise input_error(
            str(folder),
            "a bundle replaces its folder, so that cannot hold the working folder",
            "name a subfolder: -o out",
        )
    scratch = target.with_name(f".{target.name}.aicr-{os.getpid()}")
    try:
        strays = _strays(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_leftovers(target)
        try:
            _write_all(files, scratch)
            kept = Kept(_keep(strays, target), strays) if strays else None
            _swap(scratch, target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise os_error(folder, "write the bundle", error) from None
    return kept


def differences(files: Files, folder: Path) -> list[str]:
    """How a folder differs from these files."""
    present = set(list_files(folder)) if folder.is_dir() else set()
    found = []
    for name, content in files:
        if name not in present:
            found.append(f"missing: {name}")
        elif (raw := read_bytes(folder / name, limits.DUMP_BYTES)) != content:
            crlf = raw.replace(b"\r\n", b"\n") == content
            found.append(f"{'checked out with CRLF line ends' if crlf else 'changed'}: {name}")
        present.discard(name)
    return sorted([*found, *(f"stale: {name}" for name in present)])


def _strays(folder: Path) -> list[str]:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return []
    listed = listed_checksums(folder) if (folder / CHECKSUMS).is_file() else {}
    if not {INDEX, "recipe.yaml"} <= listed.keys():
        raise input_error(
            str(folder),
            "this exists and is not a bundle, so it is left alone",
            "name a new or an empty folder",
        )
    ours = {name.partition("/")[0] for name in listed}
    if foreign := sorted(
        e.name for e in folder.iterdir() if e.name not in ours and (e.is_dir() or e.name == ".git")
    ):
        raise input_error(
            str(folder),
            f"this bundle also holds {abbreviate(foreign)}, which a rebuild would remove",
            "move that out first",
        )
    names = (name for name in list_files(folder) if name != CHECKSUMS)
    return sorted(
        name for name in names if name not in listed or _is_edited(f"{folder}/{name}", listed[name])
    )


def _is_edited(path: str, checksum: str) -> bool:
    """Line ends that Git has changed are no edit."""
    raw = read_bytes(path, limits.DUMP_BYTES)
    return sha256(raw) != checksum and sha256(raw.replace(b"\r\n", b"\n")) != checksum


def _keep(strays: list[str], target: Path) -> Path:
    kept = numbered(target.with_name(f"{target.name}.stray-"))
    for name in strays:
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(target / name, kept / name)
    return kept


def _write_all(files: Files, folder: Path) -> None:
    """By plain strings: a Path for each of a sweep's files costs more than writing it."""
    made = {str(folder.parent)}

    def make_folder(path: str) -> None:
        if path not in made:
            make_folder(path.rpartition("/")[0] or "/")
            os.mkdir(path)  # noqa: PTH102
            made.add(path)

    for name, content in files:
        path = f"{folder}/{name}"
        make_folder(path.rpartition("/")[0])
        with open(path, "wb") as file:  # noqa: PTH123
            file.write(content)


def _remove_leftovers(target: Path) -> None:
    """Scratch folders of builds that were killed."""
    prefix = f".{target.name}.aicr-"
    for path in target.parent.iterdir():
        pid = path.name.removeprefix(prefix)
        if path.name.startswith(prefix) and pid.isdecimal() and not _alive(int(pid)):
            shutil.rmtree(path, ignore_errors=True)


def _alive(pid: int) -> bool:
    if os.name != "posix":
        return True
    try:
        os.kill(pid, 0)  # signal 0 only asks
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return pid != os.getpid()


def _swap(new: Path, target: Path) -> None:
    """Afterwards `new` holds the old bundle, if there was one."""
    if not target.exists():
        new.rename(target)
        return
    new.chmod(target.stat().st_mode)
    if _exchange(new, target):
        return
    # With no atomic exchange, a kill between these leaves the old bundle whole under this name.
    aside = target.with_name(f"{target.name}.previous-{os.getpid()}")
    target.rename(aside)
    try:
        new.rename(target)
    except OSError:
        aside.rename(target)
        raise
    aside.rename(new)


def _exchange(one: Path, other: Path) -> bool:
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True) if os.name == "posix" else None
    here, exchange = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS
    if libc and hasattr(libc, "renameat2"):
        result = libc.renameat2(here, bytes(one), here, bytes(other), exchange)
    elif libc and hasattr(libc, "renamex_np"):
        result = libc.renamex_np(bytes(one), bytes(other), exchange)
    else:
        return False
    if result and (code := ctypes.get_errno()) not in (
        errno.EINVAL,
        errno.ENOSYS,
        errno.ENOTSUP,
        errno.EXDEV,
    ):
        raise OSError(code, os.strerror(code))
    return not result
