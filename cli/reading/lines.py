"""Text, by the line or by the *block* of whole lines. From a pipe, a block is what has arrived."""

import codecs
import io
import time
from collections.abc import Iterator

from ..stop import Stopped
from .pipes import Pipe

BLOCK = 1 << 20  # bytes read at a time
_PATIENCE = 0.005  # seconds: a fast pipe gives large blocks, and a slow one is hardly delayed


class Lines(Iterator[str]):
    """Every line ends in a line break. A signal or a bad byte is raised after the whole lines before it."""

    def __init__(self, file: io.BufferedIOBase, encoding: str = "utf-8") -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
        self._file = file
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
        self._lines = io.StringIO()  # the rest of a block that is being read by the line
        self._unfinished = ""
        self.ended = False
        self._fault: BaseException | None = None

    def __next__(self) -> str:
        while not (line := self._lines.readline()):
            if not (block := self.block(1 << 16)):
                raise StopIteration
            self._lines = io.StringIO(block)
        return line

    def block(self, size: int = BLOCK, patience: float = _PATIENCE) -> str:
        """The next lines; none at the end. After the first, it waits `patience` seconds for more."""
        parts = [self._lines.read()]
        while not parts[-1] and not self.ended:
            parts.append(self._read(size))
        deadline = time.monotonic() + patience
        held = len(parts[-1])
        raw = getattr(self._file, "raw", None)
        while held < 0.9 * size and not self.ended:
            if isinstance(raw, Pipe) and not raw.ready(deadline - time.monotonic()):
                break
            parts.append(self._read(size - held))
            held += len(parts[-1])
        if self._fault and not held:
            raise self._fault
        return "".join(parts)

    def _read(self, size: int) -> str:
        try:
            data = self._file.read1(max(size, 1 << 16))
        except Stopped as error:
            self.ended, self._fault = True, error
            return ""
        self.ended = not data
        state = self._decoder.getstate()
        try:
            text = self._unfinished + self._decoder.decode(data, self.ended)
        except UnicodeDecodeError as error:
            self.ended, self._fault = True, error
            self._decoder.setstate(state)
            text = self._unfinished + self._decoder.decode(data[: error.start - len(error.object)])
        if text and not text.endswith("\n") and not self._fault and (self.ended or len(text) > 64 * BLOCK):
            text += "\n"
        cut = text.rfind("\n") + 1
        self._unfinished = text[cut:]
        return text[:cut]
