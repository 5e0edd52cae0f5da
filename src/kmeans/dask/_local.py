"""The executor for Dask's local scheduler."""

from functools import partial
from typing import Any, cast

import dask
import dask.multiprocessing
from dask.base import get_scheduler

from kmeans_core import native

from .._algorithms import memory
from .._distributed.executor import MapFunctions, Result
from . import _tasks


def _load(block: Any, weights: Any, n_threads: int, min_free_bytes: float) -> tuple[Any, Any]:
    """Return a partition's statistics, and the partition too if there is memory to keep it."""
    partition = _tasks.load(block, weights, n_threads)
    return _tasks.stats_of(partition), partition if memory.free_bytes() > min_free_bytes else None


class LocalExecutor:
    """Keeps partitions in up to half of the free memory, and reads the rest again in each pass."""

    def __init__(self, blocks: list[Any], weights: list[Any], n_threads: int) -> None:
        inputs = [(*pair, n_threads) for pair in zip(blocks, weights, strict=True)]
        min_free_bytes = memory.free_bytes() / 2
        loaded = dask.compute(*(_tasks.delayed(_load)(*each, min_free_bytes) for each in inputs))
        self.stats = _tasks.index_stats(stats for stats, _ in loaded)
        self._in_memory = {i: partition for i, (_, partition) in enumerate(loaded) if partition}
        reload = _tasks.delayed(partial(_tasks.load, persistent=False))
        self._lazy = {
            index: _tasks.delayed(_tasks.make_group)([index], reload(*inputs[index]))
            for index in self.stats.keys() - self._in_memory.keys()
        }

    def map_reduce(self, functions: MapFunctions[Result]) -> Result:
        def task(indices: list[int], *group: Any) -> Any:
            # Dask would search the arguments of a task for collections, so they are bound here.
            selected = {index: functions[index] for index in indices}
            return _tasks.delayed(partial(_tasks.map_reduce_group, selected, *group))

        in_memory = [index for index in functions if index in self._in_memory]
        groups = _tasks.group_indices(in_memory, self.stats, 2 * native.usable_threads())
        tasks = [task(indices, self._in_memory)() for indices in groups]
        tasks += [task([index])(self._lazy[index]) for index in functions if index in self._lazy]
        tasks = _tasks.tree_reduce(
            tasks, lambda function, *inputs: _tasks.delayed(function)(*inputs)
        )
        # A pool of processes would be started, and be sent the partitions, for every pass.
        scheduler = "threads" if get_scheduler() is dask.multiprocessing.get else None
        return cast(Result, _tasks.merge(*dask.compute(*tasks, scheduler=scheduler)))
