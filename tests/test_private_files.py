"""What a default file leaves out, and what an exact one keeps."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state import packing
from streams import SETTINGS, every_learner, learned


def payments(rows, seed=0):
    """Only the amount and the shop tell the class. Most emails come once or twice, and every card once."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": rng.normal(size=rows),
            "shop": rng.choice(["north", "south", "east"], rows),
            "card": rng.integers(4 * 10**15, 5 * 10**15, rows),
            "email": [f"user{j}@example.org" for j in rng.integers(rows, size=rows)],
            "note": ["a secret"] + ["none"] * (rows - 1),
        }
    )
    return X, (X.amount + (X.shop == "east") + rng.normal(size=rows) / 2 > 1).to_numpy()


def reopened(model, path, **options):
    model.save(path, **options)
    return Learner.load(path)


def cards_in(data, X):
    return sum(np.float64(card).tobytes() in data for card in X.card)


@pytest.mark.filterwarnings("ignore:the saved model names")
@every_learner
@pytest.mark.parametrize("rows", [1, 20, 3000])
def test_a_default_file_holds_no_row_and_no_rare_value_and_predicts_the_same(settings, rows, tmp_path):
    X, y = payments(rows)
    model = learned(X, y, **settings)
    loaded, data = reopened(model, tmp_path / "model"), (tmp_path / "model").read_bytes()
    for table in X, payments(500, 1)[0]:
        assert np.array_equal(loaded.probabilities(table), model.probabilities(table))
    tested, counts = {split.feature for split in model.view().splits}, X.email.value_counts()
    assert not np.load(tmp_path / "model")["sample.rows"].size
    assert "card" in tested or not cards_in(data, X)
    assert "note" in tested or b"a secret" not in data
    assert "email" in tested or (counts[loaded.schema.values[3]] >= 5).all()


@every_learner
def test_it_goes_on_learning_and_verifies(settings, tmp_path):
    X, y = payments(12_000)
    X = X.drop(columns="card").assign(email=X.email.where(X.index % 200 == 0, "nobody"))
    model = Learner(Settings(**settings))
    for start in range(0, len(y), 3000):
        model.learn(X[start : start + 3000], y[start : start + 3000])
        model = reopened(model, tmp_path / "model")
    scores = [
        np.mean(np.take(m.schema.classes, m.predict(X)) == y) for m in (model, learned(X, y, **settings))
    ]
    assert scores[0] > scores[1] - 0.03
    assert model.rows == len(y)
    assert settings.get("rule", "") is None or verify(model).ok


def test_a_split_keeps_the_rare_values_that_it_names(tmp_path):
    X, y = [["common"]] * 200 + [["rare"]] * 4, [0] * 200 + [1] * 4
    model = learned(X[::-1], y[::-1], rule="hoeffding", criterion="gain", delta=0.5, leaves="majority")
    assert model.n_nodes > 1
    with pytest.warns(UserWarning, match=r"a few times \(1 of them\)"):
        assert reopened(model, tmp_path / "model").schema.values == [["rare", "common"]]


@pytest.mark.parametrize("tolerance", [None, 0.01])
def test_no_round_tests_a_column_whose_candidates_have_changed(tolerance, tmp_path):
    X, y = payments(300)
    model = learned(X, np.random.default_rng(1).permutation(y), tolerance=tolerance)
    before, after = (packing.to_members(m.store.tree) for m in (model, reopened(model, tmp_path / "model")))
    assert (before["leaves.candidates"] > 0).all()
    assert (after["leaves.candidates"] > 0).tolist() == [[True, True, True, False, False]]
    assert after["leaves.round"].tolist() == ([-1] if tolerance else before["leaves.round"].tolist())


@pytest.mark.parametrize("leaves", ["bayes", "recent"])
def test_a_stream_in_time_order_leaves_no_row_and_predicts_the_same(leaves, tmp_path):
    X, y = payments(4000)
    order = np.concatenate([part[np.argsort(y[part])] for part in np.arange(4000).reshape(-1, 200)])
    X, y = X.iloc[order[:-50]], y[order[:-50]]
    X = X.assign(card=np.sort(X.card), email=X.email.to_numpy()[np.arange(len(y)) // 3], once=np.nan)
    X.iloc[0, -1] = 4111222233334457
    model = learned(X, y, leaves=leaves)
    exact = packing.to_members(model.store.tree)
    assert model.store.awake and exact["leaves.unpaired"].any() and exact["experts.forming"].any()
    loaded, data = reopened(model, tmp_path / "model"), (tmp_path / "model").read_bytes()
    assert np.array_equal(loaded.probabilities(X), model.probabilities(X))
    for kind in np.float32, np.float64:
        assert not any(kind(x).tobytes() in data for x in [*X.amount[-300:], X.once.iloc[0]])
    assert not cards_in(data, X[-300:])
    assert (loaded.store.tree.votes[:, 1].sum(axis=0) > exact["swaps.votes"][:, 1].sum(axis=0)).all()


def test_copies_of_a_row_are_not_kept_as_their_own_mean(tmp_path):
    X, y = payments(300)
    X, y = X.iloc[np.arange(300).repeat(4)], y.repeat(4)
    model = reopened(learned(X, y), tmp_path / "model")
    assert model.store.awake and not np.isin(X.amount.astype("f4"), model.store.tree.centroids).any()


@pytest.mark.filterwarnings("ignore:column 'email'")
@pytest.mark.parametrize("name", ["default", "dtfs certified"])
def test_a_pickle_holds_only_rows_that_are_still_needed(name):
    X, y = payments(20_000)
    model = learned(X, np.random.default_rng(1).permutation(y), **SETTINGS[name] | {"adapt": False})
    (leaf,) = packing.learning(model.store.tree)
    assert np.isin(X.card, model.store.tree.sample[leaf]).sum() >= 40
    assert cards_in(pickle.dumps(model), X) == 0


def test_a_model_from_the_first_release_can_be_saved_without_its_rows(tmp_path):
    path = shutil.copy(Path(__file__).parent / "data" / "version1-default.mcd", tmp_path)
    model = Learner.load(path)
    assert len(packing.to_members(model.store.tree)["sample.rows"])
    loaded = reopened(model, path)
    assert not np.load(path)["sample.rows"].size
    assert loaded.certificates() == model.certificates()
