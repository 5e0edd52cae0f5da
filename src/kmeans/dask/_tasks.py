"""The functions that Dask tasks run, and the grouping of partitions into tasks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import dask
import numpy as np

from .._algorithms import memory
from .._distributed.executor import MapFunctions, Result
from .._distributed.partition import Partition
from .._distributed.stats import PartitionStats
from .._float_mode import in_default_mode

# The partitions that one task works on, by index.
PartitionGroup = dict[int, Partition]

# Small partitions share a task up to this size, since each task costs the scheduler time.
_TASK_BYTES = 256 * memory.MEBIBYTE

# No task, nor the client, merges more results than this.
_FAN_IN = 16


class MisalignedError(Exception):
    """A block of weights differs in length from its block of rows."""


def delayed(function: Callable[..., Any]) -> Any:
    """Delay a function so that no two fits share a call's result, even under `delayed_pure`."""
    return dask.delayed(function, pure=False)


@in_default_mode
def load(block: Any, weights: Any, n_threads: int, *, persistent: bool = True) -> Partition | None:
    """Make a partition, or return None if the block has no rows."""
    if np.ndim(weights) and len(weights) != block.shape[0]:
        raise MisalignedError
    return Partition(block, weights, n_threads, persistent) if block.shape[0] else None


@in_default_mode
def stats_of(partition: Partition | None) -> PartitionStats | None:
    return partition.stats() if partition else None


def index_stats(all_stats: Iterable[PartitionStats | None]) -> dict[int, PartitionStats]:
    """Return the statistics of the partitions that have rows, by index."""
    if indexed := {index: stats for index, stats in enumerate(all_stats) if stats}:
        return indexed
    raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required.")


def make_group(indices: Sequence[int], *partitions: Partition) -> PartitionGroup:
    return dict(zip(indices, partitions, strict=True))


@in_default_mode
def merge(*results: Result) -> Result:
    return reduce(lambda merged, result: merged.merge(result), results)


@in_default_mode
def map_reduce_group(functions: MapFunctions[Result], group: PartitionGroup) -> Result:
    return reduce(merge, (function(group[index]) for index, function in functions.items()))


def tree_reduce(tasks: list[Any], make_task: Callable[..., Any]) -> list[Any]:
    """Add levels of tasks that merge results, and return the last level, for the client to merge.

    `make_task(function, *inputs)` returns a new task.
    """
    while len(tasks) > _FAN_IN:
        tasks = [make_task(merge, *tasks[i : i + _FAN_IN]) for i in range(0, len(tasks), _FAN_IN)]
    return tasks


def group_indices(
    indices: list[int], stats: dict[int, PartitionStats], n_slots: int
) -> list[list[int]]:
    """Divide partitions into groups of about equal size, a whole number of them for each slot."""
    total = sum(stats[index].n_bytes for index in indices)
    n_groups = n_slots * max(1, -(-total // (n_slots * _TASK_BYTES)))
    groups, offset = defaultdict(list), 0
    for index in indices:
        size = stats[index].n_bytes
        groups[(offset + size // 2) * n_groups // (total + 1)].append(index)
        offset += size
    return list(groups.values())
