"""Partitioned rows as the `FitDataLike` that seeding, iteration and refinement work on."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.result import FitResult
from .._algorithms.sampling import new_seed, smallest_keys
from .._data.view import Float64Array, FloatArray, as_data_view
from .._validation.parameters import RandomSource
from .clustering import PartitionedClustering
from .partition import PartitionFitState
from .partitioned_rows import PartitionedRows
from .row_sample import RowSample
from .sampling import PartitionedSampler

# The size of the sample for seeding methods that need their rows in memory.
MIN_SAMPLE_SIZE, SAMPLE_SIZE_PER_CLUSTER = 10_000, 30


class _CoresetSampler(NamedTuple):
    """The centres, and each cluster's inertia and weight in all of X, of shape (k,)."""

    centers: FloatArray
    inertia: Float64Array
    weights: Float64Array

    def _sample(self, state: PartitionFitState, offsets: NDArray[np.int64]) -> native.Coresets:
        rows, costs = state.data.view.rows, state.split_costs(self.centers)
        return native.sample_coresets(rows, costs, self.inertia, self.weights, offsets)

    def increments(self, state: PartitionFitState) -> "_SamplingOffsets":
        """Return how far a partition advances each cluster's systematic sample."""
        offsets = np.zeros(len(self.centers), np.int64)
        self._sample(state, offsets)
        return _SamplingOffsets({state.row_range.start: offsets})

    def sample(self, state: PartitionFitState, offsets: NDArray[np.int64]) -> RowSample:
        """Sample a partition, given the sum of the increments of those before it."""
        return RowSample.of(state, **self._sample(state, offsets.copy())._asdict())


class _SamplingOffsets(dict[int, NDArray[np.int64]]):
    """Arrays of shape (k,), by the first row of their partition."""

    def merge(self, other: Self) -> "_SamplingOffsets":
        return _SamplingOffsets(self | other)


class PartitionedData:
    """`FitData` documents these methods, and gives the same results on the same rows."""

    def __init__(self, partitions: PartitionedRows, n_threads: int) -> None:
        self._partitions, self.n_threads = partitions, n_threads
        self.n_features = partitions.stats.shape[1]
        self.center_dtype = partitions.stats.center_dtype

    def take(self, rows: NDArray[np.int64]) -> FloatArray:
        return self._partitions.fetch(rows).take(np.arange(len(rows)))

    def sample(self, rows: NDArray[np.int64], weights: Float64Array | None, k: int) -> FitData:
        return FitData(self._partitions.fetch(rows).with_weights(weights), self.n_threads).plan_for(
            k
        )

    def local_sample(self, k: int, rng: RandomSource) -> FitData:
        """Return a priority sample, whose weights also account for the rows left out."""
        size, stats = max(MIN_SAMPLE_SIZE, SAMPLE_SIZE_PER_CLUSTER * k), self._partitions.stats
        is_complete = stats.n_positive_weight <= size
        drawn = self.d2_sampler().draw_sample(0 if is_complete else new_seed(rng), size + 1)
        keys, weights = drawn.fields["keys"], drawn.fields["weights"]
        if not is_complete:
            weights = np.maximum(weights, 1 / keys.max())  # The extra row sets the threshold.
        kept = smallest_keys(keys, size)
        return self.sample(drawn.rows[kept], weights[kept] if stats.is_weighted else None, k)

    def d2_sampler(self) -> PartitionedSampler:
        return PartitionedSampler(self._partitions)

    def clustering(self, k: int, n_fixed: int) -> PartitionedClustering:
        return PartitionedClustering(self._partitions, n_fixed, self.n_threads)

    def splits(self, result: FitResult, n_fixed: int) -> native.Splits:
        """Sample the coresets in two passes, since a partition's depend on those before it."""
        centers, inertia, partitions = result.centers, result.costs.inertia, self._partitions
        sampler = _CoresetSampler(centers, inertia, result.weights)
        increments = partitions.map_reduce(sampler.increments)
        functions, offsets = {}, np.zeros(len(centers), np.int64)
        for index, row_range in partitions.row_ranges.items():
            functions[index] = partial(sampler.sample, offsets=offsets)
            offsets = offsets + increments[row_range.start]
        drawn = partitions.map_reduce_each(functions)
        # A view needs a row, even if the coresets refer to none.
        matrix = drawn.matrix if len(drawn.rows) else np.zeros((1, self.n_features))
        coresets = native.Coresets(np.arange(len(drawn.rows)), **drawn.fields)
        rows = as_data_view(matrix).rows
        return native.Splits(rows, centers, n_fixed, coresets, inertia, self.n_threads)
