"""Both adapters keep River's contract, and work inside its tools."""

import random

import pytest
from mcdiarmid.tree.river import DTFSClassifier, McDiarmidTreeClassifier
from river import checks, compose, datasets, drift, evaluate, metrics, preprocessing

KINDS = [McDiarmidTreeClassifier, DTFSClassifier]
MODELS = [kind(**parameters) for kind in KINDS for parameters in kind._unit_test_params()]


@pytest.mark.parametrize("model", MODELS, ids=["mcdiarmid", "mcdiarmid early", "dtfs", "dtfs early"])
def test_the_checks_of_river(model):
    random.seed(0)
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize("model", MODELS[1::2])
def test_the_early_configurations_split_within_those_checks(model):
    model = model.clone()
    for x, y in datasets.Phishing().take(60):
        model.learn_one(x, y)
    assert model.n_nodes_ > 1


@pytest.mark.parametrize("kind", KINDS)
def test_progressive_validation_of_a_pipeline(kind):
    model = compose.Discard("is_popular") | preprocessing.StandardScaler() | kind()
    assert evaluate.progressive_val_score(datasets.Phishing(), model, metrics.ROCAUC()).get() > 0.8


@pytest.mark.parametrize("kind", KINDS)
def test_drift_retraining_recovers_from_a_reversal(kind):
    rng = random.Random(0)
    records = [{"colour": rng.choice(["red", "green"]), "size": rng.random()} for _ in range(4000)]
    stream = [
        (x, (x["colour"] == "red") ^ (i >= 3000) ^ (rng.random() < 0.05)) for i, x in enumerate(records)
    ]
    wrapper = drift.DriftRetrainingClassifier(first := kind(), train_in_background=False)
    assert evaluate.progressive_val_score(stream, wrapper, metrics.Accuracy()).get() > 0.85
    assert wrapper.model is not first
    assert wrapper.predict_one({"colour": "green", "size": 0.5}) is True
