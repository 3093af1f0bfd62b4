"""A lock that readers share and a writer holds alone, and that a fork leaves free."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock, RLock, get_ident, local
from typing import Any
from weakref import WeakValueDictionary


class SharedLock:
    """A thread may read while it reads or writes, but may not begin to write while it reads, nor make
    a new lock while it does either.

    Where a context manager is too slow, a short read holds `mutex`; so does a write, and calls `wait`.
    """

    def __init__(self) -> None:
        self.mutex = RLock()
        self.readers: dict[int, Any] = {}  # by thread: a lock that it holds until it has read
        self._queue = RLock()  # held by the next in line, so that a thread in a loop cannot overtake it
        with _CREATING:
            _LOCKS[id(self)] = self

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self.mutex if self.mutex._is_owned() else self._queue:  # pyright: ignore
            self.mutex.acquire()
        try:
            yield
        finally:
            self.mutex.release()

    @contextmanager
    def reading(self) -> Iterator[None]:
        if (me := get_ident()) in self.readers:
            yield
            return
        with (busy := Lock()):
            try:
                with self._turn():
                    self.readers[me] = busy
                yield
            finally:
                self.readers.pop(me, None)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turn():
            self.wait()
            yield

    def wait(self) -> None:
        """With the mutex held, wait for the other threads that are reading."""
        for thread, busy in self.readers.copy().items():
            if thread != get_ident():
                with busy:
                    pass


_LOCKS: WeakValueDictionary[int, SharedLock] = WeakValueDictionary()
_CREATING, _forking = RLock(), local()


def _before_fork() -> None:
    """Wait until no other thread is inside a model, so that the child's are whole and free."""
    _forking.held = ExitStack()
    _forking.held.enter_context(_CREATING)
    for reference in _LOCKS.valuerefs():
        if lock := reference():
            _forking.held.enter_context(lock.writing())


def _in_child() -> None:
    for lock in list(_LOCKS.values()):
        lock._queue = RLock()  # a thread that was in line has gone
    _forking.held.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=lambda: _forking.held.close(), after_in_child=_in_child
    )
