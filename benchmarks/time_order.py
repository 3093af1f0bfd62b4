"""Rows whose order matters: real streams, dependent noise, changing concepts and sorted tables."""

import time
from functools import partial

import inputs
import numpy as np
import processes
from contestants import Moa, Ours
from report import race, rate, row, spread, table

DELAY = 100  # rows
CLASSES = 2, 2, 2, 5, 5, 40  # in successive runs
FIELD = {
    "ours": Ours,
    'ours, `leaves="recent"`': partial(Ours, leaves="recent"),
    **{name: partial(Moa, learner=name) for name in ("HAT", "ARF", "SRP")},
}
PEERS = "HAT is MOA's HoeffdingAdaptiveTree"


def real_streams(options):
    table(
        "Accuracy (%) on streams in time order, with labels at once / late",
        f"Late means that each block of {DELAY} rows is predicted and then learned. Every row counts. "
        f"{PEERS}; ARF and SRP are its AdaptiveRandomForest and StreamingRandomPatches, of 10 trees.",
        *["stream", "rows", *FIELD, "last label", "majority", "our nodes", "our alarms"],
    )
    results, speeds = [], []
    for data in inputs.real_streams(options.streams, options.rows(100_000)):
        field = {name: contestant(data) for name, contestant in FIELD.items()}
        times = race({name: field[name].prequential for name in ("ours", "HAT")}, options.repeats)
        runs = {name: _at_once_and_late(contestant) for name, contestant in field.items()}
        speeds.append((data.name, len(data), times["ours"], times["HAT"], runs["ARF"][1]))
        predictions = [*(found for found, _ in runs.values()), *_baselines(data.codes)]
        results.append(100 * np.mean(np.array(predictions) == data.codes, axis=-1))
        model = field["ours"].train()
        row(data.name, f"{len(data):,}", *_pairs(results[-1]), model.n_nodes_, len(model.changes()))
    row("**mean**", "", *_pairs(np.mean(results, axis=0)), "", "")

    table(
        "Test-then-train speed on those streams",
        "`prequential` with default settings, from a pandas frame. ARF is timed once.",
        *["stream", "ours, 1,000 rows/s", "HAT", "ARF", "over HAT", "over ARF"],
    )
    ratios = []
    for name, rows, ours, hat, arf in speeds:
        ratios.append([hat / ours, arf / ours])
        row(name, rate(rows, ours), rate(rows, hat), f"{rows / arf / 1e3:.1f}", *map(spread, ratios[-1]))
    row("**geometric mean**", "", "", "", *map(spread, np.exp(np.log(ratios).mean(axis=0))))


def _pairs(scores):
    return [f"{at_once:.1f} / {late:.1f}" for at_once, late in scores]


def _at_once_and_late(contestant):
    """Both kinds of prediction from one pass, and the seconds that test-then-train took."""
    rows, model, spent = len(contestant.data), contestant.new(), 0.0
    at_once, late = found = np.full((2, rows), -1)
    for start in range(0, rows, DELAY):
        stop = min(start + DELAY, rows)
        if start:
            late[start:stop] = contestant.predict(model, start, stop, False)
        began = time.perf_counter()
        at_once[start:stop] = contestant.predict(model, start, stop, True)
        spent += time.perf_counter() - began
    at_once[0] = -1  # nothing is known yet
    return found, spent


