"""Our learners and their peers behind one interface.

A contestant is bound to a `Data` and converts it beforehand to the form that it likes best, so that
a timed call only learns. Every call starts from a new model.

    train(rows)    a model that has learned the first `rows` (default: all), in order
    prequential()  each row's prediction from before it was learned
    scores()       the same as class codes, and a table of class probabilities
    holdout(rows)  the class codes predicted for the rest, after learning the first `rows`
    nodes()        the size of the tree after all rows

`Ours` and `Moa` can also take a stream in parts, with a model from `new()`:

    predict(model, start, stop, learn)  the class codes predicted for these rows, each then learned if `learn`
    size(model)                         its nodes
"""

import importlib.metadata
import subprocess
import tempfile
from functools import cache, lru_cache
from pathlib import Path

import jpype
import numpy as np
import pandas as pd
from mcdiarmid import tree
from river.tree import HoeffdingTreeClassifier

_COMMANDS = {
    ("HoeffdingTree", "bayes"): "trees.HoeffdingTree",
    ("HoeffdingTree", "majority"): "trees.HoeffdingTree -l MC",
    ("EFDT", "bayes"): "trees.EFDT",
    ("EFDT", "majority"): "Loop$MajorityEFDT",
    ("HAT", "bayes"): "trees.HoeffdingAdaptiveTree",
    ("ARF", "bayes"): "meta.AdaptiveRandomForest -s 10",
    ("SRP", "bayes"): "meta.StreamingRandomPatches -s 10",
}


class Ours:
    """A public estimator, given the raw values: validation, encoding and binning are all timed."""

    def __init__(self, data, estimator="McDiarmidTreeClassifier", **settings):
        self.data = data
        self.new = lambda: getattr(tree, estimator)(**settings)

    def train(self, rows=None):
        X, y = self.data.X, self.data.y
        return self.new().partial_fit(X, y) if rows is None else self.new().partial_fit(X[:rows], y[:rows])

    def prequential(self):
        return self.new().prequential(self.data.X, self.data.y)

    def scores(self):
        model = self.new()
        table = model.prequential(self.data.X, self.data.y, proba=True)
        table = table[:, pd.Index(model.classes_).get_indexer(self.data.classes)]
        return self.data.classes.get_indexer(self.prequential()), table

    def holdout(self, rows):
        return self.predict(self.train(rows), rows, len(self.data), False)

    def predict(self, model, start, stop, learn):
        X, y = self.data.X[start:stop], self.data.y[start:stop]
        return self.data.classes.get_indexer(model.prequential(X, y) if learn else model.predict(X))

    def size(self, model):
        return model.n_nodes_

    def nodes(self):
        return self.size(self.train())


class Moa:
    """One of MOA's learners with MOA's own defaults, looping inside the JVM."""

    def __init__(self, data, learner="HoeffdingTree", leaves="bayes"):
        self.data, self.loop = data, _instances(data)
        self.command = _COMMANDS[learner, leaves]

    def new(self):
        return self.train(0)

    def train(self, rows=None):
        return self.loop.train(self.command, len(self.data) if rows is None else rows)

    def prequential(self):
        return self.predict(self.new(), 0, len(self.data), True)

    def scores(self):
        votes = np.asarray(self.loop.votes(self.new())).reshape(len(self.data), -1)
        votes = np.nan_to_num(votes)
        total = votes.sum(axis=1, keepdims=True)
        return self.prequential(), votes / np.where(total > 0, total, 1)

    def holdout(self, rows):
        return self.predict(self.train(rows), rows, len(self.data), False)

    def predict(self, model, start, stop, learn):
        return np.asarray(self.loop.predict(model, start, stop, learn))

    def nodes(self):
        return self.size(self.train())

    def size(self, model):
        return int(self.loop.nodes(model))


class River:
    """River's HoeffdingTreeClassifier, which runs in Rust unless there are text columns."""

    def __init__(self, data, leaves="bayes"):
        self.data, self.examples = data, _dicts(data)
        self.options = {
            "leaf_prediction": "mc" if leaves == "majority" else "nba",
            "nominal_attributes": data.text_columns or None,
        }
        if not data.text_columns and self.train(1)._native_model is None:
            raise RuntimeError("River did not take its Rust path, so the comparison would flatter us")

    def new(self):
        return HoeffdingTreeClassifier(**self.options)

    def train(self, rows=None):
        model = self.new()
        for x, y in self.examples if rows is None else self.examples[:rows]:
            model.learn_one(x, y)
        return model

    def prequential(self, new=None):
        """`new` makes another model for the very same loop, such as our adapter."""
        model, predictions = (new or self.new)(), []
        for x, y in self.examples:
            predictions.append(model.predict_one(x))
            model.learn_one(x, y)
        return predictions

    def scores(self):
        model, table = self.new(), np.zeros((len(self.data), len(self.data.classes)))
        for row, (x, y) in zip(table, self.examples, strict=True):
            for label, probability in model.predict_proba_one(x).items():
                row[label] = probability
            model.learn_one(x, y)
        return table.argmax(axis=1), table

    def nodes(self):
        return self.train().n_nodes


@lru_cache(maxsize=1)
def _dicts(data):
    """A missing value is a missing key, as River expects."""
    frame = pd.DataFrame(data.X)
    frame = frame.astype({name: float for name in frame if name not in data.text_columns})
    rows = [{k: v for k, v in row.items() if v == v} for row in frame.to_dict("records")]
    return list(zip(rows, data.codes.tolist(), strict=True))


@lru_cache(maxsize=1)
def _instances(data):
    columns, arities = [], []
    for name, column in pd.DataFrame(data.X).items():
        if data.binary or name in data.text_columns:
            codes, values = pd.factorize(column, sort=True)
            columns.append(np.where(codes < 0, np.nan, codes))
            arities.append(len(values))
        else:
            columns.append(column.to_numpy(float))
            arities.append(0)
    loop, values = _loop_class(), np.column_stack([*columns, data.codes]).ravel()
    return loop(jpype.JDouble[:](values), jpype.JInt[:]([*arities, len(data.classes)]))


@cache
def _loop_class():
    """Start the JVM. CapyMOA only supplies the jar: importing it would start a JVM of its own."""
    jar = str(importlib.metadata.distribution("capymoa").locate_file("capymoa/jar/moa.jar"))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("Loop.java")
        subprocess.run(["javac", "-proc:none", "-cp", jar, "-d", folder, source], check=True)
        jpype.startJVM("-XX:+UseSerialGC", "-Xms2g", classpath=[jar, folder])  # one core, like the rest
        jpype.JClass("Loop$MajorityEFDT")  # while its file exists
        return jpype.JClass("Loop")
