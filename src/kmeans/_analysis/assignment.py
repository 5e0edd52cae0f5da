"""The clusters of rows under a fitted model, whether or not it was fitted to them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView
from .grouping import OUTLIER

# Other libraries add up their inertia in float32, which is good to about this share.
_INERTIA_TOLERANCE = 1e-5


def assigned_labels(model: Any, X: Any, view: DataView) -> NDArray[Any]:
    """Return `labels_` if X holds the model's training rows in their order, or else `predict(X)`.

    The two differ where a fit keeps to limits on sizes, or trims some of several equal rows.
    """
    predicted, fitted = np.asarray(model.predict(X)), getattr(model, "labels_", None)
    if np.shape(fitted) != predicted.shape:  # type: ignore[arg-type]
        return predicted
    fitted = np.asarray(fitted)
    is_kept = fitted != OUTLIER
    if np.array_equal(fitted[is_kept], predicted[is_kept]):
        return fitted
    kept = view if is_kept.all() else view.select(np.flatnonzero(is_kept), None)
    return fitted if _was_fitted_to(model, kept, fitted[is_kept].astype(np.int32)) else predicted


def _was_fitted_to(model: Any, view: DataView, labels: NDArray[np.int32]) -> bool:
    """Tell by their cost under its labels whether these are the rows that a model saw."""
    centers = np.asarray(getattr(model, "cluster_centers_", None), np.float64)
    if centers.shape[1:] != view.shape[1:] or not 0 <= labels.min() <= labels.max() < len(centers):
        return False

    def cost(labels: NDArray[np.int32]) -> float:
        return native.CenterIndex(centers).costs(view.rows, labels, 1).total

    is_weighted = hasattr(model, "allocate") and not np.array_equal(
        model.cluster_weights_, model.cluster_sizes_
    )
    if hasattr(model, "inertia_") and not is_weighted:
        return math.isclose(cost(labels), model.inertia_, rel_tol=_INERTIA_TOLERANCE)
    # The exact cost is unknown. Other rows would cost as much as under shuffled labels, whereas
    # the training rows cost nearly as little as at their nearest centres.
    nearest = native.CenterIndex(centers).labels(view.rows, 1)
    shuffled = np.random.default_rng(0).permutation(labels)
    return cost(labels) < (cost(nearest) + cost(shuffled)) / 2
