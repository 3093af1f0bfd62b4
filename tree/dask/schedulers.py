"""Where tasks run: in this process or on a cluster. Each task is pure, so Dask may repeat any of them."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import distributed
from dask.base import compute, persist
from dask.delayed import delayed
from dask.system import CPU_COUNT

FAN_IN = 8  # results that one task, or the driver, merges


class LocalScheduler:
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
        return _split(kept, CPU_COUNT)

    def reduce(self, work: Any, merge: Any, common: Any, groups: Iterable[Sequence[Any]]) -> Sequence[Any]:
        """`work(common, *group)` for each group, merged on the workers until few results are left."""
        common = self.share(common)
        tasks = [self.call(work, common, *group) for group in groups]
        while len(tasks) > FAN_IN:
            groups = [tasks[at : at + FAN_IN] for at in range(0, len(tasks), FAN_IN)]
            tasks = [self.call(merge, common, *group) for group in groups]
        return self.results(tasks)


class ClusterScheduler(LocalScheduler):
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
        return [group for worker, own in held.items() for group in _split(own, threads.get(worker, 1))]


def _split(items: Sequence[Any], count: int) -> list[Sequence[Any]]:
    return [items[first::count] for first in range(min(count, len(items)))]


def scheduler_for(client: Any) -> LocalScheduler:
    if client is None:
        try:
            client = distributed.get_client()
        except ValueError:
            return LocalScheduler()
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client must be a dask.distributed.Client or None, not {type(client).__name__}")
    return ClusterScheduler(client)
