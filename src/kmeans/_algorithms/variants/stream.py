"""Running means over a stream of batches, which need not be in a random order.

Rows that no centre explains get centres of their own, and as many of the cheapest merges make room.
So a cluster that turns up late is found, and one that has not been seen for long is not forgotten.
"""

import math
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from ..refine.merges import cheapest_merges, merge_away

# Rows are unexplained by as much as they cost beyond this many times the usual.
_USUAL = 2

_MERGING_LEEWAY = 2

# A given centre waits so long for its first row, in case it is good and the batches are narrow.
_BATCHES_OF_GRACE = 5


class Summary(NamedTuple):
    """Of all the rows so far."""

    means: NDArray[np.float64]
    weights: NDArray[np.float64]
    inertia: float


def _blended(
    view: DataView, summary: Summary, n_threads: int
) -> tuple[Summary, NDArray[np.float64]]:
    """The summary with these rows in it, and what they cost each cluster before."""
    means, weights = summary.means.copy(), summary.weights.copy()
    labels = native.nearest_labels(view.rows, means, n_threads)
    costs = native.blend(view.rows, labels, 1, 1, means, weights, None, None, n_threads)
    return Summary(means, weights, summary.inertia + math.fsum(costs)), costs


def absorb(data: FitData, summary: Summary, random: RandomSource | None, n_before: int) -> Summary:
    """The next batch after `n_before`. Without `random`, no centre is moved but by its rows."""
    plain, costs = _blended(data.view, summary, data.n_threads)
    if random is None or not summary.weights.any():
        return plain
    is_free = (plain.weights > 0) | (n_before >= _BATCHES_OF_GRACE)
    free = Summary(summary.means[is_free], summary.weights[is_free], summary.inertia)
    gained = (plain.weights - summary.weights)[is_free]
    revived = _revived(data, free, costs[is_free], gained, random)
    if revived is None:
        return plain
    plain.means[is_free], plain.weights[is_free] = revived.means, revived.weights
    return plain._replace(inertia=revived.inertia)


def _revived(
    data: FitData,
    summary: Summary,
    costs: NDArray[np.float64],
    gained: NDArray[np.float64],
    random: RandomSource,
) -> Summary | None:
    """If the batch, which adds these costs and weights to the clusters, is worth new centres."""
    n_threads, usual = data.n_threads, _USUAL * summary.inertia / summary.weights.sum()
    unexplained = math.fsum(np.maximum(costs - usual * gained, 0))
    count = int(np.count_nonzero(summary.weights + gained == 0))
    if unexplained > 0:
        merges = cheapest_merges(summary.means, summary.weights, 0, n_threads)
        cheap = takewhile(lambda merge: merge.cost < unexplained, merges)
        count = max(count, len({merge.freed for merge in cheap}))
    if not count:
        return None
    rows = data.extend_kmeans_plusplus(
        summary.means, random.random((min(count, data.n_positive_weight), 2, 3))
    )
    means = np.concatenate([summary.means, data.take(rows)], dtype=np.float64)
    wider, _ = _blended(
        data.view,
        Summary(means, np.pad(summary.weights, (0, len(rows))), summary.inertia),
        n_threads,
    )
    means, weights = merge_away(
        wider.means, wider.weights, len(rows), 0, n_threads, _MERGING_LEEWAY
    )
    return Summary(means, weights, wider.inertia)
