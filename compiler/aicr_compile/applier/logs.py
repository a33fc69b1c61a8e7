"""Reads one pod's log into a file, in pieces. The kubelet rotates logs, and a failed pod may vanish."""

import mmap
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from aicr_compile.applier.kube import Kube
from aicr_compile.applier.resources import PODS
from aicr_compile.applier.retrying import ApiError
from aicr_compile.core.located import Json
from aicr_compile.formats.bundle import Saving
from aicr_compile.formats.record import GAP_MARK

_NO_LOG = b"unable to retrieve container logs"  # which the kubelet sends as a log, with status 200
_PROBE = 4096


def _log_path(pod: Json) -> str:
    return PODS.path(pod["metadata"]["namespace"], pod["metadata"]["name"]) + "/log"


def read_part(kube: Kube, pod: Json, container: str, **query: int) -> bytes:
    """Empty where there is none to be had."""
    try:
        raw = b"".join(
            kube.stream(kube.open("GET", _log_path(pod), {"container": container, **query}, timeout=15))
        )
    except ApiError:
        return b""
    return b"" if raw.startswith(_NO_LOG) else raw


class PodLog:
    """Each read is joined to what the file has, so any number of them may overlap."""

    def __init__(self, kube: Kube, pod: Json, path: Path, saving: Saving) -> None:
        self._kube = kube
        self._pod = pod
        self._saving = saving
        self.path = path
        self._piece = path.with_name(f".{path.name}.part")
        self._reading = threading.Lock()  # One read at a time has the files.
        self._following: Any = None  # the open response
        self._closed = False

    def take_more(self, follow: bool) -> None:
        """Reads what there is now; or, with `follow`, until the pod ends. `finish` makes up for a failure."""
        with self._reading, suppress(ApiError, OSError):
            if not self._closed:
                self._read(follow)

    def close(self) -> None:
        """Ends a read that follows, and lets no other start."""
        self._closed = True
        with suppress(AttributeError, OSError, RuntimeError, ValueError):  # It may have just ended.
            self._following.shutdown()

    def finish(self, exited: bool) -> None:
        """Reads the rest. Raises if it cannot be written, or if that of an ended pod cannot be had."""
        if exited and self._reading.acquire(timeout=2):  # Its stream ends by itself.
            self._reading.release()
        self.close()
        with self._reading:
            self._join_piece()
            # A pod that has just exited may serve a short log, so that is read again.
            for attempt in range(5 if exited and self._saving.end_marks else 1):
                if exited and self._has_ending():
                    return
                time.sleep(2 if attempt else 0)
                try:
                    self._kube.retrier.persist(lambda: self._read(follow=False), None if exited else 0)
                except ApiError as error:
                    if exited and (error.transient or error.status == 403):
                        raise
                    return

    def finish_quietly(self, read_again: bool) -> None:
        """For a log that is only good to have."""
        self.close()
        with self._reading, suppress(ApiError):
            if read_again or not self.path.exists():
                self._read(follow=False)

    def _read(self, follow: bool) -> None:
        self._join_piece()  # of a process that was killed, or a disk that was full
        query = {"container": self._saving.container, "follow": str(follow).lower()}
        response = self._kube.open("GET", _log_path(self._pod), query, timeout=300 if follow else 30)
        self._following = response if follow else None
        try:
            with self._piece.open("wb") as file:
                if not (follow and self._closed):
                    for chunk in self._kube.stream(response):
                        file.write(chunk)
                        file.flush()
        finally:
            self._following = None
            response.close()
            self._join_piece()

    def _join_piece(self) -> None:
        if self._piece.exists():
            join(self.path, self._piece)

    def _has_ending(self) -> bool:
        with suppress(OSError, ValueError), _mapped(self.path) as log:
            return any(log.rfind(mark.encode()) >= 0 for mark in self._saving.end_marks)
        return False


def join(path: Path, piece: Path) -> None:
    """Adds what `piece` has beyond `path`, and removes it. Each read starts at the kubelet's newest file."""
    with piece.open("rb") as new:
        head = new.read(_PROBE)
        if head and not head.startswith(_NO_LOG):
            if not path.exists() or not path.stat().st_size:
                piece.replace(path)
                return
            known = _overlap(path, piece, head)
            with path.open("ab") as file:
                if known is None:
                    file.write(b"\n" + GAP_MARK)
                new.seek(known or 0)
                shutil.copyfileobj(new, file)
    piece.unlink()


def _overlap(path: Path, piece: Path, head: bytes) -> int | None:
    """How many of the piece's first bytes the file has already; None if the two do not meet."""
    with _mapped(path) as old, _mapped(piece) as new:
        # The piece may start where the file does, or at any later copy of its own first line.
        # A blank line would match everywhere, so those count as part of the line after them.
        blank = len(head) - len(head.lstrip())
        probe = head[: head.find(b"\n", blank) + 1 or None]
        start = 0
        for _ in range(1000):
            shared = min(len(old) - start, len(new))
            spans = ((at, min(at + (1 << 20), shared)) for at in range(0, shared, 1 << 20))
            if all(old[start + low : start + high] == new[low:high] for low, high in spans):
                return shared
            if (start := old.find(probe, start + 1)) < 0:
                break
    return None


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
