"""Opening a user's file. The first bytes tell the format, since standard input has no file name."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import pyarrow as pa

from .arff import ArffFile, is_arff
from .byte_streams import InputFile
from .data_file import DataFile, read_block
from .delimited import DelimitedFile
from .json_lines import JsonLinesFile, is_json_lines

_REFUSED = {  # by their first bytes
    rb"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar *\0": "an xz, 7z, rar or tar archive; unpack it",
    rb"(\xef\xbb\xbf)?\s*\[\s*\{": "one JSON array; write it as JSON Lines, one object a line",
    rb"(#.*\n)*[-+\d.,]+([ \t]+(\d+|qid):[-+\d.eE]+)+\s*([#\n]|[\w:]*$)": "LIBSVM; convert it to ARFF",
}


@contextmanager
def open_data_file(
    path: str, expected: Collection[str] = (), encoding: str = "utf-8", header: bool | None = None
) -> Iterator[DataFile]:
    """Open a file, a Parquet folder, or standard input for `-`. `expected` names find a CSV's header."""
    try:
        with InputFile() as source:
            yield _open(source, path, expected, encoding, header)
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "valid").upper()
        raise ValueError(
            f"the file is not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None
    except (OSError, EOFError, pa.ArrowInvalid, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"the file is damaged or cut short: {error}") from None


def _open(
    source: InputFile, path: str, expected: Collection[str], encoding: str, header: bool | None
) -> DataFile:
    file = None if path != "-" and os.path.isdir(path) else source.open(path)
    if file is None or file.peek().startswith(b"PAR1\x15"):
        from ...tree.data.parquet import open_parquet
        from .parquet_files import ParquetFiles

        return ParquetFiles(source, open_parquet(path if file is None else source.seekable(file)))
    for pattern, complaint in _REFUSED.items():
        if re.match(pattern, file.peek()):
            raise ValueError(f"the file is {complaint}")
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding") from None
    head = read_block(text).removeprefix("\ufeff")
    if "\0" in head[:8]:  # as in UTF-16, where it is valid UTF-8 too
        raise UnicodeDecodeError(encoding, b"\0", 0, 1, "not text")
    if is_arff(head):
        return ArffFile(source, text, head)
    if is_json_lines(head):
        return JsonLinesFile(source, text, head)
    return DelimitedFile(source, text, head, expected, header)
