"""Ctrl-C, SIGTERM and SIGHUP act at once while there is nothing to lose; after `defer` they set a flag."""

import os
import select
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO, TypeVar

import typer

T = TypeVar("T")

PATIENCE = 2.0  # seconds that a stop waits, in all, for the readers of its output
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]

_status = 0  # to exit with, once a stop is requested
_deferred = False
_waited = 0.0  # seconds, since the request


class Stopped(KeyboardInterrupt):
    """The work ends here, because of a signal."""


def requested() -> bool:
    return bool(_status)


def check() -> None:
    """Call this where the work can safely end."""
    if requested():
        raise Stopped


def until_stopped(items: Iterable[T]) -> Iterator[T]:
    with suppress(Stopped):
        yield from items


def defer() -> None:
    """From now on a signal, however often it comes, ends the work only at a `check`."""
    global _deferred
    _deferred = True


def overdue(seconds: float) -> bool:
    """Call this after waiting so long for a reader. Whether to give it up."""
    global _waited
    _waited += seconds if requested() else 0
    return _waited > PATIENCE


def has_room(stream: TextIO | int, seconds: float) -> bool:
    """Whether a short write can go ahead within that time. True where the system cannot say."""
    with suppress(OSError, TypeError, ValueError):
        return bool(select.select([], [stream], [], seconds)[1])
    return True


def request(cause: str, status: int) -> None:
    """Only the first request counts."""
    global _status
    if not _status:
        _status = status
        if has_room(2, 0):
            with suppress(OSError):  # not `print`, which a signal may have cut into
                os.write(2, f"mcdiarmid: stopping on {cause}\n".encode())
        if not _deferred:
            raise Stopped


def _handle(number: int, _: object) -> None:
    request(signal.Signals(number).name, 128 + number)


@contextmanager
def handling_signals(otherwise: str | None = None) -> Iterator[None]:
    """After a signal, exit with 128 plus its number. `otherwise` is said if it cut the block short."""
    global _status, _deferred, _waited
    ours = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {n: signal.signal(n, _handle) for n in ours if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    except BaseException as error:
        # A library that is cut short, such as the compiler, may raise anything in place of `Stopped`.
        if not requested() or (_deferred and not isinstance(error, Stopped)):
            raise
        if otherwise:
            warnings.warn(otherwise, stacklevel=1)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        status = _status
        _status, _deferred, _waited = 0, False, 0.0
    if status:
        raise typer.Exit(status)
