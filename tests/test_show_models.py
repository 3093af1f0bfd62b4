"""Models for the tests of the views, and a check that between them they make every kind of split."""

from functools import cache

import numpy as np
import pandas as pd
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings
from mcdiarmid.tree.state.format import EQUAL, FAMILIES, NEAREST, SETS, THRESHOLD

SETTINGS = {
    "certified": {},
    "subsets": {"rule": "hoeffding", "delta": 0.2, "tolerance": 0.1},
    "one branch a value": {"rule": "hoeffding", "criterion": "gain", "delta": 0.2, "tolerance": 0.2},
    "dtfs": {"learner": "dtfs", "rule": None, "s": 60},
    "dtfs with a rule": {"learner": "dtfs", "rule": "certified", "s": 30},
}
HOSTILE = [
    "</script><script>document.title='ran'</script>",
    "<img src=x onerror=\"document.title='ran'\"><!--",
    "\x1b[2J\x1b]0;title\x07\r\n\x9b\u202e\u2028",
    "$style ${data} &amp; \"'",
]


def learned(X, y, **settings):
    model = Learner(Settings(**settings))
    model.learn(X, y)
    return model


def mixed(rows, seed):
    """Columns of every kind, with holes. One colour first appears halfway."""
    rng = np.random.default_rng(seed)
    colour = rng.choice(["red", "green", "blue", "grey", "pink", None], rows)
    colour[(np.arange(rows) > rows // 2) & (rng.random(rows) < 0.15)] = "late"
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "colour": colour,
            "side": rng.choice(["left", "right"], rows),
            "member": rng.random(rows) < 0.5,
            "flag": rng.integers(2, size=rows),
            "note": np.where(rng.random(rows) < 0.4, np.nan, np.sin(np.arange(rows) ** 2.0)),
            "tag": rng.choice(["a", "b", None], rows),
        }
    )
    score = 3 * X.colour.isin(["red", "blue"]) + (X["size"] > 0.3) + (X.side == "left") + X.member + X.flag
    return X, np.array(["low", "mid", "high", "high"])[(score + X.note.isna() + X.tag.isna()) // 3]


@cache
def grown(name):
    return learned(*mixed(8000, 0), **SETTINGS[name])


@cache
def deep():
    """2,000 levels, on timestamps that are one second apart."""
    seconds = np.arange(4000)
    X = pd.DataFrame({"time": np.datetime64("2024-01-01T00:00:00") + seconds})
    return learned(X, seconds % 2, learner="dtfs", rule=None, s=2)


@cache
def hostile():
    codes = np.random.default_rng(0).integers(4, size=(6000, 4))
    texts = np.array(HOSTILE, object)
    return learned(pd.DataFrame(texts[codes], columns=HOSTILE), texts[codes.max(axis=1) - codes.min(axis=1)])


def test_the_models_make_every_kind_of_split():
    found = set()
    for model in map(grown, SETTINGS):
        view = model.view()
        for split, family in zip(view.splits, view.members["splits.family"], strict=True):
            node = view.nodes[split.node]
            presence = node.test == THRESHOLD and node.threshold == np.inf
            found.add((node.test, FAMILIES[family], model.schema.categorical[node.feature], presence))
    assert found >= {
        (THRESHOLD, "ordered", False, False),
        (THRESHOLD, "ordered", False, True),
        (THRESHOLD, "ordered", True, False),
        (SETS, "subsets", True, False),
        (SETS, "single", True, False),
        (NEAREST, "single", False, False),
        (EQUAL, "single", True, False),
    }
