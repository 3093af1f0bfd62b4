"""Ctrl-C and SIGTERM. While there is nothing to lose they act at once; after `defer` they only set a flag."""

import os
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import typer

T = TypeVar("T")

_received: signal.Signals | None = None
_deferred = False


class Stopped(KeyboardInterrupt):
    """The work ends here, because of a signal."""


def requested() -> bool:
    return _received is not None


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


def _handle(number: int, _: object) -> None:
    global _received
    if _received is None:
        _received = signal.Signals(number)
        with suppress(OSError):  # not `print`, which the signal may have cut into
            os.write(2, f"mcdiarmid: stopping on {_received.name}\n".encode())
        if not _deferred:
            raise Stopped


@contextmanager
def handling_signals(otherwise: str | None = None) -> Iterator[None]:
    """After a signal, exit with 128 plus its number. `otherwise` is said if it cut the block short."""
    global _received, _deferred
    ours = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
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
        received, _received, _deferred = _received, None, False
    if received:
        raise typer.Exit(128 + received)
