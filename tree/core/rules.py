"""Whether a leaf may split: Table 1's test, or the certified rule. Thresholds come from `bounds`.

`judge` writes its evidence as a draft: the next, unused entry of `Tree.splits`. It changes nothing
else, so looking at a leaf decides nothing. `docs/guarantee.md` explains the shares of delta.
"""

import math

from ...bounds import generated
from ..jit.compilation import helper, inline
from ..jit.intrinsics import call_bound
from .candidates import best_candidate, count_classes, family_of, information, merge, survey, tabulate
from .layout import (
    BY_GAP,
    BY_REAL_GAIN,
    BY_TIE_BREAK,
    CERTIFIED,
    COUNTS,
    NONE,
    ORDERED,
    ROUNDING,
    SPLITS,
    SUBSETS,
    WAITING,
    Array,
    Bench,
    Record,
    Tree,
)

FIRST_CHECK = 12
FUTILE = 28  # checks up to here are skipped: at the default delta, not even a perfect split would pass
ROUND_SCALE, CHECK_SCALE = 64.0, 12.0  # half of delta goes to this many rounds, or checks of a round
HASTE = 0.6  # the next check comes when the statistic should reach this share of its threshold
ARGUMENTS = 5  # with a tolerance: real gain, McDiarmid, and three confidence regions

beta, radius, shortfall = helper(generated.beta), helper(generated.radius), helper(generated.shortfall)
share_nats, subset_nats = helper(generated.share_nats), helper(generated.subset_nats)
margin_gini, margin_gain = helper(generated.margin_gini), helper(generated.margin_gain)
step_gini, step_gain = helper(generated.step_gini), helper(generated.step_gain)


