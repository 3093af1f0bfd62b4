"""One direct test for each condition that the certified rule's spending of delta rests on.

The rule is so conservative that a simulation would not notice one of them being broken. Most tests
read a `Diary`: what each leaf looked like after every single row.
"""

import copy
import inspect
import pickle
import warnings
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest
from mcdiarmid.proofs_check import exact
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.proofs_check.forgeries import drifting_stream
from mcdiarmid.proofs_check.twins import depth, learner
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier
from mcdiarmid.tree.core import layout as L
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.state.subtrees import prune_unalarmed

ROWS, CATEGORICAL = 4000, [2, 3]
SETTINGS = {
    "tree": {},
    "tolerance": {"tolerance": 0.5},
    "dtfs": {"learner": "dtfs", "s": 3},
    "limited": {"max_memory_mb": 0.08},
}
every_diary = pytest.mark.parametrize("name", SETTINGS)


def stream(rows=ROWS):
    """It begins with a stretch of noise on a small scale, so that the first candidates go stale."""
    rng, late = np.random.default_rng(0), np.arange(rows) >= 1000
    X = np.column_stack(
        [
            rng.random(rows) * np.where(np.arange(rows) < 40, 0.01, 1),
            np.where(late, rng.integers(-1, 3, size=rows), rng.integers(2, size=rows)),  # a flag at first
            rng.integers(np.where(np.arange(rows) < 1300, 3, 9)),  # with late values
            rng.integers(2, size=rows),
            np.where(late, rng.random(rows), np.nan),  # empty at first
        ]
    )
    y = np.where(X[:, 0] < 0.4, X[:, 2] % 3 == 0, 2 * (X[:, 3] == 1) + (X[:, 1] > 0))
    y = np.where(late & (rng.random(rows) > 0.05), y, rng.integers(2, size=rows))
    X[:, [0, 2]] = np.where(rng.random((rows, 2)) < 0.05, np.nan, X[:, [0, 2]])
    return X, y


def new(name="tree", **settings):
    return learner(**{"delta": 0.2, "categorical": CATEGORICAL} | SETTINGS[name] | settings)


def trained(X, y, **settings):
    model = learner(**settings)
    model.learn(X, y)
    return model


@dataclass
class Sight:
    """A leaf in a round, after `row` rows of the stream."""

    row: int
    node: int
    n: int
    check: int
    due: int
    counted: int  # by its histograms
    candidates: tuple


@dataclass
class Diary:
    model: object
    rounds: dict  # the sights of each round, by its index


def candidates(t, leaf):
    """For each column, how many edges or categories the round has, and the edges."""
    found, dtfs, columns = [], t.head[0].dtfs, t.head[0].columns
    for (state, start, categorical), known in zip(
        t.columns[["state", "edge", "categorical"]][:columns].tolist(),
        t.n_slots[leaf, :columns].tolist(),
        strict=True,
    ):
        edges = t.edges[leaf, start : start + max(known, 0)].tolist() if state == L.WIDE else [0.0] * known
        found.append((known, edges if dtfs or not categorical else None) if known > 0 else None)
    return tuple(found)


@cache
def diary(name):
    """The model is saved and opened again every 500 rows, as pickling does it."""
    (X, y), model, rounds = stream(), new(name), defaultdict(list)
    for row in range(1, ROWS + 1):
        with warnings.catch_warnings(action="ignore"):  # of the memory limit
            model.learn(X[row - 1 : row], y[row - 1 : row])
        model = model if row % 500 else pickle.loads(pickle.dumps(model))
        t = model.store.tree
        for node, leaf in enumerate(t.nodes["leaf"][: model.n_nodes].tolist()):
            if leaf >= 0 and (round_id := int(t.leaves["round_id"][leaf])) != L.NONE:
                histograms = t.histogram_of[leaf, : t.head[0].classes]
                counted = int(t.histograms[histograms[histograms != L.NONE], 0].sum())
                state = t.leaves[["n", "check", "due"]][leaf].item()
                rounds[round_id].append(Sight(row, int(t.ids[node]), *state, counted, candidates(t, leaf)))
    return Diary(model, dict(rounds))


