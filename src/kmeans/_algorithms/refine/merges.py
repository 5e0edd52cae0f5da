"""Ward's cost of merging two clusters, and the cheapest merges of a solution."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kmeans_core import native

from ..._data.view import Float64Array, FloatArray

_N_NEIGHBORS = 4


class CenterMerge(NamedTuple):
    cost: float  # the rise in inertia, before any other row changes cluster
    removed: int
    kept: int

    @property
    def clusters(self) -> frozenset[int]:
        return frozenset((self.removed, self.kept))


def ward_factor(weights_a: Float64Array, weights_b: Float64Array) -> Float64Array:
    """Return b / (a + b), or 0 where both are 0.

    Ward's cost of merging clusters of weights a and b is a, times this factor, times the squared
    distance between their centres. The factor is 1 if the second centre does not move.
    """
    total = weights_a + weights_b
    return np.divide(weights_b, total, out=total, where=total > 0)


def cheapest_merges(
    centers: FloatArray, weights: Float64Array, n_fixed: int, n_threads: int
) -> Iterator[CenterMerge]:
    """Yield the merges of each free centre into its nearest neighbours, cheapest first."""
    n = min(len(centers), 1 + _N_NEIGHBORS)
    squared, kept = native.CenterIndex(centers).search(centers[n_fixed:], n, n_threads)
    own = weights[n_fixed:, None]
    costs = own * np.where(kept < n_fixed, 1, ward_factor(own, weights[kept])) * squared
    for at in costs.argsort(axis=None, kind="stable").tolist():
        merge = CenterMerge(float(costs.flat[at]), n_fixed + at // n, int(kept.flat[at]))
        if merge.removed != merge.kept:
            yield merge


def apply_merge(
    merge: CenterMerge, centers: FloatArray, weights: Float64Array, n_fixed: int
) -> None:
    """Move the kept centre, in place, to the mean of both clusters."""
    _, removed, kept = merge
    if kept >= n_fixed and weights[removed] > 0:
        share = weights[removed] / (weights[removed] + weights[kept])
        centers[kept] += (centers[removed] - centers[kept]) * share


def _orient(merge: CenterMerge, weights: Float64Array, n_fixed: int, k: int) -> CenterMerge:
    """Keep one of the first k centres, or else the heavier, so that clusters keep their labels."""
    cost, removed, kept = merge
    reverse = kept >= n_fixed and (removed < k, weights[removed]) > (kept < k, weights[kept])
    return CenterMerge(cost, kept, removed) if reverse else merge


def merge_cheapest(
    centers: FloatArray,
    weights: Float64Array,
    count: int,
    n_fixed: int,
    n_threads: int,
    max_cost_ratio: float = math.inf,
) -> tuple[Float64Array, Float64Array]:
    """Return the centres and weights that remain after `count` cheap merges.

    Each round makes merges that share no cluster. It ends when they cost `max_cost_ratio` times as
    much as a merge that had to wait for the next round.
    """
    centers, weights = centers.astype(np.float64), weights.copy()
    while count:
        partner: dict[int, int] = {}
        removed: list[int] = []
        max_cost = math.inf
        for merge in cheapest_merges(centers, weights, n_fixed, n_threads):
            if len(removed) == count or merge.cost > max_cost:
                break
            if merge.removed not in partner and merge.kept not in partner:
                merge = _orient(merge, weights, n_fixed, len(centers) - count)
                apply_merge(merge, centers, weights, n_fixed)
                weights[merge.kept] += weights[merge.removed]
                partner |= {merge.removed: merge.kept, merge.kept: merge.removed}
                removed.append(merge.removed)
            elif max_cost_ratio < math.inf and partner.get(merge.removed) != merge.kept:
                max_cost = min(max_cost, max_cost_ratio * merge.cost)
        # The last centres fill the gaps, so that the others keep their labels.
        order = np.arange(len(centers))
        for gap in sorted(removed, reverse=True):
            order[gap], order = order[-1], order[:-1]
        centers, weights, count = centers[order], weights[order], count - len(removed)
    return centers, weights
