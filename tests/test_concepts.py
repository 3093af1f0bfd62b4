"""The random-tree concepts: their shape, their labels, and streams that can be cut anywhere."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid.paper_examples.concepts import CONCEPTS, Concept
from scipy import stats

CONCEPT = Concept(0)


def paths(concept, node=1, used=()):
    """Each leaf with the attributes above it."""
    if concept.is_leaf[node]:
        yield node, used
    else:
        for child in (2 * node, 2 * node + 1):
            yield from paths(concept, child, (*used, int(concept.tests[node])))


def test_paths_have_3_to_18_distinct_attributes():
    found = [used for _, used in paths(CONCEPT)]
    assert CONCEPT.n_nodes == 2 * len(found) - 1
    assert all(3 <= len(used) == len(set(used)) <= 18 for used in found)
    assert max(map(len, found)) == 18
    assert set().union(*found) == set(range(100))


def test_nodes_from_depth_3_become_leaves_with_chance_omega():
    leaves = np.sum([Concept(seed).is_leaf for seed in range(CONCEPTS)], axis=0)
    at_depth = [int(leaves[2**depth : 2 ** (depth + 1)].sum()) for depth in range(19)]
    assert at_depth[:3] == [0, 0, 0]
    nodes = 8 * CONCEPTS
    for ended in at_depth[3:18]:
        assert stats.binomtest(ended, nodes, 0.15).pvalue > 1e-4
        nodes = 2 * (nodes - ended)
    assert at_depth[18] == nodes


def test_labels_agree_with_a_plain_walk_that_stops_at_the_leaf():
    X, y = CONCEPT.sample(2000, seed=1)
    for row, label in zip(X.tolist(), y, strict=True):
        node, depth = 1, 0
        while not CONCEPT.is_leaf[node]:
            node, depth = 2 * node + row[CONCEPT.tests[node]], depth + 1
        assert label == CONCEPT.classes[(node << (18 - depth)) - 2**18]
    assert set(y) == {0, 1}


def test_values_are_fair_and_uncorrelated_within_and_between_rows():
    X, _ = CONCEPT.sample(20_000, seed=2)
    assert X.dtype == np.uint8 and X.flags.c_contiguous and X.max() == 1
    signs = 2.0 * np.hstack([X[:-1], X[1:]]) - 1
    limit = 5.5 / np.sqrt(len(signs))
    assert np.abs(signs.mean(axis=0)).max() < limit
    assert np.abs(signs.T @ signs / len(signs) - np.eye(200)).max() < limit


def test_seeds_repeat_and_share_no_rows():
    assert np.array_equal(Concept(0).sample(500, 3)[1], CONCEPT.sample(500, 3)[1])
    assert not np.array_equal(Concept(1).tests, CONCEPT.tests)
    samples = [CONCEPT.sample(500, 0), CONCEPT.sample(500, 1), CONCEPT.sample(500, 0, start=2**32)]
    rows = np.vstack([X for X, _ in [*samples, Concept(1).sample(500, 0)]])
    assert len(np.unique(rows, axis=0)) == 2000


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.sampled_from([0, 10**9]), st.integers(0, 400), st.integers(1, 400), st.integers(1, 300))
def test_a_stream_resumes_at_any_row_with_any_batch_size(base, skip, n, batch):
    X, y = CONCEPT.sample(800, seed=4, start=base)
    parts, labels = zip(*CONCEPT.stream(n, seed=4, start=base + skip, batch=batch), strict=True)
    assert max(map(len, parts)) <= batch
    assert np.array_equal(np.vstack(parts), X[skip : skip + n])
    assert np.array_equal(np.concatenate(labels), y[skip : skip + n])


def test_no_rows():
    assert CONCEPT.sample(0)[0].shape == (0, 100)
    assert list(CONCEPT.stream(0)) == []


@pytest.mark.parametrize(("name", "value"), [("n", 1e3), ("seed", -1), ("start", -1), ("batch", 0)])
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        CONCEPT.stream(**{"n": 10, name: value})
