"""`tree.dask.fit` on every kind of input and setting, with Dask's synchronous scheduler."""

import subprocess
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mcdiarmid.proofs_check import certificates
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier, load
from mcdiarmid.tree import dask as cluster
from mcdiarmid.tree.dask import fitting, loading, scheduling, shards, shuffling
from mcdiarmid.tree.data.schema import MAX_CATEGORIES
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state.retirement import MemoryLimitWarning
from streams import SETTINGS, awkward
from test_dask_guarantee import awkward_frame, state

TREES = {name: settings for name, settings in SETTINGS.items() if "learner" not in settings}
FRAME = awkward_frame(40_000)
X, Y = FRAME.drop(columns="label"), FRAME["label"]


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def fit(frame, model=None, parts=4, **options):
    """A pandas frame is cut into partitions, in its own order."""
    if isinstance(frame, pd.DataFrame):
        frame = dd.from_pandas(frame.reset_index(drop=True), parts)
    model = McDiarmidTreeClassifier() if model is None else model
    return cluster.fit(model, frame, "label", **{"warm_up": 200, "growth": 0.2} | options)


@pytest.mark.parametrize("settings", TREES.values(), ids=TREES)
def test_sorted_awkward_data_gives_an_ordinary_model(settings, tmp_path):
    model = fit(FRAME.sort_values("label"), McDiarmidTreeClassifier(**settings))
    alone, test = McDiarmidTreeClassifier(**settings).fit(X, Y), awkward(10_000, seed=1)
    assert model.learner_.rows == len(FRAME)
    assert model.n_nodes_ > 3
    assert model.score(*test) > alone.score(*test) - 0.01
    assert model.learner_.schema.declared == alone.learner_.schema.declared
    assert len(model.pending()) > 1
    model.save(tmp_path / "model", exact=True)
    loaded = load(tmp_path / "model")
    verdict = certificates.verify(loaded.learner_)
    assert verdict.ok, verdict.faults
    assert loaded.certificates() == model.certificates()
    assert state(loaded.partial_fit(*test).learner_) == state(model.partial_fit(*test).learner_)


def test_the_seed_fixes_the_model_and_the_grouping_does_not(monkeypatch):
    states = []
    for threads, seed in [(1, 0), (20, 0), (1, 1)]:  # 20 replies are merged in two levels
        monkeypatch.setattr(scheduling, "CPU_COUNT", threads)
        states.append(state(fit(FRAME[10_000:18_000], parts=20, seed=seed, growth=1).learner_))
    assert states[0] == states[1] != states[2]


def test_steps_start_small_grow_and_add_up():
    steps = []
    model = fit(FRAME, report=steps.append)
    assert 150 < steps[0].rows < 250
    assert steps[1].rows < 100 < 3000 < steps[-2].rows
    assert (len(FRAME) - np.cumsum([step.rows for step in steps])).tolist() == [s.remaining for s in steps]
    assert (steps[-1].remaining, steps[-1].nodes) == (0, model.n_nodes_)
    assert steps[-2].accuracy == pytest.approx(model.score(X, Y), abs=0.05)
    assert 0 < steps[-2].returned <= steps[-2].moved < steps[-2].rows * X.shape[1] * 8 / 2


def test_rare_classes_and_categories_that_come_after_the_warm_up_are_learned():
    rng = np.random.default_rng(0)
    word = rng.choice(["a", "b", "c", "rare"], 60_000, p=[0.333, 0.333, 0.332, 0.002])
    frame = pd.DataFrame({"word": word, "label": np.char.upper(word)}).sort_values("word")
    for settings in ({}, {"rule": "hoeffding", "criterion": "gain"}):  # the second needs a new branch
        steps = []
        model = McDiarmidTreeClassifier(leaves="majority", **settings)
        fit(frame, model, warm_up=20, report=steps.append)
        assert steps[0].rows < 50
        assert model.score(frame[["word"]], frame["label"]) == 1


