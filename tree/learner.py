"""A model as every interface sees it: settings, a schema and a store, with classes as codes."""

import copy
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import starmap
from typing import Any, Self

import numpy as np

from .core.layout import Array
from .data.schema import Rows, Schema
from .data.targets import distinct_labels
from .settings import Settings
from .state import packing, saving
from .state.snapshot import Snapshot
from .state.store import Store
from .views import evidence

CELLS = 1 << 17  # values that are converted at once, and stay in cache. Ctrl-C is seen between blocks.


class Learner:
    """The McDiarmid tree or DTFS, on any table. `schema.classes` gives the label of each code."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.schema = Schema(settings.categorical)
        self.store = Store(settings)
        self.notes: dict[str, Any] = {}  # the caller's own, saved with the model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. If this fails at any point, a file that was there is unchanged."""
        saving.write(saving.Saved(self.settings, self.schema, self.store, self.notes), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model, or raise a ValueError that says what is wrong with the file."""
        saved = saving.read(path)
        model = cls(saved.settings)
        model.schema, model.store, model.notes = saved.schema, saved.store, saved.notes
        model.declare_classes()
        return model

    @property
    def rows(self) -> int:
        return self.store.rows

    @property
    def n_nodes(self) -> int:
        return self.store.n_nodes

    def learn(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        predict: bool = False,
        order: Array | None = None,
        n_jobs: int | None = None,
    ) -> Array:
        """Learn the rows, in `order` if given. A batch that is rejected changes nothing.

        With `predict`, returns each row's class code from before it was learned; -1 for the first ever.
        """
        self.require_classes(classes)
        jobs = threads(n_jobs)
        rows, codes = self.schema.admit(X, y, classes, order)
        self.declare_classes()
        out = np.empty(len(rows) if predict else 0, np.int32)
        rows = rows.row_major()
        blocks = self._blocks(rows, np.float64)
        for (start, stop), block in zip(blocks, _converted(rows, blocks, jobs), strict=True):
            self.store.learn(block, codes[start:stop], self.schema.categorical, out[start:stop])
        return out

    @property
    def wants_classes(self) -> bool:
        """Whether a caller that has the whole stream should declare its classes: a tolerance uses them."""
        return self.settings.near_best and not self.rows

    @property
    def needs_classes(self) -> bool:
        """Whether nothing can be learned until the classes are declared."""
        return self.settings.near_best and self.settings.criterion == "gain" and not self.schema.declared

    def require_classes(self, classes: Any = None, all_labels: Any = None) -> Any:
        """The classes to declare, if any: by default, those among the labels of the whole stream."""
        if classes is None and all_labels is not None and self.wants_classes:
            classes = distinct_labels(all_labels) or None
        if classes is None and self.needs_classes:
            raise ValueError(
                "the certified rule with a tolerance and criterion 'gain' needs classes=, "
                "listing every class that the stream can hold"
            )
        return classes

    def declare_classes(self) -> None:
        """Tell the tree if the schema's classes are all that there can be."""
        if self.schema.declared:
            self.store.declare(len(self.schema.classes))

    def predict(self, X: Any, n_jobs: int | None = None) -> Array:
        """The code of each row's likeliest class."""
        rows = self.schema.encode(X)
        return self._predict(rows, n_jobs, labels=np.empty(len(rows), np.int32))

    def apply(self, X: Any, n_jobs: int | None = None) -> Array:
        """The node at which each row's path ends."""
        rows = self.schema.encode(X)
        return self._predict(rows, n_jobs, nodes=np.empty(len(rows), np.int32))

    def probabilities(self, X: Any, n_jobs: int | None = None) -> Array:
        """Each row's probability of each class, by code."""
        rows, learned = self.schema.encode(X), self.store.n_classes
        result = self._predict(rows, n_jobs, probabilities=np.empty((len(rows), learned)))
        unmet = len(self.schema.classes) - learned  # classes in a batch that was interrupted
        return np.pad(result, ((0, 0), (0, unmet))) if unmet else result

    def view(self, previews: bool = True) -> Snapshot:
        """The tree as it is now, read-only. `previews` costs a check of each leaf, which decides nothing."""
        drafts = self.store.previews() if previews else {}
        return Snapshot(
            self.settings, self.schema, packing.structure(self.store.tree), self.store.memory, drafts
        )

    def certificates(self) -> list[evidence.Certificate]:
        """The evidence for each tested split, oldest first."""
        return evidence.certificates(self.view(previews=False))

    def pending(self) -> list[evidence.Pending]:
        """What each leaf has seen, and how far it is from splitting. Looking decides nothing."""
        return evidence.pending(self.view())

    def _blocks(self, rows: Rows, *unconverted: type) -> list[tuple[int, int]]:
        cells = CELLS * (8 if rows.in_bytes or rows.lie_as(*unconverted) else 1)
        size = max(cells // max(len(self.schema.categorical), len(self.schema.classes), 1), 16)
        return [(at, min(at + size, len(rows))) for at in range(0, len(rows), size)]

    def _predict(self, rows: Rows, n_jobs: int | None, **output: Array) -> Array:
        ((name, result),) = output.items()

        def run(blocks: list[tuple[int, int]]) -> None:
            own = copy.copy(rows)
            for start, stop in blocks:
                self.store.predict(own.prediction_block(start, stop), **{name: result[start:stop]})

        blocks = self._blocks(rows, np.float64, np.float32)
        jobs = min(threads(n_jobs), len(blocks))
        if jobs <= 1:
            run(blocks)
        else:
            size = min(-(-len(blocks) // jobs), 8)  # few enough for Ctrl-C, and for every thread to get some
            with ThreadPoolExecutor(jobs) as pool:
                list(pool.map(run, [blocks[at : at + size] for at in range(0, len(blocks), size)]))
        return result


def _converted(rows: Rows, blocks: list[tuple[int, int]], jobs: int) -> Iterator[Array]:
    """Each block in turn. Other threads gather and convert the next ones while it is learned."""
    if min(jobs, len(blocks)) <= 1 or rows.lie_as(np.float64, np.uint8, np.bool_):
        yield from starmap(rows.lean_block, blocks)
        return
    with ThreadPoolExecutor(jobs - 1) as pool:
        ahead: deque[Future[Array]] = deque()
        for block in blocks:
            ahead.append(pool.submit(copy.copy(rows).lean_block, *block))
            if len(ahead) > jobs:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def threads(n_jobs: int | None) -> int:
    """As in scikit-learn: None is one, and -1 is every core."""
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}")
    if n_jobs is None:
        return 1
    from joblib import effective_n_jobs

    return effective_n_jobs(n_jobs)
