"""Writing to standard output or error, whose reader may stall or go away."""

import os
from collections.abc import Callable
from typing import TextIO

from . import stop

_PIECE = 1000  # characters, which a pipe with any room takes at once
_POLL = 0.1  # seconds


def write(stream: TextIO, line: str, idle: Callable[[], None] = lambda: None) -> None:
    """Calls `idle` while it waits. A stream that fails, or that holds up a stop, takes nothing further."""
    for start in range(0, len(line) + 1, _PIECE):
        while not stop.has_room(stream, _POLL):
            idle()
            if stop.overdue(_POLL):
                _discard(stream)
        try:
            print(f"{line}\n"[start : start + _PIECE], end="", file=stream, flush=True)
        except OSError:
            _discard(stream)
            if not stop.requested():
                raise


def _discard(stream: TextIO) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
