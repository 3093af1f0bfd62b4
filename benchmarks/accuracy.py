"""How well the McDiarmid tree learns: on real files, on pure noise, and on the paper's concepts."""

from functools import partial

import inputs
import numpy as np
from contestants import Moa, Ours, River
from mcdiarmid import tree
from mcdiarmid.paper_examples.concepts import CONCEPTS, Concept
from report import row, table

FIELD = {"ours": Ours, "River HT": River, "MOA HT": Moa, "MOA EFDT": partial(Moa, learner="EFDT")}
LEAST_PROBABILITY = 1e-6  # the peers often give the true class 0, which would make their loss infinite


def real_files(options, leaves):
    table(
        f"Test-then-train accuracy (%) / log loss, {leaves} leaves",
        "Rows are shuffled and every one counts; settings are each library's defaults. Log loss is in "
        f"nats, with probabilities raised to {LEAST_PROBABILITY:g}.",
        *["set", *FIELD, "majority class", "our accuracy less the best peer's"],
    )
    results = []
    for data in inputs.real_sets(options.data, options.rows(100_000)):
        results.append([_score(contestant(data, leaves=leaves)) for contestant in FIELD.values()])
        shares = np.bincount(data.codes) / len(data)
        results[-1].append((100 * shares.max(), -shares @ np.log(shares)))
        _scores_row(data.name, results[-1])
    _scores_row("**mean**", np.mean(results, axis=0))


def _score(contestant):
    truth = contestant.data.codes
    predictions, probabilities = contestant.scores()
    given = np.maximum(probabilities[np.arange(len(truth)), truth], LEAST_PROBABILITY)
    return 100 * np.mean(predictions == truth), -np.log(given).mean()


def _scores_row(name, scores):
    ours, *peers, _ = (accuracy for accuracy, _ in scores)
    row(name, *(f"{accuracy:.2f} / {loss:.3f}" for accuracy, loss in scores), f"{ours - max(peers):+.2f}")


def noise(options):
    rows = options.rows(200_000)
    table(
        "Nodes grown on pure noise",
        f"{rows:,} rows of 10 uniform attributes and a fair coin, default settings. The right answer is 1.",
        *["learner", "runs", "runs with one node", "median nodes", "most nodes"],
    )
    for name, contestant in FIELD.items():
        runs = 300 if contestant is Ours else options.repeats
        nodes = np.array([contestant(inputs.noise(rows, seed)).nodes() for seed in range(runs)])
        row(name, runs, np.sum(nodes == 1), f"{np.median(nodes):g}", nodes.max())


def concepts(options):
    published = {"delta": 1e-7, "tolerance": 0.05}
    runs = [
        ("certified", {}, 100_000),
        ("hoeffding", published, 200_000),
        ("paper", published, 10_000_000),
        ("certified", {"tolerance": 0.05}, 100_000),
        ("paper", published, 1_000_000),
    ]
    table(
        "The paper's concepts, majority leaves",
        f"Accuracy (%) on 100,000 fresh examples of each of {CONCEPTS} concepts.",
        *["learner", "examples learned", "mean", "least", "greatest"],
    )
    for rule, settings, rows in runs:
        new = partial(tree.McDiarmidTreeClassifier, rule=rule, leaves="majority", **settings)
        name = ", ".join([rule, *(f"{key}={value:g}" for key, value in settings.items())])
        _concepts_row(name, options.rows(rows), partial(_streamed, new))
    for learner in ("HoeffdingTree", "EFDT"):
        _concepts_row(f"MOA {learner}", options.rows(100_000), partial(_by_moa, learner))


def _concepts_row(name, rows, predict):
    scores = []
    for concept in map(Concept, range(CONCEPTS)):
        X, y = concept.sample(100_000, start=rows)
        scores.append(100 * np.mean(predict(concept, rows, X) == y))
    row(name, f"{rows:,}", np.mean(scores), min(scores), max(scores))


def _streamed(new, concept, rows, X):
    model = new()
    for batch in concept.stream(rows):
        model.partial_fit(*batch, classes=[0, 1])
    return model.predict(X)


def _by_moa(learner, concept, rows, X):
    """The test rows follow the training rows in the concept's stream."""
    data = inputs.Data("concept", *concept.sample(rows + len(X)), binary=True)
    return Moa(data, learner, "majority").holdout(rows)
