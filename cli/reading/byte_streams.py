"""Bytes from a file or standard input, and reading ahead in a thread.

The *head* of a stream is its first bytes. They can be looked at and are then read again, so a pipe,
which cannot be rewound, takes the same path as a file.
"""

import codecs
import io
import os
import stat
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

import pyarrow as pa

T = TypeVar("T")

BLOCK = 1 << 20  # bytes read at a time, and the length of a head


class Prefetcher(Generic[T]):
    """Iterates in a thread, a few items ahead of its consumer, who stays open to Ctrl-C while waiting."""

    def __init__(self, items: Iterable[T], depth: int = 4) -> None:
        self._ready: deque[T] = deque()
        self._changed = threading.Condition()
        self._ended = False
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._produce, args=(items, depth), daemon=True)
        self._thread.start()

    def _produce(self, items: Iterable[T], depth: int) -> None:
        try:
            for item in items:
                with self._changed:
                    self._changed.wait_for(lambda: self._ended or len(self._ready) < depth)
                    if self._ended:
                        break
                    self._ready.append(item)
                    self._changed.notify_all()
        except BaseException as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[T]:
        return self

    def __next__(self) -> T:
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._ready)
            self._changed.notify_all()
            if self._ready:
                return self._ready.popleft()
        raise self._error or StopIteration

    def stop(self) -> None:
        """End the iteration for both sides. A consumer gets an error, not what looks like the end."""
        with self._changed:
            self._ready.clear()
            self._ended, self._error = True, EOFError("reading was stopped")
            self._changed.notify_all()

    def join(self) -> None:
        """Wait for the thread: one still inside Arrow when Python exits would abort the process."""
        self._thread.join()


class ByteStream(io.RawIOBase):
    """Blocks of bytes as a binary file that shows its head."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._held = b""
        self._fill(BLOCK)
        self.head = self._held[:BLOCK]

    def _fill(self, size: int) -> None:
        parts, have = [self._held] if self._held else [], len(self._held)
        while have < size and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            have += len(block)
        self._held = b"".join(parts)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        size = sys.maxsize if size < 0 else size
        self._fill(size)
        data, self._held = self._held[:size], self._held[size:]
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def blocks(file: Any) -> Iterator[bytes]:
    """The rest of a binary file."""
    return iter(lambda: file.read(BLOCK), b"")


class ArrowHandles:
    """Lends a stream and other Python objects to Arrow's own threads, and waits to get them back.

    A thread of Arrow's that touches one of them while Python exits aborts the process.
    """

    def __init__(self, stream: ByteStream) -> None:
        self._stream: ByteStream | None = stream
        self._out: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._error: Exception | None = None

    def lend(self, thing: T) -> T:
        self._out[id(thing)] = thing
        return thing

    def file(self) -> Any:
        """The stream. To Arrow a failure looks like its end, so `check` before using what was read."""
        file: Any = io.RawIOBase()
        file.read, file.readable = self._read, lambda: True
        return pa.PythonFile(self.lend(file), mode="r")

    def _read(self, size: int) -> memoryview | bytes:
        try:
            if stream := self._stream:
                return self.lend(memoryview(stream.read(size)))
        except Exception as error:
            self._stream, self._error = None, error
        return b""

    def check(self) -> None:
        if self._error:
            raise self._error

    def recall(self) -> None:
        """End the stream, and wait a moment for Arrow to let go."""
        self._stream = None
        deadline = time.monotonic() + 0.5
        while self._out and time.monotonic() < deadline:
            time.sleep(0.001)


class InputFile:
    """An open file, or standard input for `-`. A path is only ever a local path."""

    def __init__(self, path: str) -> None:
        self._threads: list[Prefetcher[Any]] = []
        self.resources = ExitStack()
        self.file = io.FileIO(sys.stdin.fileno(), closefd=False) if path == "-" else io.FileIO(path)
        status = os.fstat(self.file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) and path != "-" else None
        self._pipe = None if self.size is not None else Prefetcher(blocks(self.file), depth=16)

    def ahead(self, items: Iterable[T]) -> Iterator[T]:
        """Iterate in a thread that ends when this source is closed."""
        self._threads.append(Prefetcher(items))
        return self._threads[-1]

    def unzipped(self) -> tuple[ByteStream, bool]:
        """The bytes, and whether they were gzipped."""
        stream = ByteStream(self._pipe or blocks(self.file))
        if not stream.head.startswith(b"\x1f\x8b"):
            return stream, False
        return ByteStream(blocks(pa.CompressedInputStream(stream, "gzip"))), True

    def close(self) -> None:
        if self._pipe:
            self._pipe.stop()  # its thread may wait on the writer for ever, and is not in Arrow
        for thread in self._threads:
            thread.stop()
        for thread in self._threads:
            thread.join()
        self.resources.close()
        self.file.close()


def as_utf8(stream: ByteStream, encoding: str) -> ByteStream:
    """Text in a stated encoding, as UTF-8 with no byte-order mark."""
    try:
        "a".encode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
    decoder = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    return ByteStream(text.encode() for text in codecs.iterdecode(blocks(stream), decoder))
