"""Parts on the workers of a cluster, as results that the scheduler makes again if they are lost."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

from dask.delayed import delayed
from dask.task_spec import Task, TaskRef

from ._tasks import (
    Answer,
    Bundle,
    Merge,
    Questions,
    answer,
    bundle,
    grouped,
    load,
    merge_all,
    merged_to_few,
    survey_of,
    with_rows,
)

# Parts leave a worker that holds more than this times its share of the rows.
_CROWDED = 1.15


def moves_to_balance(
    held: dict[str, list[int]], sizes: dict[int, int], slots: dict[str, int]
) -> dict[int, str]:
    """New workers for some parts or bundles, so that every slot has about as much to do."""
    loads = {worker: sum(sizes[index] for index in held.get(worker, ())) for worker in slots}
    most, moves = _CROWDED * sum(loads.values()) / max(1, sum(slots.values())), {}
    for giver in [worker for worker in slots if loads[worker] > most * slots[worker]]:
        for index in held[giver]:
            size = sizes[index]
            taker = min(slots, key=lambda worker: (loads[worker] + size) / slots[worker])
            is_over_share = loads[giver] * _CROWDED > most * slots[giver]
            if is_over_share and (loads[taker] + size) / slots[taker] < loads[giver] / slots[giver]:
                loads[giver], loads[taker] = loads[giver] - size, loads[taker] + size
                moves[index] = taker
    return moves


class Cluster:
    """The parts on each worker are tied into bundles, since every input of a task costs time."""

    def __init__(self, client: Any, blocks: list[Any], weights: list[Any], n_threads: int) -> None:
        self._client = client
        loads = [delayed(load)(*each, n_threads) for each in zip(blocks, weights, strict=True)]
        parts = client.compute(loads)
        self.surveys = with_rows(client.gather(client.map(survey_of, parts)))
        self._slots: dict[str, int] = client.nthreads()
        sizes = {index: survey.n_bytes for index, survey in self.surveys.items()}
        held = self._locate({index: parts[index] for index in sizes})
        homes = {index: worker for worker, own in held.items() for index in own}
        shares = defaultdict(list)
        for index, worker in (homes | moves_to_balance(held, sizes, self._slots)).items():
            shares[worker].append(index)
        self._members: list[list[int]] = []
        self._bundles: list[Any] = []
        for worker, own in shares.items():
            for group in grouped(own, self.surveys, self._slots.get(worker, 1)):
                self._members.append(group)
                self._bundles.append(
                    self._run_on(worker, bundle, group, *(parts[i] for i in group))
                )
        self._answers: list[Any] = []

    def _run_on(self, worker: str, function: Callable[..., Bundle], *arguments: Any) -> Any:
        """Or on another, should that one be gone."""
        return self._client.submit(
            function, *arguments, workers=worker, allow_other_workers=True, pure=False
        )

    def _locate(self, futures: dict[int, Any]) -> dict[str, list[int]]:
        """Which of them each worker holds, once none is on its way."""
        from distributed import wait  # there is a client, so it is installed

        wait(list(futures.values()))
        holders, held = self._client.who_has(list(futures.values())), defaultdict(list)
        for index, future in futures.items():
            held[min(holders.get(future.key) or ["gone"])].append(index)
        return held

    def _follow_the_workers(self) -> None:
        """Dask gives no rows to a worker that joins later."""
        slots = self._client.nthreads()
        if slots == self._slots:
            return
        self._slots = slots
        sizes = {
            number: sum(self.surveys[index].n_bytes for index in members)
            for number, members in enumerate(self._members)
        }
        held = self._locate(dict(enumerate(self._bundles)))
        for number, worker in moves_to_balance(held, sizes, slots).items():
            self._bundles[number] = self._run_on(worker, dict, self._bundles[number])

    def ask(self, questions: Questions[Answer], merge: Merge[Answer]) -> Answer:
        self._follow_the_workers()
        token = uuid4().hex
        graph: dict[tuple[str, int], Any] = {}

        def add(function: Callable[..., Answer], *inputs: Any) -> Any:
            key = f"kmeans-{token}", len(graph)
            graph[key] = Task(key, function, *inputs)
            return TaskRef(key)

        tasks = [
            add(partial(answer, own, merge), parts)
            for members, parts in zip(self._members, self._bundles, strict=True)
            if (own := {index: questions[index] for index in members if index in questions})
        ]
        last = merged_to_few(tasks, lambda some: add(partial(merge_all, merge), *some))
        # The answers before are let go only now. The client sends a message every 10 ms at most, so
        # word of that would hold up this question.
        self._answers = self._client.get(graph, [task.key for task in last], sync=False)
        return merge_all(merge, *self._client.gather(self._answers))
