"""`certify`: its sums against a slow twin, its bounds against known populations, and what it refuses."""

import copy
import json
import pickle
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mcdiarmid import tree
from mcdiarmid.bounds import holdout as bound
from mcdiarmid.cli.main import main
from mcdiarmid.paper_examples.loans import loans
from mcdiarmid.proofs_check import held_out, shares
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.proofs_check.forgeries import drifting_stream
from mcdiarmid.proofs_check.noise import autoregressive
from mcdiarmid.proofs_check.populations import witnesses
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier
from mcdiarmid.tree.certification import holdout
from mcdiarmid.tree.certification.comparisons import compare, post_order
from mcdiarmid.tree.state import packing
from streams import awkward, learned

WEIGHTS = np.array([bound.weight(float(stake)) for stake in bound.STAKES])
KAPPAS = WEIGHTS / (1 + 4 * WEIGHTS)


def mixed(rows, seed, values=6, grid=9):
    """A number with gaps, a category, a bit and a second number; three classes."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(size, size=rows) for size in (grid, values, 2, grid)]).astype(float)
    y = (X[:, 0] > grid / 2).astype(int) + (X[:, 1] % 3 == 1) * (X[:, 2] + X[:, 3] / grid > 0.6)
    X[rng.random(rows) < 0.1, 0] = X[rng.random(rows) < 0.1, 1] = np.nan
    return X, np.where(rng.random(rows) < 0.2, rng.integers(3, size=rows), y)


@cache
def _fitted():
    return McDiarmidTreeClassifier(categorical=[1]).fit(*mixed(3000, 0))


def fitted():
    return copy.deepcopy(_fitted())


def losses(y, groups, fitted_on):
    """Each row's Brier loss under its group's class shares among the rows `fitted_on`."""
    counts = np.zeros((groups.max() + 1, 3))
    np.add.at(counts, (groups[fitted_on], y[fitted_on]), 1)
    forecast = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return ((np.eye(3)[y] - forecast[groups]) ** 2).sum(axis=1)


def weighted(excess, weights=WEIGHTS):
    return excess.sum() + weights * (excess**2).sum()


def slow_splits(model, X, y):
    """The kernels' sums for each split, with its rows, branches, pilot and every rival's sides."""
    view, pilot = model.view(), np.arange(len(y) // 4)
    block = compare(post_order(view), model.schema, model.store, model.schema.encode(X), y, pilot, WEIGHTS)
    paths = [view.path(end) for end in model.apply(X)]
    for at, node in enumerate(node for node in post_order(view) if node.children):
        here = np.array([node.id in path for path in paths])
        branch = np.array([node.children[1] in path for path in paths], int)[here]
        others = [a for a in range(4) if a != node.feature]
        rivals = [left.astype(int) for a in others for left in held_out._two_way_splits(X[here, a], a == 1)]
        yield block.sums[at], y[here], branch, np.flatnonzero(here) < len(pilot), rivals


def test_with_few_values_the_sums_are_those_of_trying_every_rival():
    splits = list(slow_splits(fitted().learner_, *mixed(1200, 1)))
    assert len(splits) > 3
    for sums, y, branch, pilot, rivals in splits:
        own, whole, counted = losses(y, branch, pilot), 0 * branch, ~pilot
        in_sample = losses(y, branch, counted)
        assert sums[0] == pytest.approx(weighted((losses(y, whole, pilot) - in_sample)[counted]))
        assert sums[1] == pytest.approx(weighted((own - losses(y, whole, counted))[counted]))
        upper = [weighted((own - losses(y, sides, counted))[counted]) for sides in rivals]
        assert sums[2] == pytest.approx(np.max(upper, axis=0))
        lower = [weighted((losses(y, sides, pilot) - in_sample)[counted]) for sides in rivals]
        assert any(sums[3] == pytest.approx(one) for one in lower)


def test_with_many_values_the_sums_cover_every_rival_and_any_shares(monkeypatch):
    """Thresholds between edges, rare categories and unknown ones are bounded, and not tried."""
    monkeypatch.setattr("mcdiarmid.tree.certification.slots.MOST_EDGES", 3)
    model, rng = learned(*mixed(1500, 0, 11, 30), categorical=[1]), np.random.default_rng(0)
    X, y = mixed(400, 1, 12, 30)
    y[np.isin(X[:, 1], (0, 4, 7, 11))] = 2
    *_, (sums, y, branch, pilot, rivals) = slow_splits(model, X, y)
    own = losses(y, branch, pilot)
    for sides in rivals[::3]:
        some = ~pilot & (rng.random(len(y)) < 0.8)
        assert all(weighted((own - losses(y, sides, some))[~pilot], KAPPAS) <= sums[2])


def test_the_share_claims_notice_a_share_that_is_too_large(monkeypatch):
    candidate, check = shares.exact.candidate_share, shares.exact.check_share
    monkeypatch.setattr(shares.exact, "candidate_share", lambda c, f, m, s: candidate(1, f, m - (m == 9), s))
    monkeypatch.setattr(shares.exact, "check_share", lambda i, j, _: check(i, j, False))
    for claim in shares.ordered_shares_sum, shares.column_shares_sum, shares.argument_shares_sum:
        assert "sum to" in claim.run().detail


def test_a_split_that_another_column_beats_says_so():
    """It learns while column 1 is the better, and is certified where column 0 is."""
    model = McDiarmidTreeClassifier().fit(*witnesses([50, 80], 100).sample(500, 0))
    root = model.certify(*witnesses([90, 80], 100).sample(100_000, 1))[0]
    assert (root.node, root.feature, root.rival, root.beaten) == (0, 1, 0, True)
    assert 0.16 < root.gain_low < 0.18 < root.gain_high < 0.2
    assert 0.12 < root.shortfall_low < 0.14 < root.shortfall < 0.16
    assert "NOT the best" in model.to_text()
    assert "NOT the best" in model.to_html()


def test_more_calls_add_their_rows_and_narrow_the_bounds():
    model = fitted()
    first, second = (model.certify(*mixed(5000, seed))[0] for seed in (1, 2))
    assert 4200 < first.n < 4550 and 8500 < second.n < 9000
    assert second.gain_high - second.gain_low < 0.8 * (first.gain_high - first.gain_low)


def test_many_blocks_agree_with_one(monkeypatch):
    whole = fitted().certify(*mixed(20_000, 1))[0]
    monkeypatch.setattr(holdout, "ROWS", 7000)
    pieces = fitted().certify(*mixed(20_000, 1))[0]
    assert pieces.n == pytest.approx(whole.n, rel=0.02)
    assert (pieces.gain_low, pieces.shortfall) == pytest.approx((whole.gain_low, whole.shortfall), abs=0.004)


def test_rows_sorted_by_class_do_as_well():
    X, y = mixed(20_000, 1)
    given, by_class = fitted().certify(X, y)[0], fitted().certify(X[y.argsort()], np.sort(y))[0]
    assert by_class.shortfall == pytest.approx(given.shortfall, abs=0.004)


def test_rows_that_were_given_before_count_once():
    model, apart, (X, y) = fitted(), fitted(), mixed(3000, 1)
    first = model.certify(X[:1000], y[:1000])
    with pytest.warns(UserWarning, match="1,000 of these rows were given before"):
        assert model.certify(X[:1000], y[:1000]) == first
    apart.certify(X[:1000], y[:1000])
    wanted = apart.certify(X[1000:], y[1000:])[0]
    with pytest.warns(UserWarning, match="1,000 of these rows"):
        root = model.certify(X, y)[0]
    assert (root.n, root.shortfall) == pytest.approx((wanted.n, wanted.shortfall))


def test_a_reordered_copy_counts_once_even_after_its_categories_have_changed_codes(tmp_path):
    (X, y), model = loans(3000), McDiarmidTreeClassifier().fit(*loans(600, 1))
    found, order = model.certify(X, y), np.random.default_rng(0).permutation(3000)
    model.save(tmp_path / "m")  # which leaves out the rare postcodes
    with pytest.warns(UserWarning, match="3,000 of these rows"):
        assert tree.load(tmp_path / "m").certify(X.take(order), y[order]) == found


def test_fresh_tables_that_are_sorted_alike_are_not_taken_for_repeats():
    def table(rows, seed):
        X, y = witnesses([80, 60], 100).sample(rows, seed)
        order = np.lexsort((*X.T, y))
        return X[order], y[order]

    model = McDiarmidTreeClassifier().fit(*table(1000, 0))
    model.certify(*table(10_000, 1))
    root = model.certify(*table(20_000, 2))[0]
    assert root.n > 25_000 and root.gain_low < 0.18 < root.gain_high


def test_columns_that_had_no_value_at_first_are_said_to_be_left_out():
    X, y = witnesses([80], 100).sample(5000, 0)
    X = pd.DataFrame({"a": X[:, 0], "b": np.where(np.arange(5000) < 300, None, y.astype(str))})
    model = McDiarmidTreeClassifier().fit(X[:300], y[:300])
    assert "leaving out 1 column" in str(model.certify(X[300:4700], y[300:4700])[0])
    model.partial_fit(X[4700:4705], y[4700:4705])
    assert model.certify(X[4705:], y[4705:])[0].left_out == 1


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
def test_the_rows_of_fit_are_refused_in_any_table(library):
    X, y = loans(500)
    X = {"pyarrow": lambda: X, "pandas": X.to_pandas, "polars": lambda: pl.from_arrow(X)}[library]()
    with pytest.raises(ValueError, match="has learned these rows"):
        McDiarmidTreeClassifier().fit(X[:300], y[:300]).certify(X, y)


def test_too_few_rows_are_not_counted():
    with pytest.warns(UserWarning, match="fewer than 100"):
        assert fitted().certify(*mixed(99, 1)) == []


def test_certifying_changes_nothing_that_is_learned():
    (X, y), (held, labels) = awkward(6000), awkward(3000, 1)
    order = np.random.default_rng(0).permutation(3000)
    models = [learned(X[:1500], y[:1500]) for _ in range(2)]
    before = models[0].schema.to_data()
    assert models[0].certify(held.iloc[order], labels[order])  # with classes and categories that are new
    assert models[0].schema.to_data() == before
    for model in models:
        model.learn(X[1500:], y[1500:])
    np.testing.assert_equal(*(packing.to_members(model.store.tree) for model in models))


def test_classes_that_the_model_has_not_met_stay_apart():
    model, rng = fitted(), np.random.default_rng(0)
    X = mixed(5000, 1)[0]
    y = np.where(rng.random(5000) < 0.01, 0, 7 + X[:, 2].astype(int))
    assert model.certify(X, y)[0].shortfall_low > 0.4


def test_a_replaced_subtree_starts_again_though_its_node_keeps_its_id():
    (X, y), order = drifting_stream(), np.random.default_rng(0).permutation(5000)
    model = learned(X[:25_000], y[:25_000])
    assert model.certify(X[25_000:][order], y[25_000:][order])[0].node == 0
    model.learn(X[25_000:40_000], y[25_000:40_000])
    assert model.view().certificate(0).row > 30_000
    assert model.qualities() == []
    assert model.certify(X[40_000:][order], y[40_000:][order])[0].n < 5000
    assert verify(model).ok


@pytest.mark.parametrize("exact", [False, True])
def test_results_are_saved_and_go_on(exact, tmp_path):
    model = fitted()
    found = model.certify(*mixed(2000, 1))
    model.save(tmp_path / "m", exact=exact)
    copies = tree.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))
    assert [one.qualities() for one in copies] == [found] * 2
    assert [one.certify(*mixed(2000, 2)) for one in copies] == [model.certify(*mixed(2000, 2))] * 2
    assert model.fit(*mixed(500, 3)).qualities() == []


def test_a_saved_bound_that_was_tightened_fails_verify():
    model = fitted().learner_
    model.certify(*mixed(2000, 1))
    assert verify(model).ok
    model.holdout["holdout.bounds"][0, 2] -= 1e-4
    assert "held-out" in verify(model).faults[0][1]


def test_river_takes_a_frame_with_other_columns():
    river = pytest.importorskip("mcdiarmid.tree.river")
    (X, y), model = mixed(4000, 0), river.McDiarmidTreeClassifier()
    frame = pd.DataFrame(X, columns=list("abcd"))
    for row, label in zip(frame[:1500].to_dict("records"), y.tolist(), strict=False):
        model.learn_one(row, label)
    found = model.certify(frame[1500:][list("dcba")].assign(new=1), pd.Series(y[1500:]))
    assert found[0].feature == "a" and found[0].gain_low > 0
    X, y = mixed(2000, 1)
    assert model.certify(pd.DataFrame(X, columns=list("abcd")).to_dict("records"), y)[0].n > found[0].n


def test_the_rows_of_a_first_batch_are_refused():
    (X, y), model = mixed(2000, 0), McDiarmidTreeClassifier()
    model.prequential(X, y)
    with pytest.raises(ValueError, match="has learned these rows"):
        model.certify(X, y)


def test_one_column_has_no_rival():
    X, y = mixed(6000, 0)
    root = McDiarmidTreeClassifier().fit(X[:2000, :1], y[:2000]).certify(X[2000:, :1], y[2000:])[0]
    assert root.rival is None and -root.gain_high < root.shortfall <= -root.gain_low


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (lambda: mixed(3000, 0), "has learned these rows"),
        (lambda: (mixed(3000, 1)[0], autoregressive(np.random.default_rng(0), 3000, 3)[1]), "their past"),
        (lambda: (mixed(300, 1)[0], [0] * 299), "299 labels"),
        (lambda: (mixed(300, 1)[0], [None] + [0] * 299), "label is missing"),
        (lambda: (mixed(300, 1)[0], ["0"] * 300), "no label is among"),
        (lambda: (mixed(300, 1)[0][:, :3], [0] * 300), "features"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(rows, complaint):
    model = fitted()
    found = model.certify(*mixed(500, 2))
    with pytest.raises(ValueError, match=complaint):
        model.certify(*rows())
    assert model.qualities() == found


@pytest.mark.parametrize(
    ("model", "complaint"), [(DTFSClassifier(), "DTFS"), (McDiarmidTreeClassifier(criterion="gain"), "gini")]
)
def test_other_learners_and_measures_are_refused(model, complaint):
    with pytest.raises(ValueError, match=complaint):
        model.fit(*mixed(500, 0)).certify(*mixed(500, 1))


def test_the_other_rules_can_be_certified():
    for rule, values in product(("hoeffding", "sharp"), (6, 40)):
        model = McDiarmidTreeClassifier(rule, delta=0.5, tolerance=0.2, categorical=[1])
        model.fit(*mixed(3000, 0))
        found = model.certify(*mixed(3000, 1, values))
        assert [q.node for q in found] == [c.node for c in model.certificates()] != []


@pytest.fixture
def files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = loans(12_000)
    table = X.to_pandas().assign(label=y)
    table[:4000].to_csv("old.csv", index=False)
    table[4000:].to_csv("new.csv", index=False)
    table.to_csv("all.csv", index=False)
    assert main(["fit", "old.csv", "--target", "label", "--model", "m"]) == 0
    capsys.readouterr()
    return tmp_path


def test_the_command_saves_what_it_prints(files, capsys):
    assert main(["certify", "m", "new.csv", "--json"]) == 0
    printed, found = json.loads(capsys.readouterr().out), tree.load("m").qualities()
    assert [(q["node"], q["shortfall"]) for q in printed] == [(q.node, q.shortfall) for q in found] != []
    saved = (files / "m").read_bytes()
    assert main(["certify", "m", "new.csv"]) == 0
    out, err = capsys.readouterr()
    assert str(found[0]) in out and "probability 0.99" in out and "count once" in err
    assert (files / "m").read_bytes() == saved
    assert not np.load("m")["sample.rows"].size
    assert main(["fit", "new.csv", "--resume", "m", "--model", "m"]) == main(["verify", "m"]) == 0
    assert tree.load("m").qualities() == found


@pytest.mark.parametrize("file", ["old.csv", "all.csv"])
def test_the_command_refuses_a_file_that_was_learned(file, files, capsys):
    saved = (files / "m").read_bytes()
    assert main(["certify", "m", file]) == 2
    assert "has learned 4,000 of this file's rows" in capsys.readouterr().err
    assert (files / "m").read_bytes() == saved
