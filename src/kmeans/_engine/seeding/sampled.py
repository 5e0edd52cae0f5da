"""Seeding methods that cluster a sample of the rows."""

import numpy as np
from numpy.typing import NDArray

from ..._checks.data import Floats, as_table
from ..._checks.parameters import Random
from ..lloyd import Rules, run_from
from ..scout import new_seed
from ..source import AnySource, Source
from .direct import completed, plusplus, spread_rows

_ON_SAMPLES = Rules(max_iter=50, tol=1e-2)

_ROUNDS = 5
_SUBSAMPLES = 10

_LEAST_LINKED_ROWS = 2000
_MOST_LINKED_ROWS = 12_000  # their distances take 0.6 GB, and SciPy copies them


def _refined(sample: Source, start: Floats, fixed: Floats) -> tuple[Floats, float]:
    """The free centres after Lloyd's iteration on a sample, and their inertia."""
    clustering = sample.clustering(len(fixed) + len(start), len(fixed))
    run_from(clustering, np.concatenate([fixed, start]), _ON_SAMPLES)
    return clustering.centers()[len(fixed) :], clustering.measure().total


def _candidates(
    source: AnySource, count: int, fixed: Floats, random: Random
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Rows, and the weight that each attracts. At least `count` have some, if X allows."""
    scout, rows = source.scout(), np.empty(0, np.int64)
    if len(fixed):
        scout.meet(fixed)
    sizes = [1] * (len(fixed) == 0) + [2 * count] * _ROUNDS
    while True:
        drawn = scout.draw(new_seed(random), sizes.pop(0) if sizes else 2 * count)
        if len(drawn):
            scout.meet(source.take(drawn))
            rows = np.concatenate([rows, drawn])
        if not (sizes and len(drawn)):
            weights = scout.attraction().inertia[len(fixed) :]
            if np.count_nonzero(weights) >= count or not len(drawn):
                return rows[weights > 0], weights[weights > 0]


def parallel_plusplus(source: AnySource, count: int, fixed: Floats, random: Random) -> Floats:
    """k-means|| (Bahmani et al., 2012): a few passes that each draw many rows, which are then
    weighted by what they attract, and clustered."""
    rows, weights = _candidates(source, count, fixed, random)
    if len(rows) <= count:  # they are all the distinct rows that there are
        distinct = source.take(rows) if len(rows) else fixed
        return distinct[np.arange(count) % len(distinct)]
    sample = source.sample(rows, weights, count)
    return _refined(sample, plusplus(sample, count, fixed, random), fixed)[0]


def bradley_fayyad(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    """Bradley and Fayyad (1998): cluster several subsamples, pool their centres, cluster the pool
    from each subsample's answer, and keep the best."""
    size = max(10 * count, min(source.n_weighty // _SUBSAMPLES, 200 * count))
    start = source.draw_rows(random.random(count))
    answers = []
    for drawn in np.split(
        source.draw_rows(random.random(_SUBSAMPLES * size), distinct=False), _SUBSAMPLES
    ):
        rows, repeats = np.unique(np.concatenate([start, drawn]), return_counts=True)
        sample = source.sample(rows, repeats.astype(np.float64), count)
        answers.append(_refined(sample, source.take(start), fixed)[0])
    pool = source.like(as_table(np.concatenate(answers)), count)
    return min((_refined(pool, answer, fixed) for answer in answers), key=lambda fit: fit[1])[0]


def _condensed_distances(sample: Source) -> NDArray[np.float64]:
    """SciPy's own would add up in an order that depends on the processor."""
    n = sample.n_rows
    condensed, end = np.empty(n * (n - 1) // 2), 0
    for first in range(0, n - 1, 64):
        block = sample.distances(sample.take(np.arange(first, min(first + 64, n - 1))), first + 1)
        for i, column in enumerate(block.T):
            begin, end = end, end + len(column) - i
            condensed[begin:end] = column[i:]
    return condensed


def hierarchical(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    """The means of Ward's clusters (1963) of a sample."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and seldom needed

    k = len(fixed) + count
    if 2 * k > _MOST_LINKED_ROWS:
        raise ValueError(
            f"init='hierarchical' takes up to {_MOST_LINKED_ROWS // 2} clusters, since its memory "
            f"grows as their square. Got n_clusters={k}; 'k-means++' has no limit."
        )
    size = min(max(_LEAST_LINKED_ROWS, 10 * k), _MOST_LINKED_ROWS)
    if source.n_weighty <= size and source.has_even_weights:
        rows = np.arange(source.n_rows)[source.weighty]
    else:
        rows = source.draw_rows(random.random(size), distinct=False)
    if len(rows) <= k:
        return source.take(spread_rows(source, count, fixed, random))
    sample = source.sample(rows, None, k)
    labels = fcluster(linkage(_condensed_distances(sample), "ward"), k, "maxclust") - 1
    means = sample.partition_means(labels.astype(np.int32), k)
    for center in fixed[: max(0, len(means) - count)]:  # it stands in for the mean nearest it
        means = np.delete(means, np.square(means - center).sum(axis=1).argmin(), axis=0)
    return completed(source, means, count, fixed, random)
