"""A Parquet file, or a folder of them, whose columns mean what they do in Python and on a cluster."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from ...tree.data.parquet import ParquetData
from .byte_source import ByteSource
from .cells import is_text
from .column_names import ColumnNames
from .data_file import BATCH_CELLS, DataFile, FileColumn


class ParquetFiles(DataFile):
    typed = True

    def __init__(self, source: ByteSource, data: ParquetData) -> None:
        self.source, self._data = source, data
        self.names = ColumnNames(data.schema.names)
        self._done, self._rows = 0, max(1, data.rows)

    def declare(self, column: FileColumn) -> None:
        kind = self._data.schema.field(column.index).type
        if column.categorical is None and kind != pa.null():
            column.categorical = pa.types.is_dictionary(kind) or is_text(_plain(pa.nulls(0, kind)).type)

    def read(self, columns: Sequence[FileColumn]) -> Iterator[pa.RecordBatch]:
        names = [self._data.schema.field(column.index).name for column in columns]
        for batch in self._data.batches(names, max(256, BATCH_CELLS // len(names))):
            self._done += len(batch)
            yield pa.record_batch(list(map(_plain, batch.columns)), names)

    def fraction(self) -> float:
        return self._done / self._rows


def _plain(cells: pa.Array) -> pa.Array:
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    if cells.type == pa.uuid():
        return pa.array([value and str(value) for value in cells.to_pylist()], pa.string())
    return getattr(cells, "storage", cells)  # of an extension type, such as a period of pandas
