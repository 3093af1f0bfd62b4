"""The exported split test: it decides as the core does, in every language, and links anywhere."""

import ast
import math
import subprocess
import sys
from functools import cache
from pathlib import Path

import exported
import numpy as np
import pytest
from mcdiarmid import bounds
from mcdiarmid.bounds.certified import split_test
from mcdiarmid.bounds.translation import Procedure
from mcdiarmid.proofs_check import exact
from streams import awkward, learned

NAN, INF, DELTA = math.nan, math.inf, 0.01
TEST, STATISTIC, THRESHOLD, SIZE = range(4)
CALLS = [
    "mcdiarmid_split_test(TABLE, a[1], a[2], a[3], a[4])",
    "mcdiarmid_split_statistic(TABLE)",
    "mcdiarmid_split_threshold(TABLE, a[1], a[2], a[3], a[4])",
    "mcdiarmid_check_size(a[1])",
]


def candidates(spending):
    """One over a candidate's share, as the core's columns differ in theirs."""
    return float(
        1 / exact.candidate_share(spending.columns, spending.family, spending.slots, spending.subset)
    )


def agreement(table, indices, statistic, threshold):
    """The core's two numbers, and its decision at the deltas on either side of the one that turns it."""
    cells = np.ravel(table).tolist()
    yield [STATISTIC, *indices, DELTA, *cells], statistic
    yield [THRESHOLD, *indices, DELTA, *cells], threshold
    for lead in (-1e-6, 1e-6):
        if 1e-300 < (delta := DELTA * math.exp(threshold - statistic + lead)) < 1:
            yield [TEST, *indices, delta, *cells], lead > 0


def certificates():
    splits = learned(*awkward(20_000), delta=DELTA, adapt=False).certificates()
    assert len(splits) > 10 and {split.spending.family for split in splits} == {"ordered", "subsets"}
    assert any(0 in np.sum(split.counts, axis=0) for split in splits)  # a class that the leaf never saw
    for split in splits:
        indices = split.spending.round, split.spending.check, candidates(split.spending)
        yield [TEST, *indices, DELTA, *np.ravel(split.counts).tolist()], True
        yield [SIZE, split.spending.check], split.n
        yield from agreement(split.counts, indices, split.statistic, split.threshold)


def refusals(seed):
    """Each check that a root fails on its way to a split, on three flags of which one has a weak effect."""
    rng, classes = np.random.default_rng(seed), 2 + seed % 3
    y = rng.integers(classes, size=20_000)
    X = (rng.random((len(y), 3)) < 0.4 + np.outer(y == 0, [0, 0.15, 0])).astype(float)
    model, done, failed = learned(X[:33], y[:33], delta=DELTA, adapt=False), 33, []
    while not model.certificates():
        view = model.view()
        state, check = view.leaves[view.root], view.members["leaves.check"].item()
        model.learn(X[done : done + state.due - state.n], y[done : done + state.due - state.n])
        done += state.due - state.n
        if not model.certificates():
            (leaf,), rows = model.pending(), slice(done - state.due, done)
            table = [np.bincount(y[rows][X[rows, leaf.feature] == v], minlength=classes) for v in (0, 1)]
            failed.append((table, state.round, check, model.view().members["leaves.check"].item(), leaf))
    ways = candidates(model.certificates()[0].spending)
    for table, round_, check, following, leaf in failed:
        yield [TEST, round_, check, ways, DELTA, *np.ravel(table).tolist()], False
        yield [SIZE, check], leaf.n
        yield from agreement(table, (round_, following, ways), leaf.statistic, leaf.threshold)


def bad_arguments():
    good = [TEST, 0, 3, 10, DELTA, 900, 5, 0, 7, 800, 0]
    yield good, True
    for i in range(1, len(good)):
        for bad in [NAN, INF, -INF, -1, *{3: [0, 0.5, 1.5], 4: [0, 1, 2]}.get(i, [good[i] + 0.5])]:
            yield [*good[:i], bad, *good[i + 1 :]], False
    empty = [[], [0, 0, 0, 0], [900, 800, 0, 0], [0, 0, 900, 800]]
    one_class = [[900, 800], [900, 0, 800, 0], [0, 900, 0, 800]]
    for table in [*empty, *one_class, [1e16, 0, 0, 1e16], [1e308, 1e308, 0, 0, 1e308, 1e308]]:
        yield [*good[:5], *table], False
    for check in (NAN, INF, -1, 0.5, 1e9):
        yield [SIZE, check], INF


