"""Binning held-out rows, far more finely than a leaf does.

A column's *slots* are MISSING, and then: for categories, UNKNOWN and one for each code; for numbers, by turns
the values between two edges and those equal to an edge.
"""

import numpy as np

from ..core.histogram import bin_of
from ..data.blocks import EncodedRows, frozen
from ..data.schema import Schema
from ..jit.compilation import kernel
from ..jit.lanes import where
from ..state.format import NONE
from ..state.store import Store

Array = np.ndarray
MISSING, UNKNOWN = range(2)
RUN = 16  # edges that `bin_of` compares at once; a column has room for as many runs
MOST_EDGES = RUN * RUN - 1


def binned(schema: Schema, store: Store, rows: EncodedRows, sample: Array) -> tuple[Array, Array]:
    """Each row's leaf, and by column its slot. The edges are drawn from the `sample`."""
    codes = np.where(schema.categorical, [len(attribute.codes) for attribute in schema.attributes], NONE)
    edges = np.full((len(codes), RUN * RUN), np.inf)
    for j in np.flatnonzero(codes == NONE):
        values = np.sort(sample[sample[:, j] < np.inf, j])
        if len(chosen := np.unique(values)) > MOST_EDGES:
            chosen = np.unique(values[np.arange(1, MOST_EDGES + 1) * len(values) // (MOST_EDGES + 1)])
        edges[j, : len(chosen)] = chosen
    run_ends = edges[:, RUN - 1 :: RUN].copy()
    leaves = np.empty(len(rows), np.int32)
    slots = np.empty(rows.shape[::-1], np.uint16)
    for span in rows.spans():
        block = frozen(rows.block(span))
        store.predict(block, nodes=leaves[span])
        _find_slots(block, codes, edges, run_ends, slots, span.start)
    return leaves, slots


@kernel
def _find_slots(X: Array, codes: Array, edges: Array, run_ends: Array, out: Array, at: int) -> None:
    """Write the rows' slots by column, from `at` on. `codes` counts a column's, or is NONE for numbers."""
    for j in range(X.shape[1]):
        slots = out[j, at:]
        if codes[j] != NONE:
            for i in range(len(X)):
                slots[i] = int(where(X[i, j] < codes[j], 2 + X[i, j], UNKNOWN * (X[i, j] >= codes[j])))
            continue
        own, ends = edges[j], run_ends[j]
        for i in range(len(X)):
            present = X[i, j] == X[i, j]
            x = where(present, X[i, j], 0.0)
            below = RUN * bin_of(ends, 0, x) if ends[0] < np.inf else 0
            below += bin_of(own, below, x)
            slots[i] = (1 + 2 * below + (own[np.uint32(below)] == x)) * present
