"""Gives centres to rare, far clusters that a sample lacked, with no step over all pairs."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

from kmeans_core import native

from ..._data.view import Float64Array, FloatArray
from ..fit_data import FitData
from ..result import FitResult
from ..sampling import smallest_keys
from .merges import CenterMerge, apply_merge, cheapest_merges

# A row may belong to a missed cluster if its squared distance is this many times the mean.
OUTLIER_RATIO = 50
# A missed cluster must gain this many times the inertia that a mean cluster has without outliers.
_MIN_GAIN = 2
# A sample lacks only clusters of few rows. These keep the search to a million distances.
_MAX_OUTLIERS, _MAX_TRIALS = 4096, 256
_CENTERS_PER_BLOCK = 2048  # Merges are sought within blocks, so the time is linear in k.


def cover_missed_clusters(
    data: FitData, result: FitResult, squared: Float64Array
) -> FloatArray | None:
    """Return centres of which some have moved to groups of outliers, or None if no move pays.

    `squared` has each row's squared distance. Centres of nearby index should be near each other.
    """
    missed = sorted(_missed_clusters(data, result, squared), key=lambda pair: -pair[0])
    if not missed:
        return None
    centers, any_moved = result.centers.copy(), False
    for (gain, center), merge in zip(missed, _disjoint_merges(data, result), strict=False):
        if gain <= merge.cost:
            break
        apply_merge(merge, centers, result.weights, 0)
        centers[merge.removed], any_moved = center, True
    return centers if any_moved else None


def _missed_clusters(
    data: FitData, result: FitResult, squared: Float64Array
) -> Iterator[tuple[float, Float64Array]]:
    """Yield the gain and the mean of groups of outliers, each gathered around the farthest left."""
    total, all_weights = result.costs.total, data.view.weights
    is_outlier = squared > OUTLIER_RATIO * (total / math.fsum(result.weights))
    rows = np.flatnonzero(is_outlier if all_weights is None else is_outlier & (all_weights > 0))
    rows = rows[smallest_keys(-squared[rows], _MAX_OUTLIERS)]
    if not len(rows):
        return
    outliers, left = data.view.subset(rows), squared[rows]
    weights = np.ones(len(rows)) if all_weights is None else all_weights[rows]
    min_gain = _MIN_GAIN * ((total - math.fsum(weights * left)) / len(result.centers))
    for _ in range(_MAX_TRIALS):
        if not left.any() or math.fsum((weights * left).tolist()) <= min_gain:
            return
        farthest = left.argmax(axis=0, keepdims=True)
        index = native.CenterIndex(outliers.take(farthest))
        savings = left - index.search(outliers.rows, 1, data.n_threads).distances[:, 0]
        # Rows that would save less than half are more likely of another group.
        members = np.flatnonzero(savings > left / 2)
        left[members] = left[farthest] = 0
        gain = math.fsum(weights[members] * savings[members])
        if gain > max(min_gain, 0):
            group = FitData(outliers.subset(members), data.n_threads)
            yield gain, group.cluster_means(np.zeros(len(members), np.int32), 1)[0]


def _disjoint_merges(data: FitData, result: FitResult) -> Iterator[CenterMerge]:
    """Yield merges that share no cluster, cheapest first."""

    def in_block(first: int) -> Iterator[CenterMerge]:
        block = slice(first, first + _CENTERS_PER_BLOCK)
        merges = cheapest_merges(result.centers[block], result.weights[block], 0, data.n_threads)
        for cost, removed, kept in merges:
            yield CenterMerge(cost, first + removed, first + kept)

    used: set[int] = set()
    for merge in heapq.merge(*map(in_block, range(0, len(result.centers), _CENTERS_PER_BLOCK))):
        if used.isdisjoint(merge.clusters):
            used |= merge.clusters
            yield merge
