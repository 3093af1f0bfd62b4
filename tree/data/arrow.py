"""What Arrow's types mean. Polars, Parquet, Dask and pandas' own types all come through here."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from .columns import Coded, Numbers, from_numpy, from_objects
from .factorize import factorize
from .values import seconds

_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
_LONG = 4096  # rows from which `factorize` repays setting up its table


def standard(table: Any) -> Any:
    """A table or record batch as the data frame that it came from, in types that can be concatenated.

    A pandas index is left out, a categorical is a dictionary with 32-bit indices, and an interval is text.
    """
    notes = table.schema.pandas_metadata or {}
    index = notes.get("index_columns", ())
    categorical = {c.get("field_name") for c in notes.get("columns", ()) if c["pandas_type"] == "categorical"}
    columns, names = [], []
    for field, column in zip(table.schema, table.columns, strict=True):
        if field.name in index or field.name.startswith(_UNNAMED_INDEX):
            continue
        column = _with_interval_text(field, column)
        if field.name in categorical and not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()  # Parquet restores only the dictionaries of strings
        columns.append(column.cast(widened(column.type)) if pa.types.is_dictionary(column.type) else column)
        names.append(field.name)
    return type(table).from_arrays(columns, names)


def widened(kind: pa.DataType) -> pa.DataType:
    """For a dictionary, a type with room for the values of several."""
    return pa.dictionary(pa.int32(), kind.value_type) if pa.types.is_dictionary(kind) else kind


def _with_interval_text(field: pa.Field, column: Any) -> Any:
    """Until pandas has registered its types with Arrow, they are known only by the field's metadata."""
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    marks = field.metadata or {}
    if isinstance(kind, pa.ExtensionType):
        name, notes = kind.extension_name.encode(), kind.__arrow_ext_serialize__()
    else:
        name, notes = marks.get(b"ARROW:extension:name"), marks.get(b"ARROW:extension:metadata", b"")
    if name != b"pandas.interval":
        return column
    left, right = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}[json.loads(notes)["closed"]]
    texts = [ends and f"{left}{ends['left']}, {ends['right']}{right}" for ends in column.to_pylist()]
    return pa.array(texts, pa.string())


def as_numbers(array: Any) -> np.ndarray:
    """An array of numbers, decimals or times as numpy's, with NaN for null. Times become seconds."""
    if pa.types.is_decimal(array.type):  # through text, which rounds correctly; Arrow's direct cast does not
        array = array.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_time(array.type):
        array = array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    numbers = array.to_numpy(zero_copy_only=False)
    return seconds(numbers) if pa.types.is_temporal(array.type) else numbers


def from_arrow(array: Any) -> Numbers | Coded:
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _coded(array.cast(widened(kind)), categorical=True)
    if types.is_integer(kind) and array.null_count:
        return Numbers(as_numbers(array), exact=lambda: _coded(array.dictionary_encode()))
    if types.is_null(kind):
        return Numbers(np.full(len(array), np.nan))
    if types.is_nested(kind) or types.is_interval(kind) or isinstance(kind, pa.BaseExtensionType):
        if getattr(kind, "extension_name", "") == "pandas.period":
            return Numbers(as_numbers(array.cast(pa.int64())), times="period")
        return from_objects(array.to_pylist())
    if types.is_boolean(kind) and not array.null_count:
        return from_numpy(array.to_numpy(zero_copy_only=False))
    if (types.is_primitive(kind) and not types.is_boolean(kind)) or types.is_decimal(kind):
        return Numbers(as_numbers(array), times=_time_kind(kind) if types.is_temporal(kind) else None)
    is_long_text = len(array) >= _LONG and kind in (pa.string(), pa.large_string())
    return (is_long_text and _few_strings(_whole(array))) or _coded(array.dictionary_encode())


def _time_kind(kind: pa.DataType) -> str:
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "utc" if getattr(kind, "tz", None) else "datetime"
    return "clock" if pa.types.is_time(kind) else "duration"


def _whole(array: Any) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    chunks = array.chunks or [pa.nulls(0, array.type)]  # Arrow cannot combine no dictionaries
    return chunks[0] if len(chunks) == 1 else array.combine_chunks()


def _coded(dictionary: Any, categorical: bool = False) -> Coded:
    array = _whole(dictionary)
    positions = array.indices.fill_null(-1) if array.null_count else array.indices
    return Coded(positions.to_numpy(), array.dictionary.to_pylist(), categorical)


def _few_strings(array: pa.Array) -> Coded | None:
    array = array.cast(pa.large_string())
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    if not (found := factorize(np.frombuffer(data, np.uint8), offsets)):
        return None
    positions, firsts = found
    if array.null_count:
        positions[array.is_null().to_numpy(zero_copy_only=False)] = -1
    return Coded(positions, [bytes(data[offsets[i] : offsets[i + 1]]).decode() for i in firsts])
