"""DTFS's loop over a stream. `docs/dtfs.md` says which steps are published and which are ours.

A leaf stores s examples, and they fix each column's one candidate: its edge values. As published,
the same examples then choose among the candidates. With a rule, later ones do.
"""

import math

from ..jit.compilation import helper, inline, kernel
from .bayes import predict_majority
from .dependence import lacks_votes, note_label
from .grower import add_child, reach_leaf
from .histogram import count_class, keep_row
from .layout import (
    BY_GAIN_RATIO,
    DONE,
    EQUAL,
    NEAREST,
    NONE,
    ROUNDING,
    UNPREDICTED,
    UNTESTED,
    WAITING,
    Array,
    Examples,
    Record,
    Scratch,
    Tree,
    Vector,
    Workspace,
    unsigned,
)
from .partitions import sort_by
from .pools import histogram_for, needs_room, new_node, new_statistics, release
from .proposals import blank_proposal, log_split
from .routing import descend, find, pick, route
from .rules import check, start_round
from .splitting import FOUND
from .widening import first_misfit, widen

BLOCK = 32  # short, since the rest of a block is routed again when an edge moves
SCALE = 2.0**-18  # exact, and small enough that no sum of s values overflows
EXTREME = 2.0**1000  # stands for the mean of a class whose values are mostly infinite
PATIENCE = 100  # with a rule, a leaf that counts this many times s in vain draws new candidates


