"""The CPU time of learning with a user's measure, over that of Gini: `python benchmarks/measures.py`.

"copy" is Gini itself written as a user's measure, so it grows the same tree and shows the bare cost.
"""

import time

import numpy as np
from mcdiarmid import bounds
from mcdiarmid.bounds import Measure, N, p
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier

ROWS, REPEATS = 200_000, 5
MEASURES = {  # each with its constant
    "gini": (bounds.gini, bounds.sharp_gini.sensitivity),
    "copy": (Measure("copy", bounds.gini.term), bounds.sharp_gini.sensitivity),
    "tsallis3": (Measure("tsallis3", (p - p**3) / 2), 3 * (N - 1) / N**2),
    "tsallis1.5": (Measure("tsallis15", 2 * (p - p**1.5)), 6 / N),
}


def streams():
    rng = np.random.default_rng(0)
    X = rng.random((ROWS, 10))
    for name, classes, values in (
        ("numbers", 2, 0),
        ("numbers", 10, 0),
        ("flags", 2, 2),
        ("categories", 5, 8),
    ):
        y = (X[:, :3] @ [0.6, 0.3, 0.1] * classes).astype(int)
        y = np.where(rng.random(ROWS) < 0.1, rng.integers(classes, size=ROWS), y)
        columns = np.floor(X * values) if values else X
        yield f"{name}, {classes} classes", columns, y, "all" if values > 2 else None


def seconds(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def main():
    rules = {name: measure.bound(c) for name, (measure, c) in MEASURES.items()}
    print(f"{'':44}{'gini, ms':>10}" + "".join(f"{name:>12}" for name in [*MEASURES][1:]))
    for stream, X, y, categorical in streams():
        for learner, kind in ("tree", McDiarmidTreeClassifier), ("DTFS", DTFSClassifier):
            for own in False, True:
                models = [
                    kind(
                        criterion=m,
                        rule=rules[name] if own else "certified",
                        categorical=categorical,
                        shuffle=False,
                    )
                    for name, (m, _) in MEASURES.items()
                ]
                gini, *others = np.min([[seconds(m, X, y) for m in models] for _ in range(REPEATS)], axis=0)
                case = f"{stream}, {learner}, {'own bound' if own else 'certified'}"
                print(f"{case:44}{1000 * gini:10.0f}" + "".join(f"{each / gini:12.2f}" for each in others))


if __name__ == "__main__":
    main()
