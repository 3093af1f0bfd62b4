"""The printed conditions, shares, importances and paths agree with what the model does."""

import ast
import operator
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcdiarmid.tree.data.schema import MAX_CATEGORIES
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.views.explanation import explain
from mcdiarmid.tree.views.spelling import compared, number, percent, shortened
from mcdiarmid.tree.views.table import table
from test_show_models import SETTINGS, grown, learned, mixed

SIGNS = {
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
    "=": operator.eq,
    "!=": operator.ne,
    "in": lambda x, values: x in values,
    "not in": lambda x, values: x not in values,
}


def holds(condition, row):
    """Read a printed condition as a person would."""
    name, test = condition.split(" ", 1)
    if pd.isna(row[name]):
        return test.endswith(" missing")
    test = test.removesuffix(" or missing")
    if test.startswith("is "):
        return test == "is present"
    parts = [re.fullmatch(r"(not in|\S+) (.*)", part).groups() for part in test.split(" and ")]
    return all(SIGNS[sign](row[name], ast.literal_eval(operand)) for sign, operand in parts)


def table_of(model):
    return table(model.report())


def follow(model, X):
    """The node that each row reaches by the table's conditions alone."""
    table, children, ends = table_of(model), {}, []
    for node, parent in zip(table["node"], table["parent"], strict=True):
        children.setdefault(parent, []).append(node)
    for row in X.to_dict("records"):
        node = 0
        while taken := [child for child in children.get(node, []) if holds(table["condition"][child], row)]:
            (node,) = taken
        ends.append(node)
    return ends


@pytest.mark.parametrize("name", SETTINGS)
def test_conditions_lead_where_the_model_goes(name):
    model, (X, _), rng = grown(name), mixed(1500, 1), np.random.default_rng(2)
    conditions = " ".join(text for text in table_of(model)["condition"][1:] if text.startswith("size"))
    limits = np.array(re.findall(r"[<>]=? (\S+)", conditions), float)
    X.loc[:700, "size"] = rng.choice([*limits, *np.nextafter(limits, np.inf), np.inf, -np.inf], 701)
    X = X.astype({"member": object, "flag": float})
    for column, odd in {"colour": "new", "side": "new", "tag": "new", "flag": 0.5, "member": None}.items():
        X.loc[rng.random(len(X)) < 0.1, column] = odd
        X.loc[rng.random(len(X)) < 0.1, column] = None
    assert follow(model, X) == model.apply(X).tolist()


@pytest.mark.parametrize("name", SETTINGS)
def test_conditions_hold_for_values_past_the_limit_on_categories(name):
    rng = np.random.default_rng(0)
    common = rng.choice(["a", "b", "c"], 12_000).astype(object)
    pooled = rng.random(len(common)) < 0.3
    common[pooled] = [f"pooled{i}" for i in range(pooled.sum())]
    X = pd.DataFrame({"id": ["a", "b", "c", *(f"rare{i}" for i in range(MAX_CATEGORIES)), *common]})
    with pytest.warns(UserWarning, match="count as one value"):
        model = learned(X, X.id.str.startswith(("pooled", "a")), **SETTINGS[name])
    probe = pd.DataFrame({"id": ["a", "b", "c", "rare0", "rare5000", "pooled0", "new", None]})
    assert model.n_nodes > 1
    assert follow(model, probe) == model.apply(probe).tolist()


@pytest.mark.parametrize("name", SETTINGS)
def test_rows_and_shares_account_for_the_stream(name):
    model = grown(name)
    table = pd.DataFrame(table_of(model))
    assert table.rows[0] == model.rows
    assert table.share[table.is_leaf].sum() == pytest.approx(1)
    reached = np.bincount(model.apply(mixed(8000, 0)[0]), minlength=len(table)) / 8000
    for node in table.node[:0:-1]:
        reached[table.parent[node]] += reached[node]
    assert np.abs(table.share - reached).max() < 0.04


