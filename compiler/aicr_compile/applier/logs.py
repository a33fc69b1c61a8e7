"""Follows one pod's log into a file. The kubelet rotates logs, and a failed pod may vanish."""

import mmap
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from aicr_compile.applier.kube import ApiError, Kube
from aicr_compile.applier.resources import PODS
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


class LogFollower:
    def __init__(self, kube: Kube, pod: Json, path: Path, saving: Saving) -> None:
        self._kube, self._pod, self._path, self._saving = kube, pod, path, saving
        self._ended = threading.Event()
        self._lock = threading.Lock()  # over the file
        self._piece: Path | None = None  # the stream that is being written, until it is joined on
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def finish(self, exited: bool) -> None:
        """A pod that has just exited may serve a short log, so that is read again."""
        self._ended.set()
        self._thread.join(5 if exited else 0.2)
        with self._lock:
            self._join_piece()
        for attempt in range(5 if exited and self._saving.end_marks else 1):
            if exited and self._has_ending():
                return
            time.sleep(2 if attempt else 0)
            try:
                self._read(self._path.with_name(f".{self._path.name}.again"), follow=False)
            except ApiError as error:
                if error.status in (403, 404):
                    return

    def _follow(self) -> None:
        pause = 0.5
        while True:
            with suppress(ApiError, OSError):
                self._read(self._path.with_name(f".{self._path.name}.part"), follow=True)
            if self._ended.wait(pause):
                return
            pause = min(2 * pause, 5)

    def _read(self, piece: Path, follow: bool) -> None:
        query = {"container": self._saving.container, "follow": str(follow).lower()}
        response = self._kube.open("GET", _log_path(self._pod), query, timeout=300 if follow else 30)
        with self._lock:
            if follow and self._ended.is_set():  # `finish` does the reading from here on.
                response.close()
                return
            self._join_piece()
            self._piece = piece
            piece.write_bytes(b"")
        try:
            for chunk in self._kube.stream(response):
                with self._lock:
                    if self._piece != piece:  # `finish` has taken over
                        return
                    with piece.open("ab") as file:
                        file.write(chunk)
        finally:
            with self._lock:
                if self._piece == piece:
                    self._join_piece()

    def _join_piece(self) -> None:
        if self._piece:
            join(self._path, self._piece)
            self._piece = None

    def _has_ending(self) -> bool:
        with suppress(OSError, ValueError), _mapped(self._path) as log:
            return any(log.rfind(mark.encode()) >= 0 for mark in self._saving.end_marks)
        return False


def join(path: Path, piece: Path) -> None:
    """Adds what `piece` has beyond `path`, and removes it. Each read starts at the kubelet's newest file."""
    with piece.open("rb") as new:
        head = new.read(_PROBE)
        if head and not head.startswith(_NO_LOG):
            known = _overlap(path, piece, head) if path.exists() else 0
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
        probe, start = head[: head.find(b"\n", blank) + 1 or None], 0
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
