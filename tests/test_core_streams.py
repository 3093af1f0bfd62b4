"""Awkward streams get the right answer, from both learners."""

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.tree.core import layout as L
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from numpy.testing import assert_allclose, assert_array_equal
from streams import SETTINGS, awkward, both_learners, every_learner, labels, learned

RNG = np.random.default_rng


def assert_distributions(model, X):
    p = model.probabilities(X)
    assert p.shape == (len(X), len(model.schema.classes))
    assert (p > 0).all()
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(p.argmax(axis=1), model.predict(X))


@every_learner
@pytest.mark.parametrize("rows", [1, 2, 5, 33, 41, 700])
def test_probabilities_cover_every_class_from_the_first_row(settings, rows):
    X, y = awkward(1000)
    assert_distributions(learned(X[:rows], y[:rows], **settings), X)


@both_learners
def test_no_learning_and_one_class(settings):
    model = Learner(Settings(**settings))
    assert model.predict([[1.0]]).tolist() == [-1]
    model.learn(RNG(0).random((500, 1)), ["only"] * 500)
    assert model.n_nodes == 1
    assert_allclose(model.probabilities([[0.5], [np.nan]]), 1)


@both_learners
def test_500_near_constant_columns_and_a_far_point(settings):
    rng = RNG(0)
    X, y = 1 + 1e-13 * rng.normal(size=(400, 500)), rng.integers(3, size=400)
    X[:, 7] += y
    model = learned(X, y, **settings)
    assert_distributions(model, np.vstack([X, np.full(500, 1e308), np.full(500, -np.inf)]))
    assert (labels(model, X) == y).mean() > 0.95


SCALES = {
    "near 1e300": lambda u: 1e300 * (1 + u),
    "the whole range": lambda u: 1.7e308 * (2 * u - 1),
    "near 1e-300": lambda u: 1e-300 * u,
    "timestamps": lambda u: 1.7e9 + np.floor(u * 100),
    "heavy tail": lambda u: np.tan(np.pi * (u - 0.5)),
    "infinities": lambda u: np.where(u < 0.1, -np.inf, np.where(u > 0.9, np.inf, u)),
    "gaps": lambda u: np.where(u * 1e6 % 1 < 0.02, np.nan, u),
}


@both_learners
@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
def test_a_threshold_is_found_at_any_scale(settings, scale):
    u = RNG(0).random(12_000)
    X = np.column_stack([np.full(len(u), np.nan), np.full(len(u), 0.1), scale(u), RNG(1).random(len(u))])
    model = learned(X[:10_000], u[:10_000] > 0.7, **settings | {"leaves": "majority"})
    assert (labels(model, X[10_000:]) == (u[10_000:] > 0.7)).mean() > 0.97
    assert model.store.tree.nodes["feature"][0] == 2


def test_being_missing_can_be_the_split():
    x = RNG(0).random(1000)
    model = learned(np.where(x > 0.7, np.nan, x)[:, None], x > 0.7, leaves="majority")
    assert labels(model, [[np.nan], [0.69], [-np.inf]]).tolist() == [True, False, False]


@both_learners
def test_a_range_that_grows_a_thousandfold(settings):
    rng = RNG(0)
    X = rng.random((20_000, 2)) * np.where(np.arange(20_000) < 500, 1, 1000)[:, None]
    model = learned(X, X[:, 0] > 600, **settings)
    assert (labels(model, X[-2000:]) == (X[-2000:, 0] > 600)).mean() > 0.98


@both_learners
def test_late_classes_and_categories_with_odd_codes(settings):
    rng = RNG(0)
    codes = np.concatenate([rng.choice([-1, 5], 1000), rng.choice([-1, 5, 1243, 7], 9000)])
    label_of = {-1: 0, 5: -3, 1243: 10**12, 7: 1}
    model = learned(codes[:, None], [label_of[code] for code in codes], categorical=[0], **settings)
    assert labels(model, [[code] for code in label_of]).tolist() == list(label_of.values())


@both_learners
def test_a_row_without_the_split_column_goes_the_common_way(settings):
    X = RNG(0).random((3000, 1))
    model = learned(X, X[:, 0] > 0.2, **settings)
    assert model.n_nodes > 1
    assert labels(model, [[np.nan]]).tolist() == [True]


@both_learners
def test_an_id_column_is_harmless(settings):
    x = RNG(0).random(30_000)
    X = pd.DataFrame({"id": np.char.add("row ", np.arange(len(x)).astype(str)), "x": x})
    with pytest.warns(UserWarning, match="'id' has more than"):
        model = learned(X[:25_000], x[:25_000] > 0.3, **settings)
    assert (labels(model, X[25_000:]) == (x[25_000:] > 0.3)).mean() > 0.98
    ends = model.apply(X[25_000:])
    assert len(set(ends)) > 1
    assert_array_equal(model.apply(X[25_000:].assign(id=X["id"][:5000].to_numpy())), ends)
    assert settings.get("rule", "certified") is None or {c.feature for c in model.certificates()} == {"x"}


@both_learners
def test_predicting_and_rejected_batches_change_nothing(settings, tmp_path):
    X, y = awkward(1500)
    model = learned(X, y, **settings)

    def state():
        model.save(tmp_path / "model", exact=True)
        with np.load(tmp_path / "model") as members:
            return {name: members[name].tobytes() for name in members}

    before, strange = state(), X.assign(word="never seen", flag=7)
    assert_distributions(model, strange)
    model.pending()
    with pytest.raises(ValueError, match="row 1499"):
        model.learn(strange, [99] * 1499 + [None])
    assert state() == before


