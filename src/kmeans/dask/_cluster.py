"""The executor for a `dask.distributed` cluster."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, cast
from uuid import uuid4

from dask.task_spec import Task, TaskRef

from .._distributed.executor import MapFunctions, Result
from . import _tasks

# Partitions leave a worker that holds more than this multiple of its share of the bytes.
_MAX_IMBALANCE = 1.15


def rebalance(
    held: dict[str, list[int]], sizes: dict[int, int], slots: dict[str, int]
) -> dict[int, str]:
    """Return new workers for some items, so that every slot has about as many bytes.

    `held` lists the items on each worker, and `slots` is the number of tasks that it runs at once.
    """
    loads = {worker: sum(sizes[index] for index in held.get(worker, ())) for worker in slots}
    share, moves = sum(loads.values()) / max(1, sum(slots.values())), {}
    for source in [w for w in slots if loads[w] > _MAX_IMBALANCE * share * slots[w]]:
        for index in held[source]:
            size = sizes[index]
            target = min(slots, key=lambda worker: (loads[worker] + size) / slots[worker])
            if loads[source] / slots[source] > max(share, (loads[target] + size) / slots[target]):
                loads[source] -= size
                loads[target] += size
                moves[index] = target
    return moves


class ClusterExecutor:
    """Keeps partitions on the workers as futures, which the scheduler recomputes if they are lost.

    A worker's partitions are combined into a few groups, since every input of a task costs time.
    """

    def __init__(self, client: Any, blocks: list[Any], weights: list[Any], n_threads: int) -> None:
        self._client = client
        inputs = zip(blocks, weights, strict=True)
        partitions = client.compute(
            [_tasks.delayed(_tasks.load)(*pair, n_threads) for pair in inputs]
        )
        self.stats = _tasks.index_stats(client.gather(client.map(_tasks.stats_of, partitions)))
        self._slots: dict[str, int] = client.nthreads()
        sizes = {index: stats.n_bytes for index, stats in self.stats.items()}
        held = self._locate({index: partitions[index] for index in sizes})
        workers = {index: worker for worker, indices in held.items() for index in indices}
        assigned = defaultdict(list)
        for index, worker in (workers | rebalance(held, sizes, self._slots)).items():
            assigned[worker].append(index)
        self._indices: list[list[int]] = []  # The partitions in each group.
        self._groups: list[Any] = []  # The future of each group.
        for worker, indices in assigned.items():
            for group in _tasks.group_indices(indices, self.stats, self._slots.get(worker, 1)):
                members = [partitions[index] for index in group]
                self._indices.append(group)
                self._groups.append(self._submit(worker, _tasks.make_group, group, *members))

    def _submit(
        self, worker: str, function: Callable[..., _tasks.PartitionGroup], *arguments: Any
    ) -> Any:
        """Run a task on this worker, or on another if it has gone."""
        return self._client.submit(
            function, *arguments, workers=worker, allow_other_workers=True, pure=False
        )

    def _locate(self, futures: dict[int, Any]) -> dict[str, list[int]]:
        """Wait for the futures, and return the indices of those that each worker holds."""
        from distributed import wait  # There is a client, so it is installed.

        wait(list(futures.values()))
        holders, held = self._client.who_has(list(futures.values())), defaultdict(list)
        for index, future in futures.items():
            held[min(holders.get(future.key) or ["lost"])].append(index)
        return held

    def _rebalance_groups(self) -> None:
        """Move groups to the current workers, since Dask gives none to one that joins later."""
        sizes = [sum(self.stats[index].n_bytes for index in group) for group in self._indices]
        held = self._locate(dict(enumerate(self._groups)))
        for group, worker in rebalance(held, dict(enumerate(sizes)), self._slots).items():
            self._groups[group] = self._submit(worker, dict, self._groups[group])

    def map_reduce(self, functions: MapFunctions[Result]) -> Result:
        if (slots := self._client.nthreads()) != self._slots:
            self._slots = slots
            self._rebalance_groups()
        name = f"kmeans-{uuid4().hex}"
        graph: dict[tuple[str, int], Any] = {}

        def add_task(function: Callable[..., Result], *inputs: Any) -> Any:
            key = name, len(graph)
            graph[key] = Task(key, function, *inputs)
            return TaskRef(key)

        tasks = [
            add_task(partial(_tasks.map_reduce_group, selected), group)
            for indices, group in zip(self._indices, self._groups, strict=True)
            if (selected := {index: functions[index] for index in indices if index in functions})
        ]
        keys = [task.key for task in _tasks.tree_reduce(tasks, add_task)]
        # The futures of the previous pass are released only now. The client sends at most one
        # message in 10 ms, so an earlier release would delay this graph.
        self._futures = self._client.get(graph, keys, sync=False)
        return cast(Result, _tasks.merge(*self._client.gather(self._futures)))
