"""K-medoids: which rows are searched, and from where."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView, FloatArray, as_data_view
from ..._distances.metric import Metric
from ..._validation.parameters import RandomSource
from .. import memory

Rows = NDArray[np.int64]

_PRECOMPUTED = Metric("precomputed")

# From this many features a distance is quicker read than computed, if the matrix is not too large.
_MIN_FEATURES_FOR_A_MATRIX = 48
_MAX_MATRIX_BYTES = 1 << 30
_STRIP = 96

# The last pass over all the rows tries about this many distances, and this many rows a cluster.
_POLISHING_DISTANCES = 3e8
_MIN_POLISHING_ROWS, _MAX_POLISHING_PASSES = 2, 3


class Medoids(NamedTuple):
    rows: Rows
    cost: float
    passes: int
    converged: bool


def draw(view: DataView, count: int, random: RandomSource) -> Rows:
    """Distinct rows, by weight."""
    return native.draw_rows(view.rows, random.random(count), True, None, 1)


class Swaps:
    """FasterPAM on all the rows of a table."""

    def __init__(self, view: DataView, metric: Metric, max_passes: int, n_threads: int) -> None:
        if metric.function or _matrix_pays(view, metric):
            view = as_data_view(_matrix(view, metric, n_threads), view.weights)
            metric = _PRECOMPUTED
        self._table, self._metric = view, metric
        self._max_passes, self._threads = max_passes, n_threads

    def run(self, start: Rows, random: RandomSource) -> Medoids:
        # Neighbouring rows are often alike, so tiles of them are tried in a random order.
        n = self._table.shape[0]
        order = random.random(-(-n // 32)).argsort(kind="stable")
        candidates = (32 * order[:, None] + np.arange(32)).ravel()
        return Medoids(
            *native.swap_medoids(
                self._table.rows,
                self._metric.spec,
                start,
                candidates[candidates < n],
                self._max_passes,
                self._threads,
            )
        )


def _matrix(view: DataView, metric: Metric, n_threads: int) -> FloatArray:
    """The core's distances have the same bits both ways, so half of them are mirrored."""
    if metric.function:
        return metric.distances(view, view, n_threads)
    n = view.shape[0]
    matrix = np.empty((n, n))
    for first in range(0, n, _STRIP):
        below, strip = np.arange(first, n), slice(first, first + _STRIP)
        block = metric.distances(
            view.select(below, None), view.select(below[:_STRIP], None), n_threads
        )
        matrix[first:, strip], matrix[strip, first:] = block, block.T
    return matrix


def _matrix_pays(view: DataView, metric: Metric) -> bool:
    n, d = view.shape
    is_dear = d * (16 if metric.kind == "minkowski" else 1) >= _MIN_FEATURES_FOR_A_MATRIX
    n_bytes = 8 * n * (n + d)
    return (
        is_dear
        and not view.is_sparse
        and metric != _PRECOMPUTED
        and n_bytes <= _MAX_MATRIX_BYTES
        and memory.fits(2 * n_bytes)
    )


def _sample(
    view: DataView, chances: NDArray[np.float64], sure: Rows, random: RandomSource
) -> tuple[Rows, DataView]:
    """Rows by their chances, which may pass 1, and weighted to stand for all the rows."""
    chances = np.minimum(chances, 1)
    chances[sure] = 1
    rows = np.flatnonzero(random.random(len(chances)) < chances)
    return rows, view.select(rows, view.weights_or_ones[rows] / chances[rows])


def search_by_samples(
    view: DataView,
    metric: Metric,
    start: Rows,
    size: int,
    max_passes: int,
    random: RandomSource,
    n_threads: int,
) -> Medoids:
    """As in CLARA, but the second sample favours far rows and small clusters, so that the first
    cannot hide them, and the last swaps are priced on every row."""
    weights, k = view.weights_or_ones, len(start)
    chances = weights / weights.sum() * size / 2
    medoids = start
    for is_last in (False, True):
        rows, sample = _sample(view, chances, medoids, random)
        found = Swaps(sample, metric, max_passes, n_threads).run(
            np.searchsorted(rows, medoids), random
        )
        medoids = rows[found.rows]
        distances, labels = metric.closest(view, view.select(medoids, None), n_threads)
        costs = weights * distances
        total = float(costs.sum())
        if total == 0 or (is_last and metric.function):
            return found._replace(rows=medoids, cost=total)
        chances = (costs / total + weights / (k * np.bincount(labels, weights)[labels])) * size / 2

    per_cluster = max(_MIN_POLISHING_ROWS, int(_POLISHING_DISTANCES / len(labels) / k))
    candidates = _nearest_members(distances, labels, k, 1 + per_cluster)
    medoids, cost, _, _ = native.swap_medoids(
        view.rows, metric.spec, medoids, candidates, _MAX_POLISHING_PASSES, n_threads
    )
    return found._replace(rows=medoids, cost=cost)


def _nearest_members(
    distances: NDArray[np.float64], labels: NDArray[np.int32], k: int, count: int
) -> Rows:
    """Each cluster's nearest rows, the nearest of all the clusters first."""
    order = np.lexsort((distances, labels))
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], np.arange(k))[labels[order]]
    is_near = ranks < count
    return order[is_near][ranks[is_near].argsort(kind="stable")]
