"""The D² sampling of k-means||, over partitions."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import Float64Array, FloatArray
from .partition import PartitionFitState
from .partitioned_rows import PartitionedRows
from .row_sample import RowSample


def _draw(state: PartitionFitState, batches: list[FloatArray], seed: int, count: int) -> RowSample:
    rows, keys = state.sampler(batches).draw_with_keys(seed, count)
    return RowSample.of(state, rows, keys=keys)._replace(max_size=count)


def _candidate_sums(state: PartitionFitState, batches: list[FloatArray]) -> native.ExactSum:
    return state.sampler(batches).candidate_sums()


class PartitionedSampler:
    """A `D2SamplerLike` whose new centres reach the partitions with the next pass over them."""

    def __init__(self, partitions: PartitionedRows) -> None:
        self._partitions = partitions
        self._batches: list[FloatArray] = []

    def add_centers(self, centers: FloatArray) -> None:
        self._batches = [*self._batches, centers]  # Local partitions refer to the old list.

    def draw_sample(self, seed: int, count: int) -> RowSample:
        """Draw rows with their keys, and cache them, since their values are needed next."""
        sample = self._partitions.map_reduce(_draw, batches=self._batches, seed=seed, count=count)
        self._partitions.cache(sample)
        return sample

    def draw(self, seed: int, count: int) -> NDArray[np.int64]:
        return self.draw_sample(seed, count).rows

    def candidate_weights(self) -> Float64Array:
        return self._partitions.map_reduce(_candidate_sums, batches=self._batches).value()
