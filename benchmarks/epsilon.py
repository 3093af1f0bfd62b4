"""The time of each compiled epsilon over that of its formula typed by hand: `python benchmarks/epsilon.py`.

The typed formulas check no argument and do not round upward.
"""

import math
import platform
import timeit

import numba
import numpy as np
from mcdiarmid import bounds

ROOT = "sqrt(log(1 / delta) / (2 * n))"
TYPED = {
    "paper_gain": f"(6 * (classes * log2(e * n) + log2(2 * n)) + 2 * log2(classes)) * {ROOT}",
    "paper_gini": f"8 * {ROOT}",
    "sharp_gain": f"2 * (n * log2(n) - (n - 1) * log2(n - 1)) * {ROOT}",
    "sharp_gini": f"4 * (n - 1) / n * {ROOT}",
    "hoeffding_gain": f"log2(classes) * {ROOT}",
    "hoeffding_gini": ROOT,
}
ROUNDS = 25


def typed(name, library):
    names = {key: getattr(library, key) for key in ("e", "log", "log2", "sqrt")}
    return eval(f"lambda n, delta, classes: {TYPED[name]}", names)


def summing(epsilon):
    @numba.njit
    def total(sizes, delta, classes):
        result = 0.0
        for n in sizes:
            result += epsilon(n, delta, classes)
        return result

    return total


def ratio(ours, theirs, n, calls):
    """The best time of each, over alternating rounds, once both are seen to agree."""
    np.testing.assert_allclose(ours(n, 0.05, 3.0), theirs(n, 0.05, 3.0), rtol=1e-6)
    timers = [timeit.Timer("f(n, 0.05, 3.0)", globals={"f": f, "n": n}) for f in (ours, theirs)]
    best = np.min([[timer.timeit(calls) for timer in timers] for _ in range(ROUNDS)], axis=0)
    return best[0] / best[1]


def main():
    sizes = np.geomspace(2, 1e7, 100_000)
    columns = ["python", "numba loop", "numpy 1e3", "numpy 1e5"]
    print(f"{platform.machine()}, Python {platform.python_version()}, numba {numba.__version__}")
    print(" " * 16 + "".join(f"{column:>12}" for column in columns))
    for name, bound in bounds.BOUNDS.items():
        ratios = [
            ratio(bound.compile("python"), typed(name, math), 5000.0, 5000),
            ratio(summing(bound.compile("numba")), summing(numba.njit(typed(name, math))), sizes, 2),
            ratio(bound.compile("numpy"), typed(name, np), sizes[::100].copy(), 200),
            ratio(bound.compile("numpy"), typed(name, np), sizes, 3),
        ]
        print(f"{name:<16}" + "".join(f"{value:>12.2f}" for value in ratios))


if __name__ == "__main__":
    main()
