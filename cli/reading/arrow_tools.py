"""Small tools for Arrow arrays and streams of record batches."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute

T = TypeVar("T")
pc: Any = pyarrow.compute  # its functions are generated on import, where a type checker cannot see them
matches = pc.match_substring_regex  # which cells hold a pattern, in RE2's syntax


class _NoPandas:
    @staticmethod
    def find_spec(fullname: str, path: Any = None, target: Any = None) -> None:
        if fullname == "pandas":
            raise ImportError(fullname)


def avoid_pandas() -> None:
    """Keep Arrow from importing pandas, which takes longer than a small `fit`.

    Arrow looks for pandas on its first conversion, and remembers the answer. It can still be imported later.
    """
    if "pandas" not in sys.modules:
        sys.meta_path.insert(0, _NoPandas)
        try:
            pa.array([0]).to_numpy()
        finally:
            sys.meta_path.remove(_NoPandas)


def may_contain(cells: pa.Array, sign: bytes) -> bool:
    """A quick test of strings: false only if no cell has the sign in it."""
    return sign in bytes(cells.buffers()[2] or b"")


def null_if(values: pa.Array, unwanted: Iterable[Any]) -> pa.Array:
    """The values, with null in place of each unwanted one."""
    found = pc.is_in(values, value_set=pa.array(unwanted, values.type))
    return pc.if_else(found, None, values) if found.true_count else values


def up_to_fault(step: Callable[[pa.RecordBatch], T], batches: Iterable[pa.RecordBatch]) -> Iterator[T]:
    """Like `map`, but a ValueError comes only after the result for all the rows before the bad one.

    Those are found by bisection, so `step` must not mind seeing rows again.
    """
    for batch in batches:
        try:
            yield step(batch)
        except ValueError:
            good, bad = 0, len(batch)
            result = []
            while (middle := (good + bad) // 2) > good:
                try:
                    result = [step(batch[:middle])]
                    good = middle
                except ValueError:
                    bad = middle
            yield from result
            raise


class BatchStream(Iterator[pa.RecordBatch]):
    """A stream of record batches that can be cut at any row."""

    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._source = filter(len, batches)
        self._error: BaseException | None = None  # met in a preview, and still to come in the stream
        self._held: deque[pa.RecordBatch] = deque()

    def __next__(self) -> pa.RecordBatch:
        if not self._held and self._error:
            raise self._error
        return self._held.popleft() if self._held else next(self._source)

    def take(self, count: int) -> Iterator[pa.RecordBatch]:
        """Consume the next `count` rows, or as many as there are."""
        while count > 0 and (batch := next(self, None)) is not None:
            if len(batch) > count:
                self._held.appendleft(batch.slice(count))
            yield batch.slice(0, count)
            count -= len(batch)

    def preview(self) -> Iterator[pa.RecordBatch]:
        """The batches to come, which stay in the stream."""
        yield from list(self._held)
        try:
            for batch in self._source:
                self._held.append(batch)
                yield batch
        except (Exception, KeyboardInterrupt) as error:
            self._error = error
        if self._error:
            raise self._error