def test_partitions_with_categories_of_their_own():
    code = np.sort(np.random.default_rng(0).integers(300, size=20_000))
    frame = pd.DataFrame({"code": code, "label": code % 3 == 0})
    model = fit(dd.from_pandas(frame, 10).astype({"code": "category"}), growth=0.5)
    assert sorted(model.learner_.schema.values[0]) == list(range(300))
    assert model.score(frame[["code"]], frame["label"]) == 1


def test_more_categories_than_codes():
    frame = FRAME.assign(name=[f"n{i}" for i in range(len(FRAME))])[["name", "number", "label"]]
    with pytest.warns(UserWarning, match="'name' has more than"):
        model = fit(frame, parts=2, growth=1)
    assert len(model.learner_.schema.values[0]) == MAX_CATEGORIES
    assert {c.feature for c in model.certificates()} == {"number"}


def test_the_memory_limit_holds():
    model = Learner(Settings(max_memory_mb=0.05))
    with pytest.warns(MemoryLimitWarning):
        assert fit(FRAME, model) is model
    assert model.store.memory <= 0.05 * 2**20
    assert model.rows == len(FRAME)
    assert np.mean(model.predict(X) == model.schema.encode_labels(Y)) > 0.85


def test_continuing_and_starting_afresh():
    model = McDiarmidTreeClassifier().partial_fit(X[:5000], Y[:5000])
    first = model.certificates()
    fit(FRAME[5000:].sort_values("label")[list(FRAME)[::-1]], model, resume=True)
    assert model.learner_.rows == len(FRAME)
    assert model.certificates()[: len(first)] == first
    assert model.score(X, Y) > 0.93
    assert fit(FRAME[:3], model).learner_.rows == 3


def test_declarations_and_columns_left_out():
    model = McDiarmidTreeClassifier(categorical=["was a flag"], criterion="gain", tolerance=0.5)
    frame = FRAME.assign(label=Y.mask(np.arange(len(Y)) < 15_000))
    fit(frame, model, classes=[9, 0, 1, 2, 3], ignore=["truth"], skip_unlabelled=True)
    assert model.classes_.tolist() == [0, 1, 2, 3, 9]
    assert model.learner_.rows == 25_000
    assert "truth" not in model.feature_names_in_
    assert sorted(model.learner_.schema.values[2]) == [-1, 0, 1, 2, 3]


