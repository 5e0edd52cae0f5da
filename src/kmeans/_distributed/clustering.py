"""The steps of Lloyd's iteration: partitions assign rows, and the client averages their sums."""

import copy
import operator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._algorithms.lloyd import Relocations
from .._data.view import Float64Array, FloatArray
from .partition import PartitionFitState
from .partitioned_rows import PartitionedRows


class Assignment(NamedTuple):
    """The result of assigning some partitions."""

    sums: native.ClusterSums
    stats: native.AssignStats
    largest: tuple[int, str]  # The number of rows and the algorithm of the largest partition.

    def merge(self, other: Self) -> "Assignment":
        stats = native.AssignStats(*map(operator.add, self.stats, other.stats))
        return Assignment(self.sums.merge(other.sums), stats, max(self.largest, other.largest))


def _assign(
    state: PartitionFitState, previous: FloatArray | None, centers: FloatArray
) -> Assignment:
    """Assign the rows, and count those whose label differs from that at the `previous` centres."""
    if previous is not None:
        state.clustering(previous)  # This restores the labels if the partition has lost them.
    stats = state.assign(centers, reset=previous is None)
    largest = state.data.n_rows, state.data.plan.algorithm
    return Assignment(state.clustering(centers).sums(), stats, largest)


def _measure(
    state: PartitionFitState, centers: FloatArray, *, with_distances: bool
) -> native.Costs:
    costs = state.split_costs(centers) if with_distances else state.clustering(centers).measure()
    return partial_costs(costs, state.row_range.start)


def partial_costs(costs: native.Costs, row_offset: int) -> native.Costs:
    """Return a partition's costs without the arrays over its rows, and with X's row indices."""
    costs = copy.copy(costs)
    costs.labels = costs.squared = None  # type: ignore[assignment]
    costs.farthest_row = np.where(costs.farthest_row < 0, -1, row_offset + costs.farthest_row)
    return costs


class PartitionedClustering:
    """A `Clustering` whose labels stay in the partitions. `native.Clustering` documents it."""

    def __init__(self, partitions: PartitionedRows, n_fixed: int, n_threads: int) -> None:
        self._partitions, self.n_fixed, self._n_threads = partitions, n_fixed, n_threads
        self._assigned_centers: FloatArray | None = None

    def set_centers(self, centers: FloatArray, *, reset: bool) -> None:
        self._centers = np.array(centers, self._partitions.stats.center_dtype, order="C")
        self._shift = native.CenterShift(self._centers, self._n_threads)
        if reset:
            self._assigned_centers = None

    def assign(self) -> native.AssignStats:
        previous, centers = self._assigned_centers, self._centers
        assignment = self._partitions.map_reduce(_assign, previous=previous, centers=centers)
        self._assigned_centers, self._sums = centers, assignment.sums
        _, self._partitions.algorithm = assignment.largest
        return assignment.stats

    def update(self, relocations: Relocations | None = None) -> native.Shift:
        sums = self._sums
        if relocations is not None:
            rows, sums = self._partitions.fetch(relocations[:, 0]).rows, copy.copy(sums)
            sums.subtract(rows, relocations[:, 1].astype(np.int32))
            sums.add(rows, relocations[:, 2].astype(np.int32))
        means = sums.means(self._centers)
        means[: self.n_fixed] = self._centers[: self.n_fixed]
        self._centers = means
        return self._shift.update(means)

    def has_converged(self, tolerance: float) -> bool:
        return self._shift.has_converged(tolerance)

    def centers(self) -> FloatArray:
        return self._centers.copy()

    def counts_and_weights(self) -> tuple[NDArray[np.int64], Float64Array]:
        return self._sums.counts(), self._sums.weights()

    def empty_clusters(self) -> list[int]:
        return [int(j) for j in np.flatnonzero(self._sums.counts() == 0) if j >= self.n_fixed]

    def measure(self, *, with_labels: bool = False, with_distances: bool = False) -> native.Costs:
        """Return the costs, which have no labels even if `with_labels` is set."""
        return self._partitions.map_reduce(
            _measure, centers=self._centers, with_distances=with_distances
        )
