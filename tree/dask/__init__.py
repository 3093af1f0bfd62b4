"""Training a McDiarmid tree on a Dask cluster. `docs/dask.md` has the method and the guarantee.

This module only places work: `shards` and `tallies` are the workers' part, and `steps` is the driver's.
Every task is a pure function of the data and the seed, so Dask may repeat any of them.
"""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeVar

try:
    import distributed
except ImportError as error:
    raise ImportError("training on a cluster needs Dask: pip install 'mcdiarmid[dask]'") from error

from dask.base import compute, persist
from dask.delayed import delayed
from dask.system import CPU_COUNT

from ..learner import Learner
from . import counts, shards
from .driver import Driver, Step, require_counts
from .partitions import source_of

if TYPE_CHECKING:
    from ..estimators import McDiarmidTreeClassifier

__all__ = ["Step", "fit"]

FAN_IN = 8  # results that one task, or the driver, merges
M = TypeVar("M", "McDiarmidTreeClassifier", Learner)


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
    growth: float = 0.15,
    report: Callable[[Step], Any] | None = None,
) -> M:
    """Learn each row of `data` once, and return `model`. If this fails, the model is unchanged.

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
    learner = _draft(model, resume)
    source = source_of(data)
    columns = _columns(source.names, str(target), [ignore] if isinstance(ignore, str) else ignore)
    cluster = _cluster(client)
    entropy = (int(seed), learner.rows)  # a model that goes on must not meet the same keys again
    shuffle = partial(
        delayed(shards.shuffled), columns=columns, seed=entropy, skip_unlabelled=skip_unlabelled
    )
    decks = cluster.start([shuffle(part, index) for index, part in enumerate(source.partitions(columns))])
    if not decks:
        raise ValueError("data has no rows")
    found = _reduce(cluster, shards.witnesses, shards.witnesses, learner.schema, zip(decks))
    driver = Driver(learner, shards.witnesses(learner.schema, *found), classes)
    schema = cluster.share(learner.schema)
    encoded = cluster.start([delayed(shards.Shard)(deck, schema) for deck in decks])
    del decks  # a cluster frees each as soon as it is encoded

    def ask(order: bytes) -> Sequence[bytes]:
        return _reduce(cluster, counts.tally, counts.merge, order, cluster.groups(encoded))

    for step in driver.steps(ask, warm_up, growth):
        if report is not None:
            report(step)
    if isinstance(model, Learner):
        model.schema, model.store = learner.schema, learner.store
    else:
        model.learner_ = learner
    return model


def _check_options(seed: Any, warm_up: Any, growth: Any) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise ValueError(f"seed must be an integer of at least 0, not {seed!r}")
    if warm_up is not None and (not isinstance(warm_up, Integral) or int(warm_up) < 1):
        raise ValueError(f"warm_up must be None or an integer of at least 1, not {warm_up!r}")
    if not isinstance(growth, Real) or not 0 < float(growth) < math.inf:
        raise ValueError(f"growth must be a number above 0, not {growth!r}")


def _draft(model: Any, resume: bool) -> Learner:
    """A learner to work on, which replaces the model's own only if all goes well."""
    if isinstance(model, Learner):
        learner = model
    elif hasattr(model, "_continued"):
        learner = model._continued() if resume else Learner(model._settings(model.categorical))
    else:
        raise TypeError(f"model must be a McDiarmidTreeClassifier or a Learner, not {type(model).__name__}")
    require_counts(learner)
    return copy.deepcopy(learner)


def _columns(names: list[str], target: str, ignore: Iterable[Any]) -> list[str]:
    """The columns to learn from, and then the target."""
    left_out = dict.fromkeys(map(str, ignore), "ignore")
    if target in left_out:
        raise ValueError(f"ignore names the target, {target!r}")
    for name, argument in (left_out | {target: "target"}).items():
        if name not in names:
            raise ValueError(f"{argument} names the column {name!r}, but data has only {names!r:.200}")
    columns = [name for name in names if name != target and name not in left_out]
    if not columns:
        raise ValueError("data has no column to learn from besides the target")
    return [*columns, target]


class _Local:
    """Runs tasks in this process, on the scheduler that Dask is set to use."""

    def start(self, tasks: Sequence[Any]) -> Sequence[Any]:
        """Compute delayed tasks, and leave the results where they are."""
        return persist(*tasks)

    def share(self, value: Any) -> Any:
        """A value for many tasks to use."""
        return delayed(value, traverse=False, pure=False)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return delayed(function)(*arguments)

    def results(self, tasks: list[Any]) -> Sequence[Any]:
        return compute(*tasks)

    def groups(self, kept: Sequence[Any]) -> list[Sequence[Any]]:
        """Results of `start`, in one group for each thread."""
        return _dealt(kept, CPU_COUNT)


class _Remote(_Local):
    """Runs tasks on a cluster. Futures cost the driver far less time a step than graphs do."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def start(self, tasks: Sequence[Any]) -> Sequence[Any]:
        return self._client.compute(list(tasks))

    def share(self, value: Any) -> Any:
        return self.call(copy.copy, value)  # unlike a scattered value, this outlives any worker

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, pure=False)

    def results(self, tasks: list[Any]) -> Sequence[Any]:
        return self._client.gather(tasks)

    def groups(self, kept: Sequence[Any]) -> list[Sequence[Any]]:
        """Each group is on one worker. They are found anew for every step, since workers come and go."""
        with self._client.as_current():
            distributed.wait([future for future in kept if not future.done()])
        holders, threads = self._client.who_has(kept), self._client.nthreads()
        held: dict[Any, list[Any]] = {}
        for future in kept:  # one that has just been lost is alone, for Dask to place
            worker = min(holders.get(future.key) or [future.key], key=lambda name: len(held.get(name, ())))
            held.setdefault(worker, []).append(future)
        return [group for worker, own in held.items() for group in _dealt(own, threads.get(worker, 1))]


def _dealt(items: Sequence[Any], hands: int) -> list[Sequence[Any]]:
    return [items[first::hands] for first in range(min(hands, len(items)))]


def _cluster(client: Any) -> _Local:
    if client is None:
        try:
            client = distributed.get_client()
        except ValueError:
            return _Local()
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client must be a dask.distributed.Client or None, not {type(client).__name__}")
    return _Remote(client)


def _reduce(
    cluster: _Local, work: Any, merge: Any, common: Any, groups: Iterable[Sequence[Any]]
) -> Sequence[Any]:
    """`work(common, *group)` for each group, merged on the workers until few results are left."""
    common = cluster.share(common)
    tasks = [cluster.call(work, common, *group) for group in groups]
    while len(tasks) > FAN_IN:
        tasks = [cluster.call(merge, common, *tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
    return cluster.results(tasks)
