"""Opening a user's file. The first bytes tell the format, since standard input has no file name."""

import io
import os
import re
import time
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa

from ..stop import Stopped
from .arff import ArffFile, is_arff
from .byte_source import ByteSource
from .data_file import SAMPLE_LEAST, SAMPLE_ROWS, DataFile
from .delimited import DelimitedFile
from .json_lines import JsonLinesFile, is_json_lines
from .lines import BLOCK, Lines

Draft = Callable[[DataFile], None]
_REFUSED = {  # by their first bytes
    rb"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar *\0": "an xz, 7z, rar or tar archive; unpack it",
    rb"(\xef\xbb\xbf)?\s*\[\s*\{": "one JSON array; write it as JSON Lines, one object a line",
    rb"(#.*\n)*[-+\d.,]+([ \t]+(\d+|qid):[-+\d.eE]+)+\s*([#\n]|[\w:]*$)": "LIBSVM; convert it to ARFF",
}


@contextmanager
def open_data_file(
    path: str,
    expected: Collection[str] = (),
    encoding: str = "utf-8",
    header: bool | None = None,
    draft: Draft | None = None,
) -> Iterator[DataFile]:
    """Open a file, a Parquet folder, or standard input for `-`. `expected` names find a CSV's header.

    A pipe's sample is the rows that have arrived. With `draft` it waits for a whole one instead, and
    meanwhile keeps calling `draft` with all the rows so far, as a table of their own.
    """
    try:
        with ByteSource() as source:
            yield _open(source, path, expected, encoding, header, draft)
    except UnicodeError:
        raise ValueError(
            f"the file is not {encoding.upper()} text; name its --encoding, such as cp1252 or utf-16"
        ) from None
    except (OSError, EOFError, pa.ArrowInvalid, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"the file is damaged or cut short: {error}") from None


def _open(
    source: ByteSource,
    path: str,
    expected: Collection[str],
    encoding: str,
    header: bool | None,
    draft: Draft | None,
) -> DataFile:
    file = None if path != "-" and os.path.isdir(path) else source.open(path)
    if file is None or file.peek().startswith(b"PAR1\x15"):
        from ...tree.data.parquet import open_parquet
        from .parquet_files import ParquetFiles

        return ParquetFiles(source, open_parquet(path if file is None else source.seekable(file)))
    for pattern, complaint in _REFUSED.items():
        if re.match(pattern, file.peek()):
            raise ValueError(f"the file is {complaint}")
    text = Lines(file, encoding)
    head = _head(text, source.piped, patience=0.25 if draft else 0.03)
    if is_arff(head):
        return ArffFile(source, text, head)

    def parsed(source: ByteSource, text: Lines, head: str) -> DataFile:
        if is_json_lines(head):
            return JsonLinesFile(source, text, head, () if draft else expected)
        return DelimitedFile(source, text, head, expected, header)

    if draft and source.piped:
        head = _whole_sample(text, head, draft, parsed)
    return parsed(source, text, head)


def _head(text: Lines, piped: bool, patience: float) -> str:
    """The first lines, which tell the format. A pipe gets so many seconds to show more than one."""
    head = text.block(4 * BLOCK if piped else BLOCK, patience).removeprefix("\ufeff")
    if "\0" in head[:8]:  # as in UTF-16, where it is valid UTF-8 too
        raise UnicodeError
    while re.fullmatch(r"(?:\s|%.*)*+", head) and not text.ended:  # comments tell nothing
        head += text.block()
    return head


def _whole_sample(
    text: Lines, head: str, draft: Draft, parsed: Callable[[ByteSource, Lines, str], DataFile]
) -> str:
    """A pipe's first lines. A fault in a draft ends them, unless they are so few that more may explain it."""
    warned = False
    with suppress(Stopped, UnicodeDecodeError):  # `text` raises either again
        while not text.ended and (lines := head.count("\n")) <= SAMPLE_ROWS + 100 and len(head) < 32 * BLOCK:
            began = time.monotonic()
            try:
                with ByteSource() as source, warnings.catch_warnings(action="ignore"):
                    draft(parsed(source, Lines(io.BytesIO()), head))
            except ValueError as error:
                if lines > SAMPLE_LEAST:
                    break
                if not warned:
                    warnings.warn(f"waiting for more rows, since so far: {error}", stacklevel=1)
                warned = True
            head += text.block(patience=0.1 + 3 * (time.monotonic() - began))
    return head
