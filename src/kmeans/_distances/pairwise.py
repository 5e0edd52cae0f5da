"""The distances that the core lacks, which scikit-learn and SciPy compute in blocks."""

import math
from typing import Any

import numpy as np

from .._data.deferred import issparse
from .._data.values import check_values
from .._data.view import DataView, Float64Array

_BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
SCALED_METRICS = ("mahalanobis", "seuclidean")  # Their scales come from the training rows.
OTHER_METRICS = (
    *("braycurtis", "canberra", "correlation", "hamming", "nan_euclidean"),
    *_BOOLEAN_METRICS,
    *SCALED_METRICS,
)

# SciPy cannot be interrupted, so one call gets this many pairs of values: tens of milliseconds,
# and 32 MB if they are all held at once.
_BLOCK_TERMS = 1 << 22


def _dense(rows: Any) -> Float64Array:
    return np.asarray(rows.toarray() if issparse(rows) else rows, np.float64)


def metric_parameters(metric: Any, view: DataView) -> dict[str, Any]:
    """Compute from all the rows the scales that SciPy would estimate anew for each block."""
    if not (isinstance(metric, str) and metric in SCALED_METRICS):
        return {}
    check_values(view.matrix, "X", view.columns)
    rows, weights = _dense(view.matrix), view.weights_or_ones
    rows = rows - rows[weights.argmax()]  # This leaves a constant column exactly 0.
    rows -= np.average(rows, axis=0, weights=weights)
    total = weights.sum()
    rows *= np.sqrt(weights / (total - 1 if total >= 2 else total))[:, None]
    variances = (rows**2).sum(axis=0)
    variances[variances == 0] = 1
    if metric == "seuclidean":
        return {"V": variances}
    # The correlations are inverted, so that a column in small units is not taken for rounding.
    scales = np.sqrt(np.outer(variances, variances))
    return {"VI": np.linalg.pinv(rows.T @ rows / scales, 1e-12, hermitian=True) / scales}


def _nan_euclidean(rows: Float64Array, targets: Float64Array) -> Float64Array:
    """Use differences, since scikit-learn's dot products lose the digits of rows at an offset."""
    squares = (rows[:, None] - targets) ** 2
    with np.errstate(invalid="ignore"):
        means = np.nansum(squares, axis=2) / (~np.isnan(squares)).sum(axis=2)
    return np.asarray(np.sqrt(means * rows.shape[1]))


def _block_distances(rows: Any, targets: Any, metric: Any, options: dict[str, Any]) -> Any:
    from sklearn.metrics import pairwise_distances  # It is slow to import, and seldom needed.

    if callable(metric):
        # Copy to float64: scikit-learn would round to float32, and a callable might write.
        rows, targets = rows.astype(np.float64), targets.astype(np.float64)
        return pairwise_distances(rows, targets, metric, ensure_all_finite=False, **options)
    rows, targets = _dense(rows), _dense(targets)
    if metric == "nan_euclidean" and not options:
        return _nan_euclidean(rows, targets)
    if metric in _BOOLEAN_METRICS:
        rows, targets = rows != 0, targets != 0
    distances = pairwise_distances(rows, targets, metric, **options)
    # Some metrics divide 0 by 0 between two empty rows, which are equal all the same.
    i, j = np.nonzero(np.isnan(distances))
    distances[i, j] = np.where((rows[i] == targets[j]).all(axis=1), 0, np.nan)
    return distances


def _slices(n: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n, size)]


def blocked_distances(metric: Any, options: dict[str, Any], rows: Any, targets: Any) -> Any:
    """Return the distances between two matrices' rows, by a metric's name or by a callable."""
    if callable(metric):
        return _block_distances(rows, targets, metric, options)
    if metric in SCALED_METRICS and not options:
        raise ValueError(f"metric={metric!r} takes its scales from the training rows. Call fit.")
    n_pairs = max(1, _BLOCK_TERMS // rows.shape[1] ** (2 if metric == "mahalanobis" else 1))
    width = min(targets.shape[0], max(math.isqrt(n_pairs), n_pairs // rows.shape[0]))
    distances = np.empty((rows.shape[0], targets.shape[0]))
    for across in _slices(targets.shape[0], width):
        block = _dense(targets[across])
        for down in _slices(rows.shape[0], n_pairs // width):
            distances[down, across] = _block_distances(rows[down], block, metric, options)
    return distances
