"""Streams a log from a file or a pipe, unpacking gzip."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from aicr_compile.core.files import inside, os_error
from aicr_compile.core.hashing import sha256_of_chunks
from aicr_compile.formats.record import GAP_MARK, LAUNCHER_LOG

_CHUNK = 96 << 10  # small enough to stay in the processor's cache, through every search of it


def launcher_log_in(folder: Path) -> Path | None:
    """That of a run's evidence, plain or packed."""
    paths = (inside(folder, name) for name in (LAUNCHER_LOG, f"{LAUNCHER_LOG}.gz"))
    return next((path for path in paths if path.is_file()), None)


def log_hash(path: Path) -> str:
    """Of its unpacked content."""
    return sha256_of_chunks(chunks_of(path))


def chunks_of(source: Path | BinaryIO) -> Iterator[bytes]:
    """A cut gzip stream ends in the mark of a gap."""
    try:
        if isinstance(source, Path):
            with source.open("rb") as file:
                yield from _unpacked(file)
        else:
            yield from _unpacked(source)
    except OSError as error:
        raise os_error(source if isinstance(source, Path) else "standard input", "read it", error) from None


def _unpacked(file: BinaryIO) -> Iterator[bytes]:
    data = file.read(_CHUNK)
    if not data.startswith(b"\x1f\x8b"):
        while data:
            yield data
            data = file.read(_CHUNK)
        return
    # Not the gzip module: it drops what it has unpacked when the stream turns out to be cut.
    stream = zlib.decompressobj(wbits=31)
    try:
        while data:
            if stream.eof:  # several files joined with cat
                stream = zlib.decompressobj(wbits=31)
            yield stream.decompress(data, _CHUNK)
            data = (stream.unused_data if stream.eof else stream.unconsumed_tail) or file.read(_CHUNK)
        yield stream.flush()
    except zlib.error:
        pass
    if not stream.eof:
        yield b"\n" + GAP_MARK
