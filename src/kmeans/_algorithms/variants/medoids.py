"""K-medoids by FasterPAM (Schubert and Rousseeuw, 2021), on all the rows or on samples."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView, Float64Array, FloatArray, as_data_view
from ..._distances.metric import Metric
from ..._distances.predictor import Predictor
from ..._validation.parameters import RandomSource
from .. import memory
from ..driver import fit_best_of
from ..result import FitResult, RunInfo
from .base import cluster_weights

RowIndices = NDArray[np.int64]

_PRECOMPUTED = Metric("precomputed")

# A search is quadratic in the rows, so more than this many are sampled. Callables are far slower.
_SAMPLE_SIZE, _SAMPLE_SIZE_FOR_CALLABLES, _SAMPLE_PER_CLUSTER = 20_000, 1000, 20

# By default, restarts share a budget of this many pairs of rows: ten runs on 1,000 rows.
_RESTART_PAIRS, _MAX_RUNS = 1e7, 10

# From this many features it is quicker to read a distance from a matrix than to compute it. A
# feature costs about 16 times as much in a Minkowski distance, which takes powers.
_MIN_MATRIX_FEATURES, _MINKOWSKI_COST = 48, 16
_MAX_MATRIX_BYTES, _MATRIX_BLOCK_ROWS = 1 << 30, 96

_CANDIDATE_BLOCK_ROWS = 32

# After sampling, a pass over all the rows computes about this many distances, but tries at least
# two candidates in each cluster.
_FINAL_DISTANCES, _MIN_FINAL_CANDIDATES, _MAX_FINAL_PASSES = 3e8, 2, 3


class Medoids(NamedTuple):
    """The result of one search. Its `n_iter` counts the passes over the candidates."""

    rows: RowIndices
    objective: float
    run_info: RunInfo


def fit_medoids(
    view: DataView,
    k: int,
    metric: Metric,
    *,
    start: RowIndices | None,
    n_runs: int | None,
    max_passes: int,
    sample_size: int | None,
    rng: RandomSource,
    n_threads: int,
) -> FitResult:
    """Choose k medoids. The result's `details` holds their positions in X, ascending.

    `start` holds positions in X, or is None for random starts. Where `n_runs` or `sample_size` is
    None, it is chosen from the size of the problem.
    """
    rows = metric.prepare_pairwise(view, n_threads).drop_zero_weights()
    n = rows.shape[0]
    default_size = _SAMPLE_SIZE_FOR_CALLABLES if metric.function else _SAMPLE_SIZE
    sample_size = sample_size or max(default_size, _SAMPLE_PER_CLUSTER * k)
    if n <= sample_size:
        n_runs = n_runs or max(1, min(_MAX_RUNS, int(_RESTART_PAIRS / n**2)))
        run = partial(FasterPAM(rows, metric, max_passes, n_threads).run, rng=rng)
    else:
        run = partial(_search_samples, rows, metric, sample_size, max_passes, rng, n_threads)
    if start is None:
        starts = [random_medoids(rows, k, rng) for _ in range(n_runs or 1)]
    else:
        starts = [rows.stored_rows(np.arange(n)).searchsorted(start)]
    best = fit_best_of(starts, run)
    medoids = np.sort(rows.stored_rows(best.rows))
    centers = view.take(medoids)
    if metric == _PRECOMPUTED:
        costs = Predictor.precomputed(medoids, n_threads).costs(view)
    else:
        costs = Predictor(centers, n_threads, metric).costs(view)
    weights = cluster_weights(view, costs.labels, k, n_threads)
    return FitResult(centers, costs, weights, costs.total, best.run_info, medoids)


def random_medoids(view: DataView, count: int, rng: RandomSource) -> RowIndices:
    """Draw distinct rows, with probabilities in proportion to their weights."""
    return native.draw_rows(view.rows, rng.random(count), 1, distinct=True)


class FasterPAM:
    """A search in which every row is a candidate. Its runs share any matrix of distances."""

    def __init__(self, view: DataView, metric: Metric, max_passes: int, n_threads: int) -> None:
        if metric.function or _should_precompute(view, metric):
            view = as_data_view(_distance_matrix(view, metric, n_threads), view.weights)
            metric = _PRECOMPUTED
        self._view, self._metric = view, metric
        self._passes, self._n_threads = max_passes, n_threads

    def run(self, start: RowIndices, rng: RandomSource) -> Medoids:
        # Neighbouring rows are often alike, so blocks of them are tried in a random order.
        n, size = self._view.shape[0], _CANDIDATE_BLOCK_ROWS
        blocks = rng.random(-(-n // size)).argsort(kind="stable")
        order = (size * blocks[:, None] + np.arange(size)).ravel()
        rows, spec, candidates = self._view.rows, self._metric.spec, order[order < n]
        found = native.swap_medoids(rows, spec, start, candidates, self._passes, self._n_threads)
        reason = "centers_stable" if found.converged else "max_iter"
        return Medoids(found.medoids, found.cost, RunInfo(reason, found.n_passes))


def _distance_matrix(view: DataView, metric: Metric, n_threads: int) -> FloatArray:
    """Compute all distances. The core's are symmetric to the bit, so half of them are copied."""
    if metric.function:
        return metric.distances(view, view, n_threads)
    n = view.shape[0]
    matrix = np.empty((n, n))
    for first in range(0, n, _MATRIX_BLOCK_ROWS):
        rest, block = np.arange(first, n), slice(first, first + _MATRIX_BLOCK_ROWS)
        targets = view.select(rest[:_MATRIX_BLOCK_ROWS], None)
        distances = metric.distances(view.select(rest, None), targets, n_threads)
        matrix[first:, block], matrix[block, first:] = distances, distances.T
    return matrix