def test_a_folder_with_a_subfolder_for_each_class(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_CELLS", 20_000)
    frame = FRAME.assign(label="c" + Y.astype(str), word=FRAME["word"].astype("category"))
    frame.sample(frac=1, random_state=0).to_parquet(tmp_path, partition_cols=["label"], row_group_size=1000)
    assert len(loading.partitioned(tmp_path, "label", [])[1]) > 10
    model = fit(tmp_path, growth=0.5)
    assert model.feature_names_in_.tolist() == list(X)
    assert model.learner_.rows == len(frame)
    assert model.score(X, frame["label"]) > 0.93


def test_files_whose_types_differ_lose_nothing(tmp_path):
    tables = [
        {"x": pa.array([0, 1] * 500, pa.int8()), "word": [None] * 1000, "label": [0, 0] * 500},
        {"x": [1 + 1e-12, 0.5] * 500, "word": ["a", "b"] * 500, "label": [1, 0] * 500, "late": [2.5] * 1000},
    ]
    for index, table in enumerate(tables):
        pq.write_table(pa.table(table), tmp_path / f"{index}.parquet")
    model = fit(tmp_path, McDiarmidTreeClassifier(leaves="majority"), ignore="word")
    rows = pd.DataFrame({"x": [1, 1 + 1e-12], "late": [None, 2.5]})
    assert model.predict(rows).tolist() == [0, 1]
    assert sorted(fit(tmp_path).learner_.schema.values[1]) == ["a", "b"]
    pq.write_table(pa.table({"x": ["text"], "label": [0]}), tmp_path / "2.parquet")
    with pytest.raises(ValueError, match=r"disagree about a column.* x "):
        fit(tmp_path)


def test_empty_partitions():
    frame = dd.from_pandas(FRAME.assign(row=FRAME.index), 5)
    assert fit(frame[frame.row >= 39_000]).learner_.rows == 1000
    with pytest.raises(ValueError, match="no labelled rows"):
        fit(frame[frame.row < 0])


def test_a_partition_that_comes_back_in_another_order_is_refused(monkeypatch):
    def groups(_, kept):
        if not steps:
            return [kept]
        return [[shards.Shard(shuffling.shuffled(FRAME[999::-1], 0, list(FRAME), 0, False), schema)]]

    schema = fit(FRAME[:1000], parts=1).learner_.schema
    steps, model = [], McDiarmidTreeClassifier()
    monkeypatch.setattr(fitting, "by_thread", groups)
    with pytest.raises(ValueError, match="a partition changed"):
        fit(FRAME[:1000], model, parts=1, report=steps.append)
    assert not hasattr(model, "learner_")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (
            {"frame": FRAME.assign(label=Y.mask(Y.index == 10_007))},
            "partition 1, row 7: the label is missing",
        ),
        ({"frame": FRAME.assign(label=X["late number"].fillna(0.5))}, "looks continuous"),
        ({"frame": FRAME.assign(number="x")}, "column 'number', partition .* is text"),
        ({"frame": FRAME.drop(columns="flag")}, "lacks columns"),
        ({"frame": X}, "target names the column 'label'"),
        ({"frame": FRAME[["label"]]}, "no column to learn from"),
        ({"frame": np.zeros((2, 2))}, "data must be a Dask DataFrame"),
        ({"classes": [0, 1, 2]}, "3 is not among the declared classes"),
        ({"ignore": ["label"]}, "ignore names the target"),
        ({"ignore": ["nothing"]}, "ignore names the column 'nothing'"),
        ({"seed": -1}, "seed must"),
        ({"growth": 0}, "growth must"),
        ({"warm_up": 0}, "warm_up must"),
        ({"client": "an address"}, "client must"),
        ({"model": DTFSClassifier(), "resume": False}, "DTFS cannot train on a cluster"),
        ({"model": "a tree"}, "model must"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(change, complaint):
    model = McDiarmidTreeClassifier().partial_fit(X[:500], Y[:500])
    before = state(model.learner_), model.learner_.schema.to_data()
    with pytest.raises((TypeError, ValueError), match=complaint):
        fit(**{"frame": FRAME, "model": model, "resume": True} | change)
    assert (state(model.learner_), model.learner_.schema.to_data()) == before


def test_a_path_with_no_files(tmp_path):
    with pytest.raises(ValueError, match="holds no Parquet files"):
        fit(tmp_path)
    with pytest.raises(FileNotFoundError):
        fit(tmp_path / "absent")


def test_without_dask_the_message_names_the_extra():
    code = (
        "import sys; sys.modules['distributed'] = sys.modules['dask'] = None;"
        "import mcdiarmid.tree.dask.driver; print('the driver needs none');"
        "from mcdiarmid.tree.dask import fit"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "the driver needs none\n"
    assert result.stderr.strip().endswith("pip install 'mcdiarmid[dask]'")


def test_a_resumed_model_does_not_meet_the_same_keys_again(monkeypatch):
    drawn, draw_keys = [], shuffling.draw_keys
    monkeypatch.setattr(
        shuffling, "draw_keys", lambda *arguments: drawn.append(draw_keys(*arguments)) or drawn[-1]
    )
    model = McDiarmidTreeClassifier()
    for resume, day in enumerate([FRAME[:500], FRAME[500:1000]]):
        cluster.fit(model, dd.from_pandas(day, 1), "label", resume=bool(resume))
    orders = [order.tolist() for order, _ in drawn] + [np.random.default_rng(0).permutation(500).tolist()]
    assert len(orders) == len(set(map(tuple, orders))) == 3
