"""The shuffle depends on the seed alone, and a checksum on the rows alone."""

import itertools
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from mcdiarmid.cli.training.history import checksum_of
from mcdiarmid.cli.training.shuffle import SPAWN_KEY, shuffled
from scipy.stats import chisquare


def batches(rows, size):
    table = pa.table({"x": np.arange(float(rows)), "y": [str(i) for i in range(rows)]})
    return table.to_batches(size)


def order(rows, size, seed=0, **options):
    table = pa.Table.from_batches(list(shuffled(batches(rows, size), seed, **options)))
    assert table["y"].cast(pa.float64()).equals(table["x"])
    return [int(x) for x in table["x"].to_pylist()]


@pytest.mark.parametrize(("size", "memory"), [(20_000, 10**9), (777, 10**9), (1000, 100_000), (5000, 6_900)])
def test_the_order_is_the_same_in_memory_and_on_disk(size, memory):
    expected = np.argsort(
        np.random.PCG64(np.random.SeedSequence(0, spawn_key=SPAWN_KEY)).random_raw(20_000)
    ).tolist()
    assert order(20_000, size, memory=memory) == expected


def test_the_order_never_changes_under_a_saved_checkpoint():
    assert order(8, 3) == [2, 4, 6, 5, 3, 0, 7, 1]
    assert order(8, 3, spawn_key=()) == [3, 2, 1, 6, 0, 7, 4, 5]  # of version 0.1


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_the_order_is_unrelated_to_data_drawn_with_the_same_seed(seed):
    drawn = np.random.default_rng(seed).random(2000)[order(2000, 500, seed)]
    assert abs(np.corrcoef(drawn, np.arange(2000))[0, 1]) < 0.1


def test_every_order_is_as_likely():
    counts = Counter(tuple(order(3, 2, seed)) for seed in range(600))
    assert chisquare([counts[each] for each in itertools.permutations(range(3))]).pvalue > 0.001


def test_a_checksum_ignores_order_and_batches_but_not_which_row_has_which_label():
    assert checksum_of(batches(1000, 7)) == checksum_of(shuffled(batches(1000, 100), 1))
    rows = {"x": [1.0, 2.0], "y": ["a", "b"]}
    assert checksum_of([pa.record_batch(rows)]) != checksum_of([pa.record_batch(rows | {"y": ["b", "a"]})])
