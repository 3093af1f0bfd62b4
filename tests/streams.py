"""Seeded streams, and the learners that every stream test runs on."""

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state import packing

SETTINGS = {
    "default": {},
    "majority gain": {"leaves": "majority", "criterion": "gain"},
    "tolerance": {"tolerance": 0.4},
    "hoeffding gini": {"rule": "hoeffding", "tolerance": 0.15},
    "hoeffding gain": {"rule": "hoeffding", "tolerance": 0.2, "criterion": "gain"},
    "dtfs": {"learner": "dtfs", "rule": None, "s": 40},
    "dtfs certified": {"learner": "dtfs", "s": 40},
}
every_learner = pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
both_learners = pytest.mark.parametrize(
    "settings", [SETTINGS["default"], SETTINGS["dtfs"]], ids=["tree", "dtfs"]
)


def learned(X, y, **settings):
    model = Learner(Settings(**settings))
    model.learn(X, y)
    return model


def learned_members(model):
    """All but the checksums, which only saving gives."""
    return packing.to_members(model.store.tree) | {"splits.checksum": None}


def labels(model, X):
    return np.array(model.schema.classes)[model.predict(X)]


def awkward(rows, seed=0):
    """Every kind of column, with values, classes and whole columns that first appear late."""
    rng, late = np.random.default_rng(seed), np.arange(rows) > rows // 3
    number, flag = rng.normal(size=rows), rng.integers(2, size=rows)
    word = np.where(late, rng.integers(11, size=rows), rng.integers(3, size=rows))
    X = pd.DataFrame(
        {
            "number": np.where(rng.random(rows) < 0.05, np.nan, number),
            "flag": flag,
            "was a flag": np.where(late, rng.integers(-1, 4, size=rows), rng.integers(2, size=rows)),
            "word": pd.Series([f"w{code}" for code in word]).mask(rng.random(rows) < 0.03),
            "truth": rng.random(rows) < 0.3,
            "late number": np.where(late, rng.random(rows), np.nan),
            "late word": pd.Series(np.where(flag, "on", "off"), dtype=object).where(late, None),
        }
    )
    y = np.where(word % 3 == 0, 2 + (late & (flag == 1)), number + flag > 0.5)
    return X, np.where(rng.random(rows) < 0.05, 0, y)
