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
from ..views.snapshot import Node, Snapshot
from .rivals import COUNTED, EDGES, PILOT, Splits, find_slots, search

Array = np.ndarray
MOST_EDGES = EDGES - 1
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


def _binned(schema: Schema, store: Store, rows: EncodedRows, sample: Array) -> tuple[Array, Array]:
    """Each row's leaf, and by column its slot."""
    codes = np.where(schema.categorical, [len(attribute.codes) for attribute in schema.attributes], NONE)
    edges = np.full((len(codes), EDGES + 16), np.inf)
    for j in np.flatnonzero(codes == NONE):
        values = np.sort(sample[sample[:, j] < np.inf, j])
        if len(chosen := np.unique(values)) > MOST_EDGES:
            chosen = np.unique(values[np.arange(1, MOST_EDGES + 1) * len(values) // (MOST_EDGES + 1)])
        edges[j, : len(chosen)] = chosen
    edges[:, EDGES:] = edges[:, 15:EDGES:16]
    leaves, slots = np.empty(len(rows), np.int32), np.empty(rows.shape[::-1], np.uint16)
    for span in rows.spans():
        block = frozen(rows.block(span))
        store.predict(block, nodes=leaves[span])
        find_slots(block, codes, edges, slots, span.start)
    return leaves, slots


def _by_branch(nodes: list[Node], place: Array, totals: Array) -> Array:
    """From the leaves' counts by part and class: the counts by split, part, branch and class."""
    own = []
    for at, node in enumerate(nodes):
        if children := place[list(node.children)].tolist():
            own.append(totals[children].swapaxes(0, 1))
            totals[at] = own[-1].sum(axis=1)
    return np.array(own)


def _unrivalled(nodes: list[Node], own: Array, pilot: Array, stakes: int) -> Splits:
    """The splits before any column is searched. `pilot` is the classes of those rows."""
    first = np.ones(own.shape[-1])  # breaks ties between classes: their codes depend on the counted rows
    np.minimum.at(first, pilot, np.arange(len(pilot)) / (len(pilot) + 1))
    classes = np.argsort(first - own[:, PILOT].sum(axis=1), kind="stable")
    classes[np.take_along_axis(own.sum(axis=(1, 2)), classes, 1) == 0] = NONE
    return Splits(
        feature=np.array([node.feature for node in nodes if node.children]),
        classes=classes,
        losses=_losses(own[:, PILOT]),
        best=np.full((len(own), stakes), -np.inf),
        strongest=np.full(len(own), NONE),
        purity=np.full(len(own), -np.inf),
        leader=np.full(len(own), NONE),
        joint=np.stack([own, 0 * own], axis=2).astype(float),  # of not splitting at all
    )


def compare(
    view: Snapshot, schema: Schema, store: Store, rows: EncodedRows, y: Array, pilot: Array, weights: Array
) -> Block:
    """`pilot` lists some of the rows, in a random order. `y` is any codes for the classes."""
    nodes, some = [view.nodes[node] for node in post_order(view)], pilot[:SAMPLE]
    sample = replace(rows, order=some if rows.order is None else rows.order[some]).block(slice(len(some)))
    leaves, slots = _binned(schema, store, rows, sample)

    place, part = np.zeros(max(view.nodes) + 1, np.min_scalar_type(len(nodes))), np.full(len(y), COUNTED)
    place[[node.id for node in nodes]], part[pilot] = range(len(nodes)), PILOT
    places, width = place[leaves], int(y.max()) + 1
    cells = (places.astype(int) * 2 + part) * width + y
    totals = np.bincount(cells, minlength=len(nodes) * 2 * width).reshape(-1, 2, width)
    steps = np.where([bool(node.children) for node in nodes], NONE, totals.sum(axis=(1, 2)).cumsum())
    order, own = places.argsort(kind="stable"), _by_branch(nodes, place, totals)
    by_leaf = np.stack([order, part[order], y[order]], axis=1, dtype=np.uint32, casting="unsafe")

    splits = _unrivalled(nodes, own, y[pilot], len(weights))
    for j, categorical in enumerate(schema.categorical.tolist()):
        search(splits, j, categorical, slots[j], by_leaf, steps, weights)
    first, second = ((own[:, COUNTED] * splits.losses**power).sum(axis=(1, 2))[:, None] for power in (1, 2))
    gain, loss = _compare(own[:, :, None], weights), _compare(own[:, :, :, None], weights)
    shortfall = np.maximum(splits.best + first + second * weights, loss)
    sums = np.stack([gain, loss, shortfall, _compare(splits.joint, weights)], axis=1)
    return Block(own[:, COUNTED].sum(axis=(1, 2)), sums, splits.leader, splits.strongest)
