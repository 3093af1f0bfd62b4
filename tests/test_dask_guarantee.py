"""The conditions under which the certified rule holds on a cluster, and a simulation of its error rate."""

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.tree.core.certified import FIRST_CHECK
from mcdiarmid.tree.dask import messages, shards, shuffling
from mcdiarmid.tree.dask.driver import Driver
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state import format as F
from mcdiarmid.tree.state import packing
from scipy.stats import binomtest
from streams import awkward, learned

DELTA = 0.1


def steps(model, parts, seed=0, warm_up=100, growth=0.3, workers=2):
    """What `dask.fit` does, with no scheduler. The label is the last column."""
    shuffled = [shuffling.shuffled(part, index, list(part), seed, False) for index, part in enumerate(parts)]
    found = [shuffling.first_occurrences(model.schema, part) for part in shuffled]
    driver = Driver(model, shuffling.first_occurrences(model.schema, *found))
    encoded = [shards.Shard(part, model.schema) for part in shuffled]
    groups = [encoded[first::workers] for first in range(min(workers, len(parts)))]
    return driver.steps(
        lambda request: [messages.count_shards(request, *group) for group in groups], warm_up, growth
    )


def trained(parts, settings=None, **options):
    model = Learner(Settings(**settings or {}))
    list(steps(model, parts, **options))
    return model


def cut(frame, count):
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), count)]


def members(model):
    return packing.to_members(model.store.tree)


def state(model):
    """Every array that the model has learned, in a form that compares equal despite NaN."""
    return {name: repr(array.tolist()) for name, array in members(model).items() if "checksum" not in name}


def keyed_by_index(monkeypatch, parts):
    """Make each row's key follow its index label, so that the stream is the frame in index order."""
    gap = shuffling.KEYS // sum(map(len, parts))

    def draw_keys(_, __, partition):
        index = parts[partition].index.to_numpy()
        return index.argsort(), np.sort(index) * gap

    monkeypatch.setattr(shuffling, "draw_keys", draw_keys)
    return parts


def awkward_frame(rows, seed=0):
    X, y = awkward(rows, seed)
    return X.assign(label=y)


def test_keys_are_uniform_and_unrelated_to_a_rows_place():
    order, keys = shuffling.draw_keys(100_000, 0, 0)
    by_row = np.empty(len(keys))
    by_row[order] = keys / shuffling.KEYS
    table = np.histogram2d(by_row, np.arange(len(keys)), bins=4)[0]
    assert np.abs(table - 6250).max() < 4 * 6250**0.5
    assert not np.intersect1d(keys, shuffling.draw_keys(100_000, 0, 1)[1]).size


def test_the_model_depends_on_the_rows_keys_and_not_on_their_files(monkeypatch):
    frame, models = awkward_frame(6000), []
    for column, count, workers in [("label", 7, 2), ("word", 3, 3), ("number", 1, 1)]:
        parts = keyed_by_index(monkeypatch, cut(frame.sort_values(column), count))
        models.append(trained(parts, workers=workers))
    assert models[0].n_nodes > 10
    assert [model.dependent for model in models] == [False, True, True]  # all that the files' order decides
    first, *others = (state(model) | {"tree.dependent": None} for model in models)
    assert others == [first, first]
    assert models[0].schema.to_data() == learned(frame.iloc[:, :-1], frame["label"]).schema.to_data()


def test_the_tree_after_a_step_owes_nothing_to_later_rows(monkeypatch):
    frame, other = awkward_frame(6000), awkward_frame(6000, seed=1)
    other = other.assign(word="new " + other["word"], label=other["label"] + 10, flag=other["flag"] + 0.5)
    states = []
    for whole in (frame, pd.concat([frame[:4000], other[4000:]])):
        model, seen = Learner(Settings()), {}
        for _ in steps(model, keyed_by_index(monkeypatch, cut(whole.sort_values("label"), 4))):
            seen[model.rows] = state(model)
        states.append(seen)
    assert len(states[0]) > 10
    assert [states[0][rows] == states[1][rows] for rows in states[0]] == [rows <= 4000 for rows in states[0]]


@pytest.mark.parametrize("rule", [{}, {"rule": "paper"}])
def test_workers_count_exactly_what_one_machine_does(monkeypatch, rule):
    frame = awkward_frame(5000)[2000:].reset_index(drop=True).drop(columns="word")
    frame["label"] = np.random.default_rng(0).integers(3, size=len(frame))
    one = members(learned(frame.iloc[:, :-1], frame["label"], **rule))
    many = members(trained(keyed_by_index(monkeypatch, cut(frame.sort_values("label"), 5)), rule))
    assert many["leaves.n"].tolist() == one["leaves.n"].tolist() == [len(frame) - 32]
    for name in ("histograms.total", "histograms.counts", "edges.value", "leaves.candidates", "nodes.totals"):
        np.testing.assert_array_equal(many[name], one[name])


def test_each_row_is_counted_once_and_each_share_fits_its_count():
    frame = awkward_frame(30_000)
    model = trained(cut(frame.sort_values("label"), 4), warm_up=1)
    schedule = [FIRST_CHECK]
    while schedule[-1] < len(frame):
        schedule.append(schedule[-1] + max(8, schedule[-1] // 6))
    certificates, m = model.certificates(), members(model)
    assert len(certificates) > 5
    assert len({c.spending.round for c in certificates}) == len(certificates)
    for c in certificates:
        assert schedule[c.spending.check] <= c.n == np.sum(c.counts) < schedule[c.spending.check + 1]
    assert model.rows == len(frame) >= sum(c.n for c in certificates) + m["leaves.n"].sum()
    assert m["histograms.total"].sum() == m["leaves.n"].sum()
    assert m["nodes.id"][m["nodes.test"] == F.LEAF].tolist() == m["leaves.node"].tolist()


def noise(rng, rows=3000):
    word = rng.integers(40, size=rows).astype(str)
    return pd.DataFrame({"time": rng.random(rows), "word": word, "flag": rng.random(rows) < 0.5}).assign(
        label=rng.integers(2, size=rows)
    )


def reversal(rng):
    """The flag decides the class, and its meaning turns over at half time. No one column has any gain."""
    frame = noise(rng)
    return frame.assign(label=frame["flag"] ^ (frame["time"] > 0.5))


LAYOUTS = {
    "noise by class": lambda rng: noise(rng).sort_values(["label", "time"]),
    "noise by time": lambda rng: noise(rng).sort_values("time"),
    "reversal by time": lambda rng: reversal(rng).sort_values("time"),
}


def audit(layout, runs, prepare=lambda parts: parts):
    """The p-value of 'at most DELTA of trees split', in populations where every first split is false."""
    splits = 0
    for seed in range(runs):
        frame = LAYOUTS[layout](np.random.default_rng([1, seed])).reset_index(drop=True)
        splits += trained(prepare(cut(frame, 3)), {"delta": DELTA}, seed=seed).n_nodes > 1
    return binomtest(splits, runs, DELTA, alternative="greater").pvalue


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sorted_files_do_not_cause_false_splits(layout):
    assert audit(layout, 100) > 0.01


@pytest.mark.parametrize("layout", ["noise by class", "reversal by time"])
def test_the_audit_catches_steps_that_follow_the_files(monkeypatch, layout):
    assert audit(layout, 20, lambda parts: keyed_by_index(monkeypatch, parts)) < 1e-9
