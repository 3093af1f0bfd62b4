"""Trees that split by a user's measure."""

import dataclasses
import json
import pickle
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import sympy
from mcdiarmid import bounds
from mcdiarmid.bounds import Measure, N, p
from mcdiarmid.cli.main import main
from mcdiarmid.proofs_check import exact
from mcdiarmid.proofs_check.certificates import faults, verify
from mcdiarmid.proofs_check.reference.table1 import ReferenceTree
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier, load
from sklearn.base import clone
from streams import awkward, learned

CUBIC = Measure("tsallis3", (p - p**3) / 2)
ROOT = Measure("root", sympy.sqrt(p * (1 - p)))
ERROR = Measure("error", sympy.Min(p, 1 - p) / 2)
X, Y = awkward(6000)
MODELS = {
    "default": McDiarmidTreeClassifier(criterion=CUBIC),
    "root": McDiarmidTreeClassifier(criterion=ROOT),
    "own bound": McDiarmidTreeClassifier(CUBIC.bound(3 / N), criterion=CUBIC, delta=0.5),
    "corners": McDiarmidTreeClassifier(ERROR.bound(2 / N), criterion=ERROR, delta=0.5),
    "dtfs": DTFSClassifier(40, rule="certified", criterion=CUBIC),
    "dtfs, own bound": DTFSClassifier(40, rule=CUBIC.bound(3 / N), criterion=CUBIC, delta=0.5),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_model_saves_pickles_shows_and_verifies(model, tmp_path, capsys):
    model = clone(model).partial_fit(X[:3000], Y[:3000])
    model.save(path := tmp_path / "model", exact=True)
    for copy in load(path), pickle.loads(pickle.dumps(model)):
        copy.partial_fit(X[3000:], Y[3000:])
        verdict = verify(copy.learner_)
        assert copy.criterion == model.criterion and verdict.splits >= 2 and verdict.ok, verdict
    assert copy.certificates() == model.partial_fit(X[3000:], Y[3000:]).certificates()
    assert main(["verify", str(path)]) == main(["show", str(path)]) == 0
    assert f"criterion {model.criterion.name}," in capsys.readouterr().out


def test_the_checker_holds_a_certificate_to_its_measure():
    c = learned(X, Y, criterion=CUBIC).certificates()[0]
    assert "gain is" in faults(dataclasses.replace(c, criterion="gini"))[0]
    assert "no such promise" in faults(dataclasses.replace(c, criterion=ERROR))[0]


@pytest.mark.parametrize("learner", ["mcdiarmid", "dtfs"])
@pytest.mark.parametrize("built_in", [bounds.gini, bounds.entropy], ids=str)
def test_a_copy_of_a_built_in_measure_grows_its_tree(built_in, learner):
    own, theirs = (
        learned(X, Y, learner=learner, criterion=c).certificates()
        for c in (Measure("copy", built_in.term), built_in)
    )
    assert theirs[0].criterion == built_in.name
    assert [(c.row, c.feature, c.counts) for c in own] == [(c.row, c.feature, c.counts) for c in theirs]
    assert [c.gain for c in own] == pytest.approx([c.gain for c in theirs], abs=1e-13)


class EveryPartition(ReferenceTree):
    """Table 1 with no test skipped, as far as the first split."""

    def _gain(self, table):
        rows = np.array(table)
        sides = (
            rows[[*side]].sum(0) for j in range(1, len(rows)) for side in combinations(range(len(rows)), j)
        )
        return max(exact.gain([x.tolist(), (rows.sum(0) - x).tolist()], self.criterion) for x in sides)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("measure", [CUBIC, ROOT, ERROR], ids=str)
def test_skipping_tests_changes_no_decision(measure, classes):
    """The leaf is nearly pure for long, and then each example widens the gap as fast as it can."""
    rule = bounds.from_sensitivity("loose", 3 / N, measure)
    y = np.array([1] + [0] * 150 + [1 + j % (classes - 1) for j in range(120)])
    x = np.column_stack([np.minimum(y, 2) * (np.arange(len(y)) > 0), np.arange(len(y)) % 2])
    reference = EveryPartition(2, rule, measure, 0.3)
    split = next(filter(None, map(reference.learn, x.tolist(), y.tolist())))
    model = learned(x, y, criterion=measure, rule=rule, delta=0.3, categorical="all")
    assert model.certificates()[0].row == split.row > 151


def test_river_learns_the_same_tree():
    river = pytest.importorskip("mcdiarmid.tree.river")
    x = X[["flag", "number"]][:2000]
    for kind, settings in (river.McDiarmidTreeClassifier, {}), (river.DTFSClassifier, {"rule": "certified"}):
        model = kind(criterion=CUBIC, **settings).clone()
        for row, label in zip(x.to_dict("records"), Y.tolist(), strict=False):
            model.learn_one(row, label)
        batch = learned(x, Y[:2000], learner=model._kind, criterion=CUBIC)
        assert model.certificates() == batch.certificates() != []


def test_a_cluster_splits_by_the_measure():
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    from mcdiarmid.tree import dask as cluster

    frame = frames.from_pandas(X[["flag", "number"]].assign(label=Y), 3)
    with dask.config.set(scheduler="synchronous"):
        cluster.fit(model := McDiarmidTreeClassifier(criterion=CUBIC), frame, "label", warm_up=20)
    assert verify(model.learner_).ok and model.certificates()[-1].criterion == CUBIC


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": ERROR.bound(2 / N)}, "error_bound is a bound for criterion Measure"),
        ({"rule": bounds.from_sensitivity("mine", 2 / N)}, "names no criterion"),
        ({"criterion": CUBIC, "rule": bounds.sharp_gini}, "bound for criterion 'gini'"),
        ({"criterion": Measure("tsallis3", p - p**3), "rule": CUBIC.bound(3 / N)}, "bound for criterion"),
        ({"criterion": CUBIC, "rule": "sharp"}, r"measure\.bound"),
        ({"criterion": CUBIC, "learner": "dtfs", "rule": None}, "rule='certified'"),
        ({"criterion": CUBIC, "tolerance": 0.1}, "tolerance is proved for"),
        ({"criterion": ERROR}, "not shown to be strictly concave"),
        ({"criterion": CUBIC.term}, "or a bounds.Measure"),
        ({"rule": CUBIC}, "or a bounds.Bound"),
    ],
)
def test_what_cannot_be_honoured_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        learned(X, Y, **settings)


