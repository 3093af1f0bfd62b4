"""The certified rule: its test, its checks and its shares of delta. `docs/argument.md` has the argument."""

import math

from ...bounds import decision
from ...bounds.decision import CHECK_SCALE, FIRST_CHECK, ROUND_SCALE
from ..jit.compilation import inline
from .compiled_bounds import (
    beta,
    log_tail,
    margin_gain,
    margin_gini,
    pooling_nats,
    radius,
    share_nats,
    shortfall,
    subset_nats,
)
from .dependence import LOST, WON, swap_test_passes
from .layout import (
    BY_EXACT_TEST,
    BY_INFORMATION,
    NONE,
    ORDERED,
    ROUNDING,
    SINGLE,
    SUBSETS,
    Record,
    Tree,
    Workspace,
)
from .proposals import best_column, name_rival, propose
from .splitting import BOUND, FOUND

SKIPPED = 28  # checks up to here are skipped: only a split that is nearly perfect could pass them
CHECK_AT = 0.6  # the next check comes when the statistic should reach this share of its threshold
ARGUMENTS = 5  # under a tolerance, these share a level: real gain, McDiarmid, and three confidence regions

next_check = inline(decision.next_check)


@inline
def test(tree: Tree, workspace: Workspace, leaf: int, split: Record) -> None:
    """Split on the best candidate if its gain is real and, given a tolerance, near the best. Where the labels
    have been seen to depend on their past, only columns that pass the swap test take part.

    Rests on the claims real-gain and swap-test, and with a tolerance on near-best.
    """
    head, near_best = tree.head[0], not math.isnan(tree.head[0].tolerance)
    check_nats = _check_nats(head, split)
    column_nats = check_nats + math.log(split.columns)
    _apply_swap_test(tree, workspace, leaf, split)
    a = best_column(workspace, FOUND, NONE)
    while a != NONE:
        _describe(tree, workspace, leaf, split, a)
        split.nats = column_nats + _candidate_nats(split)
        split.statistic, split.threshold = _real_gain(workspace, split)
        if near_best:
            split.shortfall = _shortfall(head, split, check_nats)
        if split.statistic - ROUNDING * split.n > split.threshold:
            if not near_best or split.shortfall + ROUNDING <= head.tolerance:
                split.reason = BY_INFORMATION if split.family == SINGLE else BY_EXACT_TEST
            return  # a real gain does not give way to a column that gains less
        a = _next_column(workspace, split, column_nats)


@inline
def _apply_swap_test(tree: Tree, workspace: Workspace, leaf: int, split: Record) -> None:
    for a in range(split.columns if split.swap_id != NONE else 0):
        if not swap_test_passes(tree, leaf, a):
            workspace.gains[FOUND, a] = -math.inf


@inline
def _describe(tree: Tree, workspace: Workspace, leaf: int, split: Record, a: int) -> None:
    propose(tree, workspace, leaf, split, a)
    name_rival(workspace, split, BOUND)
    if split.swap_id != NONE:
        split.won, split.lost = tree.votes[leaf, WON, a], tree.votes[leaf, LOST, a]


@inline
def _next_column(workspace: Workspace, failed: Record, column_nats: float) -> int:
    """Usually NONE. But a many-valued column can lead by chance alone, and must not keep others waiting."""
    if failed.slots <= 4 or failed.family == ORDERED or failed.statistic < column_nats:
        return NONE
    workspace.gains[FOUND, failed.feature] = -math.inf
    return best_column(workspace, FOUND, NONE)


@inline
def _check_nats(head: Record, split: Record) -> float:
    """Minus the logarithm of delta times the shares of the round, the check and the argument, rounded up."""
    nats = share_nats(float(split.round_id), ROUND_SCALE) + share_nats(float(split.check), CHECK_SCALE)
    return nats + (math.log(1 if math.isnan(head.tolerance) else ARGUMENTS) - math.log(head.delta) + 1e-9)


@inline
def _candidate_nats(split: Record) -> float:
    if split.family == SUBSETS:
        return subset_nats(float(split.slots), float(split.subset))
    return math.log(2 * split.slots - 3) if split.family == ORDERED else 0.0


@inline
def _real_gain(workspace: Workspace, split: Record) -> tuple[float, float]:
    """The statistic and the threshold. Two branches take Fisher's exact test, with the classes pooled by the
    branch that they lean to. DTFS's many take N times the mutual information."""
    classes, merged, left, right = workspace.counted[0].classes, workspace.merged, 0.0, 0.0
    if split.family == SINGLE:
        return _information(workspace, split.branches), beta(
            float((split.branches - 1) * classes), split.nats
        )
    for k in range(classes):
        if merged[k, 0] * merged[-1, 1] > merged[k, 1] * merged[-1, 0]:
            left, right = left + merged[k, 0], right + merged[k, 1]
    surprise = -log_tail(left, right, merged[-1, 0] - left, merged[-1, 1] - right)
    return max(surprise, 0.0), split.nats + pooling_nats(float(classes))


@inline
def _information(workspace: Workspace, branches: int) -> float:
    """N times the mutual information of branch and class in `Workspace.merged`, in nats."""
    total, merged, counted = 0.0, workspace.merged, workspace.counted[0]
    for k in range(counted.classes):
        for v in range(branches):
            if merged[k, v] > 0:
                total += merged[k, v] * math.log(
                    merged[k, v] * counted.n / (merged[-1, v] * workspace.totals[k])
                )
    return total


@inline
def _shortfall(head: Record, split: Record, check_nats: float) -> float:
    """A bound on how far any other column's candidate beats the split in the population."""
    n, branches, classes = float(split.n), float(split.branches), float(split.classes)
    gain, rival = max(split.gain - ROUNDING, 0.0), split.rival_gain + ROUNDING
    if head.entropy:
        return margin_gain(n, split.nats, branches, classes) + rival - gain if head.declared else math.inf
    bound = margin_gini(n, split.nats, branches) + rival - gain
    if head.declared:
        own = radius(n, beta(branches * classes - 1, split.nats))
        rivals = radius(n, beta(split.widest * classes - 1, check_nats))
        bound = min(bound, shortfall(gain, own, rival, rivals))
    return bound


@inline
def _skip_to(state: Record, n: float) -> None:
    """Make a leaf due at the first check after n."""
    while state.due <= n:
        state.due, state.check = next_check(state.due), state.check + 1


@inline
def begin(state: Record) -> None:
    state.due = FIRST_CHECK
    _skip_to(state, SKIPPED)


@inline
def catch_up(state: Record) -> None:
    """Counts from a cluster arrive in bulk: take the last check that they have reached."""
    while next_check(state.due) <= state.n:
        state.due, state.check = next_check(state.due), state.check + 1


@inline
def schedule(state: Record, split: Record) -> None:
    """Checks that are unlikely to pass are skipped for speed. Their shares go unused."""
    progress = split.statistic / split.threshold if split.feature != NONE else 0.0
    progress = progress if state.swap_id == NONE else 1.0  # the votes may pass at any time
    _skip_to(state, state.n * max(CHECK_AT / max(progress, 0.2), 1.0))