@inline
def next_check(n: int) -> int:
    """The certified rule's schedule, which starts at FIRST_CHECK."""
    return n + max(8, n // 6)


@inline
def _skip_to(state: Record, n: float) -> None:
    """Make a leaf due at the first check after n."""
    while state.due <= n:
        state.due, state.check = next_check(state.due), state.check + 1


@inline
def highest(gains: Array, row: int, columns: int, besides: int) -> int:
    """The first column with the highest gain, or NONE."""
    best, top = NONE, -math.inf
    for a in range(columns):
        if gains[row, a] > top + ROUNDING and a != besides:
            best, top = a, gains[row, a]
    return best


@helper
def _best_table(t: Tree, b: Bench, leaf: int, a: int, classes: int) -> int:
    """Put the table of a column's best candidate in `b.merged`. Returns its number of branches."""
    branches, (family, slots) = best_candidate(t, b, leaf, a, classes), family_of(t, leaf, a)
    if family == ORDERED:
        tabulate(t, b, leaf, a, slots, classes)
    if branches:
        merge(b, slots, branches, classes)
    return branches


@inline
def propose(t: Tree, b: Bench, leaf: int, a: int, classes: int) -> None:
    """Draft the split on a column's best candidate, and leave its table in `b.merged`."""
    draft = t.splits[t.pools[SPLITS].used]
    draft.feature, draft.branches = a, _best_table(t, b, leaf, a, classes)
    draft.gain = b.gains[0, a]
    draft.family, draft.slots = family_of(t, leaf, a)
    draft.subset = 0
    if draft.family == SUBSETS:
        for slot in range(draft.slots):
            draft.subset += b.side[slot] == 0


@helper
def begin_draft(t: Tree, b: Bench, leaf: int) -> int:
    """Blank the draft and survey the leaf's columns. Returns the number of classes counted."""
    head, state, draft = t.head[0], t.leaves[leaf], t.splits[t.pools[SPLITS].used]
    draft.row, draft.n, draft.serial, draft.check = head.rows, state.n, state.serial, state.check
    draft.node, draft.columns, draft.reason = state.node, state.columns, WAITING
    draft.classes, draft.declared = t.totals.shape[1], head.declared
    draft.feature = draft.rival = NONE
    draft.gain = draft.rival_gain = draft.statistic = 0.0
    draft.nats = draft.threshold = draft.shortfall = math.nan
    draft.widest, draft.rival_branches = 2, 0
    classes = count_classes(t, b, leaf)
    if classes > 1:
        survey(t, b, leaf, classes)
    else:
        b.gains[:, :] = -math.inf
    if head.dtfs:
        for known in t.known[leaf]:
            draft.widest = max(draft.widest, known)
    return classes


@inline
def _name_rival(draft: Record, b: Bench, row: int) -> None:
    draft.rival = highest(b.gains, row, draft.columns, draft.feature)
    draft.rival_gain = 0.0 if draft.rival == NONE else b.gains[row, draft.rival]


@inline
def _epsilon(t: Tree, n: int) -> float:
    return call_bound(t.head[0].epsilon, float(n), t.head[0].delta, float(max(t.totals.shape[1], 2)))


@inline
def _table_1(t: Tree, b: Bench, draft: Record) -> None:
    """Split if the best attribute leads the second by more than epsilon, or epsilon is below tau."""
    draft.nats, draft.threshold = -math.log(t.head[0].delta), _epsilon(t, draft.n)
    draft.feature = highest(b.gains, 0, draft.columns, NONE)
    if draft.feature == NONE:
        return
    draft.gain = b.gains[0, draft.feature]
    _name_rival(draft, b, 0)
    draft.statistic = draft.gain - draft.rival_gain
    if draft.statistic - ROUNDING > draft.threshold:
        draft.reason = BY_GAP
    elif draft.threshold < t.head[0].tolerance:
        draft.reason = BY_TIE_BREAK


@inline
def _shortfall(head: Record, draft: Record, check_nats: float) -> float:
    """A bound on how far any other column's candidate beats the draft in the population."""
    n, branches, classes = float(draft.n), float(draft.branches), float(draft.classes)
    gain, rival = max(draft.gain - ROUNDING, 0.0), draft.rival_gain + ROUNDING
    if head.entropy:
        return margin_gain(n, draft.nats, branches, classes) + rival - gain if head.declared else math.inf
    bound = margin_gini(n, draft.nats, branches) + rival - gain
    if head.declared:
        own = radius(n, beta(branches * classes - 1, draft.nats))
        rivals = radius(n, beta(draft.widest * classes - 1, check_nats))
        bound = min(bound, shortfall(gain, own, rival, rivals))
    return bound


@inline
def _certify(t: Tree, b: Bench, leaf: int, draft: Record, classes: int) -> None:
    """Split on the best candidate if its gain is real and, given a tolerance, near the best."""
    head = t.head[0]
    near_best = not math.isnan(head.tolerance)
    check_nats = share_nats(float(draft.serial), ROUND_SCALE) + share_nats(float(draft.check), CHECK_SCALE)
    check_nats += math.log(ARGUMENTS if near_best else 1) - math.log(head.delta) + 1e-9  # rounded up
    column_nats = check_nats + math.log(draft.columns)
    for _ in range(draft.columns):
        a = highest(b.gains, 0, draft.columns, NONE)
        if a == NONE:
            return
        propose(t, b, leaf, a, classes)
        draft.nats = column_nats
        if draft.family == ORDERED:
            draft.nats += math.log(2 * draft.slots - 3)
        elif draft.family == SUBSETS:
            draft.nats += subset_nats(float(draft.slots), float(draft.subset))
        dof = float((draft.branches - 1) * classes)
        draft.statistic, draft.threshold = (
            information(b, draft.branches, classes, draft.n),
            beta(dof, draft.nats),
        )
        _name_rival(draft, b, 1)
        if near_best:
            draft.shortfall = _shortfall(head, draft, check_nats)
        if draft.statistic - ROUNDING * draft.n > draft.threshold:
            if not near_best or draft.shortfall + ROUNDING <= head.tolerance:
                draft.reason = BY_REAL_GAIN
            return
        # A many-valued column can lead by chance alone. It must not keep the others waiting.
        if draft.slots <= 4 or draft.family == ORDERED or draft.statistic < column_nats:
            return
        b.gains[0, a] = -math.inf


@helper
def judge(t: Tree, b: Bench, leaf: int) -> int:
    """Draft the leaf's best split, with the reason to make it, if any. Returns the classes counted."""
    classes, draft = begin_draft(t, b, leaf), t.splits[t.pools[SPLITS].used]
    if t.head[0].rule == CERTIFIED:
        _certify(t, b, leaf, draft, classes)
    else:
        _table_1(t, b, draft)
    return classes


@inline
def _hopeless(t: Tree, draft: Record, more: int) -> bool:
    """Whether Table 1's test must fail on each of the next `more` examples, whatever they are.

    One example widens N times the gap by at most a step. Epsilon rises and then falls, so over a
    range it is least at one end.
    """
    n = draft.n + more
    step = step_gain(float(n)) if t.head[0].entropy else step_gini(float(n))
    least = min(draft.threshold, _epsilon(t, n))
    gap = draft.statistic + 2 * ROUNDING
    return max(gap, (draft.n * gap + more * step) / n) <= least and not least < t.head[0].tolerance


@helper
def start_round(t: Tree, leaf: int) -> None:
    """Give a leaf whose candidates are now fixed the next share of delta."""
    head, state = t.head[0], t.leaves[leaf]
    state.serial, state.check, state.due = head.rounds, 0, FIRST_CHECK if head.rule == CERTIFIED else 1
    head.rounds += 1
    if head.rule == CERTIFIED:
        _skip_to(state, FUTILE)


@helper
def check(t: Tree, b: Bench, leaf: int) -> int:
    """Judge a leaf that is due, and set when it is due next. Returns the classes counted."""
    state, draft = t.leaves[leaf], t.splits[t.pools[SPLITS].used]
    certified = t.head[0].rule == CERTIFIED
    while certified and next_check(state.due) <= state.n:  # counts from a cluster arrive in bulk
        state.due, state.check = next_check(state.due), state.check + 1
    classes = judge(t, b, leaf)
    if certified:
        # Checks that are unlikely to pass are skipped for speed. Their shares go unused.
        progress = draft.statistic / draft.threshold if draft.feature != NONE else 0.0
        _skip_to(state, state.n * max(HASTE / max(progress, 0.2), 1.0))
    else:
        more = int(draft.n * (draft.threshold - draft.statistic) / 2) if draft.threshold < 2 else draft.n
        while more > 0 and not _hopeless(t, draft, more):
            more //= 2
        # Stopping at the leaf's patience keeps its restarts where they would be with no skipping.
        state.due = max(min(state.n + more + 1, state.patience), state.n + 1)
    return classes


@inline
def _keep_table(t: Tree, b: Bench, table: Array, rows: int, classes: int, skip_empty: bool) -> int:
    pool, kept, width = t.pools[COUNTS], 0, t.totals.shape[1]
    for v in range(rows):
        if not skip_empty or table[-1][v]:
            for k in range(classes):
                t.counts[pool.used + b.classes[k]] = table[k, v]
            pool.used += width
            pool.live += width
            kept += 1
    return kept


@helper
def file_draft(t: Tree, b: Bench, leaf: int, classes: int) -> None:
    """Make the draft a certificate. Afterwards `b.side` and `b.merged` describe its split."""
    draft = t.splits[t.pools[SPLITS].used]
    draft.at = t.pools[COUNTS].used
    if draft.rival != NONE:
        a = draft.rival
        branches, slots = _best_table(t, b, leaf, a, classes), family_of(t, leaf, a)[1]
        if branches and draft.rival_gain <= b.gains[0, a] + ROUNDING:
            draft.rival_branches = _keep_table(t, b, b.merged, branches, classes, False)
        else:  # the rival's gain is bounded by that of one branch a slot
            draft.rival_branches = _keep_table(t, b, b.table, slots, classes, True)
    propose(t, b, leaf, draft.feature, classes)
    _keep_table(t, b, b.merged, draft.branches, classes, False)
    t.pools[SPLITS].used += 1
    t.pools[SPLITS].live += 1
