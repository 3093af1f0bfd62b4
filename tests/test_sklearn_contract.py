"""Both learners keep scikit-learn's contract, and work inside its tools on tables with strings."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks([McDiarmidTreeClassifier(), DTFSClassifier()])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def data(request):
    """The label needs both a string column and a number: either alone scores under 0.85."""
    rng = np.random.default_rng(0)
    colour, size = rng.choice(["red", "green", "blue"], 3000), rng.random(3000)
    y = np.where(colour == "red", "stop", np.where(size > 0.5, "go", "wait"))
    return request.param({"colour": colour.tolist(), "size": size}), y


@pytest.fixture(params=[McDiarmidTreeClassifier, DTFSClassifier])
def model(request):
    return request.param()


def test_cross_validation(model, data):
    assert cross_val_score(model, *data, cv=3, error_score="raise").min() > 0.9
    assert cross_val_score(model, *data, cv=3, scoring="roc_auc_ovr", error_score="raise").min() > 0.9


def test_a_pipeline(model, data):
    scale = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["colour"]))
    assert make_pipeline(model).fit(*data).score(*data) > 0.9
    assert make_pipeline(scale, model).fit(*data).score(*data) > 0.9


def test_a_grid_search(model, data):
    search = GridSearchCV(model, {"rule": ["paper", "certified"]}, cv=2, error_score="raise").fit(*data)
    assert search.best_score_ > 0.9
    assert search.feature_names_in_.tolist() == ["colour", "size"]


def test_calibration(model, data):
    calibrated = CalibratedClassifierCV(model, cv=2, method="isotonic").fit(*data)
    assert calibrated.score(*data) > 0.9
