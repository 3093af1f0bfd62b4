"""`fit`: check the arguments, and give the workers and the driver their parts."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeVar

try:
    import distributed
except ImportError as error:
    raise ImportError("training on a cluster needs Dask: pip install 'mcdiarmid[dask]'") from error

from dask.delayed import delayed

from ..data.errors import DataError
from ..learner import Learner
from .driver import Done, Driver, Step
from .loading import partitioned
from .messages import count_shards, merge_replies
from .scheduling import by_thread, client_for, map_reduce, shared, start
from .shards import Shard
from .shuffling import first_occurrences, shuffled

if TYPE_CHECKING:
    from ..estimators import McDiarmidTreeClassifier

M = TypeVar("M", "McDiarmidTreeClassifier", Learner)
GROWTH = 0.15


def fit(
    model: M,
    data: Any,
    target: Any,
    client: distributed.Client | None = None,
    seed: int = 0,
    *,
    classes: Any = None,
    ignore: Iterable[Any] = (),
    skip_unlabelled: bool = False,
    resume: bool = False,
    warm_up: int | None = None,
    growth: float = GROWTH,
    report: Callable[[Step], Any] | None = None,
) -> M:
    """Learn each row of `data` once, and return `model`. If this fails, the model is unchanged.

    If the labels in a partition depend on their past, it warns, and no split is certified.

    Parameters
    ----------
    model : McDiarmidTreeClassifier or Learner
        A classifier starts afresh unless `resume` is true. A Learner always goes on from where it is.
    data : Dask DataFrame or path
        The path is a Parquet file or a folder of them, which every worker can read. Rows may be in any order.
    target : str
        The column of labels. All others are learned from, except those in `ignore`.
    client : distributed.Client or None
        None leaves the choice to Dask: its current client, or else threads.
    seed : int
        With the data's partitions, it fixes the result. The workers do not affect it.
    classes : labels or None
        Every label that the data can hold. A new model with the certified rule and a tolerance takes
        those in the data by default.
    skip_unlabelled : bool
        Leave out rows with no label, which are otherwise an error.
    warm_up : int or None
        About how many rows the driver learns by itself first: 65,536 by default, or fewer if they are wide.
    growth : float
        The size of each later step, as a share of the rows learned before it.
    report : callable or None
        Called with a `Step` after each step.
    """
    _check_options(seed, warm_up, growth)
    learner = _working_copy(model, resume)
    for step in steps(learner, data, target, client, seed, classes, ignore, skip_unlabelled, warm_up, growth):
        if report is not None:
            report(step)
    learner.warn_if_dependent("use one machine, with shuffle=False or the command's --in-order")
    if isinstance(model, Learner):
        model.schema, model.store, model.notes = learner.schema, learner.store, learner.notes
    else:
        model.learner_ = learner
    return model


def steps(
    learner: Learner,
    data: Any,
    target: Any,
    client: distributed.Client | None,
    seed: int,
    classes: Any,
    ignore: Iterable[Any],
    skip_unlabelled: bool,
    warm_up: int | None = None,
    growth: float = GROWTH,
    done: Done = (0, 0),
) -> Iterator[Step]:
    """The work of `fit`, on the learner itself, which is whole between steps. `done` continues such a run."""
    if learner.settings.learner == "dtfs":
        raise ValueError("DTFS cannot train on a cluster: its leaves store examples, not counts that add up")
    columns, tables = partitioned(data, str(target), ignore)
    if not tables:
        raise DataError("data has no rows")
    client = client_for(client)
    entropy = (int(seed), learner.rows - done[0])  # a model that goes on must not meet the same keys again
    shuffle = partial(delayed(shuffled), columns=columns, seed=entropy, skip_unlabelled=skip_unlabelled)
    parts = start(client, [shuffle(table, index) for index, table in enumerate(tables)])
    found = map_reduce(client, first_occurrences, first_occurrences, learner.schema, zip(parts))
    driver = Driver(learner, first_occurrences(learner.schema, *found), classes)
    schema = shared(learner.schema)
    shards = start(client, [delayed(Shard)(part, schema) for part in parts])
    del parts  # a cluster frees each as soon as it is encoded

    def count(request: bytes) -> Sequence[bytes]:
        groups = by_thread(client, shards)  # anew for every step, since workers come and go
        return map_reduce(client, count_shards, merge_replies, request, groups)

    learner.notes["on_cluster"] = True
    yield from driver.steps(count, warm_up, growth, done)


def _check_options(seed: Any, warm_up: Any, growth: Any) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise ValueError(f"seed must be an integer of at least 0, not {seed!r}")
    if warm_up is not None and (not isinstance(warm_up, Integral) or int(warm_up) < 1):
        raise ValueError(f"warm_up must be None or an integer of at least 1, not {warm_up!r}")
    if not isinstance(growth, Real) or not 0 < float(growth) < math.inf:
        raise ValueError(f"growth must be a number above 0, not {growth!r}")


def _working_copy(model: Any, resume: bool) -> Learner:
    """A learner to work on, which replaces the model's own only if all goes well."""
    if isinstance(model, Learner):
        return copy.deepcopy(model)
    if not hasattr(model, "_continued"):
        raise TypeError(f"model must be a McDiarmidTreeClassifier or a Learner, not {type(model).__name__}")
    if resume and hasattr(model, "learner_"):
        with model._continued() as learner:
            pass  # which checks its settings. A copy makes a lock, and so cannot be made under this one
        return copy.deepcopy(learner)
    return Learner(model._settings(model.categorical))
