"""Growing a tree: opening leaves, splitting them, and starting their rounds afresh."""

import math

from ..jit.compilation import helper, inline
from .bayes import FIRST_WEIGHT
from .binning import stale
from .dependence import inherit_swap_test, lacks_votes
from .histogram import examples_at
from .inheritance import WHOLE, inherit_leaf
from .layout import (
    BELOW,
    EMPTY,
    LEAF,
    LOOKUP,
    NODES,
    NONE,
    ORDERED,
    PER_TEST,
    ROUTES,
    SINGLE,
    SPLITS,
    UNOPENED,
    WAITING,
    WIDE,
    Record,
    Tree,
    Vector,
    Workspace,
    unsigned,
)
from .pools import account, new_node, new_statistics, release, take
from .proposals import log_split
from .rules import check, start_round

WARM_UP = 32  # rows that a leaf with no parent's help needs to fix its candidates
PATIENCE = 256  # examples before a round's candidates may first be found stale


@helper
def open_leaf(tree: Tree, node: int) -> None:
    """Give statistics to a leaf that has never had any, if there is memory for them."""
    head = tree.head[0]
    if tree.nodes[node].leaf != UNOPENED or head.full:
        return
    leaf, numeric = new_statistics(tree, node), False
    tree.weights[leaf, :] = tree.leaves[leaf].sparse_weight = FIRST_WEIGHT
    if head.rule != PER_TEST or head.dtfs:
        return
    while node:  # Table 1 removes an attribute below its split
        node = tree.nodes[node].parent
        if tree.columns[tree.nodes[node].feature].categorical:
            tree.n_slots[leaf, tree.nodes[node].feature] = NONE
    for column in tree.columns[: head.columns]:
        numeric |= column.state != EMPTY and not column.categorical
    if not numeric:  # and it tests from the first example
        start_round(tree, leaf)


@helper
def add_branch(tree: Tree, index: int, row: Vector) -> int:
    """Give a split with one branch a value the branch for a row's value, which it has not met."""
    node = tree.nodes[index]
    x = float(row[node.feature])
    if x >= node.span:
        codes = int(tree.columns[node.feature].width) - 1
        start = take(tree, ROUTES, 2 + codes)
        for j in range(2 + codes):
            tree.routes[start + j] = tree.routes[node.child + j] if j < 2 + node.span else NONE
        account(tree, tree.pools[ROUTES], -(2 + node.span))
        node.child, node.span = start, codes
    child = new_node(tree, index, x)
    tree.routes[node.child + (0 if math.isnan(x) else 2 + int(x))] = child
    return child


@inline
def reach_leaf(tree: Tree, node: int, row: Vector) -> int:
    """The node that learns a row whose path ends here. It is made and opened if need be."""
    if tree.nodes[node].leaf < 0:
        head = tree.head[0]
        if head.limited and head.rows >= head.review_at:  # it may deserve to learn again
            head.review_at, head.out_of_capacity = NONE, True
        node = node if tree.nodes[node].test == LEAF or head.full else add_branch(tree, node, row)
        open_leaf(tree, node)
    return unsigned(node)


@helper
def add_child(tree: Tree, workspace: Workspace, parent: int, branch: int, value: float) -> int:
    """A leaf that predicts from its branch's counts, with one example's worth of its parent's shares."""
    child, seen = new_node(tree, parent, value), examples_at(tree, parent)
    totals = tree.totals[child]
    for j in range(workspace.counted[0].classes):
        totals[workspace.classes[j]] = workspace.merged[j, branch]
    for k in range(tree.head[0].classes):
        totals[k] += tree.totals[parent, k] / seen
        if totals[k] > totals[tree.nodes[child].label]:
            tree.nodes[child].label = k
    return child


@inline
def _set_test(tree: Tree, workspace: Workspace, leaf: int, split: Record, first: int) -> None:
    """Give a leaf's node the very test that was evaluated. Its children start at `first`."""
    node, column = tree.nodes[tree.leaves[leaf].node], tree.columns[split.feature]
    side, codes = workspace.side, split.slots - 2
    node.feature = split.feature
    if split.family == ORDERED:
        cut = 0
        while cut < codes and side[cut + 1] == 0:
            cut += 1
        edge = tree.edges[leaf, column.edge + cut] if column.state == WIDE and not column.categorical else 0.0
        node.threshold = edge if cut < codes else math.inf
        node.test, node.child, node.missing = BELOW, first, side[codes + 1]
        return
    node.test = LOOKUP
    node.threshold = math.nan
    node.child = take(tree, ROUTES, split.slots)
    node.span = codes
    for j in range(split.slots):
        slot = split.slots - 1 - j if j < 2 else j - 2  # the last two slots have the first two routes
        branch = side[slot]
        tree.routes[node.child + j] = NONE if branch == NONE else first + branch
        if split.family == SINGLE and branch != NONE and j >= 2:
            tree.values[first + branch] = slot


@inline
def _split(tree: Tree, workspace: Workspace, leaf: int, split: Record) -> None:
    log_split(tree, workspace, leaf, split)
    first = tree.pools[NODES].used
    for branch in range(split.branches):
        add_child(tree, workspace, tree.leaves[leaf].node, branch, math.nan)
    _set_test(tree, workspace, leaf, split, first)
    logged, node = tree.splits[tree.pools[SPLITS].used - 1], tree.nodes[tree.leaves[leaf].node]
    logged.cut, logged.missing = node.threshold, workspace.side[split.slots - 1]
    for branch in range(0 if split.family == SINGLE else 2):  # those of one branch a value open later
        child = inherit_leaf(tree, workspace, leaf, first + branch, branch)
        tree.leaves[child].patience = PATIENCE
        start_round(tree, child)
    release(tree, leaf)


@inline
def _redraw(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """Fix new candidates. After the warm-up, that starts a round."""
    old, new = tree.leaves[leaf], inherit_leaf(tree, workspace, leaf, tree.leaves[leaf].node, WHOLE)
    inherit_swap_test(tree, leaf, new)
    state, waited = tree.leaves[new], old.patience + old.n
    if old.round_id == NONE and waited < WARM_UP:  # until then, `patience` counts the rows so far
        state.patience = waited
        state.due = min(3 * waited, WARM_UP - waited)  # redraw each time that they grow fourfold
    else:
        state.patience = max(PATIENCE, 8 * old.n)  # restarts lose a bounded share of a stream
        start_round(tree, new)
    release(tree, leaf)


@inline
def _needs_candidates(tree: Tree, workspace: Workspace, leaf: int) -> bool:
    """Whether a leaf's candidates are stale. That is asked each time that its round doubles."""
    state = tree.leaves[leaf]
    if state.n < state.patience:
        return False
    state.patience = 2 * state.n
    return workspace.counted[0].classes > 1 and stale(tree, leaf, workspace.keys)


@helper
def try_split(tree: Tree, workspace: Workspace, leaf: int) -> None:
    """Check a leaf that is due. Split it if the rule allows, and redraw its candidates if they are stale."""
    state = tree.leaves[leaf]
    if state.round_id != NONE:
        split = check(tree, workspace, leaf)
        if split.reason != WAITING:
            _split(tree, workspace, leaf, split)
            return
        if not lacks_votes(tree, leaf) and not _needs_candidates(tree, workspace, leaf):
            return
    _redraw(tree, workspace, leaf)
