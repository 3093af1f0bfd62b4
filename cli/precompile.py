"""Compiling every kernel ahead of its first use, by using each interface on a few rows."""

import copy
from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa

from ..tree.dask import messages, shards, shuffling
from ..tree.dask.driver import Driver
from ..tree.data.factorize import factorize
from ..tree.learner import Learner
from ..tree.records import RecordModel
from ..tree.settings import RULES, Settings
from ..tree.state.label_order import LabelOrder


def compile_all() -> None:
    y = np.arange(200) // 10 % 2  # in runs, so that the experts wake
    X = np.column_stack([y, np.arange(200)])
    for settings in Settings(), Settings(learner="dtfs", rule=None, s=8):
        for table, kind, categorical in product((X, X % 2), ("f8", "f4", "u1"), (None, "all")):
            model = Learner(replace(settings, categorical=categorical))
            for part in slice(2), slice(None):
                model.learn(table[part].astype(kind), y[part])
                model.predict(table.astype(kind))
        records = RecordModel()
        records._adopt(Learner(settings))
        records.learn_one({"x": 1}, 1)
    for rule, criterion in product(RULES, ("gini", "gain")):
        model = Learner(Settings(rule=rule, criterion=criterion))
        model.learn(pa.table({"x": y / 2, "word": y.astype(str)}), y)
        copy.deepcopy(model).pending()
    model, y = Learner(Settings()), np.random.default_rng(0).integers(2, size=400)
    model.learn(y[:200, None] / 2, y[:200])
    model.certify(y[200:, None] / 2, y[200:])
    LabelOrder().add(y)
    factorize(np.zeros(1, np.uint8), np.arange(2))
    for x in y, y / 2, y / 3:  # a shard keeps these as uint8, float32 and float64
        _on_shards(pa.table({"x": x, "y": y}))


def _on_shards(table: pa.Table) -> None:
    model, part = Learner(Settings()), shuffling.shuffled(table, 0, table.column_names, 0, False)
    driver = Driver(model, shuffling.first_occurrences(model.schema, part))
    shard = shards.Shard(part, model.schema)
    for _ in driver.steps(lambda request: [messages.count_shards(request, shard)], warm_up=8, growth=8):
        pass
