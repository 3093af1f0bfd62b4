"""What the kernels assume of a tree's arrays, checked for one that comes from a file.

Kernels have no bounds checks, so every index must be in range and every walk must end.
"""

from typing import Any

import numpy as np

from ..core import layout as L
from ..core.binning import SAMPLE
from ..core.layout import Array, Tree
from ..data.schema import MAX_CATEGORIES, Schema
from ..settings import Settings
from . import allocation


def require(condition: Any, complaint: str) -> None:
    if not np.all(condition):
        raise ValueError(complaint)


def _within(values: Array, low: Any, high: Any, name: str) -> None:
    require((low <= values) & (values <= high), f"{name} is out of range")


def validate(t: Tree, settings: Settings, schema: Schema) -> Tree:
    """A compacted tree with its derived arrays filled in, or a ValueError."""
    t = _check_layout(t, settings, schema)
    _check_nodes(t)
    _check_leaves(t)
    _check_splits(t)
    return t


def _check_layout(t: Tree, settings: Settings, schema: Schema) -> Tree:
    saved, columns, classes = t.columns, len(t.columns), t.totals.shape[1]
    require(columns <= len(schema.categorical) and classes <= len(schema.classes), "the schema is too small")
    _within(saved["state"], L.EMPTY, L.WIDE, "a column's state")
    _within(saved["width"], 1, MAX_CATEGORIES + 2, "a column's width")
    _within(saved["seen"], 0, saved["width"] - 1, "a column's number of categories")
    stored = saved["state"] != L.EMPTY
    require(saved["categorical"][stored] == schema.categorical[:columns][stored], "a column's kind is wrong")
    # Laying the columns out again, for a row that they can already store, must change nothing.
    t, cells, edges = allocation.laid_out(t, allocation.fitting_row(t, columns), stored, classes)
    require(t.columns == saved, "the columns are misplaced")
    head, nodes, leaves, planes = t.head[0], len(t.nodes), len(t.leaves), len(t.planes)
    require(not head.dtfs or head.stored == head.wide, "DTFS has no flags")
    shapes = {
        "values": (nodes,),
        "totals": (nodes, classes),
        "plane_of": (leaves, classes),
        "known": (leaves, columns),
        "edges": (leaves, edges),
        "sample": (leaves, settings.s if head.dtfs else SAMPLE * bool(head.numeric), columns + 1),
        "weights": (leaves, allocation.padded(columns) * int(head.bayes)),
        "planes": (planes, cells),
        "priors": (planes, cells * int(head.bayes)),
    }
    for name, shape in shapes.items():
        require(getattr(t, name).shape == shape, f"{name} has the wrong shape")
    for name in ("totals", "weights", "planes", "priors", "counts"):
        _within(getattr(t, name), 0, 2**62, name)
    require(0 <= head.rows < 2**62 and 0 <= head.rounds < 2**62, "a counter is out of range")
    require((nodes == 1 or (nodes and columns)) and (classes or head.rows == 0), "the tree is empty")
    return t


def _check_nodes(t: Tree) -> None:
    nodes, index, last = t.nodes, np.arange(len(t.nodes)), len(t.nodes) - 1
    tests = (L.TIP, L.NEAREST, L.EQUAL) if t.head[0].dtfs else (L.TIP, L.BELOW, L.LOOKUP)
    require(np.isin(nodes["test"], tests), "a node's test is unknown")
    _within(nodes["feature"], 0, max(len(t.columns) - 1, 0), "a node's column")
    _within(nodes["label"], 0, max(t.totals.shape[1] - 1, 0), "a node's label")
    _within(nodes["parent"], np.where(index, 0, L.NONE), index - 1, "a node's parent")
    require(nodes["test"][nodes["parent"][1:]] != L.TIP, "a tip has children")
    _within(nodes["missing"], 0, 1, "a node's branch for missing values")
    loops = (nodes["child"] == index) & (nodes["threshold"] == np.inf) & (nodes["missing"] == 0)
    require(loops | (nodes["test"] != L.TIP), "a tip leads on")
    require(np.isnan(nodes["threshold"]) == (nodes["test"] > L.BELOW), "a threshold is misplaced")
    reached = np.zeros(len(nodes), bool)
    for at in np.flatnonzero(nodes["test"] != L.TIP):
        node = nodes[at]
        child, size = int(node.child), 2 if node.test == L.BELOW else int(node.span)
        require(0 < size <= MAX_CATEGORIES + 1, "a node's branches are out of range")
        children = np.arange(child, child + size)
        if node.test == L.LOOKUP:
            column, children = t.columns[node.feature], t.routes[child : child + size + 2]
            fits = column.categorical and size < column.width and len(children) == size + 2
            require(fits, "a node's routes are out of range")
            children = children[children != L.NONE]
        _within(children, at + 1, last, "a node's child")
        require(nodes["parent"][children] == at, "a node's children are another's")
        reached[children] = True
    require(reached[1:], "a node cannot be reached")
    _within(
        nodes["leaf"], L.RETIRED, np.where(nodes["test"] == L.TIP, len(t.leaves) - 1, L.RETIRED), "a leaf"
    )


