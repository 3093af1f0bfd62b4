"""A Dask DataFrame or Parquet files as *partitions*: tasks that each give one table of rows."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from dask.base import is_dask_collection
from dask.delayed import delayed

from ..data.parquet import ParquetData, ParquetPart, open_parquet

_CELLS = 1 << 22  # row groups of a file are bundled up to this size


def partitioned(data: Any, target: str, ignore: Iterable[Any]) -> tuple[list[str], Sequence[Any]]:
    """The columns to learn from and then the target, and delayed tables of them. It reads no rows."""
    if isinstance(data, str | os.PathLike):
        files = open_parquet(data)
        columns = _columns(files.schema.names, target, ignore)
        return columns, list(_row_groups(files, columns))
    if not (is_dask_collection(data) and hasattr(data, "columns")):
        raise TypeError(
            f"data must be a Dask DataFrame or a path to Parquet files, not {type(data).__name__}"
        )
    labels = {str(label): label for label in data.columns}
    if len(labels) < len(data.columns):
        raise ValueError("data has two columns of the same name")
    columns = _columns(list(labels), target, ignore)
    return columns, data[[labels[name] for name in columns]].to_delayed()


def _columns(names: list[str], target: str, ignore: Iterable[Any]) -> list[str]:
    left_out = dict.fromkeys(map(str, [ignore] if isinstance(ignore, str) else ignore), "ignore")
    if target in left_out:
        raise ValueError(f"ignore names the target, {target!r}")
    for name, argument in (left_out | {target: "target"}).items():
        if name not in names:
            raise ValueError(f"{argument} names the column {name!r}, but data has only {names!r:.200}")
    columns = [name for name in names if name != target and name not in left_out]
    if not columns:
        raise ValueError("data has no column to learn from besides the target")
    return [*columns, target]


def _row_groups(data: ParquetData, columns: list[str]) -> Iterator[Any]:
    schema = data.select(columns)
    for part in data.parts:
        bundles: dict[int, list[int]] = {}
        rows = 0
        for group, size in enumerate(part.sizes):
            bundles.setdefault(rows * len(columns) // _CELLS, []).append(group)
            rows += size
        for groups in bundles.values():
            yield delayed(partial(_read, part, schema, groups))()


def _read(part: ParquetPart, schema: pa.Schema, groups: list[int]) -> pa.Table:
    return pa.Table.from_batches(part.batches(schema, 2**31 - 1, groups), schema)
