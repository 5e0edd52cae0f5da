"""One partition of the rows, and what it caches between the tasks of a fit.

The result of a task depends only on its arguments. The caches only save time, so a scheduler may
copy, spill or recompute a partition at any moment.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.plan import ProblemShape, choose_plan
from .._algorithms.sampling import D2Sampler
from .._data.view import FloatArray, as_data_view, raise_for_bad_values
from .._data.weights import WeightRange, weight_array
from .stats import GlobalStats, PartitionStats, RowRange

Output = TypeVar("Output")


class FitConfig(NamedTuple):
    """What all partitions share throughout a fit."""

    stats: GlobalStats
    k: int
    algorithm: str


class Partition:
    """Consecutive rows of X, with their weights.

    One that is not `persistent` is read again for each task, so it builds no tree or bounds.
    """

    def __init__(self, block: Any, weights: Any, n_threads: int, persistent: bool) -> None:
        self.view, self.n_threads, self.persistent = as_data_view(block), n_threads, persistent
        if weights is not None:
            self.view = self.view.with_weights(weight_array(weights, self.view.shape[0]))
        self._data: FitData | None = None
        self._state: PartitionFitState | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Partition, (self.view.matrix, self.view.weights, self.n_threads, self.persistent)

    def __sizeof__(self) -> int:
        """Report the size of the rows, so that a scheduler moves tasks to them."""
        return ProblemShape.of(self.view, 1).data_bytes

    def stats(self) -> PartitionStats:
        view, ranges = self.view, None
        # A bad value is reported later, when the number of rows before it is known.
        with self._lock, suppress(ValueError):
            self._data = self._data or FitData(view, self.n_threads)
            if self._data.ranges.values.max_abs <= native.MAX_VALUE:
                ranges = self._data.ranges
        weights = None if view.weights is None else WeightRange.of(view.weights)
        n_rows, n_bytes, first_row = view.shape[0], self.__sizeof__(), view.matrix[[0]]
        return PartitionStats(n_rows, view.n_positive_weight, n_bytes, first_row, ranges, weights)

    def raise_for_bad_values(self, row_offset: int, columns: list[Any] | None) -> NoReturn:
        raise_for_bad_values(replace(self.view, columns=columns), row_offset)

    def apply(
        self,
        function: Callable[["PartitionFitState"], Output],
        config: FitConfig,
        row_range: RowRange,
    ) -> Output:
        """Call a function on this partition's state in a fit, which is created if need be."""
        if row_range.stop - row_range.start != self.view.shape[0]:
            raise ValueError("A block of X had other rows when it was computed again.")
        with self._lock:
            # The state is put back only on success, so that a failure leaves none half updated.
            state, self._state = self._state, None
            if state is None:
                if not config.stats.is_weighted and self.view.weights is not None:
                    self.view, self._data = self.view.with_weights(None), None
                data, self._data = self._data or FitData(self.view, self.n_threads), None
                state = PartitionFitState(data, config, row_range, persistent=self.persistent)
            output = function(state)
            self._state = state
            return output


class PartitionFitState:
    """A partition's sampler and clustering, brought up to date with the centres of each task."""

    def __init__(
        self, data: FitData, config: FitConfig, row_range: RowRange, *, persistent: bool
    ) -> None:
        data.set_global_ranges(config.stats.shape[0], config.stats.ranges)
        self.data, self.row_range = data, row_range
        self._config, self._persistent = config, persistent
        self._sampler: D2Sampler | None = None
        self._batches: list[FloatArray] = []
        self._clustering: native.Clustering | None = None
        self._centers: FloatArray | None = None
        self._split_costs: tuple[FloatArray, native.Costs] | None = None

    def sampler(self, batches: list[FloatArray]) -> D2Sampler:
        """Return a sampler to which exactly these batches of centres have been added."""
        added = self._batches
        is_prefix = len(added) <= len(batches) and all(map(np.array_equal, added, batches))
        if self._sampler is None or not is_prefix:
            view, n_threads, added = self.data.view, self.data.n_threads, []
            self._sampler = D2Sampler(view, n_threads, self.row_range.n_positive_before)
        for batch in batches[len(added) :]:
            self._sampler.add_centers(batch)
        self._batches = batches
        return self._sampler

    def assign(self, centers: FloatArray, *, reset: bool) -> native.AssignStats:
        """Assign the rows to these centres. Without `reset`, the labels and bounds are reused."""
        if self._clustering is None:
            self._sampler = None  # Seeding is over, so free its arrays.
            stats, k, algorithm = self._config
            if self._persistent:
                shape = replace(
                    ProblemShape.of(self.data.view, k), share=self.data.n_rows / stats.shape[0]
                )
                self.data.use_plan(choose_plan(shape, algorithm))
            self._clustering = self.data.clustering(k, 0)
        self._clustering.set_centers(centers, reset=reset)
        self._centers = centers
        return self._clustering.assign()

    def clustering(self, centers: FloatArray) -> native.Clustering:
        """Return the clustering, with its rows assigned to these centres."""
        if self._centers is None or not np.array_equal(self._centers, centers):
            self.assign(centers, reset=False)
        assert self._clustering is not None
        return self._clustering

    def split_costs(self, centers: FloatArray) -> native.Costs:
        """Return the costs at these centres, with the labels and distances that coresets need."""
        if self._split_costs is None or not np.array_equal(self._split_costs[0], centers):
            self._split_costs = centers, self.clustering(centers).measure(with_distances=True)
        return self._split_costs[1]
