"""The functions that tasks run, and how parts are grouped into tasks."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from .._algorithms import memory
from .._distributed.partition import Partition
from .._distributed.stats import PartitionStats

Answer = TypeVar("Answer")
Questions = Mapping[int, Callable[[Partition], Answer]]
Merge = Callable[[Answer, Answer], Answer]
Bundle = dict[int, Partition]

# Small parts share a task up to this size, since each task costs the scheduler time.
_TASK_BYTES = 256 * memory.MEGABYTE

# More answers than this are merged on the workers first.
_FAN_IN = 16


class MisalignedError(Exception):
    """A block of weights has another length than its block of rows."""


def load(block: Any, weights: Any, n_threads: int, is_kept: bool = True) -> Partition | None:
    if np.ndim(weights) and len(weights) != block.shape[0]:
        raise MisalignedError
    return Partition(block, weights, n_threads, is_kept) if block.shape[0] else None


def survey_of(part: Partition | None) -> PartitionStats | None:
    return part.survey() if part else None


def bundle(indices: Sequence[int], *parts: Partition) -> Bundle:
    return dict(zip(indices, parts, strict=True))


def answer(questions: Questions[Answer], merge: Merge[Answer], parts: Bundle) -> Answer:
    return reduce(merge, (ask(parts[index]) for index, ask in questions.items()))


def merge_all(merge: Merge[Answer], *answers: Any) -> Answer:
    merged: Answer = reduce(merge, answers)
    return merged


def merged_to_few(tasks: list[Any], merging: Callable[[list[Any]], Any]) -> list[Any]:
    """The last level of a tree over the tasks. `merging` makes a task that merges some others."""
    while len(tasks) > _FAN_IN:
        tasks = [merging(tasks[first : first + _FAN_IN]) for first in range(0, len(tasks), _FAN_IN)]
    return tasks


def with_rows(surveys: Sequence[PartitionStats | None]) -> dict[int, PartitionStats]:
    found = {index: survey for index, survey in enumerate(surveys) if survey}
    if not found:
        raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required.")
    return found


def grouped(indices: list[int], surveys: dict[int, PartitionStats], slots: int) -> list[list[int]]:
    """Of about equal size, and as many as keep all the slots busy."""
    total = sum(surveys[index].n_bytes for index in indices)
    n_groups = slots * max(1, -(-total // (slots * _TASK_BYTES)))
    groups, passed = defaultdict(list), 0
    for index in indices:
        size = surveys[index].n_bytes
        groups[(passed + size // 2) * n_groups // (total + 1)].append(index)
        passed += size
    return list(groups.values())
