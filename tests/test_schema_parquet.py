"""A table means the same in memory and as Parquet, through pandas, Polars, Arrow and Dask."""

import datetime as dt
import io
import subprocess
import sys
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from mcdiarmid.tree import DataError, McDiarmidTreeClassifier, river
from mcdiarmid.tree.dask import fit
from mcdiarmid.tree.data.parquet import open_parquet
from mcdiarmid.tree.data.schema import Schema

COLUMNS = {
    "text categorical": pd.Categorical(["b", None, "a"]),
    "integer categorical": pd.Categorical([30, None, 10]),
    "time of day": [dt.time(1), None, dt.time(2, 3, 4, 500_000)],
    "object booleans": [True, None, False],
    "decimals": [Decimal("1.10"), None, Decimal("2")],
    "dates": [dt.date(2020, 1, 1), None, dt.date(9999, 12, 31)],
    "periods": pd.PeriodIndex(["2020-01", None, "1960-03"], freq="M"),
    "intervals": pd.IntervalIndex.from_tuples([(0, 1.5), None, (1.5, 3)]),
    "whole intervals": pd.interval_range(0, 3, closed="left"),
    "time intervals": pd.interval_range(pd.Timestamp("2020"), periods=3, closed="both"),
}


def whole(source, rows=1000):
    data = open_parquet(source)
    return pa.Table.from_batches(data.batches(data.schema.names, rows), data.schema)


def meaning(X):
    schema = Schema()
    rows = schema.admit(X, [0] * len(X))[0]
    return schema.to_data(), repr(rows.block().tolist())


def on_dask(data):
    with dask.config.set(scheduler="synchronous"):
        return fit(McDiarmidTreeClassifier(), data, "label").learner_.schema


def kinds(schema):
    return schema.names, [(attribute.kind, sorted(attribute.codes)) for attribute in schema.attributes]


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_means_the_same_through_every_reader(name, tmp_path):
    frame, path = pd.DataFrame({"x": COLUMNS[name]}).set_axis(pd.Index([7, 5, 9], name="id")), tmp_path / "a"
    frame.to_parquet(path)
    tables = [whole(path), whole(io.BytesIO(path.read_bytes())), pq.read_table(path), pa.table(frame)]
    if name != "integer categorical":  # these two readers return plain integers
        tables += [pd.read_parquet(path), pl.read_parquet(path).drop("id"), frame.astype(object)]
    for table in tables:
        assert meaning(table) == meaning(frame)
    by_record, expected = Schema(["x"] * (name == "integer categorical")), Schema()
    values = [by_record.admit_record({"x": value}, 0)[1] for value in frame["x"]]
    assert repr(np.array(values, float).tolist()) == meaning(frame)[1]
    expected.admit(frame, [0] * 3)
    frame.assign(label=0).to_parquet(path)
    assert kinds(on_dask(path)) == kinds(on_dask(dd.read_parquet(path))) == kinds(expected)


@pytest.mark.parametrize("name", ["periods", "intervals"])
def test_a_categorical_of_pandas_own_types(name):
    frame, expected = pd.DataFrame({"x": pd.Categorical(COLUMNS[name])}), Schema()
    assert meaning(pa.table(frame)) == meaning(frame)
    expected.admit(frame, [0] * 3)
    assert kinds(on_dask(dd.from_pandas(frame.assign(label=0), 2))) == kinds(expected)


def test_river_leaves_out_a_pandas_index():
    model = river.McDiarmidTreeClassifier()
    model.learn_many(pa.table(pd.DataFrame({"x": [1, 2]}, pd.Index([7, 5], name="id"))), [0, 1])
    assert model.learner_.schema.names == ["x"]


def test_pandas_own_types_are_read_without_pandas(tmp_path):
    frame = pd.DataFrame({name: COLUMNS[name] for name in ("periods", "intervals")})
    frame.to_parquet(tmp_path / "a")
    (tmp_path / "pandas.py").write_text("raise ImportError")
    code = """
import polars, pyarrow.parquet as pq
from mcdiarmid.tree.data.parquet import open_parquet
from mcdiarmid.tree.data.schema import Schema
batches = open_parquet("a").batches(["periods", "intervals"], 9)
for X in pq.ParquetFile("a").read(), polars.read_parquet("a"), *batches:
    schema = Schema()
    rows = schema.admit(X, [0] * 3)[0]
    print((schema.to_data(), repr(rows.block().tolist())))
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout.splitlines() == [str(meaning(frame))] * 3, result.stderr


def test_int96_dates_beyond_the_range_of_nanoseconds(tmp_path):
    table = pa.table({"when": [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31)]})
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    assert meaning(whole(tmp_path / "a")) == meaning(table)


@pytest.mark.parametrize("spell", [str, int])
def test_row_groups_with_small_dictionaries_of_their_own(tmp_path, spell):
    def group(start):
        values = [spell(start + i) for i in range(100)]
        column = pa.DictionaryArray.from_arrays(pa.array(range(100), pa.int8()), values)
        return pa.table({"x": column, "label": [0] * 100})

    groups, path = [group(start) for start in (0, 100, 200)], tmp_path / "a"
    with pq.ParquetWriter(path, groups[0].schema) as writer:
        for table in groups:
            writer.write_table(table)
    expected = list(map(spell, range(300)))
    for table in pa.concat_tables(groups), whole(path), whole(path, 7):
        assert meaning(table)[0]["columns"][0]["values"] == expected
    assert sorted(on_dask(path).values[0]) == sorted(expected)


KEYS = {
    "padded": ["007", "7"],
    "versions": ["1.1", "1.10"],
    "escaped": ["a/b c", None],
    "whole": [-1, 2020],
    "real": [0.5, 2.0],
    "flag": [False, True],
    "day": [dt.date(2020, 1, 1), dt.date(2020, 1, 2)],
}
WRITERS = {
    "pandas": lambda table, path: table.to_pandas().to_parquet(path, partition_cols=["key"]),
    "arrow": lambda table, path: pq.write_to_dataset(table, path, ["key"]),
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path, partition_by="key"),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_the_keys_of_a_partitioned_folder_keep_their_values(tmp_path, write, keys):
    table = pa.table({"x": [0, 1], "key": keys})
    write(table, tmp_path / "run=7")
    assert repr(whole(tmp_path / "run=7").sort_by("x").to_pydict()) == repr(table.to_pydict())


def test_keys_that_pandas_wrote_as_text_or_categories_stay_so(tmp_path):
    frame = pd.DataFrame({"x": [0, 1], "text": ["1", "2"], "code": pd.Categorical([3, 4])})
    frame.to_parquet(tmp_path, partition_cols=["text", "code"])
    assert meaning(whole(tmp_path)) == meaning(frame)
    assert whole(tmp_path).select(["code"]) == pa.Table.from_batches(
        open_parquet(tmp_path).batches(["code"], 9)
    )


def test_only_folders_under_the_path_add_columns(tmp_path):
    (folder := tmp_path / "run=7").mkdir()
    pq.write_table(pa.table({"x": [1]}), folder / "a.parquet")
    (folder / "_SUCCESS").touch()
    for path in folder / "a.parquet", folder, folder.as_uri():
        assert whole(path).to_pydict() == {"x": [1]}
    assert whole(tmp_path).to_pydict() == {"x": [1], "run": [7]}


def test_a_file_that_is_not_parquet_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("not a table at all")
    with pytest.raises(DataError, match=r"notes\.txt"):
        open_parquet(tmp_path)
