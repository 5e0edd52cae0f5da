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

from .._algorithms.fit_data import FitData
from .._algorithms.plan import PLAIN, ProblemShape, choose_plan
from .._algorithms.sampling import D2Sampler
from .._data.view import FloatArray, as_data_view, raise_for_bad_values
from .._data.weights import WeightRange, weight_array
from .partial_results import Assignment, Extract, Tally
from .stats import GlobalStats, PartitionStats, RowRange

Answer = TypeVar("Answer")


@dataclass(frozen=True, slots=True)
class FitConfig:
    """What stays the same throughout a fit."""

    whole: GlobalStats
    k: int
    algorithm: str


class Partition:
    def __init__(self, block: Any, weights: Any, n_threads: int, is_kept: bool = True) -> None:
        """Unless it `is_kept` for more questions, it builds nothing for speed."""
        self.view, self.n_threads, self.is_kept = as_data_view(block), n_threads, is_kept
        if weights is not None:
            self.view = self.view.with_weights(weight_array(weights, self.view.shape[0]))
        self._source: FitData | None = None
        self._work: Work | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Partition, (self.view.matrix, self.view.weights, self.n_threads, self.is_kept)

    def __sizeof__(self) -> int:
        """A scheduler that knows it keeps tasks near their rows."""
        return ProblemShape.of(self.view, 1).data_bytes

    def _surveyed(self) -> FitData:
        self._source = self._source or FitData(self.view, PLAIN, self.n_threads, is_sample=True)
        return self._source

    def survey(self) -> PartitionStats:
        view, extents = self.view, None
        try:
            with self._lock:
                found = self._surveyed().extents
            extents = found if found[0][0] <= native.MAX_VALUE else None
        except ValueError:
            pass  # `explain` names the row, once the rows before are counted
        weights = None if view.weights is None else WeightRange.of(view.weights)
        first_weight = 1.0 if view.weights is None else float(view.weights[0])
        return PartitionStats(
            view.shape[0],
            view.n_positive_weight,
            self.__sizeof__(),
            view.matrix[[0]],
            first_weight,
            extents,
            weights,
        )

    def explain(self, rows_before: int, columns: list[Any] | None) -> NoReturn:
        raise_for_bad_values(replace(self.view, columns=columns), rows_before)

    def answer(
        self, terms: FitConfig, place: RowRange, question: Callable[["Work"], Answer]
    ) -> Answer:
        if place.n_rows != self.view.shape[0]:
            raise ValueError("A block of X had other rows when it was computed again.")
        with self._lock:
            # Taken out meanwhile, so that nothing half done outlives a failure.
            work, self._work = self._work, None
            if work is None:
                if not terms.whole.is_weighted and self.view.weights is not None:
                    self.view, self._source = self.view.with_weights(None), None
                data, self._source = self._surveyed(), None
                work = Work(data, terms, place, self.is_kept)
            answer = question(work)
            self._work = work
            return answer


class Work:
    """A part's share in one fit. Rows are numbered as in the whole."""

    def __init__(self, data: FitData, terms: FitConfig, place: RowRange, is_kept: bool) -> None:
        data.join(terms.whole.shape[0], terms.whole.extents)
        self._source, self._terms, self._place, self._is_kept = data, terms, place, is_kept
        self._scout: D2Sampler | None = None
        self._met: list[FloatArray] = []
        self._clustering: native.Clustering | None = None
        self._assigned_to: FloatArray | None = None
        self._measured: tuple[FloatArray, native.Costs] | None = None

    def _extract(self, rows: NDArray[np.int64], *notes: NDArray[Any]) -> Extract:
        return Extract(self._place.rows_before + rows, self._source.view.matrix[rows], notes)

    def fetch(self, rows: NDArray[np.int64]) -> Extract:
        """With their weights."""
        rows = rows - self._place.rows_before
        return self._extract(rows, self._weights_of(rows))

    def _weights_of(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        weights = self._source.view.weights
        return np.ones(len(rows)) if weights is None else weights[rows]

    def _scout_after(self, batches: list[FloatArray]) -> D2Sampler:
        is_on_the_way = len(self._met) <= len(batches) and all(
            map(np.array_equal, self._met, batches)
        )
        if self._scout is None or not is_on_the_way:
            data = self._source
            self._scout = D2Sampler(data.view, data.n_threads, self._place.weighty_before)
            self._met = []
        for batch in batches[len(self._met) :]:
            self._scout.add_centers(batch)
        self._met = batches
        return self._scout

    def draw(self, batches: list[FloatArray], seed: int, count: int) -> Extract:
        """With their keys and weights."""
        rows, keys = self._scout_after(batches).keyed(seed, count)
        return replace(self._extract(rows, keys, self._weights_of(rows)), room=count)

    def candidate_weights(self, batches: list[FloatArray]) -> Tally:
        return Tally.of(self._scout_after(batches).candidate_weights(), self._place.rows_before)

    def _new_clustering(self) -> native.Clustering:
        data, terms = self._source, self._terms
        self._scout = None
        if self._is_kept:
            shape = ProblemShape.of(data.view, terms.k)
            shape = replace(shape, share=shape.n / terms.whole.shape[0])
            data.following(choose_plan(shape, terms.algorithm))
        return data.clustering(terms.k, 0)

    def _assign(self, centers: FloatArray, reset: bool) -> tuple[int, int, int]:
        self._clustering = self._clustering or self._new_clustering()
        self._clustering.set_centers(centers, reset)
        self._assigned_to = centers
        return self._clustering.assign()

    def _at(self, centers: FloatArray) -> native.Clustering:
        if self._assigned_to is None or not np.array_equal(self._assigned_to, centers):
            self._assign(centers, False)
        assert self._clustering is not None
        return self._clustering

    def assign(self, before: FloatArray | None, centers: FloatArray) -> Assignment:
        """Rows count as moved from their nearest centre `before`, or from none."""
        if before is not None:
            self._at(before)
        work = self._assign(centers, before is None)
        largest = self._place.n_rows, self._source.plan.algorithm
        return Assignment(self._at(centers).sums(), np.array(work), largest)

    def measure(self, centers: FloatArray, for_splits: bool) -> Tally:
        costs = self._at(centers).measure(False, for_splits)
        if for_splits:
            self._measured = centers, costs
        return Tally.of(costs, self._place.rows_before)

    def coresets(
        self,
        centers: FloatArray,
        inertia: NDArray[np.float64],
        weights: NDArray[np.float64],
        passed: NDArray[np.int64],
    ) -> Extract:
        """As `native.draw_coresets`, but `passed` is left as it is."""
        return self._extract(*self._draw_coresets(centers, inertia, weights, passed.copy()))

    def chances(
        self, centers: FloatArray, inertia: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> dict[int, NDArray[np.int64]]:
        """What these rows add to `passed`, by their place."""
        passed = np.zeros(len(centers), np.int64)
        self._draw_coresets(centers, inertia, weights, passed)
        return {self._place.rows_before: passed}

    def _draw_coresets(self, centers: FloatArray, *whole: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        if self._measured is None or not np.array_equal(self._measured[0], centers):
            self.measure(centers, True)
        assert self._measured is not None
        return native.draw_coresets(self._source.view.rows, self._measured[1], *whole)
