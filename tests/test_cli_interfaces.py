"""One table gives one model, through Python, the command and Dask."""

import contextlib
import datetime as dt
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from mcdiarmid.cli.main import main
from mcdiarmid.tree import dask
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = 400
# Three values of each kind of column, and the type that pandas holds them in.
KINDS = {
    "float": ([0.1, -2.5, np.inf], "float64"),
    "float32": ([0.1, 0.2, 0.3], "float32"),
    "integer": ([7, -1, 2**40], "Int64"),
    "boolean": ([True, False, True], "boolean"),
    "object boolean": ([True, False, True], object),
    "decimal": ([Decimal("0.10"), Decimal("2.30"), Decimal("-7.00")], object),
    "text": (["a", " a", "?"], "str"),
    "digits": (["007", "7", ""], "str"),
    "bytes": ([b"a", b"b", b"c"], object),
    "categorical": (["x", "y", "NA"], "category"),
    "integer categorical": (pd.array([30, 10, 20]), "category"),
    "date": ([dt.date(1500, 1, 1), dt.date(2024, 2, 29), dt.date(1969, 12, 31)], object),
    "time of day": ([dt.time(9, 30), dt.time(0, 0, 0, 5), dt.time(23, 59)], object),
    "zoned time": (pd.date_range("2024-03-30", periods=3, freq="1001ms", tz="Europe/Paris"), None),
    "duration": (pd.to_timedelta([1.5, 60, -3], unit="s"), None),
    "period": (pd.period_range("2024-01", periods=3, freq="M"), None),
    "interval": (pd.interval_range(0.0, 1.5, periods=3), None),
}


def table_of(kinds, seed, gaps, named_index):
    """Every column tells something of the label, so the model shows how each was read."""
    rng = np.random.default_rng(seed)
    label = rng.integers(3, size=ROWS)
    frame = pd.DataFrame(index=pd.Index(rng.permutation(ROWS), name="id" if named_index else None))
    for kind in kinds:
        values, dtype = KINDS[kind]
        picks = np.where(rng.random(ROWS) < 0.8, label, rng.integers(-gaps, 3, size=ROWS))
        frame[kind] = pd.Series(values, dtype=dtype).reindex(picks).set_axis(frame.index)
        if dtype is object:
            frame[kind] = frame[kind].where(picks >= 0, None)
    return frame, np.array(["p", "q", "r"])[label]


def learned(X, y):
    model = Learner(Settings())
    model.learn(X, y)
    return model


def outline(model):
    schema = model.schema
    return schema.names, list(schema.categorical), [len(values) for values in schema.values], model.rows


def splits(model):
    return [(found.node, found.feature, str(found)) for found in model.certificates()]


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    kinds=st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=3, unique=True),
    seed=st.integers(0, 99),
    gaps=st.integers(0, 1),
    named_index=st.booleans(),
)
@example(kinds=list(KINDS), seed=0, gaps=1, named_index=True)
@example(kinds=list(KINDS), seed=1, gaps=0, named_index=False)
def test_one_table_gives_one_model(kinds, seed, gaps, named_index):
    frame, y = table_of(kinds, seed, gaps, named_index)
    expected = learned(frame, y)
    probabilities = expected.probabilities(frame)
    assert splits(expected)
    with tempfile.TemporaryDirectory() as folder:
        path, saved = Path(folder, "run=7", "table.parquet"), Path(folder, "model")
        path.parent.mkdir()
        frame.assign(y=y).to_parquet(path, row_group_size=150)
        arrow = pa.Table.from_pandas(frame)
        for X in arrow, pq.ParquetFile(path).read([*kinds]):
            assert np.array_equal(learned(X, y).probabilities(X), probabilities)

        # Polars has no periods, intervals or categoricals of integers.
        if shared := [kind for kind in kinds if kind not in ("period", "interval", "integer categorical")]:
            X = pl.from_arrow(arrow.select(shared))
            assert np.array_equal(
                learned(X, y).probabilities(X), learned(frame[shared], y).probabilities(frame[shared])
            )

        assert main(["fit", str(path), "--target", "y", "--in-order", "--model", str(saved)]) == 0
        command = Learner.load(saved)
        assert (outline(command), splits(command)) == (outline(expected), splits(expected))

        # The command holds categories as text, so its answers come through `predict`.
        for model in command, expected:
            model.save(saved)
            assert np.array_equal(
                predicted(saved, path), probabilities[:, np.argsort(expected.schema.classes)]
            )

        # Dask shuffles, and learns in steps: it must find the same columns and values.
        cluster = dask.fit(Learner(Settings()), path, "y")
        assert outline(cluster) == outline(expected)
        assert list(map(set, cluster.schema.values)) == list(map(set, expected.schema.values))
        cluster.save(saved)
        assert np.array_equal(
            predicted(saved, path), cluster.probabilities(frame)[:, np.argsort(cluster.schema.classes)]
        )


def predicted(saved, path):
    with open(output := saved.with_suffix(".csv"), "w") as file, contextlib.redirect_stdout(file):
        assert main(["predict", str(saved), str(path), "--proba"]) == 0
    return np.loadtxt(output, delimiter=",", skiprows=1, usecols=(1, 2, 3))


def test_a_partitioned_folder_means_the_same_to_the_command_and_dask(tmp_path):
    frame = pl.DataFrame({"key": ["007", "7"] * 50, "year": [2023] * 50 + [2024] * 50, "y": ["a", "b"] * 50})
    frame.write_parquet(folder := tmp_path / "run=1", partition_by=["key", "year"])
    assert main(["fit", str(folder), "--target", "y", "--model", str(tmp_path / "m")]) == 0
    expected = (["key", "year"], [True, False], [2, 0], 100)
    assert (
        outline(Learner.load(tmp_path / "m"))
        == outline(dask.fit(Learner(Settings()), folder, "y"))
        == expected
    )
