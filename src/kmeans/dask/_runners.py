"""Where the parts are kept, and how questions reach them."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import count
from typing import Any, TypeVar
from uuid import uuid4

import dask
import numpy as np
from dask.base import get_scheduler
from dask.delayed import delayed

from kmeans_core import native

from .._engine import memory
from .._engine.parts.part import Part
from .._engine.parts.scattered import Runner
from .._engine.parts.survey import Survey
from ._blocks import Blocks

Answer = TypeVar("Answer")
Questions = Mapping[int, Callable[[Part], Answer]]
Merge = Callable[[Answer, Answer], Answer]

# Small parts share a task up to this size, since each task costs the scheduler time.
_TASK_BYTES = 256 * memory.MEGABYTE

# More answers than this are merged on the workers first.
_FAN_IN = 16


class _MisalignedError(Exception):
    """A block of weights has another length than its block of rows."""


def _load(block: Any, weights: Any, threads: int, is_kept: bool = True) -> Part | None:
    if np.ndim(weights) and len(weights) != block.shape[0]:
        raise _MisalignedError
    return Part(block, weights, threads, is_kept) if block.shape[0] else None


def _survey(part: Part | None) -> Survey | None:
    return part.survey() if part else None


def _answer(
    questions: Sequence[Callable[[Part], Answer]], merge: Merge[Answer], *parts: Part
) -> Answer:
    return reduce(merge, (ask(part) for ask, part in zip(questions, parts, strict=True)))


def _merge_all(merge: Merge[Answer], *answers: Any) -> Answer:
    merged: Answer = reduce(merge, answers)
    return merged


def _with_rows(surveys: Sequence[Survey | None]) -> dict[int, Survey]:
    found = {index: survey for index, survey in enumerate(surveys) if survey}
    if not found:
        raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required.")
    return found


def _groups(indices: list[int], surveys: dict[int, Survey], slots: int) -> list[list[int]]:
    """Of about equal size, and as many as keep all the slots busy."""
    total = sum(surveys[index].n_bytes for index in indices)
    n_groups = slots * max(1, -(-total // (slots * _TASK_BYTES)))
    groups, passed = defaultdict(list), 0
    for index in indices:
        size = surveys[index].n_bytes
        groups[(passed + size // 2) * n_groups // (total + 1)].append(index)
        passed += size
    return list(groups.values())


def _load_and_survey(block: Any, weights: Any, threads: int, reserve: float) -> tuple[Any, Any]:
    part = _load(block, weights, threads)
    return _survey(part), part if memory.free_bytes() > reserve else None


class _Local:
    """Keeps parts in this process until half the free memory is gone, and reads the rest again for
    each question."""

    def __init__(self, blocks: list[Any], weights: list[Any], threads: int) -> None:
        inputs = list(zip(blocks, weights, strict=True))
        reserve = memory.free_bytes() / 2
        loaded = dask.compute(
            *(delayed(_load_and_survey)(*each, threads, reserve) for each in inputs)
        )
        self.surveys = _with_rows([survey for survey, _ in loaded])
        self._kept = {index: part for index, (_, part) in enumerate(loaded) if part}
        self._dropped = {
            index: delayed(_load)(*inputs[index], threads, False)
            for index in self.surveys.keys() - self._kept.keys()
        }

    def ask(self, questions: Questions[Answer], merge: Merge[Answer]) -> Answer:
        kept = [index for index in questions if index in self._kept]
        tasks = [
            delayed(
                partial(
                    _answer,
                    [questions[i] for i in group],
                    merge,
                    *map(self._kept.__getitem__, group),
                )
            )()
            for group in _groups(kept, self.surveys, 2 * native.usable_threads())
        ]
        tasks += [
            delayed(partial(_answer, [question], merge))(self._dropped[index])
            for index, question in questions.items()
            if index in self._dropped
        ]
        while len(tasks) > _FAN_IN:
            tasks = [
                delayed(partial(_merge_all, merge))(*tasks[first : first + _FAN_IN])
                for first in range(0, len(tasks), _FAN_IN)
            ]
        return _merge_all(merge, *dask.compute(*tasks))


class _Cluster:
    """The parts are results on the workers, which the scheduler makes again if they are lost."""

    def __init__(self, client: Any, blocks: list[Any], weights: list[Any], threads: int) -> None:
        self._client = client
        loads = [delayed(_load)(*each, threads) for each in zip(blocks, weights, strict=True)]
        self._parts = client.compute(loads)
        self.surveys = _with_rows(client.gather(client.map(_survey, self._parts)))
        self._slots = client.nthreads()

    def _groups_by_worker(self, indices: list[int]) -> list[list[int]]:
        holders = self._client.who_has([self._parts[index] for index in indices])
        held, lost = defaultdict(list), []
        for index in indices:
            if workers := holders.get(self._parts[index].key):
                held[min(workers)].append(index)
            else:
                lost.append([index])
        return lost + [
            group
            for worker, own in held.items()
            for group in _groups(own, self.surveys, self._slots.get(worker, 1))
        ]

    def ask(self, questions: Questions[Answer], merge: Merge[Answer]) -> Answer:
        token = uuid4().hex
        names = ((f"kmeans-{token}", number) for number in count())
        graph = {
            next(names): (
                partial(_answer, [questions[index] for index in group], merge),
                *(self._parts[index] for index in group),
            )
            for group in self._groups_by_worker(list(questions))
        }
        keys = list(graph)
        while len(keys) > _FAN_IN:
            merges = {
                next(names): (partial(_merge_all, merge), *keys[first : first + _FAN_IN])
                for first in range(0, len(keys), _FAN_IN)
            }
            graph, keys = graph | merges, list(merges)
        return _merge_all(merge, *self._client.get(graph, keys))


def _client() -> Any:
    """The one that Dask would compute with, or None."""
    owner = getattr(get_scheduler(), "__self__", None)
    distributed = sys.modules.get("distributed")
    return owner if distributed and isinstance(owner, distributed.Client) else None


def threads_for(blocks: Blocks, asked: int) -> int:
    """For each task. Dask runs a task on each core, so that is one unless cores would be idle."""
    return asked or (1 if _client() else max(1, native.usable_threads() // len(blocks.lengths)))


def runner_for(blocks: Blocks, sample_weight: Any, threads: int) -> Runner:
    client, threads = _client(), threads_for(blocks, threads)
    make = partial(_Cluster, client) if client else _Local
    try:
        return make(blocks.delayed, blocks.weights(sample_weight, may_guess=True), threads)
    except _MisalignedError:
        return make(blocks.delayed, blocks.weights(sample_weight, may_guess=False), threads)
