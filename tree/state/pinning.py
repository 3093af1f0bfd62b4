"""A model's arrays and dicts, pinned at one address for the kernels that take a dict."""

from collections.abc import Iterable
from typing import Any

import numba
import numpy as np

from ..core import dicts
from ..core import layout as L
from ..data.attributes import MAX_CATEGORIES
from ..data.blocks import frozen
from ..data.schema import Schema
from ..jit.bundles import ROOM, Pinned
from ..jit.compilation import DISABLED, entry
from ..jit.cpython import OBJECT
from .store import Store


class Kernels:
    """`learn(address, x, y)` and `predict(address, x, out)` of `core.dicts`. These two decline everything.

    The compiled ones are in classes too, because River measures a model by following every reference but to
    a class.
    """

    learn: Any = staticmethod(lambda *_: dicts.DECLINED)
    predict: Any = learn
    pin: Any = learn


_COMPILED: dict[bool, type[Kernels]] = {}


def _kernels(is_dtfs: bool, bundles: Any) -> type[Kernels]:
    if is_dtfs not in _COMPILED:
        address = Pinned(numba.typeof(bundles))

        class Compiled(Kernels):
            learn = entry(dicts.learn_dtfs if is_dtfs else dicts.learn_mcdiarmid, address, OBJECT, OBJECT)
            predict = entry(dicts.predict, address, OBJECT, OBJECT)
            pin = entry(dicts.pin_bundles, address, address.bundles)

        _COMPILED[is_dtfs] = Compiled
    return _COMPILED[is_dtfs]


class PinnedModel:
    """Holds all that the pinned bundles point to. They are good for as long as `state` is the store's."""

    def __init__(self) -> None:
        self._buffer, self._keys = np.empty(4 * ROOM, np.uint8), []
        self.address, self.kernels, self.state = self._buffer.ctypes.data, Kernels, None
        self._by_column, self._row = np.zeros((3, 0), np.int64), np.zeros(0)
        self._listed = {"used": np.zeros(1, L.USED), "keys": np.zeros(1, np.uint32)}
        self._code, self._cursor = np.zeros(1, np.int32), np.zeros(3, np.int64)

    def __reduce__(self) -> Any:
        return PinnedModel, ()

    def refresh(
        self, store: Store, schema: Schema, gate: Any, changed: Iterable[tuple[Any, int]] = ()
    ) -> None:
        """Catch up with the store, the schema's new columns, and these keys' columns."""
        self.state, keys, attributes = None, self._keys, schema.attributes
        known, columns = len(keys), len(attributes)
        if columns > len(self._row):
            self._by_column = np.concatenate([self._by_column, np.zeros((3, columns), np.int64)], axis=1)
            self._row = np.full(self._by_column.shape[1], np.nan)
            self._listed["keys"] = np.zeros(len(self._row) + 1, np.uint32)
        added = (schema.names or [])[known:]
        described = dict(zip(range(known, columns), added, strict=True)) | {j: key for key, j in changed}
        keys += added
        by_column = self._by_column[0], self._by_column[1], self._by_column[2]
        names, categories, allowed = (each.data for each in by_column)
        for j, key in described.items():
            item, keys[j], names[j] = attributes[j], key, id(key)
            categories[j] = 0 if item.kind == "number" else id(item.codes)
            if item.kind == "text":
                allowed[j] = dicts.ALWAYS if item.full else dicts.IN_PREDICTION
        row, probabilities = self._row[:columns], np.empty((1, len(schema.classes)))
        arrays = row, frozen(row[None]), self._code, probabilities, self._cursor, schema.categorical
        objects = id(schema.columns), id(schema.target.codes), id(schema.classes)
        reader = dicts.Reader(gate, self.address, *arrays, *by_column, *objects, MAX_CATEGORIES)
        tree, scratch, workspace = state = store.state
        self._bundles = tree, scratch._replace(**self._listed), workspace, reader
        usable = not DISABLED and tree.histograms.dtype == np.uint32
        kernels = _kernels(store.settings.learner == "dtfs", self._bundles) if usable else Kernels
        kernels.pin(self.address, self._bundles)
        self.kernels, self.state = kernels, state
