"""The default learner follows its specification in corners that random streams seldom reach.

The claim `core-is-the-specification` covers the rest. A slightly changed specification must disagree.
"""

import numpy as np
import pytest
from mcdiarmid.proofs_check.claims import Failed
from mcdiarmid.proofs_check.lockstep import Lockstep
from mcdiarmid.proofs_check.reference import bayes, binning, certified, grower
from mcdiarmid.proofs_check.streams import Stream

RNG = np.random.default_rng


def run(categorical, X, y, **settings):
    pair = Lockstep(categorical, **settings)
    for rows in np.array_split(np.arange(len(y)), 6):
        pair.learn(np.asarray(X, float).reshape(len(y), -1)[rows], y[rows])
    return pair


def mixed():
    stream = Stream(("real", "category", "integer", "real"), (5, 9, 2, 3), 3, 0.1, 0.05, 0.02, False, 3)
    return run(stream.categorical, *stream.draw(1500), delta=0.5)


def new_categories(share, values):
    """Noise, in which values that the first round does not know take a share of the rows."""
    rng = RNG(0)
    late = (rng.random(1600) < share) & (np.arange(1600) > 40)
    x = np.where(late, 3 + rng.integers(values, size=1600), rng.integers(3, size=1600))
    return run([True], x, rng.integers(2, size=1600))


def some_new_categories():
    return new_categories(0.3, 2)


def rising_numbers():
    """Noise whose bins are always stale."""
    return run([False], np.arange(2200), RNG(0).integers(2, size=2200))


def classes_of_the_warm_up():
    """The round that splits a 0/1 column never counts classes 2 and 3, which the children inherit."""
    x = (np.arange(120) % 8 == 7).astype(int)
    return run([False], x, np.concatenate([[2, 2, 2, 2, 2, 2, 3], x[7:]]), delta=0.9)


def test_mixed_columns_grow_a_deep_tree():
    assert mixed().depth >= 3


def test_several_new_categories_restart_a_round_and_one_does_not():
    assert some_new_categories().tally["restarts"] == 1
    assert new_categories(0.6, 1).tally["restarts"] == 0


def test_each_restart_needs_a_longer_round():
    assert rising_numbers().tally["restarts"] == 1


def test_children_inherit_classes_that_the_round_did_not_count():
    assert classes_of_the_warm_up().tally["splits of a 0/1 column"] == 1


def test_a_repeated_number_that_is_no_edge_may_restart_a_round():
    def restarts(rng):
        x = np.where(
            (rng.random(500) < 0.6) & (np.arange(500) > 40), 9.0, rng.random(500) + np.arange(500) / 900
        )
        return run([False], x, rng.integers(2, size=500)).tally["restarts"]

    assert {restarts(RNG(seed)) for seed in range(8)} == {0, 1}


@pytest.mark.parametrize(
    ("module", "name", "value", "stream"),
    [
        (binning, "BINS", 15, mixed),
        (certified, "FEW_SLOTS", 12, mixed),
        (grower, "SAMPLE", 63, mixed),
        (grower, "HASTE", 0.5, mixed),
        (grower, "WORTH_A_ROUND", 400, some_new_categories),
        (grower, "LONGER", 3, rising_numbers),
        (bayes, "SHRINK", 0.45, mixed),
        (bayes, "RATE", 0.35, mixed),
        (bayes, "COOLING", 0.2, mixed),
    ],
    ids=lambda x: getattr(x, "__name__", str(x)).rpartition("reference.")[2],
)
def test_a_slightly_different_specification_disagrees(monkeypatch, module, name, value, stream):
    monkeypatch.setattr(module, name, value)
    with pytest.raises(Failed):
        stream()
