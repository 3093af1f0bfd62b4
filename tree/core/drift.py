"""Drift: an alarm when a frozen copy of a subtree errs more than it did. `state.subtrees` then replaces it.

Time is cut into *epochs*. When one begins, the leaves' labels are frozen as a *rule*; later leaves take their
parent's. A node counts that rule's errors for one epoch, as its *reference*, and compares *windows* of the
next epoch with it. The root counts every row. Other nodes count only *watched* rows: one in STRIDE, unless
the root's errors are rising.
"""

import math

from ..jit.compilation import helper, inline
from .compiled_bounds import log_tail, share_nats
from .layout import CHANGES, LENGTHS, NODES, NONE, Record, Tree, unsigned
from .order import sorted_by_feature
from .pools import take

WINDOW = 64  # rows in the shortest window; each later length is four times as long
SHORTEST_EPOCH, LONGEST_EPOCH, AGE_SHARE = 1024, 32768, 6  # rows; between these, a sixth of the root's age
STRIDE = 31
WARNING, FALL = 3.0, -5.0  # standard deviations by which errors rise, or fall, to be noticed
LONG = 1024  # rows of a window that can raise an alarm where errors come in spells
TURNS = 32  # changes of label that a window needs: classes that are merely absent contradict nothing
TIME_SCALE, DEPTH_SCALE = 16.0, 3.0  # half of delta goes to this many epochs, or windows; or depths


@inline
def _clear(window: Record) -> None:
    window.wrong, window.turns, window.loss = 0, 0, 0.0


@inline
def _begin_epoch(tree: Tree) -> None:
    epoch, rows = tree.epoch[0], tree.head[0].rows
    epoch.index += 1
    epoch.ends = rows + min(SHORTEST_EPOCH + (rows - epoch.root_since) // AGE_SHARE, LONGEST_EPOCH)
    for node in range(tree.pools[NODES].used):
        monitor = tree.monitors[node]
        monitor.tested, monitor.next = monitor.next, tree.nodes[node].label
        monitor.n_before, monitor.wrong_before = monitor.n_next, monitor.wrong_next
        monitor.n = monitor.n_next = monitor.wrong_next = 0
        for window in tree.windows[node]:
            _clear(window)


@inline
def _contradicted(tree: Tree, window: Record, n: int) -> bool:
    """Whether a subtree deserves to go. This only withholds alarms, so it needs no proof."""
    long_enough = n >= LONG or tree.head[0].rows >= tree.epoch[0].long_only_until
    return window.loss > 0 and window.turns >= TURNS and long_enough and not sorted_by_feature(tree)


@inline
def _test(tree: Tree, node: int, window: Record, n: int) -> None:
    """Raise an alarm if a window of n rows has more errors than chance can explain, beside the reference.

    Rests on the claim drift-alarm.
    """
    head, monitor, change = tree.head[0], tree.monitors[node], tree.changes[tree.pools[CHANGES].used]
    change.row = head.rows + 1
    change.node = tree.ids[node]
    change.epoch = tree.epoch[0].index - 1
    change.depth = 0
    change.window, change.n, change.wrong = monitor.n // n - 1, n, window.wrong
    change.n_before, change.wrong_before = monitor.n_before, monitor.wrong_before
    while node:
        node, change.depth = tree.nodes[node].parent, change.depth + 1
    change.nats = share_nats(float(change.epoch), TIME_SCALE) + share_nats(float(change.window), TIME_SCALE)
    change.nats += share_nats(float(change.depth), DEPTH_SCALE) + change.depth * math.log(2)
    change.nats += math.log(LENGTHS / head.delta) + 1e-9  # rounded up
    right, right_before = float(n - change.wrong), float(change.n_before - change.wrong_before)
    change.statistic = -log_tail(float(change.wrong), right, float(change.wrong_before), right_before)
    if change.statistic > change.nats:
        take(tree, CHANGES, 1)
        head.stale, head.out_of_capacity = change.node, True


@helper
def _close_windows(tree: Tree, node: int) -> None:
    """Test the windows that a node's latest row fills. Each is then added to the next longer one."""
    epoch, monitor, rows = tree.epoch[0], tree.monitors[node], tree.head[0].rows
    for length in range(LENGTHS):
        n, window = WINDOW << 2 * length, tree.windows[node, length]
        if monitor.n & (n - 1):
            break
        both, wrong = float(monitor.n_before + n), float(monitor.wrong_before + window.wrong)
        variance = wrong * (both - wrong) * n * monitor.n_before / both
        rise = (window.wrong * both - wrong * n) / math.sqrt(variance) if variance else 0.0
        if node == 0 and rise < FALL and n < LONG:
            epoch.long_only_until = rows + 2 * LONGEST_EPOCH
        if node == 0 and rise > WARNING:
            epoch.warning_until, epoch.watch_at = max(epoch.warning_until, rows + n), rows + 1
        if rise > WARNING and tree.head[0].stale == NONE and _contradicted(tree, window, n):
            _test(tree, node, window, n)
        if length + 1 < LENGTHS:
            longer = tree.windows[node, length + 1]
            longer.wrong, longer.turns = longer.wrong + window.wrong, longer.turns + window.turns
            longer.loss += window.loss
        _clear(window)


@inline
def _count(tree: Tree, node: int, rule: Record, k: int, regular: bool) -> None:
    """Only regular rows enter the next reference, so that its size owes nothing to its errors."""
    monitor = tree.monitors[node]
    monitor.n, monitor.n_next = monitor.n + 1, monitor.n_next + regular
    monitor.wrong_next += regular & (rule.next != k)
    tree.windows[node, 0].wrong += rule.tested != k
    if not monitor.n & (WINDOW - 1):
        _close_windows(tree, node)


@inline
def _shares(tree: Tree, node: int) -> tuple[float, float]:
    """What turns a node's totals into class shares, and the sum of their squares."""
    seen, squares = 1e-9, 0.0
    for count in tree.totals[node]:
        seen, squares = seen + count, squares + count * count
    return 1 / seen, squares / seen**2


@helper
def _watch(tree: Tree, leaf: int, k: int) -> None:
    """Count a row at each node on its path, with its loss there. At the leaf that is 1 for an error and else
    -1. At a split it is the leaf's Brier loss less the split's own."""
    epoch, rows, rule = tree.epoch[0], tree.head[0].rows, tree.monitors[leaf]
    phase = rows % STRIDE
    epoch.watch_at = rows + (1 if rows < epoch.warning_until else STRIDE - phase)
    if rows >= epoch.ends and phase == 0:
        _begin_epoch(tree)
    (scale, purity), node = _shares(tree, leaf), leaf
    brier, loss = purity - 2 * scale * tree.totals[leaf, k], 1.0 if rule.tested != k else -1.0
    while True:
        window = tree.windows[node, 0]
        window.loss, window.turns = window.loss + loss, window.turns + (k != tree.recent[0].previous)
        if node == 0:
            return
        _count(tree, node, rule, k, phase == 0)
        node = unsigned(tree.nodes[node].parent)
        monitor = tree.monitors[node]
        if not monitor.scale:
            monitor.scale, monitor.purity = _shares(tree, node)
        loss = brier - (monitor.purity - 2 * monitor.scale * tree.totals[node, k])


@inline
def monitor_drift(tree: Tree, leaf: int, k: int) -> None:
    """Show the nodes above a leaf the class of a row that it has not yet learned."""
    if tree.head[0].rows >= tree.epoch[0].watch_at:
        _watch(tree, leaf, k)
    _count(tree, 0, tree.monitors[leaf], k, tree.head[0].rows > 0)  # the first row names the first rule