def _baselines(codes):
    """The latest label that is known, and the commonest, each at once and late."""
    majority = np.eye(codes.max() + 1, dtype=np.int32)[codes].cumsum(axis=0).argmax(axis=1)
    rows = np.arange(len(codes))
    known = np.array([rows, rows // DELAY * DELAY])
    return [np.append(-1, after)[known] for after in (codes, majority)]


def dependent_noise(options):
    rows, runs = options.rows(100_000), 2 * len(CLASSES)
    table(
        "Trees on noise that depends on its past",
        f"A simulation with default settings: {rows:,} rows whose columns say nothing about their labels, of "
        f"{min(CLASSES)} to {max(CLASSES)} classes. The right answer is never to split. An alarm is "
        "allowed, as these rows are not i.i.d. MOA's trees get the first run.",
        *["noise", "runs", "ours: never split", "with an alarm", "MOA HT nodes", "MOA HAT nodes"],
    )
    everyone = []
    for kind, (name, draw) in enumerate(processes.NOISE.items()):
        models, peers = [], []
        for seed in range(runs):
            data = inputs.Data(
                name, *draw(np.random.default_rng([kind, seed]), rows, CLASSES[seed % len(CLASSES)])
            )
            models.append(Ours(data).train())
            peers = peers or [Moa(data, learner).nodes() for learner in ("HoeffdingTree", "HAT")]
        everyone += _noise_row(name, models, *peers)
    for name, models in _in_wrappers(options.rows(10_000)).items():
        everyone += _noise_row(f"inside River's {name}", models, "-", "-")
    _noise_row("**all**", everyone, "", "")


def _noise_row(name, models, *peers):
    unsplit = sum(model.learner_.store.head["created"] == 1 for model in models)  # replaced nodes count too
    row(name, len(models), int(unsplit), sum(bool(model.changes()) for model in models), *peers)
    return models


def _in_wrappers(rows):
    """Our trees in wrappers that repeat rows, on independent noise with a rare class. A tree is a run."""
    from mcdiarmid.tree.river import McDiarmidTreeClassifier as new
    from river import ensemble, imblearn

    bagging = ensemble.LeveragingBaggingClassifier(new(), n_models=6, seed=0)
    patches = ensemble.SRPClassifier(new(), n_models=6, seed=0)
    samplers = [imblearn.RandomOverSampler(new(), {0: 0.5, 1: 0.5}, seed=seed) for seed in range(6)]
    for seed, model in enumerate([bagging, patches, *samplers]):
        rng = np.random.default_rng(seed)
        for x, chance in zip(rng.random((rows, processes.COLUMNS)).tolist(), rng.random(rows), strict=True):
            model.learn_one(dict(enumerate(x)), int(chance < 0.1))
    return {
        f"LeveragingBagging, {rows:,} rows": list(bagging),
        f"SRP, {rows:,} rows": [member.model for member in patches],
        f"RandomOverSampler, {rows:,} rows": [sampler.classifier for sampler in samplers],
    }


def drift(options):
    period, changes = options.rows(150_000), 3
    first, last = period // 30, period // 6
    field = {"ours": Ours, "ours, `adapt=False`": partial(Ours, adapt=False), "HAT": FIELD["HAT"]}
    table(
        f"A new concept every {period:,} rows",
        f"A simulation. Test-then-train accuracy on rows {first:,} to {last:,} after a change, in points "
        "behind a new tree of ours that started at the change / nodes after those rows, over that tree's. "
        f"Means of {changes} changes. {PEERS}.",
        *["concept", "a new tree's accuracy (%)", *field],
    )
    results = []
    for name, concept in processes.CONCEPTS.items():
        parts = [concept(i, period if i < changes else last) for i in range(changes + 1)]
        X, y = map(np.concatenate, zip(*parts, strict=True))
        data, starts = inputs.Data(name, X, y, X.dtype == np.uint8), range(period, len(y), period)
        new = np.concatenate([_after(Ours(data), start, [start], first, last) for start in starts])
        found = [_after(contestant(data), 0, starts, first, last) for contestant in field.values()]
        gaps = [[np.mean(new[:, 0] - each[:, 0]), np.mean(each[:, 1] / new[:, 1])] for each in found]
        results.append(gaps)
        row(name, new[:, 0].mean(), *_gaps(gaps))
    row("**mean**", "", *_gaps(np.mean(results, axis=0)))


def _gaps(gaps):
    return [f"{behind:.1f} / {size:.1f}x" for behind, size in gaps]


def _after(contestant, at, changes, first, last):
    """For a model that starts at a row: its accuracy and its size after each change."""
    model, found = contestant.new(), []
    for change in changes:
        right = (
            contestant.predict(model, at, change + last, True) == contestant.data.codes[at : change + last]
        )
        at = change + last
        found.append([100 * right[first - last :].mean(), contestant.size(model)])
    return np.array(found)


def sorted_tables(options):
    table(
        "Accuracy (%) after learning a sorted table",
        "80% of each shuffled file goes through `partial_fit`, as it is, sorted by class, or sorted by its "
        f"first numeric column. The score is on the other 20%. {PEERS}.",
        *["set", "shuffled", "by class", "by column", "HAT, by class", "HAT, by column", "majority class"],
    )
    results = []
    for data in inputs.real_sets(options.data, options.rows(100_000)):
        rows = len(data) * 4 // 5
        column = next(iter(data.X.select_dtypes("number")), data.X.columns[0])
        tables = [
            data.take([*keys[:rows].sort_values(kind="stable").index, *range(rows, len(data))])
            for keys in (data.y, data.X[column])
        ]
        predictions = [Ours(each).holdout(rows) for each in (data, *tables)]
        predictions += [FIELD["HAT"](each).holdout(rows) for each in tables]
        predictions.append(np.bincount(data.codes[:rows]).argmax())
        results.append([100 * np.mean(found == data.codes[rows:]) for found in predictions])
        row(data.name, *results[-1])
    row("**mean**", *np.mean(results, axis=0))
