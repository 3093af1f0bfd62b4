"""Opening a Parquet file or a folder of them as one table, in the types of `arrow.standard`."""

import base64
import dataclasses
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq

from .arrow import standard
from .errors import DataError

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_KEY_TYPES = (pa.int64(), pa.float64(), pa.bool_(), pa.date32(), pa.timestamp("us"))
# Memory does not grow with the file, and dates before 1677 or after 2262 do not wrap around.
_READING: dict[str, Any] = {"buffer_size": 1 << 16, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}


@dataclasses.dataclass
class ParquetPart:
    """One file. `keys` holds the columns that its folders give, and `sizes` the rows of each row group."""

    source: Any
    filesystem: Any = None
    keys: dict[str, Any] = dataclasses.field(default_factory=dict)
    sizes: Sequence[int] = ()

    def open(self) -> pq.ParquetFile:
        try:
            return pq.ParquetFile(self.source, filesystem=self.filesystem, **_READING)
        except pa.ArrowInvalid as error:
            raise DataError(f"{self.source} is not a Parquet file: {error}") from None

    def batches(self, schema: pa.Schema, rows: int, groups: Sequence[int] | None = None) -> Iterator[Any]:
        """Record batches of at most so many rows, with this schema. A column that the file lacks is null."""
        with self.open() as file:
            stored = file.schema_arrow.names
            wanted = [name for name in schema.names if name in stored]
            for batch in file.iter_batches(rows, groups, wanted or stored[:1], use_threads=False):
                found = dict(zip(wanted, standard(batch.select(wanted)).columns, strict=True))
                for name in set(schema.names) - found.keys():
                    found[name] = pa.repeat(self.keys.get(name), len(batch))
                yield pa.record_batch([_cast(found[field.name], field.type) for field in schema], schema)


@dataclasses.dataclass
class ParquetData:
    """Files in order of path, and the columns of them all."""

    parts: list[ParquetPart]
    schema: pa.Schema

    @property
    def rows(self) -> int:
        return sum(sum(part.sizes) for part in self.parts)

    def select(self, columns: Sequence[str]) -> pa.Schema:
        return pa.schema(map(self.schema.field, columns))

    def batches(self, columns: Sequence[str], rows: int) -> Iterator[pa.RecordBatch]:
        """These columns of every file, at most so many rows at a time."""
        for part in self.parts:
            yield from part.batches(self.select(columns), rows)


def open_parquet(source: Any) -> ParquetData:
    """Read the footers of a path, a URI or a seekable binary file.

    Under a folder, each subfolder named `column=value` adds a column, unless the files hold it themselves.
    """
    parts = _listed(os.fspath(source)) if isinstance(source, str | os.PathLike) else [ParquetPart(source)]
    if not parts:
        raise DataError(f"{source} holds no Parquet files")
    schemas, notes = [], {}
    for part in parts:
        with part.open() as file:
            part.sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
            schemas.append(_schema_of(file))
            notes = file.schema_arrow.pandas_metadata or notes
    written = {column["name"]: column for column in notes.get("columns", ())}
    for name in dict.fromkeys(name for part in parts for name in part.keys):
        if name not in schemas[0].names:
            keys = _typed([part.keys.get(name) for part in parts], written.get(name, {}))
            schemas.append(pa.schema({name: keys.type}))
            for part, key in zip(parts, keys.to_pylist(), strict=True):
                part.keys[name] = key
    try:
        return ParquetData(parts, pa.unify_schemas(_agreed(schemas), promote_options="permissive"))
    except pa.ArrowException as error:
        raise DataError(f"the files in {source} disagree about a column: {error}") from None


def _listed(where: str) -> list[ParquetPart]:
    if "://" in where:
        filesystem, root = pyarrow.fs.FileSystem.from_uri(where)
    else:  # absolute, since workers have their own working folders
        filesystem, root = pyarrow.fs.LocalFileSystem(), os.path.abspath(where)
    if filesystem.get_file_info(root).is_file:
        return [ParquetPart(root, filesystem)]
    parts = []
    for info in filesystem.get_file_info(pyarrow.fs.FileSelector(root, recursive=True)):
        *folders, file = info.path[len(root) :].lstrip("/").split("/")
        if info.is_file and not any(name.startswith((".", "_")) for name in [*folders, file]):
            pairs = [map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder]
            keys = {name: None if key == _NULL_KEY else key for name, key in pairs}
            parts.append(ParquetPart(info.path, filesystem, keys))
    return sorted(parts, key=lambda part: part.source)


def _schema_of(file: pq.ParquetFile) -> pa.Schema:
    """Arrow records which columns of numbers were dictionaries, but does not restore them."""
    schema = standard(pa.Table.from_batches([], file.schema_arrow)).schema
    if recorded := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        original = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(recorded)))
        return _agreed([schema, original])[0]
    return schema


def _agreed(schemas: list[pa.Schema]) -> list[pa.Schema]:
    """A column that is a dictionary in any of the schemas becomes one in all."""
    chosen = {field.name for schema in schemas for field in schema if pa.types.is_dictionary(field.type)}

    def agreed(field: pa.Field) -> pa.Field:
        stays = field.name not in chosen or pa.types.is_dictionary(field.type) or pa.types.is_null(field.type)
        return field if stays else field.with_type(pa.dictionary(pa.int32(), field.type))

    return [pa.schema(map(agreed, schema)) for schema in schemas]


def _typed(keys: list[str | None], written: dict[str, Any]) -> pa.Array:
    """Folders' values in the first type that spells each of them the same, so that 007 stays apart from 7."""
    typed = text = pa.array(keys, pa.string())
    spelt = [key and key.lower().removesuffix(".0") for key in keys]
    was_text = written.get("pandas_type") == "unicode" or written.get("numpy_type") in ("str", "string")
    for kind in () if was_text else _KEY_TYPES:
        with suppress(pa.ArrowInvalid):
            if text.cast(kind).cast(pa.string()).to_pylist() == spelt:
                typed = text.cast(kind)
                break
    return typed.dictionary_encode() if written.get("pandas_type") == "categorical" else typed


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(column.type):
        column = column.cast(kind.value_type).dictionary_encode()
    return column.cast(kind)
