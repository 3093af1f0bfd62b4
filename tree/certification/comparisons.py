"""One block of held-out rows: its sums for the four comparisons of each split, as in `bounds.holdout`.

The block's *pilot* rows fix the forecasts, the bin edges and the rival that may prove a split beaten. The
others are counted. A forecast is the pilot's class shares, and its loss is Brier's.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.blocks import EncodedRows
from ..data.schema import Schema
from ..state.format import NONE
from ..state.store import Store
from ..views.snapshot import Node, Snapshot
from .rivals import COUNTED, PILOT, Splits, search
from .slots import binned

Array = np.ndarray
SAMPLE = 4096  # pilot rows from which the edges are drawn


class Block(NamedTuple):
    """By split, in the order of `post_order`."""

    n: Array
    sums: Array  # by comparison and stake
    leader: Array  # the other column that the pilot liked best,
    strongest: Array  # ... and the one that sets the bound on the shortfall


def post_order(view: Snapshot) -> list[Node]:
    """The nodes, each after its children."""
    nodes, waiting = [], [view.root]
    while waiting:
        nodes.append(view.nodes[waiting.pop()])
        waiting += nodes[-1].children
    return nodes[::-1]


def _losses(pilot: Array) -> Array:
    """What the shares of these counts lose on a row of each class."""
    shares = pilot / np.maximum(pilot.sum(axis=-1, keepdims=True), 1)
    return 1 - 2 * shares + (shares**2).sum(axis=-1, keepdims=True)


def _compare(counts: Array, weights: Array) -> Array:
    """From counts by split, part, the forecast's branch, group and class: the sums by split and stake."""
    forecast = _losses(counts[:, PILOT].sum(axis=2, keepdims=True))
    counted = counts[:, COUNTED]
    excess = forecast - _losses(counted.sum(axis=1, keepdims=True))
    first, second = ((counted * excess**power).sum(axis=(1, 2, 3)) for power in (1, 2))
    return first[:, None] + second[:, None] * weights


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
    nodes: list[Node], schema: Schema, store: Store, rows: EncodedRows, y: Array, pilot: Array, weights: Array
) -> Block:
    """`nodes` is from `post_order`. `pilot` lists some of the rows, in a random order. `y` is any codes."""
    some = pilot[:SAMPLE]
    sample = replace(rows, order=some if rows.order is None else rows.order[some]).block(slice(len(some)))
    leaves, slots = binned(schema, store, rows, sample)

    ids = [node.id for node in nodes]
    place = np.zeros(max(ids) + 1, np.min_scalar_type(len(ids)))  # narrow integers sort far faster
    place[ids] = range(len(ids))
    places = place[leaves]
    part = np.full(len(y), COUNTED)
    part[pilot] = PILOT
    order = places.argsort(kind="stable")
    by_leaf = np.stack([order, part[order], y[order]], axis=1, dtype=np.uint32, casting="unsafe")

    width = int(y.max()) + 1
    cells = (places.astype(int) * 2 + part) * width + y
    totals = np.bincount(cells, minlength=len(nodes) * 2 * width).reshape(-1, 2, width)
    steps = np.where([bool(node.children) for node in nodes], NONE, totals.sum(axis=(1, 2)).cumsum())
    own = _by_branch(nodes, place, totals)

    splits = _unrivalled(nodes, own, y[pilot], len(weights))
    for j, categorical in enumerate(schema.categorical.tolist()):
        search(splits, j, categorical, slots[j], by_leaf, steps, weights)
    first, second = ((own[:, COUNTED] * splits.losses**power).sum(axis=(1, 2))[:, None] for power in (1, 2))
    gain = _compare(own[:, :, None], weights)
    loss = _compare(own[:, :, :, None], weights)
    shortfall = np.maximum(splits.best + first + second * weights, loss)
    lead = _compare(splits.joint, weights)
    sums = np.stack([gain, loss, shortfall, lead], axis=1)
    return Block(own[:, COUNTED].sum(axis=(1, 2)), sums, splits.leader, splits.strongest)
