"""Which centres are the cheapest to do without."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._checks.data import Floats

_NEIGHBORS = 4


class Merge(NamedTuple):
    cost: float  # the rise in inertia, before any other row changes cluster
    freed: int
    kept: int


def cheapest_merges(
    centers: Floats, weights: NDArray[np.float64], n_fixed: int, threads: int
) -> Iterator[Merge]:
    """Of each free centre into its near neighbours, by Ward's formula, cheapest first."""
    rank = min(len(centers), 1 + _NEIGHBORS)
    squared, kept = native.nearest_ranked(centers[n_fixed:], centers, rank, threads)
    own, other = weights[n_fixed:, None], weights[kept]
    share = np.divide(
        other, own + other, out=np.ones_like(other), where=(kept >= n_fixed) & (own > 0)
    )
    costs = (own * share * squared).ravel()
    for at in costs.argsort(kind="stable").tolist():
        merge = Merge(float(costs[at]), n_fixed + at // rank, int(kept.flat[at]))
        if merge.freed != merge.kept:
            yield merge


def apply_merge(merge: Merge, centers: Floats, weights: NDArray[np.float64], n_fixed: int) -> None:
    """Move the kept centre, in place, to the mean of both clusters."""
    _, freed, kept = merge
    if kept >= n_fixed and weights[freed] > 0:
        centers[kept] += (centers[freed] - centers[kept]) * (
            weights[freed] / (weights[freed] + weights[kept])
        )