def recount(model, c, X, y):
    """The table of those examples that reach a certificate's node, by the deployed split."""
    view = model.view()
    children = view.nodes[c.node].children
    table = np.zeros((len(children), len(c.classes)), int)
    for end, label in zip(model.apply(X).tolist(), y.tolist(), strict=True):
        for branch in set(view.path(end)) & set(children):
            table[children.index(branch), c.classes.index(label)] += 1
    return tuple(map(tuple, table.tolist()))


@every_diary
def test_the_diaries_hold_deep_trees_and_restarts(name):
    book = diary(name)
    assert depth(book.model) >= 2
    assert len({sights[0].node for sights in book.rounds.values()}) < len(book.rounds)
    assert book.model.store.head.limited == (name == "limited")


@every_diary
def test_a_round_belongs_to_one_leaf_for_one_stretch_of_the_stream(name):
    """Neither a split, a restart, retirement nor reloading hands a round's share out again."""
    book = diary(name)
    for sights in book.rounds.values():
        assert {sight.node for sight in sights} == {sights[0].node}
        assert [sight.row for sight in sights] == list(range(sights[0].row, sights[-1].row + 1))
    starts = [book.rounds[index][0].row for index in sorted(book.rounds)]
    assert starts == sorted(starts)
    assert max(book.rounds) < book.model.store.head.rounds


def test_a_saved_model_goes_on_with_the_next_round(tmp_path):
    (X, y), model = stream(), new()
    for start in range(0, ROWS, 250):
        model.learn(X[start : start + 250], y[start : start + 250])
        model.save(tmp_path / "model", exact=True)
        model = Learner.load(tmp_path / "model")
    assert model.certificates() == diary("tree").model.certificates()


@every_diary
def test_a_round_begins_with_no_counts_and_keeps_its_candidates(name):
    for sights in diary(name).rounds.values():
        assert (sights[0].n, sights[0].due) == (0, 12 + 8 * sights[0].check)
        assert all(sight.candidates == sights[0].candidates for sight in sights)
        assert all(sight.counted == sight.n for sight in sights)


@every_diary
def test_a_certificate_counts_exactly_its_rounds_rows_through_the_deployed_split(name):
    (X, y), book = stream(), diary(name)
    for c in book.model.certificates():
        first = book.rounds[c.spending.round][0]
        assert first.node == c.node
        assert c.counts == recount(book.model, c, X[first.row : c.row], y[first.row : c.row])


@every_diary
def test_the_deployed_split_was_a_candidate_from_the_start_and_empty_slots_are_paid_for(name):
    book = diary(name)
    t = book.model.store.tree
    for c in book.model.certificates():
        node = t.nodes[t.ids[: book.model.n_nodes].searchsorted(c.node)]
        fixed = book.rounds[c.spending.round][0].candidates
        known, edges = fixed[c.feature] or (0, [])
        assert (c.spending.slots, c.spending.columns) == (known + 2, len(fixed))
        if name == "dtfs":  # so its edges never moved
            assert t.values[node.child : node.child + node.span].tolist() == edges
        elif c.feature not in CATEGORICAL:
            assert node.threshold in (*edges, np.inf)


