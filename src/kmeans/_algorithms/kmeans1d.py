"""The optimal k-means clustering of a single feature."""

import numpy as np

from kmeans_core import native

from .._data.view import Float64Array
from .fit_data import FitData
from .lloyd import StoppingCriteria, fit_lloyd
from .result import FitResult

# From the optimum, only rows that rounding leaves on a boundary can still move.
_FINAL_ITERATIONS = StoppingCriteria(max_iter=20, tol=0)


def fit_kmeans1d(data: FitData, k: int) -> FitResult:
    """Find the optimal centres, ascending. Any beyond the distinct values repeat the last one."""
    values, weights = _distinct_values(data)
    n_groups = min(k, len(values))
    boundaries = native.optimal_boundaries(values, weights, n_groups)
    groups = np.repeat(np.arange(n_groups, dtype=np.int32), np.diff(boundaries))
    distinct = native.Dataset(native.Rows(values[:, None], weights), data.n_threads)
    means = distinct.cluster_means(groups, n_groups)
    centers = means[np.minimum(np.arange(k), n_groups - 1)].astype(data.center_dtype)
    return fit_lloyd(data.clustering(k, 0), centers, _FINAL_ITERATIONS)


def _distinct_values(data: FitData) -> tuple[Float64Array, Float64Array]:
    """Return the distinct values of positive weight, ascending, and their total weights."""
    view, rows = data.view, data.positive_weight_index
    column = view.matrix.toarray() if view.is_sparse else view.matrix
    values = column[rows, 0].astype(np.float64, copy=False)
    if view.weights is None:
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct, np.bincount(inverse, view.weights[rows]).astype(np.float64, copy=False)
