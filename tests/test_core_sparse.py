"""Columns that keep arriving, as in a bag of words."""

import pickle

import numpy as np
import pandas as pd
import pytest
from mcdiarmid.proofs_check.certificates import verify
from mcdiarmid.tree.river import DTFSClassifier, McDiarmidTreeClassifier


def documents(rows):
    """The telling keys come late, among several hundred others, so they are sparse."""
    rng = np.random.default_rng(0)
    for i in range(rows):
        y = int(rng.integers(3))
        x = {f"w{j}": int(rng.integers(1, 4)) for j in rng.integers(600, size=8)}
        x |= {f"t{j}": f"v{rng.integers(9)}" for j in rng.integers(20, size=1 + (i > 150))[1:]}
        if i > 150 and rng.random() < 0.8:
            x |= [{"spam": True}, {"length": rng.normal()}, {"length": 2 + rng.normal(), "tone": "calm"}][y]
        yield x, y


EXAMPLES = list(documents(1500))


def trained(model, examples):
    for x, y in examples:
        model.learn_one(x, y)
    return model


def test_sparse_columns_split_as_dense_ones_do():
    """Both models have every column from their second row on, but only one had them all in its first."""
    examples = [({key.replace("w", "a"): value for key, value in x.items()}, y) for x, y in EXAMPLES]
    absent = dict.fromkeys({key for x, _ in examples for key in x})
    first = dict.fromkeys(sorted(absent)[:3])
    sparse = trained(McDiarmidTreeClassifier(), [(first, 0), (absent, 0), *examples])
    dense = trained(McDiarmidTreeClassifier(), [(absent, 0), (absent, 0), *examples])
    assert (sparse.learner_.store.head.dense, dense.learner_.store.head.dense) == (256, len(absent))
    assert sparse.certificates() == dense.certificates()
    assert sparse.pending() == dense.pending()
    assert sparse.n_nodes_ > 3


@pytest.mark.parametrize("kind", [McDiarmidTreeClassifier, DTFSClassifier])
def test_dicts_frames_and_pickles_agree(kind):
    whole = trained(kind(), EXAMPLES)
    backwards = [(dict(reversed(x.items())), y) for x, y in EXAMPLES[:700]]
    parts = pickle.loads(pickle.dumps(trained(kind(), backwards)))
    frame = pd.DataFrame([x for x, _ in EXAMPLES[700:]])
    parts.learn_many(frame, pd.Series([y for _, y in EXAMPLES[700:]]))
    assert parts.to_text() == whole.to_text()
    one_by_one = [whole.predict_proba_one(x) for x, _ in EXAMPLES[700:]]
    assert parts.predict_proba_many(frame).to_dict("records") == one_by_one


def test_sparse_columns_are_learned():
    model = trained(McDiarmidTreeClassifier(), EXAMPLES)
    assert {"spam", "tone"} <= {c.feature for c in model.certificates()}
    assert verify(model.learner_).ok
    leaf = trained(McDiarmidTreeClassifier(delta=1e-300), EXAMPLES[:400])
    assert leaf.n_nodes_ == 1
    assert [leaf.predict_one(x) for x in ({"spam": True}, {"tone": "calm"})] == [0, 2]