def every_candidate(x, known, edges):
    """Each candidate of a column, as the rows that it sends to its first branch."""
    missing = np.isnan(x)
    if edges is not None:
        return [missing, *((x <= edge) | side for edge in edges for side in (False, missing))]
    slot = np.where(missing, known + 1, np.minimum(x, known))
    return [
        np.isin(slot, part)
        for size in range(1, known // 2 + 2)
        for part in combinations(range(known + 2), size)
    ]


def test_with_a_tolerance_every_candidate_of_every_other_column_is_a_rival():
    """This is what a certificate cannot show: that its rival was the runner-up."""
    (X, y), book = stream(), diary("tolerance")
    model, codes = book.model, book.model.schema.encode(X).block()
    paths = list(map(model.view().path, model.apply(X).tolist()))
    for c in model.certificates():
        first = book.rounds[c.spending.round][0]
        rows = [i for i in range(first.row, c.row) if c.node in paths[i]]
        best = [
            max(
                exact.gain(
                    [np.bincount(y[rows][side], minlength=4).tolist() for side in (left, ~left)], "gini"
                )
                for left in every_candidate(codes[rows, a], *fixed or (0, None))
            )
            for a, fixed in enumerate(first.candidates)
        ]
        assert c.gain == pytest.approx(best.pop(c.feature))
        assert c.rival_gain == pytest.approx(max(best))


@every_diary
def test_each_check_has_its_own_place_on_the_schedule(name):
    book = diary(name)
    for sights in book.rounds.values():
        assert all(exact.check_at(due) == (check, due) for check, due in {(s.check, s.due) for s in sights})
        for before, after in pairwise(sights):
            assert after.check > before.check if after.n == before.due else after.check == before.check
    for c in book.model.certificates():
        last = book.rounds[c.spending.round][-1]
        assert (c.n, c.spending.check) == (last.due, last.check)


@every_diary
def test_every_row_counts_for_every_column(name):
    model = diary(name).model
    t = model.store.tree
    leaves = [leaf for leaf in t.nodes["leaf"][: model.n_nodes] if leaf >= 0]
    histograms = t.histograms[
        [p for leaf in leaves for p in t.histogram_of[leaf, : t.head[0].classes] if p != L.NONE]
    ]
    assert histograms[:, 0].sum() > 100
    for column in t.columns[t.columns["state"] == L.WIDE]:
        cells = histograms[:, column["offset"] : column["offset"] + column["width"]]
        assert cells.sum(axis=1).tolist() == histograms[:, 0].tolist()
    assert verify(model).ok  # which compares each rival's class totals too


@pytest.mark.parametrize("name", ["tree", "tolerance", "dtfs"])
@pytest.mark.parametrize("adapt", [True, False])
def test_inherited_counts_never_enter_a_test(name, adapt):
    """The nodes' totals choose the rule that drift alarms watch, so they are altered only without alarms."""
    (X, y), model, rng = stream(), new(name, adapt=adapt), np.random.default_rng(0)
    for start in range(0, ROWS, 20):
        model.learn(X[start : start + 20], y[start : start + 20])
        t = model.store.tree
        for inherited in [t.priors] if adapt else [t.priors, t.totals[: model.n_nodes]]:
            inherited *= rng.uniform(0.5, 2, inherited.shape)
    plain = new(name, adapt=adapt)
    plain.learn(X, y)
    assert model.certificates() == plain.certificates() != []


@pytest.mark.parametrize("name", ["tree", "tolerance", "dtfs"])
def test_pending_decides_nothing(name):
    (X, y), model, overdue = stream(), new(name), 0
    for start in range(0, ROWS, 10):
        model.learn(X[start : start + 10], y[start : start + 10])
        before = copy.deepcopy(model.store.tree)
        overdue += any((leaf.statistic or 0) > (leaf.threshold or np.inf) for leaf in model.pending())
        for field, array in model.store.tree._asdict().items():
            for part in array.dtype.names or [...]:  # a record's padding is not copied
                assert array[part].tobytes() == getattr(before, field)[part].tobytes(), field
    assert overdue  # it saw leaves that a test at that moment would have split
    assert model.certificates() == diary(name).model.certificates()


def test_fit_makes_no_extra_check_at_its_end():
    y = np.arange(200) % 2
    X = y[:, None] * 3.0
    row = trained(X, y).certificates()[0].row
    model = McDiarmidTreeClassifier(shuffle=False).fit(X[: row - 1], y[: row - 1])
    (leaf,) = model.pending()
    assert leaf.statistic > leaf.threshold
    assert model.n_nodes_ == 1


@pytest.mark.parametrize("estimator", [McDiarmidTreeClassifier(), DTFSClassifier(rule="certified")], ids=str)
@pytest.mark.filterwarnings("ignore:the labels depend on their past")
def test_no_row_is_weighted_or_counted_again(estimator):
    X, y = stream()
    for method in estimator.fit, estimator.partial_fit:
        assert "sample_weight" not in inspect.signature(method).parameters
    once = estimator.fit(X, y).certificates()
    assert estimator.fit(X, y).certificates() == once != []


def test_values_unknown_when_the_round_began_share_one_slot():
    """Late values 3 and 4 each tell the class, but as one slot they tell nothing."""
    rng = np.random.default_rng(0)
    x = np.concatenate([np.arange(40) % 3, rng.integers(5, size=200)])
    y = np.where(x < 3, rng.integers(2, size=240), x == 3)
    assert trained(x[::-1, None], y[::-1], categorical="all").n_nodes > 1
    assert trained(x[:, None], y, categorical="all").n_nodes == 1


def test_a_value_never_seen_goes_where_the_other_slot_was_tested():
    x = np.concatenate([np.arange(40) % 3, np.arange(200) % 5])
    model = trained(x[:, None], x >= 3, categorical="all")
    (c,) = model.certificates()
    known, other, unseen = model.apply(np.array([[0], [3], [99]]))
    assert known != other == unseen
    assert (c.spending.slots, c.spending.subset) == (5, 1)


@pytest.mark.parametrize(("low", "high", "missing"), [(0, 1, 0), (0, 1, 1), (0, 0, 1)])
def test_missing_values_have_three_candidates_and_go_as_tested(low, high, missing):
    X, y = np.resize([2.0, 5.0, np.nan], (300, 1)), np.resize([low, high, missing], 300)
    model = trained(X, y)
    (c,) = model.certificates()
    ends = model.apply(X[:3]).tolist()
    assert len(set(ends)) == len(set(zip(ends, y[:3], strict=True))) == 2
    assert c.counts == recount(model, c, X[c.row - c.n : c.row], y[c.row - c.n : c.row])
    assert not verify(model).faults  # so its level has the share 1 / (2M - 3)


@pytest.mark.parametrize("slots", range(2, 10))
def test_the_shares_cover_every_partition_however_few_are_tried(slots):
    bins, missing = range(slots - 1), {slots - 1}
    cuts = {frozenset({*bins[: cut + 1], *side}) for cut in bins for side in ((), missing)}
    cuts.remove(frozenset(range(slots)))
    assert len(cuts) * exact.candidate_share(1, "ordered", slots, 0) == 1
    sets = [part for size in range(1, slots // 2 + 1) for part in combinations(range(slots), size)]
    assert len({min(part, tuple(sorted({*range(slots)} - {*part}))) for part in sets}) == 2 ** (slots - 1) - 1
    assert sum(exact.candidate_share(1, "subsets", slots, len(part)) for part in sets) == 1


@pytest.mark.parametrize("arguments", [1, 5])
def test_rounds_checks_and_arguments_share_at_most_delta(arguments):
    total = sum(exact.check_share(i, j, arguments > 1) for i in range(64) for j in range(12))
    assert arguments * total == Fraction(1, 4)  # half of each; `real-gain` proves the rest


def test_a_column_that_appears_in_mid_round_waits_for_the_next():
    river = pytest.importorskip("mcdiarmid.tree.river")
    model, rng = river.McDiarmidTreeClassifier(), np.random.default_rng(0)
    for i, y in enumerate(rng.integers(2, size=1000).tolist()):
        model.learn_one({"noise": rng.random()} | ({"late": float(y)} if i >= 50 else {}), y)
    (c,) = model.certificates()
    assert (c.feature, c.spending.columns) == ("late", 2)
    assert c.spending.round > 0
    assert c.row - c.n > 50


def slots_of(X, fixed):
    """Each value's bin among a round's candidates. The columns are numeric, with no value missing."""
    return np.column_stack([np.searchsorted(edges, x) for x, (_, edges) in zip(X.T, fixed, strict=True)])


def votes_of(slots, y, first):
    """The votes won and lost by each column on a round's rows from `first` on, and whether a row is held."""
    votes, copied, held = np.zeros((2, slots.shape[1]), int), 0, None
    for i in range(first, len(y)):
        if held is None or y[i] == y[held]:
            held = i
            continue
        (a, b), (c, d) = (
            [
                ((slots[:copied] == slots[row]) & (y[:copied, None] == k)).sum(axis=0) + 0.5
                for row in (held, i)
            ]
            for k in (y[held], y[i])
        )
        votes += [a * d > b * c, a * d < b * c]
        copied, held = i if i >= 1.25 * copied else copied, None
    return votes, held is not None


def test_a_swap_tests_votes_are_those_of_disjoint_pairs_and_earlier_counts():
    """The labels persist, and the first column's drift ends rounds. Later the second tells the class."""
    rng, rows = np.random.default_rng(0), np.arange(6000)
    y = np.roll(rng.integers(3, size=len(rows) // 5).repeat(5), 6)  # so that a run ends with a round
    X = np.column_stack([rows / 100, rng.normal(y * (rows > 3500)), rng.random(200).repeat(30)])
    model, rounds, first = learner(adapt=False), {}, None
    for row in rows:
        model.learn(X[row : row + 1], y[row : row + 1])
        if model.n_nodes > 1:
            break
        t, leaf = model.store.tree, model.store.tree.nodes["leaf"][0]
        rounds.setdefault(int(t.leaves["round_id"][leaf]), (row + 1, candidates(t, leaf)))
        if t.leaves["swap_id"][leaf] != L.NONE:
            first, kept = first or row + 1, t.votes[leaf, :2, :3].tolist()
    (c,) = model.certificates()

    def recounted(end):
        total, straddled, begin = np.zeros((2, 3), int), 0, first
        for (start, fixed), (stop, _) in pairwise([*rounds.values(), (end, None)]):
            if stop > first:
                votes, held = votes_of(slots_of(X[start:stop], fixed), y[start:stop], max(begin - start, 0))
                straddles = held and stop < end and y[stop - 1] != y[stop]
                total, straddled, begin = total + votes, straddled + straddles, stop + straddles
        assert straddled  # a pair with a row in each of two rounds counts as lost
        return total + np.array([[0], [straddled]])

    assert recounted(c.row - 1).tolist() == kept
    assert recounted(c.row)[:, c.feature].tolist() == [c.won, c.lost]
    assert (c.feature, c.swap_id, model.store.head.swap_tests) == (1, 0, 1)


@pytest.mark.parametrize("at_root", [False, True])
def test_an_alarm_counts_one_frozen_rules_errors_on_rows_chosen_beforehand(at_root):
    """The proof is about a stream's first alarm."""
    X, y = (part[15_000:] if at_root else part for part in drifting_stream(1))
    c, model, starts = trained(X, y).changes()[0], learner(), {}
    assert (c.depth == 0) == at_root
    for row in range(0, c.row, 31):  # an epoch begins only at such a row
        if row >= model.store.tree.epoch[0].ends:
            index = int(model.store.tree.epoch[0].index) + 1
            starts[index] = row
            if index == c.epoch + 1:
                break
            if index == c.epoch:
                view, ends = model.view(), model.apply(X)
                rule = np.array([model.schema.classes[view.nodes[end].label] for end in ends.tolist()])
                reaches = np.isin(ends, [node for node in view.nodes if c.node in view.path(node)])
                assert c.node in view.nodes
        model.learn(X[row : row + 31], y[row : row + 31])
    reference = [i for i in range(starts[c.epoch], starts[c.epoch + 1], 31 if c.depth else 1) if reaches[i]]
    counted = []
    for row in range(starts[c.epoch + 1], c.row):
        if reaches[row] and (not c.depth or row >= model.store.tree.epoch[0].watch_at):
            counted.append(row)
        model.learn(X[row : row + 1], y[row : row + 1])
    window = counted[c.window * c.n :]
    assert (len(reference), (rule != y)[reference].sum()) == (c.n_before, c.wrong_before)
    assert (len(window), (rule != y)[window].sum()) == (c.n, c.wrong)
    assert model.changes() == [c]


def test_the_first_row_names_the_first_rules_class_and_so_is_in_no_reference():
    X, y = stream(100)
    root = trained(X, y).store.tree.monitors[0]
    assert (root.n_next, root.wrong_next) == (99, (y != y[0]).sum())


def test_references_start_again_under_a_new_share_when_a_subtree_goes_without_an_alarm():
    X, y = drifting_stream()
    before = trained(X[:10_000], y[:10_000]).store.tree
    index = int(before.epoch[0].index)
    assert before.monitors[0].n_before
    assert before.monitors[0].n_next
    after = prune_unalarmed(before, np.array([1]))
    assert not after.monitors["n_before"].any()
    assert not after.monitors["n_next"].any()
    assert after.epoch[0].index > index
