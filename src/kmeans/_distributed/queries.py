"""The methods of a fitted model that reduce over all partitions."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import Float64Array, FloatArray
from .._distances.predictor import Predictor
from .clustering import partial_costs
from .executor import Executor, check_partitions
from .partition import Partition
from .stats import check_weights


def _costs(centers: FloatArray, partition: Partition) -> native.Costs:
    return partial_costs(Predictor(centers, partition.n_threads).costs(partition.view), 0)


def total_cost(executor: Executor, centers: FloatArray, columns: list[Any] | None) -> float:
    """Return the inertia of all the rows at their nearest centres."""
    check_partitions(executor, columns)
    check_weights(executor.stats)
    return executor.map_reduce(dict.fromkeys(executor.stats, partial(_costs, centers))).total


class _NearestRows(NamedTuple):
    """Up to `n` rows for each centre, nearest first. The arrays have shape (k, at most n)."""

    distances: Float64Array
    rows: NDArray[np.int64]
    n: int

    @classmethod
    def of(
        cls, centers: FloatArray, n: int, own_rows: bool, row_offset: int, partition: Partition
    ) -> Self:
        view, predictor = partition.view, Predictor(centers, partition.n_threads)
        distances, rows = predictor.nearest_rows(view, min(n, view.shape[0]), own_rows)
        return cls(distances, np.where(rows < 0, -1, row_offset + rows), n)

    def merge(self, other: Self) -> "_NearestRows":
        distances, rows = np.c_[self.distances, other.distances], np.c_[self.rows, other.rows]
        kept = np.arange(len(rows))[:, None], np.lexsort((rows, distances))[:, : self.n]
        return _NearestRows(distances[kept], rows[kept], self.n)


def nearest_rows(
    executor: Executor,
    centers: FloatArray,
    n: int,
    columns: list[Any] | None,
    own_rows: bool = False,
) -> NDArray[np.int64]:
    """Return the indices in X of the n rows nearest each centre, of shape (k, n)."""
    ranges = check_partitions(executor, columns)
    if n > (n_rows := max(rows.stop for rows in ranges.values())):
        raise ValueError(f"n={n} should be <= n_samples={n_rows}.")
    functions = {
        i: partial(_NearestRows.of, centers, n, own_rows, rows.start) for i, rows in ranges.items()
    }
    return executor.map_reduce(functions).rows
