"""Turns a stream of bytes into blocks of whole, clean lines."""

import codecs
import re
from collections.abc import Iterable, Iterator

LONGEST_LINE = 1 << 20
GATE_MARK = "aicr-gate:"  # starts each line of the gate's own verdict
RUN_MARK = "aicr-compile: run "  # and the run's namespace
GAP = "aicr-compile: part of the log was lost here"
_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,40}[ -/]?[@-~]")
_RETURNS = re.compile(rb"\r+\n?")
# mpirun tags each piece that a rank writes, so a tag can also stand in the middle of a row.
_MPI_TAG = re.compile(rb"\[[^\[\]\s]{1,120}\]<std(?:out|err|diag)>:")
# kubectl --prefix; kubectl --timestamps, and the runtime's own log file; NCCL's own time stamp.
PREFIXES = (
    rb"(?:\[pod/[^\]\s]{1,600}\] "
    rb"|\d{4}-\d\d-\d\dT[\d:.]{8,20}(?:Z|[+-]\d\d:\d\d)(?: std(?:out|err) [FP])?(?: |$)"
    rb"|\[\d{4}-\d\d-\d\d [\d:.]{8,20}\] )"
)
_PREFIXED = re.compile(rb"^" + PREFIXES + rb"+", re.MULTILINE)
_ANY_PREFIX = re.compile(rb"\n(?:\[|\d{4}-)")


def blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each block ends in a newline. Memory stays bounded, however long a line is."""
    return map(without_prefixes, prefixed_blocks(chunks))


def count_lines(data: bytes) -> int:
    """Its newlines. `replace` jumps from one to the next, and so takes under half the time of `count`."""
    return len(data) - len(data.replace(b"\n", b""))


def without_prefixes(block: bytes) -> bytes:
    """Drops the time stamps and pod names that start its lines."""
    return _PREFIXED.sub(b"", block) if starts_with_prefix(block) or _ANY_PREFIX.search(block) else block


def starts_with_prefix(block: bytes, position: int = 0) -> bool:
    """Whether the line at this position does."""
    return bool(_PREFIXED.match(block, position))


def prefixed_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """As `blocks`, but with the prefixes left in, for a reader that meets each line's start anyway."""
    rest = b""
    for chunk in as_utf8(chunks):
        data = rest + chunk
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if not end and len(data) > LONGEST_LINE:
            data, end = data + b"\n", len(data) + 1
        rest = data[end:]
        if end:
            yield _clean(data[:end])
    if rest:
        yield _clean(rest + b"\n")


def _clean(block: bytes) -> bytes:
    if b"\x1b" in block:
        block = _COLOUR.sub(b"", block)
    if b"\r" in block:
        block = _RETURNS.sub(b"\n", block)
    if b"<" in block and b"]<std" in block:  # The search for one byte is far quicker.
        block = _MPI_TAG.sub(b"", block)
    return block


def as_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Drops a BOM, and converts the UTF-16 that PowerShell's `>` writes."""
    remaining = iter(chunks)
    head = b""
    for chunk in remaining:
        head += chunk
        if len(head) >= 3:
            break
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        decode = codecs.getincrementaldecoder("utf-16")("replace").decode
        yield decode(head).encode()
        yield from (decode(chunk).encode() for chunk in remaining)
    else:
        yield head.removeprefix(codecs.BOM_UTF8)
        yield from remaining
