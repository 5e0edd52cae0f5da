"""Finds a cluster that has no centre, and whose rows are spread thinly over many others.

In many dimensions a missed cluster is about as far from every centre, so no one split reveals it.
Its rows do turn up as the farthest of their clusters, and nearer each other than their centres.
"""

import numpy as np

from kmeans_core import native

from ..._data.view import FloatArray
from ..fit_data import FitDataLike
from ..lloyd import FitResult

MIN_FEATURES = 12
SUSPECTS = 32
COMPANIONS = 2


def center_for_strays(data: FitDataLike, result: FitResult) -> FloatArray | None:
    costs = result.costs
    clusters = (-costs.farthest).argsort(kind="stable")[:SUSPECTS]
    clusters = clusters[costs.farthest_row[clusters] >= 0]
    if data.n_features < MIN_FEATURES or len(clusters) <= COMPANIONS:
        return None
    rows = data.take(costs.farthest_row[clusters]).astype(np.float64)
    groups = rows[native.nearest_ranked(rows, rows, 1 + COMPANIONS, data.n_threads)[1]]
    to_companions = native.all_distances(rows, groups[:, 1:].mean(axis=1), False, data.n_threads)
    savings = costs.farthest[clusters] - to_companions.diagonal() ** 2
    center: FloatArray = groups[savings.argmax()].mean(axis=0)
    return center if (savings > 0).sum() > COMPANIONS else None
