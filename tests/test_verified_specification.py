"""The default learner follows its specification in corners that random streams seldom reach.

The claim `core-is-the-specification` covers the rest. A slightly changed specification must disagree.
"""

import numpy as np
import pytest
from mcdiarmid.proofs_check.claims import Failed
from mcdiarmid.proofs_check.lockstep import Lockstep
from mcdiarmid.proofs_check.reference import (
    bayes,
    binning,
    certified,
    dependence,
    drift,
    ensemble,
    experts,
    grower,
    order,
)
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


def sticky(leaves="bayes"):
    stream = Stream(
        ("real", "category", "real"), (5, 4, 3), 3, 0.1, 0.05, 0.02, False, 3, order="sticky labels"
    )
    return run(stream.categorical, *stream.draw(900), delta=0.5, leaves=leaves)


def sticky_recent():
    return sticky("recent")


def flip(power=1):
    """A bit's meaning flips, beside a column that is this power of the time."""
    rng, time = RNG(0), np.arange(2700)
    x = rng.integers(2, size=2700)
    y = x ^ (time >= 2500) ^ (rng.random(2700) < 0.1)
    return run([False, False], np.column_stack([x, time**power]), y)


def one_branch_decays():
    rng, time = RNG(0), np.arange(4500)
    a, b, noise = rng.integers(2, size=(3, 4500))
    return run([False, False], np.column_stack([a, b]), np.where(a, 2, b ^ noise & (time >= 3700)), delta=0.9)


def lone_leaf_flips():
    y = (RNG(0).random(3200) < 0.25) ^ (np.arange(3200) >= 2500)
    return run([False], np.zeros(3200), y.astype(int))


def flip_after_a_lull():
    rng, time = RNG(0), np.arange(3400)
    x, noise = rng.integers(2, size=3400), (rng.random(3400) < 0.25) & (abs(time - 2450) > 150)
    return run([False], x, x ^ (time >= 2700) ^ noise)


def one_class_stays():
    """The tree errs on all its rows, but the other class is only absent."""
    x = RNG(0).integers(2, size=2700)
    return run([False], x, np.where(np.arange(2700) < 2400, x, 0))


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


@pytest.mark.parametrize("leaves", ["bayes", "recent"])
def test_sticky_labels_call_for_the_swap_test_and_wake_the_experts(leaves):
    tally = sticky(leaves).tally
    assert tally["swap tests passed"]
    assert tally["combined predictions"] > 500


def test_a_swap_test_goes_on_in_the_next_round():
    """A rising column makes the first round stale while a weak bit is still collecting votes."""
    rng, y = RNG(0), np.arange(1500) // 8 % 2
    pair = run([False, False], np.column_stack([y ^ (rng.random(1500) < 0.25), np.arange(1500)]), y)
    first = pair.core.certificates()[0]
    assert (first.spending.round, first.swap_id) == (1, 0)


@pytest.mark.parametrize(
    ("stream", "alarms"),
    [
        (flip, [(0, 64)]),
        (one_branch_decays, [(1, 64)]),
        (lone_leaf_flips, [(0, 256)]),
        (flip_after_a_lull, [(0, 1024)]),
        (one_class_stays, []),
    ],
    ids=["flip", "one branch", "lone leaf", "lull", "absent class"],
)
def test_the_depths_and_windows_of_alarms(stream, alarms):
    assert [(alarm.depth, alarm.n) for alarm in stream().reference.alarms] == alarms


def test_a_sorted_column_that_is_no_clock_withholds_the_alarm():
    assert not flip(power=4).tally["alarms"]


def test_the_leaf_answers_alone_after_a_long_run_of_one_label():
    time = np.arange(4500)
    pair = run([False], RNG(0).random(4500), np.where(time < 300, time // 20 % 2, 0))
    assert pair.reference.ensemble.run > ensemble.ABSENT


@pytest.mark.parametrize(
    ("module", "name", "value", "stream"),
    [
        (binning, "BINS", 15, mixed),
        (certified, "FEW_SLOTS", 12, mixed),
        (grower, "SAMPLE", 63, mixed),
        (grower, "CHECK_AT", 0.5, mixed),
        (grower, "WORTH_A_ROUND", 400, some_new_categories),
        (grower, "LONGER", 3, rising_numbers),
        (bayes, "SMOOTHING", 0.45, mixed),
        (bayes, "RATE", 0.35, mixed),
        (bayes, "COOLING", 0.2, mixed),
        (dependence, "EVIDENCE", 1000, sticky),
        (dependence, "RECOPY", 2, sticky),
        (drift, "AGE_SHARE", 7, flip),
        (drift, "STRIDE", 29, one_branch_decays),
        (drift, "FALL", -9, flip_after_a_lull),
        (drift, "TURNS", 0, one_class_stays),
        (order, "WAKE_AT", 22, sticky),
        (order, "STEADY", 0, flip),
        (experts, "CAP", 2.5, sticky),
        (experts, "STEP", 0.11, sticky),
        (experts, "LAG", 60, sticky),
        (ensemble, "STEP", 0.18, sticky),
        (ensemble, "SPANS", (64, 1, 5, 16), sticky_recent),
    ],
    ids=lambda x: getattr(x, "__name__", str(x)).rpartition("reference.")[2],
)
def test_a_slightly_different_specification_disagrees(monkeypatch, module, name, value, stream):
    monkeypatch.setattr(module, name, value)
    with pytest.raises(Failed):
        stream()
