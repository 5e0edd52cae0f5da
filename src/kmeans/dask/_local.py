"""Parts in this process, for Dask's local scheduler."""

from functools import partial
from typing import Any

import dask
import dask.multiprocessing
from dask.base import get_scheduler
from dask.delayed import delayed

from kmeans_core import native

from .._algorithms import memory
from ._tasks import (
    Answer,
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


def _load_and_survey(block: Any, weights: Any, n_threads: int, reserve: float) -> tuple[Any, Any]:
    part = load(block, weights, n_threads)
    return survey_of(part), part if memory.free_bytes() > reserve else None


class Local:
    """Keeps parts in this process until half the free memory is gone, and reads the rest again for
    each question."""

    def __init__(self, blocks: list[Any], weights: list[Any], n_threads: int) -> None:
        inputs = list(zip(blocks, weights, strict=True))
        reserve = memory.free_bytes() / 2
        loaded = dask.compute(
            *(delayed(_load_and_survey)(*each, n_threads, reserve) for each in inputs)
        )
        self.surveys = with_rows([survey for survey, _ in loaded])
        self._kept = {index: part for index, (_, part) in enumerate(loaded) if part}
        self._dropped = {
            index: delayed(bundle)([index], delayed(load)(*inputs[index], n_threads, False))
            for index in self.surveys.keys() - self._kept.keys()
        }

    def ask(self, questions: Questions[Answer], merge: Merge[Answer]) -> Answer:
        kept = [index for index in questions if index in self._kept]
        tasks = [
            delayed(partial(answer, {i: questions[i] for i in group}, merge, self._kept))()
            for group in grouped(kept, self.surveys, 2 * native.usable_threads())
        ]
        tasks += [
            delayed(partial(answer, {index: question}, merge))(self._dropped[index])
            for index, question in questions.items()
            if index in self._dropped
        ]
        tasks = merged_to_few(tasks, lambda some: delayed(partial(merge_all, merge))(*some))
        # A pool of processes would be started, and sent the parts, for every question.
        scheduler = "threads" if get_scheduler() is dask.multiprocessing.get else None
        return merge_all(merge, *dask.compute(*tasks, scheduler=scheduler))
