"""Bytes from a file or standard input, unpacked, and reading ahead in a thread."""

import io
import os
import queue
import re
import shutil
import sys
import tempfile
import threading
import zipfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

import pyarrow as pa

T = TypeVar("T")

BLOCK = 1 << 20  # bytes, or characters, read at a time
_CODECS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}


class _Pipe(io.RawIOBase):
    """A pipe that can be closed while its writer is silent: only a daemon thread waits on it."""

    def __init__(self, file: io.FileIO) -> None:
        self._blocks: queue.Queue[bytes | Exception] = queue.Queue(16)
        self._held, self._ended, self._least = b"", False, 16  # the first read must show the format
        threading.Thread(target=self._pump, args=[file], daemon=True).start()

    def _pump(self, file: io.FileIO) -> None:
        try:
            for block in iter(lambda: file.read(BLOCK), b""):
                self._blocks.put(block)
            self._blocks.put(b"")
        except (OSError, ValueError) as error:
            self._blocks.put(error)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while len(self._held) < self._least and not self._ended:
            if self.closed:
                raise EOFError("reading was stopped")
            with suppress(queue.Empty):
                if isinstance(block := self._blocks.get(timeout=0.05), Exception):
                    raise block
                self._held, self._ended = self._held + block, not block
        size, self._least = min(len(buffer), len(self._held)), 1
        buffer[:size], self._held = self._held[:size], self._held[size:]
        return size


class InputFile(ExitStack):
    """Owns what reading a file needs: open files, temporary copies and threads."""

    def __init__(self) -> None:
        super().__init__()
        self._threads: list[ThreadPoolExecutor] = []
        self._raw: Any = io.RawIOBase()
        self._size = 0

    def ahead(self, items: Iterator[T]) -> Iterator[T]:
        """Iterate a few items ahead, in a thread that ends with this file."""
        self._threads.append(thread := ThreadPoolExecutor(1))
        pending = deque(thread.submit(next, items, None) for _ in range(4))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item

    def __exit__(self, *details: Any) -> Any:
        self._raw.close()
        for wait in (False, True):  # stop them all first, since one may be waiting for another
            for thread in self._threads:
                thread.shutdown(wait, cancel_futures=True)
        return super().__exit__(*details)

    def open(self, path: str) -> io.BufferedReader:
        """A local file, or standard input for `-`, unpacked."""
        raw = self.enter_context(io.FileIO(sys.stdin.fileno() if path == "-" else path, closefd=path != "-"))
        self._size = os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0
        self._raw = raw if self._size else _Pipe(raw)
        file = self.enter_context(io.BufferedReader(self._raw))
        magic, unpacked = file.peek(), None
        if codec := next((name for start, name in _CODECS.items() if magic.startswith(start)), None):
            unpacked = pa.CompressedInputStream(file, codec)
        elif magic.startswith(b"PK\x03\x04"):
            unpacked = _only_member(self.enter_context(zipfile.ZipFile(self.seekable(file))))
        return file if unpacked is None else self.enter_context(io.BufferedReader(unpacked))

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
