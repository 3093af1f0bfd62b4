"""`verify --data`: putting a file's rows in the order in which a model's notes say that it learned them.

That order is one shuffle of the first rows, or none, and then the rest as they come. Nothing in the notes is
trusted: they can only choose among such orders, or stop the replay, which is never a pass.
"""

from typing import Any, NamedTuple

import numpy as np

from ..proofs_check.certificates import Verdict, verify
from ..proofs_check.replay import CannotReplay, from_first_release, require_replayable
from ..tree.learner import Learner
from .reading.columns import ReadOptions
from .training.history import tables_of
from .training.shuffle import permutation
from .whole_file import WholeFile, read_whole

_RECOUNTED = "The rows give the same counts, but its rivals, votes and alarms are unchecked"


class Shuffle(NamedTuple):
    """The model learned the first `learned` rows of a shuffle of `size`. Python's has no `spawn_key`."""

    seed: int | None = 0
    size: int = 0
    learned: int = 0
    spawn_key: Any = None

    def order(self) -> np.ndarray:
        if self.spawn_key is None:
            return np.random.default_rng(self.seed).permutation(self.size)[: self.learned]
        return permutation(self.size, self.seed, self.spawn_key)[: self.learned]


def replay(model: Learner, options: ReadOptions) -> Verdict:
    """The verdict on the model, given the file's rows. Raises CannotReplay if there can be none."""
    require_replayable(model)
    shuffle = _checked(model.notes.get("shuffle", {}), model)
    data = read_whole(options, model)
    if from_first_release(model):
        if not any(_verify(model, data, guess).ok for guess in [shuffle, *_guesses(model)]):
            raise CannotReplay(
                "is from release 0.1, which noted no order, and no likely one gives its counts"
            )
        raise CannotReplay(f"is from release 0.1, which learned otherwise. {_RECOUNTED}")
    verdict = _verify(model, data, shuffle)
    if verdict.ok and not verdict.relearned:
        raise CannotReplay(f"gained columns on the way. {_RECOUNTED}")
    return verdict


def _checked(note: Any, model: Learner) -> Shuffle:
    try:
        shuffle = Shuffle(**note)
        if shuffle.seed is None:
            raise CannotReplay("was shuffled without a whole-number seed")
        numbers = [shuffle.seed, shuffle.size, shuffle.learned, *(shuffle.spawn_key or ())]
        natural = all(type(n) is int and n >= 0 for n in numbers)
        if natural and shuffle.learned <= min(shuffle.size, model.rows):
            return shuffle
    except TypeError:
        pass
    raise CannotReplay("has a damaged note of its shuffle")


def _guesses(model: Learner) -> list[Shuffle]:
    """Release 0.1 noted a seed, but not which rows it had shuffled, if any."""
    estimator = model.notes.get("estimator")
    seeds = [(table.seed, table.spawn_key) for table in tables_of(model)[:1]]
    seeds += [(estimator.get("random_state"), None)] if isinstance(estimator, dict) else []
    return [Shuffle(seed, model.rows, model.rows, key) for seed, key in seeds if type(seed) is int]


def _verify(model: Learner, data: WholeFile, shuffle: Shuffle) -> Verdict:
    end = shuffle.size + model.rows - shuffle.learned
    if len(data.y) < end:
        raise ValueError(f"the model has learned from {end:,} rows, but the file has only {len(data.y):,}")
    order = shuffle.order()
    shuffled = np.sort(order)
    rows = np.concatenate([shuffled, np.arange(shuffle.size, end)])
    return verify(model, data.X.take(rows), data.y.take(rows), shuffled.searchsorted(order))
