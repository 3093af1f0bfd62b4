"""How much `certify` shows, and what it costs: `python benchmarks/certify.py FOLDER`, of CSV files."""

import sys
from pathlib import Path

import inputs
import numpy as np
from mcdiarmid.tree import McDiarmidTreeClassifier
from report import row, seconds, table

GAPS = 0.05, 0.01


def halves(data):
    half = len(data) // 2
    return (data.X[:half], data.y[:half]), (data.X[half:], data.y[half:])


def certified(first, second):
    """The results, and the least of three times to certify over the least of three to learn."""
    models = [McDiarmidTreeClassifier() for _ in range(4)]
    learning = [seconds(lambda model=model: model.fit(*first)) for model in models]
    certifying = [seconds(lambda model=model: model.certify(*second)) for model in models]
    return models[0].qualities(), min(certifying[1:]) / min(learning[1:])


def splits_with_tolerance(X, y):
    """With declared classes, and without."""
    models = (McDiarmidTreeClassifier(tolerance=GAPS[0]) for _ in range(2))
    return [
        len(m.partial_fit(X, y, c).certificates()) for m, c in zip(models, (y.unique(), None), strict=True)
    ]


def real_files(folder):
    table(
        "Splits shown to be near the best",
        "Half of the shuffled rows are learned, and half certify. Traffic is the rows counted at each split. "
        f"The last two columns count the splits of `tolerance={GAPS[0]}`, which learns both halves.",
        *["set", "splits", *(f"within {gap}" for gap in GAPS), *(f"traffic within {gap}, %" for gap in GAPS)],
        *["proved not the best", "time / learning", "tolerance", "... classes not declared"],
    )
    results, pooled = [], []
    for data in inputs.real_sets(folder, None):
        found, cost = certified(*halves(data))
        n, near = np.array([q.n for q in found]), np.array([[q.shortfall] for q in found]) <= GAPS
        counts = [len(found), *near.sum(axis=0), *(100 * n @ near / n.sum()), sum(q.beaten for q in found)]
        results.append([*counts, cost, *splits_with_tolerance(data.X, data.y)])
        pooled.append([n.sum(), *n @ near])
        row(data.name, *(f"{x:.3g}" for x in results[-1]))
    row("**mean**", *(f"{x:.3g}" for x in np.mean(results, axis=0)))
    total, *within = np.sum(pooled, axis=0)
    print("\nOf all the sets' traffic together:", ", ".join(f"{x / total:.1%}" for x in within))


def long_streams():
    table(
        "The cost of certifying",
        "A million rows each to learn and to certify.",
        "rows",
        "splits",
        "time / learning",
    )
    for make in inputs.numeric, inputs.mixed, inputs.many_classes:
        found, cost = certified(*halves(data := make(2_000_000)))
        row(data.name, len(found), cost)


if __name__ == "__main__":
    real_files(Path(sys.argv[1]))
    long_streams()