def test_importances_are_the_shares_of_the_true_gain():
    """For y = a and b, with P(a) = 0.2 and P(b) = 0.5, Gini gains 0.08 at a and then 0.2 * 0.5 at b."""
    X = np.random.default_rng(0).random((200_000, 3)) < [0.5, 0.2, 0.5]
    found = learned(X, X[:, 1] & X[:, 2], rule="paper", delta=1e-9).importances()
    assert found == pytest.approx([0, 0.08 / 0.18, 0.1 / 0.18], abs=0.02)
    assert found[0] < 1e-4


@pytest.mark.parametrize("name", SETTINGS)
def test_importances_sum_to_one(name):
    found = grown(name).importances()
    assert found.sum() == pytest.approx(1) and found.min() >= 0 and found[1] > 0.1


def test_a_single_majority_leaf_has_no_importance():
    assert learned([[1, 2], [3, 4]], [0, 1], leaves="majority").importances().tolist() == [0, 0]
    assert table_of(Learner(Settings()))["label"] == [None]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_table_suits_each_library(make):
    assert len(make(table_of(grown("certified")))) == grown("certified").n_nodes


@pytest.mark.parametrize("name", SETTINGS)
def test_an_explanation_is_the_path_of_the_prediction(name):
    model, (X, _) = grown(name), mixed(15, 3)
    for row, node, code in zip(X.to_dict("records"), model.apply(X), model.predict(X), strict=True):
        found = explain(model, row)
        assert (found.steps[0].node, found.node) == (0, node)
        assert found.prediction == model.schema.classes[code]
        for step in found.steps:
            assert holds(step.condition, row)
            assert step.value == (None if pd.isna(row[step.feature]) else row[step.feature])
            assert step.certificate is None if name == "dtfs" else step.certificate.node == step.node


def test_a_row_may_come_in_any_form():
    model, X = grown("certified"), mixed(1, 4)[0].assign(colour="red", tag="a")
    backwards = X[X.columns[::-1]]
    forms = [
        backwards,
        backwards.iloc[0],
        X.iloc[0].tolist(),
        X.to_numpy()[0],
        pa.table(X),
        pl.from_pandas(X),
    ]
    assert [explain(model, row) for row in forms] == [explain(model, X.iloc[0].to_dict())] * len(forms)


def test_a_value_with_no_branch_stops_at_the_split():
    found = explain(grown("one branch a value"), mixed(1, 4)[0].assign(colour="new"))
    assert not found.is_leaf and "no branch" in str(found)


def test_a_bad_row_is_refused():
    model = grown("certified")
    with pytest.raises(ValueError, match="one row"):
        explain(model, mixed(2, 0)[0])
    with pytest.raises(ValueError, match=r"lacks.*colour"):
        explain(model, {"size": 1})
    with pytest.raises(TypeError, match="no names"):
        explain(learned([[1], [2]], [0, 1]), {"a": 1})
    with pytest.raises(ValueError, match="learned nothing"):
        explain(Learner(Settings()), [1])


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(allow_nan=False), st.lists(st.floats(-1, 1), max_size=6), st.integers(-16, 0))
def test_short_numbers_are_true_prefixes_and_stay_distinct(centre, offsets, scale):
    short = shortened(centre + offset * 10.0**scale for offset in [0, *offsets])
    assert len(set(short.values())) == len(short)
    for x, text in short.items():
        assert float(number(x)) == x
        if text != number(x):
            assert text.endswith("…") and number(x).startswith(text[:-1])
            assert "." in text and float(text[:-1]) == pytest.approx(x, rel=1e-4)


def test_spellings():
    assert [*shortened([1 / 3, 0.25, 1704067201.0]).values()] == ["0.25", "0.33333…", "1704067201"]
    assert [*map(percent, (0, 1e-9, 0.125, 0.9999, 1))] == ["0%", "<0.001%", "12.5%", ">99.9%", "100%"]
    assert [*map(percent, (1e-5, 0.00034, 0.00999))] == ["0.001%", "0.034%", "1%"]
    assert compared("a", 19.24001, "b", 19.24) == "a 19.24001 > b 19.24"
