"""Speed through each interface. A ratio is the peer's time over ours: above 1, we win."""

from functools import partial

import inputs
import numpy as np
from contestants import Moa, Ours, River
from report import race, rate, row, spread, table
from sklearn.tree import DecisionTreeClassifier

LEAVES = ("majority", "bayes")
OURS = "ours, 1,000 rows/s"


def main_shapes(options):
    binary = inputs.binary(options.rows(200_000))
    shapes = [inputs.numeric(options.rows(500_000)), *map(binary.astype, (np.uint8, np.int64, np.float64))]
    _training("Training", shapes, options)


def other_shapes(options):
    rows = options.rows(100_000)
    shapes = [inputs.many_classes(rows), inputs.mixed(rows), inputs.numeric(options.rows(10_000), 1000)]
    small = [inputs.numeric(1000), inputs.binary(1000), inputs.mixed(1000)]
    _training("Training on other shapes, and on small inputs", shapes + small, options)


def _training(title, shapes, options):
    table(
        title,
        "One `partial_fit` of a new model on raw values. The peers get their own row objects ready made, "
        "and MOA gets binary attributes as nominal ones. River is timed where its Rust path applies.",
        *["input", "rows", "leaves", OURS, "MOA HT", "over MOA HT", "over River HT"],
    )
    for data in shapes:
        for leaves in LEAVES:
            field = [Ours, Moa] if data.text_columns else [Ours, Moa, River]
            times = race({each: each(data, leaves=leaves).train for each in field}, options.repeats)
            row(
                *[data.name, f"{len(data):,}", leaves],
                *(rate(len(data), times[each]) for each in (Ours, Moa)),
                *(spread(times[peer] / times[Ours]) if peer in times else "-" for peer in (Moa, River)),
            )


def prequential(options):
    table(
        "Test-then-train from a data frame",
        "`prequential` with default settings, from a pandas frame and its labels as they were read.",
        *["set", "rows", OURS, "MOA HT", "over MOA HT"],
    )
    ratios = []
    for data in inputs.real_sets(options.data, options.rows(100_000)):
        times = race({each: each(data).prequential for each in (Ours, Moa)}, options.repeats)
        ratios.append(times[Moa] / times[Ours])
        row(data.name, f"{len(data):,}", *(rate(len(data), t) for t in times.values()), spread(ratios[-1]))
    row("**geometric mean**", "", "", "", spread(np.exp(np.log(ratios).mean(axis=0))))


def one_row(options):
    from mcdiarmid.tree.river import McDiarmidTreeClassifier

    table(
        "`predict_one`, then `learn_one`",
        "The same Python loop over the same dicts. With text, River leaves its Rust path.",
        *["input", "rows", "leaves", OURS, "River HT", "over River HT"],
    )
    large = [inputs.numeric(options.rows(100_000)), inputs.mixed(options.rows(20_000))]
    for data in [*large, inputs.many_classes(options.rows(20_000)), inputs.numeric(1000), inputs.mixed(1000)]:
        for leaves in LEAVES:
            loop, new = River(data, leaves).prequential, partial(McDiarmidTreeClassifier, leaves=leaves)
            times = race({Ours: partial(loop, new), River: loop}, options.repeats)
            rates = (rate(len(data), each) for each in times.values())
            row(data.name, f"{len(data):,}", leaves, *rates, spread(times[River] / times[Ours]))


def batch(options):
    table(
        "Batch `predict` and `fit` beside scikit-learn, majority leaves",
        "scikit-learn's tree is grown best first to as many nodes as ours. It works in float32, so any "
        "other type costs it a copy.",
        *["input", "rows", "call", "nodes, ours / theirs", OURS, "over scikit-learn"],
    )
    rows = options.rows(200_000)
    numeric, binary = inputs.numeric(rows), inputs.binary(rows)
    shapes = [numeric.astype(np.float64), numeric.astype(np.float32), binary.astype(np.uint8)]
    for data in [*shapes, binary.astype(np.float32), numeric.frame(), inputs.many_classes(rows // 2)]:
        ours = Ours(data, leaves="majority").new().fit(data.X, data.y)
        theirs = DecisionTreeClassifier(max_leaf_nodes=max(2, (ours.n_nodes_ + 1) // 2), random_state=0)
        nodes = f"{ours.n_nodes_} / {theirs.fit(data.X, data.y).tree_.node_count}"
        calls = [("predict", [data.X]), ("predict", [data.X[:1000]]), ("fit", [data.X, data.y])]
        for method, arguments in calls:
            field = {model: partial(getattr(model, method), *arguments) for model in (ours, theirs)}
            times, n = race(field, options.repeats), len(arguments[0])
            row(data.name, f"{n:,}", method, nodes, rate(n, times[ours]), spread(times[theirs] / times[ours]))


def threads(options):
    table(
        "`predict` on two threads over one",
        "Default settings but for `n_jobs`.",
        *["input", "rows", "one thread, 1,000 rows/s", "two over one"],
    )
    for data in inputs.numeric(options.rows(1_000_000)), inputs.numeric(options.rows(20_000), 1000):
        models = [Ours(data, n_jobs=jobs).new().fit(data.X, data.y) for jobs in (1, 2)]
        assert np.array_equal(*(model.predict_proba(data.X) for model in models))
        one, two = race({model: partial(model.predict, data.X) for model in models}, options.repeats).values()
        row(data.name, f"{len(data):,}", rate(len(data), one), spread(one / two))
