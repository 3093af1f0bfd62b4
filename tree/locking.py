"""A lock that readers share and a writer holds alone, and that a fork leaves free."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock, RLock, get_ident, local
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from .core.dicts import LEARNS, OWNER, PREDICTS

_has_gil = getattr(sys, "_is_gil_enabled", lambda: True)


class SharedLock:
    """A thread may read while it reads or writes, but may not begin to write while it reads, nor make
    a new lock while it does either.

    The kernels of `core.dicts` pass through its `gate` instead, one at a time. Whoever takes the lock closes
    that, and only `opening` opens it again. With no GIL it stays closed.
    """

    def __init__(self) -> None:
        self.gate = np.zeros(3, np.int64)
        self._mutex = RLock()
        self._queue = RLock()  # held by the next in line, so that a thread in a loop cannot overtake it
        self._readers: dict[int, Any] = {}  # by thread: a lock that it holds until it has read
        with _CREATING:
            _LOCKS[id(self)] = self

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Keep out all but the threads that are already reading."""
        with self._mutex if self._mutex._is_owned() else self._queue:  # pyright: ignore
            self._mutex.acquire()
        try:
            gate = self.gate.data
            gate[PREDICTS] = gate[LEARNS] = 0
            while gate[OWNER] not in (0, get_ident()):  # a kernel has called Python, as for a key's hash
                time.sleep(1e-5)
            yield
        finally:
            self._mutex.release()

    @contextmanager
    def reading(self) -> Iterator[None]:
        if (me := get_ident()) in self._readers:
            yield
            return
        with (busy := Lock()):
            try:
                with self._turn():
                    self._readers[me] = busy
                yield
            finally:
                self._readers.pop(me, None)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turn():
            for thread, busy in self._readers.copy().items():
                if thread != get_ident():
                    with busy:
                        pass
            yield

    @contextmanager
    def opening(self, writes: bool, stamp: Callable[[], int]) -> Iterator[None]:
        """Admit this thread's kernels, and afterwards any thread's whose reader has the stamp."""
        with self.writing() if writes else self._turn():
            gate = self.gate.data
            try:
                gate[OWNER] = get_ident()
                yield
            finally:
                gate[OWNER] = 0
            gate[PREDICTS] = stamp() if _has_gil() else 0
            gate[LEARNS] = 0 if self._readers else gate[PREDICTS]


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
