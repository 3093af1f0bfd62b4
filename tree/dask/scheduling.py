"""Running tasks on a client's cluster or, with no client, in this process.

Each task is pure, so Dask may repeat any of them.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import distributed
from dask.base import compute, persist
from dask.delayed import delayed
from dask.system import CPU_COUNT

Client = distributed.Client | None
FAN_IN = 8  # results that one task, or the driver, merges


def client_for(client: Any) -> Client:
    """The client that was given, or else Dask's current one, if there is one."""
    if client is None:
        try:
            return distributed.get_client()
        except ValueError:
            return None
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client must be a dask.distributed.Client or None, not {type(client).__name__}")
    return client


def start(client: Client, tasks: list[Any]) -> Any:
    """Compute delayed tasks, and leave the results where they are."""
    return client.compute(tasks) if client else persist(*tasks)


def shared(value: Any) -> Any:
    """A value for many tasks to use. Unlike a scattered one, it outlives any worker."""
    return delayed(value, traverse=False, pure=False)


def map_reduce(
    client: Client, work: Any, merge: Any, common: Any, groups: Iterable[Sequence[Any]]
) -> Sequence[Any]:
    """`work(common, *group)` for each group, merged on the workers until few results are left."""
    common = shared(common)
    tasks = [delayed(work)(common, *group) for group in groups]
    while len(tasks) > FAN_IN:
        tasks = [delayed(merge)(common, *tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
    return compute(*tasks, scheduler=client)


def by_thread(client: Client, started: Sequence[Any]) -> list[Sequence[Any]]:
    """Results of `start`, in one group for each thread of the worker that holds them now."""
    if client is None:
        return _split(started, CPU_COUNT)
    with client.as_current():
        distributed.wait([future for future in started if not future.done()])
    holders: Any = client.who_has(started)
    threads: Any = client.nthreads()
    held: dict[Any, list[Any]] = {}
    for future in started:  # one that has just been lost is alone, for Dask to place
        worker = min(holders.get(future.key) or [future.key], key=lambda name: len(held.get(name, ())))
        held.setdefault(worker, []).append(future)
    return [group for worker, own in held.items() for group in _split(own, threads.get(worker, 1))]


def _split(items: Sequence[Any], count: int) -> list[Sequence[Any]]:
    return [items[first::count] for first in range(min(count, len(items)))]
