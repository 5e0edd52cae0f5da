"""`Predictor`, which answers every query of a fitted model about its centres."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kmeans_core import native

from .._data.values import check_values
from .._data.view import (
    DataView,
    Float64Array,
    FloatArray,
    as_data_view,
    raise_for_bad_values,
    result_dtype,
)
from .._validation.parameters import as_count
from .kept_index import MIN_VALUES, index_for
from .metric import EUCLIDEAN, Metric, row_blocks

# Rows are searched as centres in blocks of this many values, whose index takes about 27 MB.
_SEARCHED_VALUES = 1 << 21

NearestRows = tuple[Float64Array, NDArray[np.int64]]


@dataclass
class Predictor:
    """Finds the nearest centres of rows in a metric. Ties go to the lowest index.

    `centers` is an array or a `DataView` of shape (k, n_features). It is not copied, and must not
    change while the predictor is in use. With `prepared`, the centres and the rows of every query
    have been through `Metric.prepare` already. With `keeps_index`, `centers` is an array that will
    be searched again by other predictors, as a model's is.
    """

    centers: Any
    n_threads: int
    metric: Metric = EUCLIDEAN
    prepared: bool = field(default=False, kw_only=True)
    keeps_index: bool = field(default=False, kw_only=True)

    @classmethod
    def precomputed(
        cls, columns: NDArray[np.int64], n_threads: int, dtype: DTypeLike = np.float64
    ) -> Self:
        """Return a predictor for rows that hold their distances to the centres in `columns`."""
        # Only the row indices and the dtype of this view are ever read.
        training_rows = as_data_view(np.broadcast_to(np.zeros(1, dtype), (columns.max() + 1, 1)))
        return cls(training_rows.select(columns, None), n_threads, Metric("precomputed"))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    @cached_property
    def _targets(self) -> DataView:
        """The centres, prepared for the metric."""
        view = self.centers if isinstance(self.centers, DataView) else as_data_view(self.centers)
        is_ready = self.metric.is_kmeans_objective or self.metric.kind == "precomputed"
        return view if is_ready else self._prepare(view)

    @cached_property
    def _index(self) -> native.CenterIndex:
        is_array = self.metric.is_kmeans_objective and isinstance(self.centers, np.ndarray)
        centers = self.centers if is_array else self._targets.rows
        return native.CenterIndex(centers, self.metric.spec, copy=False)

    def _search_index(self, view: DataView) -> native.CenterIndex:
        if self.keeps_index and self.metric.is_kmeans_objective and self.centers.size >= MIN_VALUES:
            return index_for(self.centers, self.metric.spec, view.shape[0], self.n_threads)
        return self._index

    def _prepare(self, view: DataView) -> DataView:
        return view if self.prepared else self.metric.prepare(view, self.n_threads)

    def _distances(self, view: DataView, dtype: DTypeLike = np.float64) -> FloatArray:
        if self.metric.is_precomputed_or_callable:
            return self.metric.distances(view, self._targets, self.n_threads, dtype=dtype)
        return self._index.distances(view.rows, self.n_threads, dtype=dtype)

    def labels(self, view: DataView) -> NDArray[np.int32]:
        """Return each row's nearest centre, of shape (n_rows,)."""
        if self.metric == EUCLIDEAN:
            return self._search_index(view).labels(view.rows, self.n_threads)
        return self.search(view).indices.ravel()

    def array_labels(self, X: NDArray[Any]) -> NDArray[np.int32]:
        """Do as `predict_array` does, with this predictor's index."""
        return predict_array(X, self.centers, self.n_threads, self._index)

    def distances(self, view: DataView, *, dtype: DTypeLike = np.float64) -> FloatArray:
        """Return the distances from the rows to the centres, of shape (n_rows, k)."""
        return self._distances(self._prepare(view), dtype)

    def search(self, view: DataView, n: int = 1) -> native.Neighbors:
        """Return each row's n nearest centres, nearest first, in arrays of shape (n_rows, n)."""
        view = self._prepare(view)
        if self.metric.is_precomputed_or_callable:
            return self._search_blocks(view, n)
        index = self._search_index(view)
        found = index.search(view.rows, n, self.n_threads, squared=self.metric.is_kmeans_objective)
        distances, indices = found
        if self.metric == EUCLIDEAN:
            np.sqrt(distances, out=distances)
        elif self.metric.is_kmeans_objective:
            # Between unit vectors, the cosine distance is half the squared Euclidean distance.
            # Rows of zeros have no direction, and all take the core's cosine distance for them.
            distances /= 2
            if len(zeros := np.flatnonzero(view.scales == 0)):
                zero_row = view.select(zeros[:1], None).rows
                distances[zeros], indices[zeros] = index.search(zero_row, n, self.n_threads)
        return found

    def nearest_centers(self, view: DataView, n: int) -> tuple[FloatArray, NDArray[np.int32]]:
        """Check n, and return the result of `search` with distances in the type of `transform`."""
        n, k = as_count("n", n), self.centers.shape[0]
        if n > k:
            raise ValueError(f"n={n} should be <= n_clusters={k}.")
        distances, indices = self.search(view, n)
        return distances.astype(result_dtype(view, self.centers), copy=False), indices

    def _search_blocks(self, view: DataView, n: int) -> native.Neighbors:
        distances, indices = np.empty((view.shape[0], n)), np.empty((view.shape[0], n), np.int32)
        for rows in row_blocks(view.shape[0], self.centers.shape[0]):
            block = self._distances(view.select(rows, None))
            order = block.argmin(axis=1)[:, None] if n == 1 else block.argsort(kind="stable")[:, :n]
            distances[rows], indices[rows] = np.take_along_axis(block, order, 1), order
        return native.Neighbors(distances, indices)

    def costs(self, view: DataView) -> native.Costs:
        """Return the rows' weighted distances by cluster, which are squared for `EUCLIDEAN`."""
        if self.metric == EUCLIDEAN:
            index = self._search_index(view)
            return index.costs(view.rows, index.labels(view.rows, self.n_threads), self.n_threads)
        distances, labels = self.search(view)
        rows = (
            unit_rows(view, self.n_threads).rows if self.metric.is_kmeans_objective else view.rows
        )
        k = self.centers.shape[0]
        return native.sum_costs(rows, labels.ravel(), distances.ravel(), k, self.n_threads)

    def nearest_rows(self, view: DataView, n: int, own_rows: bool = False) -> NearestRows:
        """Return the distances and indices of each centre's n nearest rows, of shape (k, n).

        The distances serve only to rank the rows, and may be squared. With `own_rows`, a cluster
        of fewer than n rows is padded with row -1 at an infinite distance.
        """
        if own_rows:
            return self._nearest_own_rows(view, n)
        view = self._prepare(view)
        has_zero_rows = view.scales is not None and not view.scales.all()
        is_sparse = view.is_sparse or self._targets.is_sparse
        if self.metric.is_kmeans_objective and not is_sparse and not has_zero_rows:
            return self._search_rows(view, n)
        distances, rows = self._measure_rows(view, n)
        return distances**2 if self.metric == EUCLIDEAN else distances, rows

    def _nearest_own_rows(self, view: DataView, n: int) -> NearestRows:
        k = self.centers.shape[0]
        distances, labels = (column.ravel() for column in self.search(view))
        order = np.lexsort((distances, labels))
        starts = np.searchsorted(labels[order], np.arange(k + 1))
        positions = starts[:-1, None] + np.arange(n)
        is_own, rows = positions < starts[1:, None], order.take(positions, mode="clip")
        return np.where(is_own, distances[rows], np.inf), np.where(is_own, rows, -1)

    def _search_rows(self, view: DataView, n: int) -> NearestRows:
        """Search blocks of rows as if they were the centres, and the centres the queries."""
        (n_rows, d), k = view.shape, self.centers.shape[0]
        size = max(_SEARCHED_VALUES // max(d, 32), 8 * n)
        best, best_rows = np.empty((k, 0)), np.empty((k, 0), np.int64)
        for first in range(0, n_rows, size):
            block = view.slice_rows(slice(first, min(first + size, n_rows)))
            squared, rows = native.CenterIndex(block.rows).search(
                self._targets.rows, min(n, block.shape[0]), self.n_threads
            )
            best = np.hstack([best, squared])
            best_rows = np.hstack([best_rows, rows.astype(np.int64) + first])
            kept = np.arange(k)[:, None], best.argsort(kind="stable")[:, :n]
            best, best_rows = best[kept], best_rows[kept]
        return best, best_rows

    def _measure_rows(self, view: DataView, n: int) -> NearestRows:
        k = self.centers.shape[0]
        best, best_rows = np.full((k, n), np.inf), np.zeros((k, n), np.int64)
        for rows in row_blocks(view.shape[0], k):
            block = self._distances(view.select(rows, None))
            # Only distances that can enter a centre's n best so far are sorted.
            if rows[0] == 0 and len(rows) > n:
                limits = np.partition(block, n - 1, axis=0)[n - 1]
            else:
                limits = np.nextafter(best[:, -1], -1)
            positions, clusters = np.divmod(np.flatnonzero(block <= limits), k)
            distances = np.concatenate([best.ravel(), block[positions, clusters]])
            candidates = np.concatenate([best_rows.ravel(), rows[positions]])
            clusters = np.concatenate([np.arange(k).repeat(n), clusters])
            order = np.lexsort((distances, clusters))
            kept = order[np.searchsorted(clusters[order], np.arange(k))[:, None] + np.arange(n)]
            best, best_rows = distances[kept], candidates[kept]
        return best, best_rows


def predict_array(
    X: NDArray[Any], centers: Any, n_threads: int, index: native.CenterIndex | None = None
) -> NDArray[np.int32]:
    """Return Euclidean labels for arrays that `native.are_compatible_arrays` accepts.

    This builds no view and no predictor, which would take longer than labelling one row.
    """
    if index is None and centers.size >= MIN_VALUES:
        index = index_for(centers, EUCLIDEAN.spec, len(X), n_threads)
    try:
        return (index or native.CenterIndex(centers, copy=False)).labels(X, n_threads)
    except native.NotFiniteError:
        check_values(centers, "cluster_centers_")
        raise_for_bad_values(as_data_view(X))


def unit_rows(view: DataView, n_threads: int) -> DataView:
    """Return the rows scaled to length 1. Rows of zeros have no direction, and get weight 0."""
    unit = view.normalized(n_threads)
    assert unit.scales is not None
    if unit.scales.all():
        return unit
    return unit.with_weights((unit.scales > 0) * unit.weights_or_ones)
