"""Which centres are the cheapest to do without."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import FloatArray

_NEIGHBORS = 4


class Merge(NamedTuple):
    cost: float  # the rise in inertia, before any other row changes cluster
    freed: int
    kept: int


def cheapest_merges(
    centers: FloatArray, weights: NDArray[np.float64], n_fixed: int, n_threads: int
) -> Iterator[Merge]:
    """Of each free centre into its near neighbours, by Ward's formula, cheapest first."""
    rank = min(len(centers), 1 + _NEIGHBORS)
    squared, kept = native.nearest_ranked(centers[n_fixed:], centers, rank, n_threads)
    own, other = weights[n_fixed:, None], weights[kept]
    share = np.divide(
        other, own + other, out=np.ones_like(other), where=(kept >= n_fixed) & (own > 0)
    )
    costs = (own * share * squared).ravel()
    for at in costs.argsort(kind="stable").tolist():
        merge = Merge(float(costs[at]), n_fixed + at // rank, int(kept.flat[at]))
        if merge.freed != merge.kept:
            yield merge


def apply_merge(
    merge: Merge, centers: FloatArray, weights: NDArray[np.float64], n_fixed: int
) -> None:
    """Move the kept centre, in place, to the mean of both clusters."""
    _, freed, kept = merge
    if kept >= n_fixed and weights[freed] > 0:
        centers[kept] += (centers[freed] - centers[kept]) * (
            weights[freed] / (weights[freed] + weights[kept])
        )


def _keeping_the_senior(merge: Merge, weights: NDArray[np.float64], n_fixed: int, k: int) -> Merge:
    """So that clusters keep their numbers: one of the first k stays, or else the heavier."""
    cost, freed, kept = merge
    is_senior = kept >= n_fixed and (freed < k, weights[freed]) > (kept < k, weights[kept])
    return Merge(cost, kept, freed) if is_senior else merge


def merge_away(
    centers: FloatArray,
    weights: NDArray[np.float64],
    count: int,
    n_fixed: int,
    n_threads: int,
    leeway: float = math.inf,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The centres and weights after this many cheap merges.

    A round takes merges that share no cluster, at up to `leeway` times the cost of one that must
    wait.
    """
    centers, weights = centers.astype(np.float64), weights.copy()
    while count:
        partner: dict[int, int] = {}
        freed: list[int] = []
        dearest = math.inf
        for merge in cheapest_merges(centers, weights, n_fixed, n_threads):
            if len(freed) == count or merge.cost > dearest:
                break
            if merge.freed not in partner and merge.kept not in partner:
                merge = _keeping_the_senior(merge, weights, n_fixed, len(centers) - count)
                apply_merge(merge, centers, weights, n_fixed)
                weights[merge.kept] += weights[merge.freed]
                partner |= {merge.freed: merge.kept, merge.kept: merge.freed}
                freed.append(merge.freed)
            elif leeway < math.inf and partner.get(merge.freed) != merge.kept:
                dearest = min(dearest, leeway * merge.cost)
        # The last centres fill the gaps, so that the others keep their numbers.
        order = np.arange(len(centers))
        for gap in sorted(freed, reverse=True):
            order[gap], order = order[-1], order[:-1]
        centers, weights, count = centers[order], weights[order], count - len(freed)
    return centers, weights