@every_learner
def test_more_than_2_to_the_32_examples_at_a_leaf(settings, tmp_path):
    """The leaf's counts are scaled up to just below the limit of 32 bits, and then it learns on."""
    X = np.tile([[0.5, 0.0], [2.5, 1.0]], (200, 1))
    model, factor = learned(X, np.zeros(400, int), **settings), (2**32 - 100) // 400
    t = model.store.tree
    t.histograms[:] *= np.uint32(factor)
    t.totals[:] *= factor
    t.head["rows"] *= factor
    if not t.head["dtfs"]:
        t.leaves["n"] *= factor
        t.leaves["due"] = t.leaves["n"] + 1
    while model.rows < 2**32 + 100:
        model.learn(X, np.zeros(400, int))
    t = model.store.tree
    assert t.histograms.dtype == np.int64
    assert t.totals[0, 0] == model.rows > 2**32
    assert (
        t.head["dtfs"]
        or t.histograms[t.histogram_of[t.nodes["leaf"][0], 0], 0] == model.pending()[0].n > 2**31
    )
    model.save(tmp_path / "model", exact=True)
    assert Learner.load(tmp_path / "model").rows == model.rows


@pytest.mark.parametrize("settings", [{}, {"learner": "dtfs", "rule": None, "s": 2}], ids=["tree", "dtfs"])
def test_a_tree_2000_deep_saves_and_loads(settings, tmp_path):
    # Each phase of the stream has a new column of values, above all before it.
    phase = 2 if settings else 400
    steps = np.arange(2200 * phase)
    X, y = (steps // phase * 2.0 + steps % 2)[:, None], steps % 2
    model = learned(X, y, leaves="majority", **settings)
    depth = np.zeros(model.n_nodes, int)
    for node, parent in enumerate(model.store.tree.nodes["parent"][1 : model.n_nodes], 1):
        depth[node] = depth[parent] + 1
    assert depth.max() >= 2000
    model.save(tmp_path / "model", exact=True)
    assert_array_equal(Learner.load(tmp_path / "model").apply(X[::97]), model.apply(X[::97]))


def test_thresholds_get_finer_than_the_first_bins():
    x = RNG(0).random((200_000, 1))
    model = learned(x, x[:, 0] > 0.61803, leaves="majority")
    grid = np.linspace(0, 1, 100_001)[:, None]
    assert (labels(model, grid) != (grid[:, 0] > 0.61803)).mean() < 0.001


def test_memory_does_not_grow_with_the_rows():
    rng = RNG(0)
    model = learned(rng.random((1000, 5)), rng.integers(2, size=1000))
    before = model.store.memory
    model.learn(rng.random((200_000, 5)), rng.integers(2, size=200_000))
    assert (model.n_nodes, model.store.memory) == (1, before)
    assert model.store.tree.pools[L.LEAVES].used <= 2


def test_150_rows_give_a_useful_model():
    from mcdiarmid.tree import McDiarmidTreeClassifier
    from sklearn.datasets import load_iris
    from sklearn.model_selection import cross_val_score

    assert cross_val_score(McDiarmidTreeClassifier(), *load_iris(return_X_y=True)).mean() > 0.9


def test_copies_of_a_column_do_not_make_bayes_leaves_overconfident():
    rng = RNG(0)
    y = rng.integers(2, size=6000)
    X = np.repeat(y ^ (rng.random(6000) < 0.3), 20).reshape(-1, 20)
    p = learned(X, y, rule="paper").probabilities(X).max(axis=1)
    assert abs(p.mean() - 0.7) < 0.06  # plain naive Bayes says 1.0


def test_pending_says_how_long_a_tie_will_last():
    X = np.tile([[0, 0], [1, 1]], (50, 1))
    settings = {"rule": "paper", "delta": 1e-7, "tolerance": 0.05, "categorical": "all"}
    (leaf,) = learned(X, X[:, 0], **settings).pending()
    assert leaf.n + leaf.needs == 206_312
    X = np.tile(X, (2100, 1))
    (certificate,) = learned(X, X[:, 0], **settings).certificates()
    assert (certificate.n, certificate.tie_break) == (206_312, True)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"rule": "certifed"}, "rule"),
        ({"rule": None}, "rule"),
        ({"delta": 1}, "delta"),
        ({"delta": float("nan")}, "delta"),
        ({"tolerance": 0}, "tolerance"),
        ({"criterion": "entropy"}, "criterion"),
        ({"s": 1}, "s must"),
        ({"max_memory_mb": -1}, "max_memory_mb"),
        ({"criterion": "gain", "tolerance": 0.1}, "classes="),
    ],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(ValueError, match=named):
        learned([[1.0]], [0], **settings)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    "values", [(1.5, np.inf), (-np.inf, np.inf), (0, 5e-324), (1e-320, 3e-320), (-1e308, 1e308)]
)
def test_dtfs_tells_classes_by_extreme_values(values, first):
    y = (np.arange(400) + first) % 2
    X = np.array(values)[y, None]
    assert_array_equal(labels(learned(X, y, **SETTINGS["dtfs"]), X), y)