GINI, OFF_GRID = p * (1 - p), p - sympy.Rational(257, 512)
KINK = sympy.sqrt(sympy.expand(OFF_GRID**2))  # Abs, in disguise


@pytest.mark.parametrize(
    "term",
    [
        sympy.Min(GINI, 0.000062 + 0.9805 * p, 0.000062 + 0.9805 * (1 - p)),
        sympy.Min(GINI, 0.24999),
        GINI + 10 * sympy.Max(0, 0.001 - abs(OFF_GRID)),
        GINI + (KINK - (257 - 2 * p) / 512) / 10**4,
        GINI + GINI / (1 + 10**12 * OFF_GRID**2) / 10**4,
        GINI + GINI / OFF_GRID / 10**15,
        GINI - sympy.Rational(1, 10**30),
    ],
    ids=["straight piece", "cap", "spike", "hidden corner", "smooth spike", "pole", "below 0"],
)
def test_the_default_rule_refuses_a_flaw_between_the_shares_that_are_checked(term):
    measure = Measure("m", term)
    with pytest.raises(ValueError, match="not shown to be strictly concave"):
        learned(X, Y, criterion=measure)


def with_settings(source, target, **changes):
    members = dict(np.load(source))
    header = json.loads(members["header"].tobytes())
    header["settings"] |= changes
    members["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with target.open("wb") as file:
        np.savez(file, **members)
    return target


def test_a_file_cannot_smuggle_code_in_its_measure(tmp_path):
    learned(X[:500], Y[:500], criterion=CUBIC).save(tmp_path / "model")
    term = f"open({str(tmp_path / 'ran')!r}, 'w')"
    with pytest.raises(ValueError, match="not a known operation"):
        load(with_settings(tmp_path / "model", tmp_path / "bad", criterion={"name": "m", "term": term}))
    assert not (tmp_path / "ran").exists()


def test_a_released_model_whose_bound_names_no_criterion_opens(tmp_path, request):
    rule = bounds.from_sensitivity("mine", 6 / N).to_data()
    released = request.path.parent / "data" / "version1-default.mcd"
    assert load(with_settings(released, tmp_path / "model", rule=rule)).rule.criterion == "gini"


def test_a_default_fit_loads_no_sympy():
    code = "import sys, mcdiarmid.tree as t; t.McDiarmidTreeClassifier().fit([[0], [1]], [0, 1])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'sympy' not in sys.modules"], check=True)


def test_a_measure_needs_only_the_light_install():
    heavy = "'numba', 'scipy', 'sklearn', 'z3', 'pyarrow'"
    code = f"import sys; sys.modules.update(dict.fromkeys([{heavy}])); from mcdiarmid.bounds import *; "
    subprocess.run([sys.executable, "-c", code + "Measure('m', p - p**3).bound(6 / N)"], check=True)