def _should_precompute(view: DataView, metric: Metric) -> bool:
    n, d = view.shape
    cost, n_bytes = d * (_MINKOWSKI_COST if metric.kind == "minkowski" else 1), 8 * n * (n + d)
    if view.is_sparse or metric == _PRECOMPUTED or cost < _MIN_MATRIX_FEATURES:
        return False
    return n_bytes <= _MAX_MATRIX_BYTES and memory.fits(2 * n_bytes)


def _search_samples(
    view: DataView,
    metric: Metric,
    sample_size: int,
    max_passes: int,
    rng: RandomSource,
    n_threads: int,
    medoids: RowIndices,
) -> Medoids:
    """Search two samples in turn, as CLARA does, and then evaluate some swaps on all the rows.

    The second sample favours distant rows and small clusters, which the first may have missed.
    """
    weights, k = view.weights_or_ones, len(medoids)
    shares = weights / weights.sum()
    for is_last in (False, True):
        # Each sampled row is weighted by the inverse of its probability. Medoids are always taken.
        probabilities = np.minimum(shares * sample_size / 2, 1)
        probabilities[medoids] = 1
        rows = np.flatnonzero(rng.random(len(weights)) < probabilities)
        sample = view.select(rows, weights[rows] / probabilities[rows])
        start = rows.searchsorted(medoids)
        found = FasterPAM(sample, metric, max_passes, n_threads).run(start, rng)
        medoids = rows[found.rows]
        predictor = Predictor(view.select(medoids, None), n_threads, metric, prepared=True)
        nearest = predictor.search(view)
        distances, labels = nearest.distances.ravel(), nearest.indices.ravel()
        costs = weights * distances
        total = float(costs.sum())
        if total == 0 or (is_last and metric.function):
            return Medoids(medoids, total, found.run_info)
        shares = costs / total + weights / (k * np.bincount(labels, weights)[labels])

    per_cluster = max(_MIN_FINAL_CANDIDATES, int(_FINAL_DISTANCES / len(labels) / k))
    candidates = _nearest_members(distances, labels, k, 1 + per_cluster)
    final = native.swap_medoids(
        view.rows, metric.spec, medoids, candidates, _MAX_FINAL_PASSES, n_threads
    )
    return Medoids(final.medoids, final.cost, found.run_info)


def _nearest_members(
    distances: Float64Array, labels: NDArray[np.int32], k: int, count: int
) -> RowIndices:
    """List each cluster's `count` nearest rows, ordered by their rank within the cluster."""
    order = np.lexsort((distances, labels))
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], np.arange(k))[labels[order]]
    is_near = ranks < count
    return order[is_near][ranks[is_near].argsort(kind="stable")]
