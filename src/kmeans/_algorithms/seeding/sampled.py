"""Seeding methods that cluster a sample of the rows."""

import numpy as np
from numpy.typing import NDArray

from ..._data.view import FloatArray, as_data_view
from ..._validation.parameters import RandomSource
from ..fit_data import FitData, FitDataLike
from ..lloyd import StoppingCriteria, run_lloyd
from ..sampling import new_seed
from .direct import completed, kmeans_plusplus_indices, plusplus

_ON_SAMPLES = StoppingCriteria(max_iter=50, tol=1e-2)

_ROUNDS = 5
_SUBSAMPLES = 10

_MIN_LINKED_ROWS = 2000
_MAX_LINKED_ROWS = 12_000  # their distances take 0.6 GB, and SciPy copies them


def _refined(sample: FitData, start: FloatArray, fixed: FloatArray) -> tuple[FloatArray, float]:
    """The free centres after Lloyd's iteration on a sample, and their inertia."""
    clustering = sample.clustering(len(fixed) + len(start), len(fixed))
    run_lloyd(clustering, np.concatenate([fixed, start]), _ON_SAMPLES)
    return clustering.centers()[len(fixed) :], clustering.measure().total


def _candidates(
    data: FitDataLike, count: int, fixed: FloatArray, random: RandomSource
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Rows, and the weight that each attracts. At least `count` have some, if X allows."""
    d2_sampler, rows = data.d2_sampler(), np.empty(0, np.int64)
    if len(fixed):
        d2_sampler.add_centers(fixed)
    sizes = [1] * (len(fixed) == 0) + [2 * count] * _ROUNDS
    while True:
        drawn = d2_sampler.draw(new_seed(random), sizes.pop(0) if sizes else 2 * count)
        if len(drawn):
            d2_sampler.add_centers(data.take(drawn))
            rows = np.concatenate([rows, drawn])
        if not (sizes and len(drawn)):
            weights = d2_sampler.candidate_weights().inertia[len(fixed) :]
            if np.count_nonzero(weights) >= count or not len(drawn):
                return rows[weights > 0], weights[weights > 0]


def parallel_plusplus(
    data: FitDataLike, count: int, fixed: FloatArray, random: RandomSource
) -> FloatArray:
    """k-means|| (Bahmani et al., 2012): a few passes that each draw many rows, which are then
    weighted by what they attract, and clustered."""
    rows, weights = _candidates(data, count, fixed, random)
    if len(rows) <= count:  # they are all the distinct rows that there are
        distinct = data.take(rows) if len(rows) else fixed
        return distinct[np.arange(count) % len(distinct)]
    sample = data.sample(rows, weights, count)
    return _refined(sample, plusplus(sample, count, fixed, random), fixed)[0]


def bradley_fayyad(
    data: FitData, count: int, fixed: FloatArray, random: RandomSource
) -> FloatArray:
    """Bradley and Fayyad (1998): cluster several subsamples, pool their centres, cluster the pool
    from each subsample's answer, and keep the best."""
    size = max(10 * count, min(data.n_positive_weight // _SUBSAMPLES, 200 * count))
    start = data.draw_rows(random.random(count))
    answers = []
    for drawn in np.split(
        data.draw_rows(random.random(_SUBSAMPLES * size), distinct=False), _SUBSAMPLES
    ):
        rows, repeats = np.unique(np.concatenate([start, drawn]), return_counts=True)
        sample = data.sample(rows, repeats.astype(np.float64), count)
        answers.append(_refined(sample, data.take(start), fixed)[0])
    pool = data.derived(as_data_view(np.concatenate(answers)), count)
    return min((_refined(pool, answer, fixed) for answer in answers), key=lambda fit: fit[1])[0]


def _condensed_distances(sample: FitData) -> NDArray[np.float64]:
    """SciPy's own would add up in an order that depends on the processor."""
    n = sample.n_rows
    condensed, end = np.empty(n * (n - 1) // 2), 0
    for first in range(0, n - 1, 64):
        block = sample.distances(sample.take(np.arange(first, min(first + 64, n - 1))), first + 1)
        for i, column in enumerate(block.T):
            begin, end = end, end + len(column) - i
            condensed[begin:end] = column[i:]
    return condensed


def hierarchical(data: FitData, count: int, fixed: FloatArray, random: RandomSource) -> FloatArray:
    """The means of Ward's clusters (1963) of a sample."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and seldom needed

    k = len(fixed) + count
    if 2 * k > _MAX_LINKED_ROWS:
        raise ValueError(
            f"init='hierarchical' takes up to {_MAX_LINKED_ROWS // 2} clusters, since its memory "
            f"grows as their square. Got n_clusters={k}; 'k-means++' has no limit."
        )
    size = min(max(_MIN_LINKED_ROWS, 10 * k), _MAX_LINKED_ROWS)
    if data.n_positive_weight <= size and data.has_even_weights:
        rows = np.arange(data.n_rows)[data.weighty]
    else:
        rows = data.draw_rows(random.random(size), distinct=False)
    if len(rows) <= k:
        return data.take(kmeans_plusplus_indices(data, count, fixed, random))
    sample = data.sample(rows, None, k)
    labels = fcluster(linkage(_condensed_distances(sample), "ward"), k, "maxclust") - 1
    means = sample.partition_means(labels.astype(np.int32), k)
    for center in fixed[: max(0, len(means) - count)]:  # it stands in for the mean nearest it
        means = np.delete(means, np.square(means - center).sum(axis=1).argmin(), axis=0)
    return completed(data, means, count, fixed, random)
