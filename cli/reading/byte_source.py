"""Bytes from a file or standard input, unpacked, and reading ahead in a thread."""

import io
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, TypeVar

import pyarrow as pa

from .. import stop
from .pipes import Pipe, is_pipe

T = TypeVar("T")

_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}


class ByteSource(ExitStack):
    """Owns what reading a file needs: open files, temporary copies and threads."""

    def __init__(self) -> None:
        super().__init__()
        self._threads: list[ThreadPoolExecutor] = []
        self._raw: Any = io.RawIOBase()
        self._size = 0  # unknown
        self.piped = False

    def prefetch(self, items: Iterator[T], idle: Callable[[], None] = lambda: None) -> Iterator[T]:
        """Iterate a few items ahead, in a thread that ends with this file. Calls `idle` while it waits."""
        self._threads.append(thread := ThreadPoolExecutor(1))
        pending = deque(thread.submit(next, items, None) for _ in range(4))
        while True:
            while not wait([pending[0]], 0.1).done:
                idle()
            if (item := pending.popleft().result()) is None:
                return
            pending.append(thread.submit(next, items, None))
            yield self.unless_stopped(item)

    def unless_stopped(self, item: T) -> T:
        """A signal ends a file at once, since it can be read again. What a pipe has given cannot."""
        if not self.piped:
            stop.check()
        return item

    def __exit__(self, *details: Any) -> Any:
        self._raw.close()
        for join in (False, True):  # stop them all first, since one may be waiting for another
            for thread in self._threads:
                thread.shutdown(join, cancel_futures=True)
        return super().__exit__(*details)

    def open(self, path: str) -> io.BufferedReader:
        """A local file, or standard input for `-`, unpacked."""
        self.piped = is_pipe(path)
        if path == "-":
            raw = self.enter_context(io.FileIO(sys.stdin.fileno(), closefd=False))
        else:
            raw = self.enter_context(io.FileIO(path, opener=_open_nonblocking))
        self._raw = Pipe(raw) if self.piped else raw
        self._size = 0 if self.piped else os.path.getsize(path)
        file = self.enter_context(io.BufferedReader(self._raw))
        magic = file.peek()
        if codec := next((name for start, name in _CODECS.items() if magic.startswith(start)), None):
            unpacked = pa.CompressedInputStream(file, codec)
        elif magic.startswith(b"PK\x03\x04"):
            unpacked = _only_member(self.enter_context(zipfile.ZipFile(self.seekable(file))))
        else:
            return file
        return self.enter_context(io.BufferedReader(unpacked))

    def seekable(self, file: io.BufferedReader) -> Any:
        """For formats that are read from their end: the file's path, or else a temporary copy."""
        if self._size and file.raw is self._raw:
            return os.path.abspath(self._raw.name)
        copy = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        return copy

    def fraction(self) -> float | None:
        """How much has been read, where that is known."""
        return self._raw.tell() / self._size if self._size else None


def _open_nonblocking(path: str, flags: int) -> int:
    """Open a named pipe without waiting for its writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _only_member(archive: zipfile.ZipFile) -> Any:
    """The table in an archive, apart from folders and hidden files."""
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        raise ValueError("the file is a workbook; save it as CSV")
    if len(names) != 1:
        raise ValueError(f"the zip archive holds {len(names)} files; unpack it, and name the table")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a rare method of compression
        raise ValueError(f"the zip archive cannot be read: {error}") from None
