"""One part of the rows, and the questions that it answers where it lies.

An answer depends on the question alone. What a part keeps between questions only saves time, so it
may be copied, spilled or made again at any moment.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._checks.data import Floats, as_table, explain_values
from ..._checks.weights import WeightRange, weight_array
from ..plan import PLAIN, Shape, choose_plan
from ..scout import Scout
from ..source import Source
from .answers import Assignment, Extract, Tally
from .survey import Place, Survey, Whole

Answer = TypeVar("Answer")


@dataclass(frozen=True, slots=True)
class Terms:
    """What stays the same throughout a fit."""

    whole: Whole
    k: int
    algorithm: str


class Part:
    def __init__(self, block: Any, weights: Any, threads: int, is_kept: bool = True) -> None:
        """Unless it `is_kept` for more questions, it builds nothing for speed."""
        self.table, self.threads, self.is_kept = as_table(block), threads, is_kept
        if weights is not None:
            self.table = self.table.weighted(weight_array(weights, self.table.shape[0]))
        self._source: Source | None = None
        self._work: Work | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, (self.table.matrix, self.table.weights, self.threads, self.is_kept)

    def __sizeof__(self) -> int:
        """A scheduler that knows it keeps tasks near their rows."""
        return Shape.of(self.table, 1).data_bytes

    def _surveyed(self) -> Source:
        self._source = self._source or Source(self.table, PLAIN, self.threads, is_sample=True)
        return self._source

    def survey(self) -> Survey:
        table, extents = self.table, None
        try:
            with self._lock:
                found = self._surveyed().extents
            extents = found if found[0][0] <= native.GREATEST_VALUE else None
        except ValueError:
            pass  # `explain` names the row, once the rows before are counted
        weights = None if table.weights is None else WeightRange.of(table.weights)
        first_weight = 1.0 if table.weights is None else float(table.weights[0])
        return Survey(
            table.shape[0],
            table.n_weighty,
            self.__sizeof__(),
            table.matrix[[0]],
            first_weight,
            extents,
            weights,
        )

    def explain(self, rows_before: int, columns: list[Any] | None) -> NoReturn:
        explain_values(replace(self.table, columns=columns), rows_before)

    def answer(self, terms: Terms, place: Place, question: Callable[["Work"], Answer]) -> Answer:
        if place.n_rows != self.table.shape[0]:
            raise ValueError("A block of X had other rows when it was computed again.")
        with self._lock:
            # Taken out meanwhile, so that nothing half done outlives a failure.
            work, self._work = self._work, None
            if work is None:
                if not terms.whole.is_weighted and self.table.weights is not None:
                    self.table, self._source = self.table.weighted(None), None
                source, self._source = self._surveyed(), None
                work = Work(source, terms, place, self.is_kept)
            answer = question(work)
            self._work = work
            return answer


class Work:
    """A part's share in one fit. Rows are numbered as in the whole."""

    def __init__(self, source: Source, terms: Terms, place: Place, is_kept: bool) -> None:
        source.join(terms.whole.shape[0], terms.whole.extents)
        self._source, self._terms, self._place, self._is_kept = source, terms, place, is_kept
        self._scout: Scout | None = None
        self._met: list[Floats] = []
        self._clustering: native.Clustering | None = None
        self._assigned_to: Floats | None = None
        self._measured: tuple[Floats, native.Costs] | None = None

    def _extract(self, rows: NDArray[np.int64], *notes: NDArray[Any]) -> Extract:
        return Extract(self._place.rows_before + rows, self._source.table.matrix[rows], notes)

    def fetch(self, rows: NDArray[np.int64]) -> Extract:
        """With their weights."""
        rows = rows - self._place.rows_before
        return self._extract(rows, self._weights_of(rows))

    def _weights_of(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        weights = self._source.table.weights
        return np.ones(len(rows)) if weights is None else weights[rows]

    def _scout_after(self, batches: list[Floats]) -> Scout:
        is_on_the_way = len(self._met) <= len(batches) and all(
            map(np.array_equal, self._met, batches)
        )
        if self._scout is None or not is_on_the_way:
            source = self._source
            self._scout = Scout(source.table, source.threads, self._place.weighty_before)
            self._met = []
        for batch in batches[len(self._met) :]:
            self._scout.meet(batch)
        self._met = batches
        return self._scout

    def draw(self, batches: list[Floats], seed: int, count: int) -> Extract:
        """With their keys and weights."""
        rows, keys = self._scout_after(batches).keyed(seed, count)
        return replace(self._extract(rows, keys, self._weights_of(rows)), room=count)

    def attraction(self, batches: list[Floats]) -> Tally:
        return Tally.of(self._scout_after(batches).attraction(), self._place.rows_before)

    def _new_clustering(self) -> native.Clustering:
        source, terms = self._source, self._terms
        self._scout = None
        if self._is_kept:
            shape = Shape.of(source.table, terms.k)
            shape = replace(shape, share=shape.n / terms.whole.shape[0])
            source.following(choose_plan(shape, terms.algorithm))
        return source.clustering(terms.k, 0)

    def _assign(self, centers: Floats, afresh: bool) -> tuple[int, int, int]:
        self._clustering = self._clustering or self._new_clustering()
        self._clustering.place(centers, afresh)
        self._assigned_to = centers
        return self._clustering.assign()

    def _at(self, centers: Floats) -> native.Clustering:
        if self._assigned_to is None or not np.array_equal(self._assigned_to, centers):
            self._assign(centers, False)
        assert self._clustering is not None
        return self._clustering

    def assign(self, before: Floats | None, centers: Floats) -> Assignment:
        """Rows count as moved from their nearest centre `before`, or from none."""
        if before is not None:
            self._at(before)
        work = self._assign(centers, before is None)
        largest = self._place.n_rows, self._source.plan.algorithm
        return Assignment(self._at(centers).sums(), np.array(work), largest)

    def measure(self, centers: Floats, for_splits: bool) -> Tally:
        costs = self._at(centers).measure(False, for_splits)
        if for_splits:
            self._measured = centers, costs
        return Tally.of(costs, self._place.rows_before)

    def coresets(
        self,
        centers: Floats,
        inertia: NDArray[np.float64],
        weights: NDArray[np.float64],
        passed: NDArray[np.int64],
    ) -> Extract:
        """As `native.draw_coresets`, but `passed` is left as it is."""
        return self._extract(*self._draw_coresets(centers, inertia, weights, passed.copy()))

    def chances(
        self, centers: Floats, inertia: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> dict[int, NDArray[np.int64]]:
        """What these rows add to `passed`, by their place."""
        passed = np.zeros(len(centers), np.int64)
        self._draw_coresets(centers, inertia, weights, passed)
        return {self._place.rows_before: passed}

    def _draw_coresets(self, centers: Floats, *whole: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        if self._measured is None or not np.array_equal(self._measured[0], centers):
            self.measure(centers, True)
        assert self._measured is not None
        return native.draw_coresets(self._source.table.rows, self._measured[1], *whole)
