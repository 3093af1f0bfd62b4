"""A *pipe* is any input whose end is not there yet: standard input, a named pipe, a terminal."""

import io
import os
import queue
import select
import stat
import threading
import time
from contextlib import suppress
from typing import Any

from .. import stop

_POLL = 0.05  # seconds
_LARGEST = 1 << 20  # bytes that the system can hold in a pipe


def is_pipe(path: str) -> bool:
    """Whether a path, or `-` for standard input, is read as it arrives."""
    return path == "-" or stat.S_IFMT(os.stat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR)


class Pipe(io.RawIOBase):
    """Only a daemon thread waits on the writer. After a signal, `Stopped` follows all that had arrived."""

    def __init__(self, file: io.FileIO) -> None:
        self._blocks: queue.Queue[bytes | BaseException] = queue.Queue(16)
        self._held = b""
        self._begun = False
        self._end: bytes | BaseException | None = None
        threading.Thread(target=self._pump, args=[file], daemon=True).start()

    def _pump(self, file: io.FileIO) -> None:
        block = b"\n"
        try:
            while not self.closed:
                last = stop.requested()
                if os.name == "nt" or select.select([file], [], [], 0 if last else _POLL)[0]:
                    whole = block.endswith(b"\n")
                    block = file.read(_LARGEST)
                    if not block:
                        # Ctrl-C kills the writer too, maybe within a row, and may reach it first.
                        time.sleep(0 if whole else 4 * _POLL)
                        stop.check()
                        return self._blocks.put(b"")
                    self._blocks.put(block)
                if last:
                    raise stop.Stopped
        except (OSError, ValueError, stop.Stopped) as error:
            self._blocks.put(error)

    def _receive(self, seconds: float) -> None:
        with suppress(queue.Empty):
            block = self._blocks.get(timeout=seconds)
            if block and isinstance(block, bytes):
                self._held += block
            else:
                self._end = block

    def ready(self, seconds: float) -> bool:
        """Whether there is something to read, if only the end, within that time."""
        if not self._held and self._end is None:
            self._receive(max(seconds, 0))
        return bool(self._held) or self._end is not None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # The first read must show the format.
        while self._end is None and len(self._held) < (1 if self._begun or b"\n" in self._held else 16):
            if self.closed:
                raise EOFError("reading was stopped")
            self._receive(_POLL)
        if not self._held and isinstance(self._end, BaseException):
            raise self._end
        self._begun = True
        size = min(len(buffer), len(self._held))
        buffer[:size] = self._held[:size]
        self._held = self._held[size:]
        return size