def _check_leaves(t: Tree) -> None:
    head, leaves, columns = t.head[0], t.leaves, t.columns
    owners = np.flatnonzero(t.nodes["leaf"] >= 0)
    require(len(owners) == len(leaves), "the leaves do not match the nodes")
    require(leaves["node"][t.nodes["leaf"][owners]] == owners, "the leaves do not match the nodes")
    require(
        t.plane_of[t.plane_of != L.NONE] == np.arange(len(t.planes)), "the planes do not match the leaves"
    )
    for field in ("n", "stored", "check", "born"):
        _within(leaves[field], 0, head.rows + SAMPLE, f"a leaf's {field}")
    _within(leaves["due"], leaves["n"] + 1, 2**62, "a leaf's next check")
    _within(leaves["serial"], L.NONE, head.rounds - 1, "a leaf's round")
    _within(leaves["columns"], 0, len(columns), "a leaf's number of columns")
    _within(leaves["energy"], 0, 1e300, "a leaf's learning rate")
    listed = np.logical_or(columns["categorical"], head.dtfs)  # these know values, and the others edges
    most, least = np.maximum(columns["width"] - 2 + listed, 0), np.where(listed, L.NONE, 0)
    _within(t.known, least, np.where(columns["state"] == L.FLAG, 1, most), "a leaf's number of slots")
    if head.dtfs:
        _within(leaves["stored"], 0, t.sample.shape[1] - (leaves["serial"] == L.NONE), "a leaf's sample")
    else:
        edges = t.edges.reshape(len(leaves), head.numeric, L.BINS)
        used = np.arange(L.BINS) < t.known[:, t.order[: head.numeric], None]
        require(np.where(used, edges < np.inf, edges == np.inf), "a leaf's edges are miscounted")
        require((edges[..., :-1] < edges[..., 1:]) | ~used[..., :-1], "a leaf's edges are out of order")
    rows = t.sample[np.arange(t.sample.shape[1]) < leaves["stored"][:, None]]
    _within(rows[:, -1], 0, t.totals.shape[1] - 1, "a stored example's class")
    codes = rows[:, :-1][:, columns["categorical"]]
    top = np.minimum(columns["top"][columns["categorical"]], MAX_CATEGORIES)
    require(
        np.isnan(codes) | ((codes >= 0) & (codes <= top) & (codes == np.floor(codes))),
        "a category is unknown",
    )


def _check_splits(t: Tree) -> None:
    splits, columns = t.splits, len(t.columns)
    tested = np.flatnonzero(t.nodes["test"] != L.TIP)
    require(np.array_equal(np.sort(splits["node"]), tested), "the certificates do not match the splits")
    require(splits["feature"] == t.nodes["feature"][splits["node"]], "a certificate is for another column")
    published = t.head[0].rule == L.UNTESTED
    reasons = (L.BY_GAIN_RATIO,) if published else (L.BY_GAP, L.BY_TIE_BREAK, L.BY_REAL_GAIN)
    require(np.isin(splits["reason"], reasons), "a certificate's reason is unknown")
    _within(splits["family"], L.SINGLE, L.SUBSETS, "a certificate's family")
    _within(splits["rival"], L.NONE, columns - 1, "a certificate's rival")
    _within(splits["classes"], 2, t.totals.shape[1], "a certificate's classes")
    _within(splits["branches"], 2, MAX_CATEGORIES + 3, "a certificate's branches")
    _within(splits["rival_branches"], 0, MAX_CATEGORIES + 3, "a certificate's rival's branches")
    cells = (splits["branches"] + splits["rival_branches"]) * splits["classes"]
    _within(splits["at"], 0, len(t.counts) - cells, "a certificate's counts")
