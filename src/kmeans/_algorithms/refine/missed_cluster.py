"""Finds a cluster that has no centre, and whose rows are spread thinly over many others.

In many dimensions a missed cluster is about as far from every centre, so no one split reveals it.
Its rows are the farthest of their clusters, though, and are nearer each other than their centres.
"""

import numpy as np

from kmeans_core import native

from ..._data.view import FloatArray
from ..._distances.metric import EUCLIDEAN
from ..fit_data import FitDataLike
from ..result import FitResult

_MIN_FEATURES = 12
_N_CANDIDATES = 32
_N_NEIGHBORS = 2


def find_missed_cluster(data: FitDataLike, result: FitResult) -> FloatArray | None:
    """Return a centre of shape (n_features,) for a missed cluster, if there seems to be one."""
    costs, n_threads = result.costs, data.n_threads
    clusters = (-costs.farthest).argsort(kind="stable")[:_N_CANDIDATES]
    clusters = clusters[costs.farthest_row[clusters] >= 0]
    if data.n_features < _MIN_FEATURES or len(clusters) <= _N_NEIGHBORS:
        return None
    rows = data.take(costs.farthest_row[clusters]).astype(np.float64)
    groups = rows[native.CenterIndex(rows).search(rows, 1 + _N_NEIGHBORS, n_threads)[1]]
    neighbor_means = native.CenterIndex(groups[:, 1:].mean(axis=1), EUCLIDEAN.spec)
    gains = costs.farthest[clusters] - neighbor_means.distances(rows, n_threads).diagonal() ** 2
    center: FloatArray = groups[gains.argmax()].mean(axis=0)
    return center if (gains > 0).sum() > _N_NEIGHBORS else None
