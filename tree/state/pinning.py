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
from ..data.targets import MAX_CLASSES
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
        self._buffer = np.empty(4 * ROOM, np.uint8)
        self.address, self.kernels, self.state = self._buffer.ctypes.data, Kernels, None
        self._keys: dict[int, Any] = {}  # by column: the object that `RecordReader.names` points to
        self._reader: Any = None

    def __reduce__(self) -> Any:
        return PinnedModel, ()

    def refresh(self, store: Store, schema: Schema, gate: Any, keys: Iterable[tuple[int, Any]] = ()) -> None:
        """Catch up with the store, the schema's new columns, and these columns, which have these keys."""
        pinned, self.state = self.state is store.state, None
        if getattr(self._reader, "categorical", None) is not schema.flags:
            self._make_reader(schema, gate)
            pinned = False
        self._describe(schema, keys)
        if len(self._keys) < len(schema.attributes):
            self._describe(schema, enumerate(schema.names or ()))
        self._reader.sizes[:] = len(schema.attributes), len(schema.classes)
        if not pinned:
            self._pin(store)
        self.state = store.state

    def _describe(self, schema: Schema, keys: Iterable[tuple[int, Any]]) -> None:
        names, categories, allowed = self._views
        for j, key in keys:
            if j in self._keys and not categories[j]:  # a column of numbers stays one
                continue
            attribute = schema.attributes[j]
            categories[j] = 0 if attribute.kind == "number" else id(attribute.codes)
            if attribute.kind == "text":
                allowed[j] = dicts.ALWAYS if attribute.full else dicts.IN_PREDICTION
            self._keys[j], names[j] = key, id(key)

    def _make_reader(self, schema: Schema, gate: Any) -> None:
        """With as much room for columns as the schema has."""
        room, self._keys = len(schema.flags), {}
        row = np.full(room, np.nan)
        names, categories, allowed = np.zeros((3, room), np.int64)
        self._views = names.data, categories.data, allowed.data  # which are quicker to write
        self._listed = {"used": np.zeros(1, L.USED), "keys": np.zeros(room + 1, np.uint32)}
        self._reader = dicts.RecordReader(
            gate,
            stamp=self.address,
            sizes=np.zeros(2, np.int64),
            row=row,
            frozen=frozen(row),
            code=np.zeros(1, np.int32),
            probabilities=np.empty((1, MAX_CLASSES)),
            cursor=np.zeros(3, np.int64),
            categorical=schema.flags,
            names=names,
            categories=categories,
            unknown_allowed=allowed,
            columns=id(schema.columns),
            classes=id(schema.target.codes),
            labels=id(schema.classes),
            unknown=MAX_CATEGORIES,
        )

    def _pin(self, store: Store) -> None:
        tree, scratch, workspace = store.state
        self._bundles = tree, scratch._replace(**self._listed), workspace, self._reader
        usable = not DISABLED and tree.histograms.dtype == np.uint32
        kernels = _kernels(store.settings.learner == "dtfs", self._bundles) if usable else Kernels
        kernels.pin(self.address, self._bundles)
        self.kernels = kernels
