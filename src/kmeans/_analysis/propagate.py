"""Propagation of a few known labels to the other rows of their clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

from .._data.arrays import as_labels
from .._data.view import DataView, as_data_view
from .._float_mode import in_default_mode
from .._validation.parameters import as_number, raise_invalid
from .assignment import assigned_labels
from .grouping import as_grouping


@in_default_mode
def propagate_labels(model: Any, X: Any, y: Any, fraction: float = 1.0) -> NDArray[Any]:
    """Give each unlabelled row the label of the labelled row nearest its cluster's centre.

    To make the most of a few labels, fit about as many clusters, and label
    `model.representatives(X)`.

    Parameters
    ----------
    model : fitted estimator of this library
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
        -1 for a row without a label. For labels that are text, use the dtype object.
    fraction : float, default=1.0
        Only this share of each cluster's rows, the nearest to its centre, is labelled. Rows on the
        borders are the likeliest to be wrong.

    Returns
    -------
    labels : ndarray of shape (n_samples,)
        A copy of `y`. Its own labels stand, and rows beyond `fraction` or outliers keep -1.

    Examples
    --------
    >>> from kmeans import KMeans, propagate_labels
    >>> X = [[1], [2], [10], [12]]
    >>> propagate_labels(KMeans(2).fit(X), X, [7, -1, -1, 8]).tolist()
    [7, 7, 8, 8]
    """
    fraction = as_number("fraction", fraction, lambda f: 0 < f <= 1, "above 0 and at most 1")
    if not hasattr(model, "representatives"):
        raise_invalid("model", model, "a fitted estimator of this library")
    X = model._as_2d(X)
    view = as_data_view(X)
    clusters, labels = assigned_labels(model, X, view), as_labels(y, "y")
    labels = labels.astype(object if labels.dtype.kind in "UST" else labels.dtype)
    is_known = as_grouping(labels, len(clusters), "y").is_clustered
    labels = labels.ravel()
    if labels.dtype.kind in "ub":
        raise ValueError(f"y is of {labels.dtype}, which cannot hold the -1 of an unlabelled row.")
    if "-1" in labels[is_known].tolist():
        raise ValueError(
            "y has the text '-1'. Mark rows without a label by the number, in an array of dtype "
            "object."
        )
    known = np.flatnonzero(is_known)
    if not len(known):
        raise ValueError("y has no label to propagate: every entry is -1.")
    cluster_labels = labels[known[model.representatives(_rows(X, view, known))[:, 0]]]

    is_reached = clusters >= 0
    if fraction < 1:
        order = np.lexsort((_own_distances(model, X, view, clusters), clusters))
        sizes = np.bincount(clusters + 1)
        # The factor keeps a product that was rounded up from taking one row too many.
        ends = sizes.cumsum() - sizes + np.ceil(fraction * sizes * (1 - 1e-12))
        is_reached[order] &= np.arange(len(order)) < ends.repeat(sizes)
    rows = is_reached & ~is_known
    labels[rows] = cluster_labels[clusters[rows]]
    return labels


def _rows(X: Any, view: DataView, indices: NDArray[np.intp]) -> Any:
    """Select rows. A frame stays a frame, because the model checks its column names."""
    return view.matrix[indices] if view.columns is None else _safe_indexing(X, indices)


def _own_distances(model: Any, X: Any, view: DataView, clusters: NDArray[Any]) -> NDArray[Any]:
    """Return each row's distance to the centre of its cluster, which need not be the nearest."""
    distances, nearest = (found[:, 0] for found in model.nearest_centers(X))
    others = np.flatnonzero((nearest != clusters) & (clusters >= 0))
    if len(others):
        to_all = np.asarray(model.transform(_rows(X, view, others)))
        distances[others] = to_all[np.arange(len(others)), clusters[others]]
    return np.asarray(distances)
