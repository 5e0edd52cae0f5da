"""Rows in parts, as seeding, the loop and refinement see them."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.lloyd import FitResult, Relocations
from .._algorithms.plan import PLAIN
from .._algorithms.sampling import least, new_seed
from .._data.view import DataView, FloatArray, as_data_view
from .._validation.parameters import RandomSource
from .partial_results import Extract
from .partition import FitConfig, Partition, Work
from .stats import GlobalStats, PartitionStats, places_of

Answer = TypeVar("Answer")

# Seeding methods that need the rows at hand get this many.
MIN_SAMPLE, SAMPLE_PER_CLUSTER = 10_000, 30


class Runner(Protocol):
    @property
    def surveys(self) -> dict[int, PartitionStats]:
        """Of the parts that have rows, in order."""

    def ask(
        self,
        questions: Mapping[int, Callable[[Partition], Answer]],
        merge: Callable[[Answer, Answer], Answer],
    ) -> Answer:
        """Puts each question to its part, and merges the answers in any order."""


def check_parts(runner: Runner, columns: list[Any] | None) -> None:
    """Raise for the first value that is not finite, or too large."""
    for index, place in places_of(runner.surveys).items():
        if runner.surveys[index].extents is None:
            explain = operator.methodcaller("explain", place.rows_before, columns)
            runner.ask({index: explain}, operator.add)


class PartitionedData:
    def __init__(
        self, runner: Runner, k: int, algorithm: str, columns: list[Any] | None, n_threads: int
    ) -> None:
        check_parts(runner, columns)
        surveys = runner.surveys
        self._runner, self._places, self.n_threads = runner, places_of(surveys), n_threads
        self.whole = GlobalStats.of(surveys, columns)
        self.n_features, self.center_dtype = self.whole.shape[1], self.whole.center_dtype
        self._terms = FitConfig(self.whole, k, algorithm)
        first = next(iter(surveys.values()))
        self._seen = Extract(
            np.zeros(1, np.int64), first.first_row, (np.array([first.first_weight]),)
        )
        self.algorithm = algorithm

    def _ask_each(
        self,
        questions: Mapping[int, Callable[[Work], Answer]],
        merge: Callable[[Answer, Answer], Answer] = operator.add,
    ) -> Answer:
        put = {
            index: partial(
                Partition.answer, terms=self._terms, place=self._places[index], question=each
            )
            for index, each in questions.items()
        }
        return self._runner.ask(put, merge)

    def ask(self, question: Callable[[Work], Answer]) -> Answer:
        return self._ask_each(dict.fromkeys(self._places, question))

    def draw(self, batches: list[FloatArray], seed: int, count: int) -> Extract:
        """The rows are remembered, since they are about to be asked for."""
        drawn = self.ask(partial(Work.draw, batches=batches, seed=seed, count=count))
        self._remember(Extract(drawn.rows, drawn.matrix, drawn.notes[1:]))
        return drawn

    def _remember(self, extract: Extract) -> None:
        self._seen += extract

    def _fetch(self, rows: NDArray[np.int64]) -> tuple[Any, NDArray[np.float64]]:
        """Their stored values, and their weights."""
        missing = np.setdiff1d(rows, self._seen.rows)
        questions = {}
        for index, (n_rows, before, _) in self._places.items() if len(missing) else ():
            begin, end = missing.searchsorted([before, before + n_rows])
            if begin < end:
                questions[index] = partial(Work.fetch, rows=missing[begin:end])
        if questions:
            self._remember(self._ask_each(questions))
        at = self._seen.rows.searchsorted(rows)
        return self._seen.matrix[at], self._seen.notes[0][at]

    def _table(self, matrix: Any, weights: NDArray[np.float64] | None) -> DataView:
        """Where blocks differ in type, a few rows may be narrower than the whole."""
        is_too_narrow = matrix.dtype.char in "ef" and self.center_dtype is np.float64
        return as_data_view(matrix.astype(np.float64) if is_too_narrow else matrix).with_weights(
            weights
        )

    def take(self, rows: NDArray[np.int64]) -> FloatArray:
        return self._table(self._fetch(rows)[0], None).take(np.arange(len(rows)))

    def sample(
        self, rows: NDArray[np.int64], weights: NDArray[np.float64] | None, k: int
    ) -> FitData:
        view = self._table(self._fetch(rows)[0], weights)
        return FitData.automatic(view, k, self.n_threads, is_sample=True)

    def local_sample(self, k: int, random: RandomSource) -> FitData:
        """A sample by weight, in which each row also stands for those left out."""
        size = max(MIN_SAMPLE, SAMPLE_PER_CLUSTER * k)
        is_all = self.whole.n_positive_weight <= size
        drawn = self.draw([], 0 if is_all else new_seed(random), size + 1)
        keys, weights = drawn.notes
        kept = least(keys, size)
        weights = weights[kept] if is_all else np.maximum(weights[kept], 1 / keys.max())
        return self.sample(drawn.rows[kept], weights if self.whole.is_weighted else None, k)

    def d2_sampler(self) -> "_Scouts":
        return _Scouts(self)

    def hub(self, rows: NDArray[np.int64], n_fixed: int) -> native.Clustering:
        """A clustering of just these rows, which can adopt the sums of all."""
        matrix, weights = self._fetch(rows)
        view = self._table(matrix, weights if self.whole.is_weighted else None)
        data = FitData(view, PLAIN, self.n_threads, is_sample=True)
        data.join(self.whole.shape[0], self.whole.extents)
        return data.clustering(self._terms.k, n_fixed)

    def clustering(self, k: int, n_fixed: int) -> "_Clusterings":
        assert k == self._terms.k
        return _Clusterings(self, n_fixed)

    def splits(self, result: FitResult, n_fixed: int) -> native.Splits:
        centers, inertia = result.centers, result.costs.inertia
        whole: dict[str, Any] = {
            "centers": centers,
            "inertia": inertia,
            "weights": result.weights,
        }
        chances: dict[int, NDArray[np.int64]] = self._ask_each(
            dict.fromkeys(self._places, partial(Work.chances, **whole)), operator.or_
        )
        questions, passed = {}, np.zeros(len(centers), np.int64)
        for index, place in self._places.items():
            questions[index] = partial(Work.coresets, **whole, passed=passed)
            passed = passed + chances[place.rows_before]
        drawn = self._ask_each(questions)
        matrix = drawn.matrix if len(drawn.rows) else self._fetch(np.zeros(1, np.int64))[0]
        coresets = np.arange(len(drawn.rows)), *drawn.notes
        return native.Splits(
            as_data_view(matrix).rows, centers, n_fixed, coresets, inertia, self.n_threads
        )


class _Scouts:
    """The scouts of all parts, as one. They meet new centres in the pass that next asks them."""

    def __init__(self, data: PartitionedData) -> None:
        self._source = data
        self._batches: list[FloatArray] = []

    def add_centers(self, centers: FloatArray) -> None:
        self._batches = [*self._batches, centers]

    def draw(self, seed: int, count: int) -> NDArray[np.int64]:
        return self._source.draw(self._batches, seed, count).rows

    def candidate_weights(self) -> native.Costs:
        return self._source.ask(partial(Work.candidate_weights, batches=self._batches)).rounded()


class _Clusterings:
    """The clusterings of all parts, as one. The parts assign, and a hub here takes the means."""

    def __init__(self, data: PartitionedData, n_fixed: int) -> None:
        self._source, self.n_fixed = data, n_fixed
        self._hub = data.hub(np.zeros(1, np.int64), n_fixed)
        self._assigned_to: FloatArray | None = None

    def set_centers(self, centers: FloatArray, reset: bool) -> None:
        self._hub.set_centers(centers, False)
        self._assigned_to = None if reset else self._assigned_to

    def assign(self) -> tuple[int, int, int]:
        centers = self.centers()
        answer = self._source.ask(partial(Work.assign, before=self._assigned_to, centers=centers))
        self._assigned_to, self._sums = centers, answer.sums
        self._source.algorithm = answer.largest[1]
        self._hub.adopt(answer.sums)
        moved, distances, node_pairs = answer.work.tolist()
        return moved, distances, node_pairs

    def update(self, relocations: Relocations | None = None) -> tuple[float, bool]:
        if relocations is not None:
            centers, self._hub = self.centers(), self._source.hub(relocations[:, 0], self.n_fixed)
            self._hub.set_centers(centers, False)
            self._hub.adopt(self._sums)
            relocations = np.column_stack([np.arange(len(relocations)), relocations[:, 1:]])
        return self._hub.update(relocations)

    def has_converged(self, tolerance: float) -> bool:
        return self._hub.has_converged(tolerance)

    def empty_clusters(self) -> list[int]:
        return self._hub.empty_clusters()

    def counts_and_weights(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        return self._hub.counts_and_weights()

    def centers(self) -> FloatArray:
        return self._hub.centers()

    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        """The labels stay with the parts."""
        question = partial(Work.measure, centers=self.centers(), for_splits=for_splits)
        return self._source.ask(question).rounded()
