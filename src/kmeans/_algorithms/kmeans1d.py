"""The optimal k-means clustering of a single feature."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import Float64Array
from .fit_data import FitData
from .lloyd import StoppingCriteria, fit_lloyd
from .result import FitResult

# From the optimum, only rows that rounding leaves on a boundary can still move.
_FINAL_ITERATIONS = StoppingCriteria(max_iter=20, tol=0)

# The native prefix sums are double-doubles, with this relative error.
_SUM_ERROR = 2.0**-104

# The share of the inertia that their rounding may reach.
_TOLERANCE = 1e-9

# Weights within this ratio cost the sums three digits at most, and are not checked.
_MAX_UNCHECKED_RATIO = 1e3

# The quadratic programme takes k * n**2 / 2 additions, and this many take seconds.
_MAX_QUADRATIC_STEPS = 2**31


def fit_kmeans1d(data: FitData, k: int) -> FitResult:
    """Find the optimal centres, ascending. Any beyond the distinct values repeat the last one."""
    values, weights = _distinct_values(data)
    boundaries = native.optimal_boundaries(values, weights, min(k, len(values)))
    result = _fit_from_boundaries(data, k, values, weights, boundaries)
    if data.view.weights is None or not 1 < k < len(values):
        return result
    if not _rounding_may_hide_optimum(values, weights, result.objective):
        return result
    if k * len(values) ** 2 // 2 > _MAX_QUADRATIC_STEPS:
        raise ValueError(
            f"sample_weight ranges from {weights.min():.3g} to {weights.max():.3g}, too widely to "
            f"find the optimum of {len(values)} distinct values at this scale. Clip the weights, "
            "round X to fewer values, or use KMeans."
        )
    return _fit_from_boundaries(data, k, values, weights, _quadratic_boundaries(values, weights, k))


def _rounding_may_hide_optimum(values: Float64Array, weights: Float64Array, inertia: float) -> bool:
    """Tell whether the error of the prefix sums could matter beside the inertia that they gave."""
    if weights.max() / _MAX_UNCHECKED_RATIO <= weights.min():
        return False
    with np.errstate(over="ignore", under="ignore"):
        # Neighbours that cost more than the inertia share no cluster, and a lone value costs 0.
        least_costs = np.diff(values) ** 2 * np.minimum(weights[:-1], weights[1:]) / 2
        pairs = np.flatnonzero(least_costs <= inertia)
        origin = values[np.abs(values).argmin()]  # The sums start here.
        reach = np.abs(values[np.r_[pairs, pairs + 1]] - origin).max(initial=0)
        return bool(_SUM_ERROR * weights.sum() * reach**2 > _TOLERANCE * inertia)


def _quadratic_boundaries(values: Float64Array, weights: Float64Array, k: int) -> NDArray[np.int64]:
    """Return the k + 1 optimal boundaries, from sums of positive terms, which cannot cancel."""
    n = len(values)
    best = np.full((k + 1, n + 1), np.inf)  # by the numbers of clusters and of values
    best[0, 0] = 0
    last_start = np.zeros((k + 1, n + 1), np.int64)
    # For each start: the weight, the inertia, and how far the mean is below the latest value.
    total, cost, lag = np.zeros((3, n))
    with np.errstate(over="ignore", under="ignore"):
        for i, weight in enumerate(weights):
            distance = lag[:i] + (values[i] - values[i - 1])
            joined = total[:i] + weight
            reduced = np.minimum(total[:i], weight) * (np.maximum(total[:i], weight) / joined)
            cost[:i] += reduced * distance * distance
            lag[:i] = distance * (total[:i] / joined)
            total[: i + 1] += weight
            candidates = best[:-1, : i + 1] + cost[: i + 1]
            last_start[1:, i + 1] = starts = candidates.argmin(axis=1)
            best[1:, i + 1] = candidates[np.arange(k), starts]
    boundaries = np.full(k + 1, n, np.int64)
    for j in range(k, 0, -1):
        boundaries[j - 1] = last_start[j, boundaries[j]]
    return boundaries


def _fit_from_boundaries(
    data: FitData,
    k: int,
    values: Float64Array,
    weights: Float64Array,
    boundaries: NDArray[np.int64],
) -> FitResult:
    """Assign the rows to the means of the intervals of distinct values."""
    n_groups = len(boundaries) - 1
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
