"""Seeding methods that cluster a sample of the rows. `Seeder` describes their arguments."""

import numpy as np
from numpy.typing import NDArray

from ..._data.view import DataView, FloatArray, as_data_view
from ..._distances.predictor import Predictor
from ..._validation.parameters import RandomSource
from ..driver import fit_best_of
from ..fit_data import FitData, FitDataLike
from ..lloyd import StoppingCriteria, fit_lloyd
from ..result import FitResult
from ..sampling import new_seed
from .direct import fill_with_kmeans_plusplus, kmeans_plusplus

_SAMPLE_CRITERIA = StoppingCriteria(max_iter=50, tol=1e-2)

_N_ROUNDS = 5  # of k-means||, as Bahmani et al. advise
_N_SUBSAMPLES = 10  # as in Bradley and Fayyad's experiments

_MIN_LINKAGE_ROWS = 2000
_MAX_LINKAGE_ROWS = 12_000  # Their distances take 0.6 GB, and SciPy copies them.


def _fit_sample(sample: FitData, start: FloatArray, fixed: FloatArray) -> FitResult:
    """Run Lloyd's iteration on a sample. The result's centres leave out the fixed ones."""
    clustering = sample.clustering(len(fixed) + len(start), len(fixed))
    result = fit_lloyd(clustering, np.concatenate([fixed, start]), _SAMPLE_CRITERIA)
    return result._replace(centers=result.centers[len(fixed) :])


def _draw_candidates(
    data: FitDataLike, count: int, fixed: FloatArray, rng: RandomSource
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return at least `count` candidate rows, if X allows, and the weight nearest each."""
    sampler, rows = data.d2_sampler(), np.empty(0, np.int64)
    if len(fixed):
        sampler.add_centers(fixed)
    sizes = [1] * (len(fixed) == 0) + [2 * count] * _N_ROUNDS
    while True:
        drawn = sampler.draw(new_seed(rng), sizes.pop(0) if sizes else 2 * count)
        if len(drawn):
            sampler.add_centers(data.take(drawn))
            rows = np.concatenate([rows, drawn])
        if not (sizes and len(drawn)):
            weights = sampler.candidate_weights()[len(fixed) :]
            if np.count_nonzero(weights) >= count or not len(drawn):
                return rows[weights > 0], weights[weights > 0]


def kmeans_parallel(
    data: FitDataLike, count: int, fixed: FloatArray, rng: RandomSource
) -> FloatArray:
    """Seed by k-means|| (Bahmani et al., 2012).

    A few passes each draw many candidates, which are weighted by the rows nearest them and
    clustered.
    """
    rows, weights = _draw_candidates(data, count, fixed, rng)
    if len(rows) <= count:  # X has no other distinct rows.
        distinct = data.take(rows) if len(rows) else fixed
        return distinct[np.arange(count) % len(distinct)]
    sample = data.sample(rows, weights, count)
    return _fit_sample(sample, kmeans_plusplus(sample, count, fixed, rng), fixed).centers


def bradley_fayyad(data: FitData, count: int, fixed: FloatArray, rng: RandomSource) -> FloatArray:
    """Seed by the method of Bradley and Fayyad (1998).

    It clusters several subsamples, pools their centres, clusters the pool from each subsample's
    solution, and keeps the best.
    """
    size = max(10 * count, min(data.n_positive_weight // _N_SUBSAMPLES, 200 * count))
    start = data.draw_rows(rng.random(count))
    subsamples = data.draw_rows(rng.random(_N_SUBSAMPLES * size), distinct=False)
    solutions = []
    for drawn in np.split(subsamples, _N_SUBSAMPLES):
        rows, repeats = np.unique(np.concatenate([start, drawn]), return_counts=True)
        sample = data.sample(rows, repeats.astype(np.float64), count)
        solutions.append(_fit_sample(sample, data.take(start), fixed).centers)
    pool = FitData(as_data_view(np.concatenate(solutions)), data.n_threads).plan_for(count)
    return fit_best_of(solutions, lambda solution: _fit_sample(pool, solution, fixed)).centers


def _condensed_distances(view: DataView, n_threads: int) -> NDArray[np.float64]:
    """Compute SciPy's `pdist`, whose own sums are in an order that depends on the processor."""
    n = view.shape[0]
    condensed, end = np.empty(n * (n - 1) // 2), 0
    for first in range(0, n - 1, 64):
        strip = view.take(np.arange(first, min(first + 64, n - 1)))
        later = view.select(np.arange(first + 1, n), None)
        for i, column in enumerate(Predictor(strip, n_threads).distances(later).T):
            begin, end = end, end + len(column) - i
            condensed[begin:end] = column[i:]
    return condensed


def hierarchical(data: FitData, count: int, fixed: FloatArray, rng: RandomSource) -> FloatArray:
    """Seed with the means of Ward's clusters (1963) of a sample."""
    from scipy.cluster.hierarchy import fcluster, linkage  # It is slow to import.

    k = len(fixed) + count
    if 2 * k > _MAX_LINKAGE_ROWS:
        raise ValueError(
            f"init='hierarchical' takes up to {_MAX_LINKAGE_ROWS // 2} clusters, since its memory "
            f"grows as their square. Got n_clusters={k}; 'k-means++' has no limit."
        )
    size = min(max(_MIN_LINKAGE_ROWS, 10 * k), _MAX_LINKAGE_ROWS)
    if data.n_positive_weight <= size and data.has_equal_weights:
        rows = np.arange(data.n_rows)[data.positive_weight_index]
    else:
        rows = data.draw_rows(rng.random(size), distinct=False)
    if len(rows) <= k:
        return kmeans_plusplus(data, count, fixed, rng)
    sample = data.sample(rows, None, k)
    tree = linkage(_condensed_distances(sample.view, data.n_threads), "ward")
    means = sample.cluster_means(fcluster(tree, k, "maxclust").astype(np.int32) - 1, k)
    for center in fixed[: max(0, len(means) - count)]:  # Each replaces the mean nearest it.
        means = np.delete(means, np.square(means - center).sum(axis=1).argmin(), axis=0)
    return fill_with_kmeans_plusplus(data, means, count, fixed, rng)