@inline
def _rank_classes(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """List the stored examples' classes, the commonest first."""
    counts, classes = workspace.keys[0], 0
    counts[: tree.head[0].classes] = 0.0
    for k in tree.sample_classes[leaf]:
        if counts[k] == 0:
            workspace.classes[classes] = k
            classes += 1
        counts[k] -= 1
    sort_by(counts, workspace.classes, classes)
    workspace.counted[0].classes = classes


@inline
def _add_up(tree: Tree, workspace: Workspace, leaf: int, a: int, scale: float) -> tuple[float, bool]:
    """By class: the sum of a column's finite values less the first of all, their number, and the infinities
    less the negative ones. Returns that first value, and whether no sum overflowed."""
    sample, labels, origin, fits = tree.sample[leaf], tree.sample_classes[leaf], math.nan, True
    sums, counts, infinities = workspace.keys[0], workspace.keys[1], workspace.totals
    for k in workspace.classes[: workspace.counted[0].classes]:
        sums[k] = counts[k] = infinities[k] = 0.0
    for row in range(len(sample)):
        x, k = sample[row, unsigned(a)] * scale, labels[row]
        if math.isfinite(x):
            origin = x if math.isnan(origin) else origin  # so that a constant's mean is exact
            sums[k], counts[k] = sums[k] + (x - origin), counts[k] + 1
        elif x == x:
            infinities[k] += math.copysign(1, x)
    for k in workspace.classes[: workspace.counted[0].classes]:
        fits &= math.isfinite(sums[k])
    return origin, fits


@helper
def _means(tree: Tree, workspace: Workspace, leaf: int, a: int, edges: Array) -> int:
    """Each class's mean of a numeric column, once. Puts the class of each in `Workspace.ranked`."""
    sums, counts, infinities, found = workspace.keys[0], workspace.keys[1], workspace.totals, 0
    origin, fits = _add_up(tree, workspace, leaf, a, 1.0)
    scale = 1.0 if fits else SCALE
    origin = origin if fits else _add_up(tree, workspace, leaf, a, scale)[0]
    for k in workspace.classes[: workspace.counted[0].classes]:
        mean = (origin + sums[k] / counts[k]) / scale if counts[k] else math.nan
        mean = math.copysign(EXTREME, infinities[k]) if abs(infinities[k]) > counts[k] else mean
        new = math.isfinite(mean)
        for edge in edges[:found]:
            new &= edge != mean
        if new:
            edges[found], workspace.ranked[found] = mean, k
            found += 1
    return found


@helper
def _values(tree: Tree, workspace: Workspace, leaf: int, a: int, edges: Array) -> int:
    """The values present in a categorical column, the commonest first."""
    values, counts, found = workspace.keys[0], workspace.keys[1], 0
    for x in tree.sample[leaf, :, a]:
        if x == x:
            at = find(values, 0, found, x)
            if at == found:
                values[at], counts[at], workspace.ranked[at] = x, 0.0, at
                found += 1
            counts[at] -= 1
    sort_by(counts, workspace.ranked, found)
    for j in range(found):
        edges[j] = values[workspace.ranked[j]]
    return found


@inline
def _fix_candidate(tree: Tree, workspace: Workspace, leaf: int, a: int) -> None:
    edges = tree.edges[leaf, tree.columns[a].edge :]
    if tree.columns[a].categorical:
        found = _values(tree, workspace, leaf, a, edges)
    else:
        found = _means(tree, workspace, leaf, a, edges)
    tree.n_slots[leaf, a] = found if found > 1 else NONE


@inline
def _count(tree: Tree, leaf: int, row: Vector, k: int) -> None:
    histogram = tree.histograms[histogram_for(tree, leaf, k)]
    edges, fixed = tree.edges[leaf], tree.n_slots[leaf]
    histogram[0] += 1
    tree.leaves[leaf].n += 1
    for position in range(tree.head[0].wide):
        a = tree.wide_columns[position]
        column = tree.columns[a]
        slot = pick(edges, column.edge, fixed[a], row[a], not column.categorical)
        histogram[unsigned(column.offset + slot)] += 1


@inline
def _by_gain_ratio(tree: Tree, workspace: Workspace, leaf: int) -> Record:
    """Propose the candidate with the highest gain ratio, if any has a gain."""
    split, gains = blank_proposal(tree, workspace, leaf), workspace.gains[FOUND]
    for a in range(split.columns):
        if gains[a] > ROUNDING:
            spread = 0.0
            for slot in range(tree.n_slots[leaf, a]):
                share = 0.0
                for k in workspace.classes[: workspace.counted[0].classes]:
                    share += (
                        tree.histograms[tree.histogram_of[leaf, k], tree.columns[a].offset + slot] / split.n
                    )
                spread -= share * math.log2(share) if share else 0.0
            if gains[a] / spread > split.statistic + ROUNDING:
                split.feature, split.statistic, split.reason = a, gains[a] / spread, BY_GAIN_RATIO
    return split


@inline
def _expand(tree: Tree, workspace: Workspace, leaf: int, split: Record) -> None:
    """Replace a leaf by a split, with one child for each edge value."""
    index, published = tree.leaves[leaf].node, tree.head[0].rule == UNTESTED
    node, column = tree.nodes[index], tree.columns[split.feature]
    log_split(tree, workspace, leaf, split)
    if published:
        _fix_candidate(tree, workspace, leaf, split.feature)  # again, for the class of each mean
    for branch in range(split.branches):
        value = tree.edges[leaf, column.edge + branch]
        if published:
            child, most = new_node(tree, index, value), 0
            for j in range(workspace.counted[0].classes):
                most = j if workspace.merged[j, branch] > workspace.merged[most, branch] else most
            label = workspace.classes[most] if column.categorical else workspace.ranked[branch]
            tree.nodes[child].label, tree.totals[child, label] = label, 0.5  # decides an empty leaf, or a tie
        else:
            child = add_child(tree, workspace, index, branch, value)
        node.child = child - branch
    node.test, node.threshold = EQUAL if column.categorical else NEAREST, math.nan
    node.feature, node.span = split.feature, split.branches
    release(tree, leaf)


@inline
def _move_edge(tree: Tree, workspace: Workspace, leaf: int) -> bool:
    """Move the edge into a leaf of one class halfway to its examples' mean. Returns whether it moved."""
    node, mean = tree.leaves[leaf].node, workspace.left
    if node == 0 or tree.nodes[tree.nodes[node].parent].test != NEAREST:
        return False
    if _means(tree, workspace, leaf, tree.nodes[tree.nodes[node].parent].feature, mean):
        tree.values[node] = tree.values[node] / 2 + mean[0] / 2
    return True


@helper
def _try_expand(tree: Tree, workspace: Workspace, leaf: int) -> bool:
    """Deal with a leaf that is full, or due for a check. Returns whether an edge moved."""
    head, state = tree.head[0], tree.leaves[leaf]
    if state.round_id != NONE:
        split = check(tree, workspace, leaf)
    else:
        _rank_classes(tree, workspace, leaf)
        if workspace.counted[0].classes == 1:
            state.sampled = 0
            return head.rule == UNTESTED and _move_edge(tree, workspace, leaf)
        tree.n_slots[leaf, :], state.columns = NONE, head.columns
        for a in tree.wide_columns[: head.wide]:
            _fix_candidate(tree, workspace, leaf, a)
        if head.rule != UNTESTED:
            state.patience = max(PATIENCE * head.sample, 32 * state.patience)
            start_round(tree, leaf)
            return False
        for row in range(head.sample):
            _count(tree, unsigned(leaf), tree.sample[leaf, row], tree.sample_classes[leaf, row])
        split = _by_gain_ratio(tree, workspace, leaf)
    if split.reason != WAITING:
        _expand(tree, workspace, leaf, split)
    elif state.n >= state.patience or lacks_votes(tree, leaf):  # drop the counts, and go back to storing
        node, patience = state.node, state.patience
        release(tree, leaf)
        tree.leaves[new_statistics(tree, node)].patience = patience
    return False


@inline
def _learn_row(tree: Tree, workspace: Workspace, node: int, row: Vector, k: int) -> bool:
    """Returns whether an edge moved."""
    count_class(tree, node, k)
    tree.head[0].rows += 1
    tree.class_counts[k] += 1
    leaf = int(tree.nodes[reach_leaf(tree, node, row)].leaf)
    if leaf < 0:
        return False
    state = tree.leaves[leaf]
    if state.round_id == NONE:
        keep_row(tree, leaf, row, k)
    else:
        note_label(tree, leaf, row, k)
        _count(tree, leaf, row, k)
    due = state.sampled == tree.head[0].sample if state.round_id == NONE else state.n >= state.due
    return due and _try_expand(tree, workspace, leaf)


@kernel
def learn(tree: Tree, scratch: Scratch, workspace: Workspace, examples: Examples, at: int) -> int:
    """As `mcdiarmid.learn`."""
    X, y, categorical, labels, chances = examples
    head = tree.head[0]
    while not needs_room(head):
        if at == len(X):
            return DONE
        start, stop = at, first_misfit(tree, scratch, X, y, at, min(at + BLOCK, len(X)))
        if stop == at and len(labels) and labels[at] == UNPREDICTED:  # before the tree hears of a new class
            predict_majority(tree, scratch, descend(tree, 0, X[at]), at, labels, chances)
        if stop == at and not widen(tree, scratch, workspace, X[at : at + 1], y[at], categorical):
            break
        route(tree, scratch, X, start, stop)
        for i in range(start, stop):
            node, at = descend(tree, scratch.where[i - start], X[i]), i + 1
            if len(labels) and labels[i] == UNPREDICTED:
                predict_majority(tree, scratch, node, i, labels, chances)
            if _learn_row(tree, workspace, node, X[i], unsigned(y[i])) or needs_room(head):
                break
    return at
