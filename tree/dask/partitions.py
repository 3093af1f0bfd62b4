"""A Dask DataFrame or Parquet files as *partitions*: tasks that each give one table of rows."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
from dask.base import is_dask_collection
from dask.delayed import delayed

_CELLS = 1 << 22  # row groups of a file are bundled up to this size
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")  # what pandas and Dask call an unnamed index


def partitioned(data: Any) -> tuple[list[str], Callable[[list[str]], Sequence[Any]]]:
    """The columns' names, and a function from some of them to delayed tables. It reads no rows."""
    if isinstance(data, str | os.PathLike):
        files = parquet(data)
        return names_of(files), lambda columns: list(_row_groups(files, columns))
    if not (is_dask_collection(data) and hasattr(data, "columns")):
        raise TypeError(
            f"data must be a Dask DataFrame or a path to Parquet files, not {type(data).__name__}"
        )
    labels = {str(label): label for label in data.columns}
    if len(labels) < len(data.columns):
        raise ValueError("data has two columns of the same name")
    return list(labels), lambda columns: data[[labels[name] for name in columns]].to_delayed()


def parquet(path: str | os.PathLike[str]) -> Any:
    """The files under a path or URI, with the columns of all. Folders named `column=value` add a column."""
    where = os.fspath(path)
    if "://" not in where:
        where = os.path.abspath(where)  # workers have their own working folders
        os.stat(where)
    files = ds.dataset(where, format="parquet", partitioning="hive")
    schemas = [fragment.physical_schema for fragment in files.get_fragments()]
    if not schemas:
        raise ValueError(f"{path} holds no Parquet files")
    try:
        schema = pa.unify_schemas([files.schema, *schemas], promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"the files in {path} disagree about a column: {error}") from None
    return ds.FileSystemDataset(list(files.get_fragments()), schema, files.format, files.filesystem)


def names_of(files: Any) -> list[str]:
    return [name for name in files.schema.names if not _INDEX.fullmatch(name)]


def _row_groups(files: Any, columns: list[str]) -> Iterator[Any]:
    for file in sorted(files.get_fragments(), key=lambda file: file.path):
        bundles: dict[int, list[int]] = {}
        rows = 0
        for group in file.row_groups:
            bundles.setdefault(rows * len(columns) // _CELLS, []).append(group.id)
            rows += group.num_rows
        for groups in bundles.values():
            read = partial(_read, file.subset(row_group_ids=groups), files.schema, columns)
            yield delayed(read)()


def _read(fragment: Any, schema: pa.Schema, columns: list[str]) -> pa.Table:
    return fragment.to_table(schema, columns, batch_size=2**31 - 1, use_threads=False)
