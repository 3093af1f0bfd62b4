"""A Parquet file, or a folder of them, whose columns mean what they do in Python and on a cluster."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from .byte_streams import InputFile
from .cells import is_text
from .column_names import ColumnNames
from .data_file import BATCH_CELLS, DataFile, FileColumn


class ParquetFiles(DataFile):
    """`fragments` are the files to read; by default all, in the order of their paths."""

    typed = True

    def __init__(self, source: InputFile, dataset: Any, fragments: Sequence[Any] = ()) -> None:
        super().__init__(source)
        self.fragments = fragments or dataset.parts
        self._schema, self._names = dataset.schema, dataset.schema.names
        self._done, self._rows = 0, sum(sum(fragment.sizes) for fragment in self.fragments)
        self.names = ColumnNames(self._names)

    def declare(self, column: FileColumn) -> None:
        kind = self._schema.field(self._names[column.index]).type
        if column.categorical is None and kind != pa.null():
            column.categorical = is_text(kind)

    def read(self, columns: Sequence[FileColumn], keep_blank: bool) -> Iterator[pa.RecordBatch]:
        names = [self._names[column.index] for column in columns]
        size = max(256, BATCH_CELLS // len(names))
        for fragment in self.fragments:
            for batch in fragment.batches(pa.schema(map(self._schema.field, names)), size):
                self._done += len(batch)
                plain = [
                    cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
                    for cells in batch
                ]
                yield pa.record_batch(plain, names)

    def fraction(self) -> float:
        return self._done / max(1, self._rows)
