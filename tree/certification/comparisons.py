"""One block of held-out rows: its sums for the four comparisons of each split, as in `bounds.holdout`.

The block's *pilot* rows fix the forecasts, the bin edges and the rival that may prove a split beaten. The
others are counted. A forecast is the pilot's class shares, and its loss is Brier's.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.blocks import EncodedRows, frozen
from ..data.schema import Schema
from ..state.format import NONE
from ..state.store import Store
from ..views.snapshot import Snapshot
from .rivals import COUNTED, PILOT, find_slots, search

Array = np.ndarray
EDGES = 256  # a numeric column has fewer
SAMPLE = 4096  # pilot rows from which they are drawn


class Block(NamedTuple):
    """By split, in the order of `post_order`."""

    n: Array
    sums: Array  # by comparison and stake
    leader: Array  # the other column that the pilot liked best,
    strongest: Array  # ... and the one that sets the bound on the shortfall


def post_order(view: Snapshot) -> list[int]:
    """The nodes, each after its children."""
    nodes, waiting = [], [view.root]
    while waiting:
        nodes.append(waiting.pop())
        waiting += view.nodes[nodes[-1]].children
    return nodes[::-1]


def _losses(pilot: Array) -> Array:
    """What the shares of these counts lose on a row of each class."""
    shares = pilot / np.maximum(pilot.sum(axis=-1, keepdims=True), 1)
    return 1 - 2 * shares + (shares**2).sum(axis=-1, keepdims=True)


def _compare(counts: Array, weights: Array) -> Array:
    """From counts by split, part, the forecast's branch, group and class: the sums by split and stake."""
    forecast, counted = _losses(counts[:, PILOT].sum(axis=2, keepdims=True)), counts[:, COUNTED]
    excess = forecast - _losses(counted.sum(axis=1, keepdims=True))
    first, second = ((counted * excess**power).sum(axis=(1, 2, 3)) for power in (1, 2))
    return first[:, None] + second[:, None] * weights


def _binned(schema: Schema, store: Store, rows: EncodedRows, sample: Array) -> tuple[Array, Array, Array]:
    """Each row's leaf; its slot in each column; and each column's number of slots."""
    categorical, edges = schema.categorical, np.full((rows.shape[1], EDGES), np.inf)
    sizes = np.array([len(attribute.codes) for attribute in schema.attributes])
    for j in np.flatnonzero(~categorical):
        values = np.sort(sample[sample[:, j] < np.inf, j])
        if len(chosen := np.unique(values)) >= EDGES:
            chosen = np.unique(values[np.arange(1, EDGES) * len(values) // EDGES])
        edges[j, : len(chosen)], sizes[j] = chosen, 1 << len(chosen).bit_length()
    leaves, slots = np.empty(len(rows), np.int32), np.empty(rows.shape, np.uint16)
    for span in rows.spans():
        block = frozen(rows.block(span))
        store.predict(block, nodes=leaves[span])
        find_slots(block, categorical, edges, sizes, slots[span])
    return leaves, slots, np.where(categorical, 2 + sizes, 1 + 2 * sizes)


def compare(
    view: Snapshot, schema: Schema, store: Store, rows: EncodedRows, y: Array, pilot: Array, weights: Array
) -> Block:
    """`pilot` lists some of the rows, in a random order. `y` is any codes for the classes."""
    nodes = [view.nodes[node] for node in post_order(view)]
    features = np.array([node.feature for node in nodes if node.children])
    sample = replace(rows, order=pilot[:SAMPLE] if rows.order is None else rows.order[pilot[:SAMPLE]])
    leaves, slots, sizes = _binned(schema, store, rows, sample.block(slice(0, len(pilot[:SAMPLE]))))

    place, part = np.zeros(max(view.nodes) + 1, np.min_scalar_type(len(nodes))), np.full(len(y), COUNTED)
    place[[node.id for node in nodes]], part[pilot] = range(len(nodes)), PILOT
    places, classes = place[leaves], int(y.max()) + 1
    order, cells = places.argsort(kind="stable"), (places.astype(int) * 2 + part) * classes + y
    totals = np.bincount(cells, minlength=len(nodes) * 2 * classes).reshape(-1, 2, classes)
    steps, own, heights = totals.sum(axis=(1, 2)).cumsum(), [], np.ones(len(nodes), int)
    for at, node in enumerate(nodes):
        if children := place[list(node.children)].tolist():
            own.append(totals[children].swapaxes(0, 1))
            totals[at], steps[at], heights[at] = totals[children].sum(axis=0), NONE, -1
    own = np.array(own)  # by split, part, branch and class
    first = np.ones(classes)  # breaks ties between classes: their codes depend on the counted rows
    np.minimum.at(first, y[pilot], np.arange(len(pilot)) / len(y))
    losses, present = _losses(own[:, PILOT]), np.argsort(first - own[:, PILOT].sum(axis=1), kind="stable")
    present[np.take_along_axis(own.sum(axis=(1, 2)), present, 1) == 0] = NONE

    cells, slots = np.column_stack([part, y]).astype(np.uint16).take(order, 0), slots.take(order, 0)
    joint = np.stack([own, 0 * own], axis=2).astype(float)  # of no split at all, until a column offers one
    best, purity = np.full((len(own), len(weights)), -np.inf), np.full(len(own), -np.inf)
    leader, strongest = np.full((2, len(own)), NONE)
    for j, categorical in enumerate(schema.categorical.tolist()):
        stack = np.empty((heights.cumsum().max(), 2, sizes[j], classes), np.int32)
        found = search(slots[:, j].copy(), cells, steps, stack, categorical, losses, present, weights)
        other, purer = features != j, (features != j) & (found[1] > purity)
        strongest[other & (found[0][:, -1] > best[:, -1])] = j
        best[other] = np.maximum(best, found[0])[other]
        leader[purer], purity[purer], joint[purer] = j, found[1][purer], found[2][purer]

    best += sum((own[:, COUNTED] * losses**p).sum(axis=(1, 2))[:, None] * weights ** (p - 1) for p in (1, 2))
    gain, loss = _compare(own[:, :, None], weights), _compare(own[:, :, :, None], weights)
    sums = np.stack([gain, loss, np.maximum(best, loss), _compare(joint, weights)], axis=1)
    return Block(own[:, COUNTED].sum(axis=(1, 2)), sums, leader, strongest)
