"""A long stream of the paper's concepts, beside the least work that any tree of counts must do.

The *floor* generates the same rows, routes them through the finished tree and adds each to its
leaf's counts. It validates nothing, bins nothing, tests no split and never grows.
"""

from collections import deque
from functools import partial

import numba
import numpy as np
from mcdiarmid import tree
from mcdiarmid.paper_examples.concepts import ATTRIBUTES, Concept
from mcdiarmid.tree.state.format import THRESHOLD
from report import row, seconds, spread, table

BLOCK = 256
RULES = {"paper": {"delta": 1e-7, "tolerance": 0.05}, "certified": {}}


def against_floor(options):
    concept, rows = Concept(0), options.rows(options.stream_rows)
    table(
        f"{rows:,} examples of a concept, generation included",
        "Majority leaves. The floor is a bare numba loop that routes the same rows through the finished "
        "tree and counts them. Here a lower ratio is better.",
        *["rule", "nodes", "generating, s", "floor, s", "ours, s", "our time over the floor's"],
    )
    for rule, settings in RULES.items():
        new = partial(tree.McDiarmidTreeClassifier, rule=rule, leaves="majority", **settings)
        _floor(concept, 1000, _learn(concept, 1000, new()))  # compiles both
        laps = []
        for _ in range(options.repeats):
            model = new()
            ours = seconds(partial(_learn, concept, rows, model))
            floor = seconds(partial(_floor, concept, rows, model))
            laps.append([seconds(partial(deque, concept.stream(rows), maxlen=0)), floor, ours])
        _, floor, ours = np.transpose(laps)
        row(rule, f"{model.n_nodes_:,}", *np.median(laps, axis=0), spread(ours / floor))


def _learn(concept, rows, model):
    for X, y in concept.stream(rows):
        model.partial_fit(X, y, classes=[0, 1])
    return model


def _floor(concept, rows, model):
    nodes = list(model.learner_.view().nodes.values())
    place = {node.id: at for at, node in enumerate(nodes)}  # two siblings are adjacent
    assert all(node.test == THRESHOLD for node in nodes if node.children)
    features = np.array([max(node.feature, 0) for node in nodes], np.uint32)
    children = np.array([place[node.children[0]] if node.children else 0 for node in nodes], np.uint32)
    inner = children > 0
    leaves = (np.cumsum(~inner) - 1).astype(np.uint32)
    counts = np.zeros((np.sum(~inner), 2, ATTRIBUTES + 1), np.uint32)
    for X, y in concept.stream(rows):
        _count(X, y, features, children, leaves, counts)
    assert counts[..., ATTRIBUTES].sum() == rows


@numba.njit
def _count(X, y, features, children, leaves, counts):
    """Rows descend a block at a time, without branches; a leaf is a node whose child is 0."""
    where, active = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32)
    for start in range(0, len(X), BLOCK):
        block, labels = X[start : start + BLOCK], y[start : start + BLOCK]
        for i in range(len(block)):
            where[i], active[i] = 0, i
        moving = len(block) if children[0] else 0
        while moving:
            kept = 0
            for k in range(moving):
                i = active[k]
                node = children[where[i]] + block[i, features[where[i]]]
                where[i], active[np.uint32(kept)] = node, i
                kept += children[node] != 0
            moving = kept
        for i in range(len(block)):
            leaf, label = leaves[where[i]], labels[i]
            counts[leaf, label, ATTRIBUTES] += 1
            for j in range(ATTRIBUTES):
                counts[leaf, label, j] += block[i, j]