def schedule():
    size = 12
    for check in range(201):
        yield [SIZE, check], size
        size += max(8, size // 6)


@cache
def cases():
    near = [case for seed in range(12) for case in refusals(seed)]
    leads = [near[i][1] / near[i + 1][1] for i, (line, _) in enumerate(near) if line[0] == STATISTIC]
    assert sum(lead > 0.8 for lead in leads) >= 5  # the misses are near
    return [*certificates(), *near, *bad_arguments(), *schedule()]


@pytest.mark.parametrize("language", ["python", *exported.COMPILED])
def test_each_language_decides_as_the_core_and_passes_no_bad_argument(language, tmp_path):
    results = exported.run(language, split_test.source, CALLS, [line for line, _ in cases()], tmp_path)
    for (line, expected), result in zip(cases(), results, strict=True):
        assert result == pytest.approx(float(expected), abs=1e-7, rel=0), line


def test_the_package_decides_the_same_on_narrow_numbers():
    for (call, *arguments), expected in cases():
        if call == TEST and not any(cell > 2**24 for cell in arguments[4:]):
            table = np.array(arguments[4:], np.float32)
            assert split_test(table, len(table) // 2, *arguments[:4]) is expected


@pytest.mark.parametrize("table", [[[90, 0], [0, 90]], [90, 0, 0], [90, 0, 0, 90, 0]])
def test_a_table_of_the_wrong_shape_is_an_error(table):
    with pytest.raises(ValueError, match="flat"):
        split_test(table, 2, 0, 0, 1, DELTA)


@pytest.mark.parametrize(("compiler", "suffix"), [("cc -std=c99", "c"), ("c++ -std=c++17", "cpp")])
def test_exports_share_a_file_and_link_from_two(compiler, suffix, tmp_path):
    """In C++17, a function named beta lost to the standard library's."""
    exported.needs(compiler.split()[0])
    start = "#ifdef __cplusplus\n#include <cmath>\nusing namespace std;\n#endif\n"
    start += '#include "test.h"\n#include "more.h"\n#include "test.h"\n'
    files = {
        "test.h": split_test.source("c"),
        "more.h": bounds.source([bounds.certified.beta, bounds.certified.log_tail], "c"),
        f"a.{suffix}": start + "double other(void) { return mcdiarmid_beta(2, 10.0); }\n",
        f"b.{suffix}": start
        + """double other(void);
            int main(void) {
                return fabs(other() - 16.18) > 0.01 || mcdiarmid_split_test(0, 2, 0, 0, 1, 0.01);
            }\n""",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    build = f"{compiler} {exported.STRICT} a.{suffix} b.{suffix} -lm".split()
    subprocess.run(build, cwd=tmp_path, check=True)
    subprocess.run(["./a.out"], cwd=tmp_path, check=True)
    assert (
        "mcdiarmid: fast math"
        in subprocess.run([*build, "-ffast-math"], cwd=tmp_path, capture_output=True, text=True).stderr
    )


def test_two_functions_of_one_name_are_refused():
    with pytest.raises(ValueError, match="named 'is_count'"):
        bounds.source([split_test, bounds.from_sensitivity("is_count", 2 / bounds.N)], "c")


def swaps(a: float, b: float) -> float:
    """One at a time, these assignments would give b."""
    a, b = b, a
    return b


def halves(classes: int) -> float:
    """C would round this down."""
    return classes / 2


def chains(a: float) -> bool:
    """C would compare a truth with 1."""
    return 0 < a < 1


@pytest.mark.parametrize("function", [swaps, halves, chains])
def test_python_that_would_change_its_meaning_is_not_translated(function):
    with pytest.raises(NotImplementedError, match="cannot translate"):
        Procedure(function, formulas={}).source("c")


LIGHT = """
import sys

class Absent:
    def find_spec(self, name, path=None, target=None):
        if name.split(".")[0] not in {*sys.stdlib_module_names, "mcdiarmid", "sympy", "mpmath", "numpy"}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
from mcdiarmid import bounds
from mcdiarmid.bounds import *

mine = Bound.from_data(from_sensitivity("mine", 2 / N, "gini").to_data())
assert mine.min_samples(0.1, 0.05) == 600 and mine.epsilon([600], 0.05) < 0.1
assert certified.split_test([90, 0, 0, 90], 2, 0, 0, 1, 0.01)
for language in ("python", "c", "java", "rust"):
    assert "mcdiarmid_split_test" in source([mine, certified.split_test], language)
"""


def test_bounds_work_with_only_sympy_mpmath_and_numpy():
    subprocess.run([sys.executable, "-c", LIGHT], check=True)


def test_bounds_import_no_other_folder():
    for file in Path(bounds.__file__).parent.glob("*.py"):
        nodes = ast.walk(ast.parse(file.read_text("utf-8")))
        assert all(node.level < 2 for node in nodes if isinstance(node, ast.ImportFrom)), file
