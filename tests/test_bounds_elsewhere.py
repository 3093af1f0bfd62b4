"""Our bounds inside River's Hoeffding tree, and the split test inside MOA's."""

import json
import os
import pickle
import random
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import pytest
from mcdiarmid import bounds
from mcdiarmid.bounds.certified import split_test
from mcdiarmid.bounds.decision import check_size

pytest.importorskip("river")

from mcdiarmid.tree.river_bound import BoundedHoeffdingTreeClassifier, with_bound
from river import checks
from river.tree import HoeffdingAdaptiveTreeClassifier, HoeffdingTreeClassifier

CRITERIA = pytest.mark.parametrize(
    ("criterion", "name"), [("gini", "sharp_gini"), ("info_gain", "sharp_gain")]
)


def tree(criterion, bound, **settings):
    usual = {"grace_period": 1, "delta": 0.05, "tau": 0, "leaf_prediction": "mc"}
    return with_bound(HoeffdingTreeClassifier(split_criterion=criterion, **usual | settings), bound)


def rows_until_split(model, row, limit=3000, w=1.0):
    before = model.n_branches or 0
    for i in range(limit):
        model.learn_one(*row(i), w=w)
        if model.n_branches > before:
            return i + 1
    return None


def copied(i):
    """The class is `signal`, and `noise` is independent of it after every fourth row."""
    return {"signal": "ab"[i % 2], "noise": "ab"[i // 2 % 2]}, i % 2


def expected_rows(name, delta=0.001):
    """Tests fall on every fourth row, where the gap is exactly the whole impurity."""
    needed = bounds.BOUNDS[name].min_samples(0.5 if name.endswith("gini") else 1, delta)
    return needed + -needed % 4


@CRITERIA
def test_the_root_splits_when_the_bound_says(criterion, name):
    assert rows_until_split(tree(criterion, name, delta=0.001, grace_period=4), copied) == expected_rows(name)


@CRITERIA
def test_inherited_weight_is_not_counted(criterion, name):
    model = tree(criterion, name, delta=0.001, grace_period=4)
    assert rows_until_split(model, lambda i: ({"first": "ab"[i % 2]}, i % 4 // 2 if i % 2 else 2))
    assert model._root.children[1].total_weight > 20

    def below(i):
        x, y = copied(i)
        return x | {"first": "b"}, y

    assert rows_until_split(model, below) == expected_rows(name)


@CRITERIA
def test_rows_without_the_attributes_are_not_counted(criterion, name):
    model = tree(criterion, name, delta=0.001, grace_period=4)
    for i in range(1000):
        model.learn_one({}, i % 2) if i % 4 else model.learn_one({"other": None}, i % 2)
        model._root.activate()
    assert rows_until_split(model, copied) == expected_rows(name)


def test_a_heavy_example_counts_once():
    model = tree("gini", "sharp_gini", delta=0.001, grace_period=40)
    assert rows_until_split(model, copied, w=10) == expected_rows("sharp_gini")


def test_one_dominant_example_is_no_tie():
    model = tree("gini", "sharp_gini", tau=0.5)
    model.learn_one(*copied(0), w=50)
    model.learn_one(*copied(1))
    assert model.n_nodes == 1


@CRITERIA
@pytest.mark.parametrize("preprune", [True, False])
def test_a_lone_attribute_must_beat_zero_gain(criterion, name, preprune):
    def noise(i):
        return {"noise": "ab"[i // 2 % 2]}, i % 2

    def signal(i):
        return {"signal": "ab"[i % 2]}, i % 2

    settings = {"delta": 0.001, "grace_period": 4, "merit_preprune": preprune}
    settings["nominal_attributes"] = ["noise"]
    assert rows_until_split(HoeffdingTreeClassifier(split_criterion=criterion, **settings), noise) == 4
    assert rows_until_split(tree(criterion, name, **settings), noise, limit=500) is None
    assert rows_until_split(tree(criterion, name, **settings), lambda i: ({"same": "a"}, i % 2), 50) is None
    assert rows_until_split(tree(criterion, name, **settings), signal) == expected_rows(name)


def test_declared_classes_reach_the_bound():
    plain = HoeffdingTreeClassifier(delta=0.001, tau=0, grace_period=4)
    needed = bounds.hoeffding_gain.min_samples(1, 0.001, 256)
    assert (
        rows_until_split(with_bound(plain, "hoeffding_gain", n_classes=256), copied) == needed + -needed % 4
    )


def test_what_does_not_match_is_refused():
    for criterion, bound in [
        ("gini", "paper_gain"),
        ("info_gain", "sharp_gini"),
        ("hellinger", "sharp_gain"),
    ]:
        with pytest.raises(ValueError, match="split_criterion"):
            tree(criterion, bounds.BOUNDS[bound])
    with pytest.raises(ValueError, match="bound must be"):
        tree("gini", "sharp")
    with pytest.raises(TypeError, match="HoeffdingAdaptiveTreeClassifier"):
        with_bound(HoeffdingAdaptiveTreeClassifier(), "sharp_gain")
    trained = HoeffdingTreeClassifier()
    trained.learn_one({"x": 1.0}, 0)
    with pytest.raises(ValueError, match="already learned"):
        with_bound(trained, "sharp_gain")


def test_a_users_bound_survives_cloning_and_pickling_in_mid_stream():
    model = tree("gini", bounds.from_sensitivity("mine", 3 / bounds.N, "gini"), grace_period=50).clone()
    rng = random.Random(0)
    stream = [{"u": rng.random(), "v": rng.random()} for _ in range(4000)]
    models = [model]
    for i, x in enumerate(stream):
        if i == 1000:
            models.append(pickle.loads(pickle.dumps(model)))
        for each in models:
            each.learn_one(x, x["u"] > 0.3 and x["v"] > 0.5)
    assert (model.bound.name, model.grace_period) == ("mine", 50)
    assert models[1].n_nodes == model.n_nodes >= 5


def test_rivers_own_checks():
    for settings in BoundedHoeffdingTreeClassifier._unit_test_params():
        checks.check_estimator(BoundedHoeffdingTreeClassifier(**settings))


DRIVER = """
import com.yahoo.labs.samoa.instances.*;
import java.util.*;
import moa.classifiers.trees.HoeffdingTree;

public class Driver {
    // The rows learned at each split. `first` and `second` settle the class, or else it is a coin.
    static void learn(HoeffdingTree tree, boolean noise, int rows, double weight) {
        List<Attribute> columns = new ArrayList<>(List.of(new Attribute("first", List.of("a", "b"))));
        for (String name : "second u v".split(" ")) columns.add(new Attribute(name));
        columns.add(new Attribute("class", List.of("0", "1", "2")));
        InstancesHeader header = new InstancesHeader(new Instances("rows", columns, 0));
        header.setClassIndex(4);
        tree.setModelContext(header);
        tree.prepareForUse();
        Random random = new Random(rows);
        List<Integer> splits = new ArrayList<>();
        for (int i = 0; i < rows; i++) {
            double[] values = {i % 2, i / 2 % 2, 0, 0, i % 2 == 0 ? 2 : i / 2 % 2};
            if (noise) {
                values[2] = random.nextDouble();
                values[3] = i % 7 == 0 ? Double.NaN : random.nextGaussian();
                values[4] = random.nextInt(2);
            }
            Instance row = new DenseInstance(weight, values);
            row.setDataset(header);
            int before = tree.getNodeCount();
            tree.trainOnInstance(row);
            if (i > 0 && tree.getNodeCount() > before) splits.add(i + 1);
        }
        System.out.println(splits);
    }

    public static void main(String[] unused) {
        learn(new CertifiedTree(), false, 2000, 1);
        learn(new CertifiedTree(), false, 2000, 50);
        learn(new HoeffdingTree(), true, 30000, 1);
        for (int i = 0; i < 5; i++) learn(new CertifiedTree(), true, 30000 + i, 1);
    }
}
"""


def first_pass(shares, round_, candidates):
    """The size of the first check that a table with these shares of the rows passes."""
    for check, n in enumerate(map(check_size, range(20))):
        if split_test([n * share for share in shares], 3, round_, check, candidates, 0.01):
            return n


def test_the_manuals_moa_tree_splits_when_the_test_says_and_not_on_noise(tmp_path):
    installed = [file for each in metadata.distributions(name="capymoa") for file in each.files]
    jars = [str(file.locate()) for file in installed if file.name == "moa.jar"]
    if not (jars and shutil.which("javac")):
        pytest.skip("needs javac, and MOA's jar from `pip install --no-deps capymoa`")
    recipe = Path(__file__).parents[1] / "docs" / "CertifiedTree.java"
    files = {
        "CertifiedTree.java": recipe.read_text(encoding="utf-8"),
        "McDiarmid.java": split_test.source("java"),
        "Driver.java": DRIVER,
    }
    for name, code in files.items():
        (tmp_path / name).write_text(code, encoding="utf-8")
    path = os.pathsep.join([jars[0], "."])
    subprocess.run(["javac", "-proc:none", "-cp", path, *files], cwd=tmp_path, check=True)
    printed = subprocess.check_output(["java", "-cp", path, "Driver"], cwd=tmp_path, text=True)
    signal, heavy, unmodified, *noise = map(json.loads, printed.splitlines())
    root = 32 + first_pass([0, 0, 0.5, 0.25, 0.25, 0], round_=0, candidates=6)
    child = 32 + first_pass([0.5, 0, 0, 0, 0.5, 0], round_=2, candidates=5)  # its sibling began first
    assert signal == heavy == [root, root + 2 * child]  # the child gets every other row
    assert unmodified and noise == [[]] * 5
