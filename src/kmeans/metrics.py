"""Measures of a clustering."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ._analysis.grouping import as_grouping
from ._analysis.silhouette import Codes, mean_silhouette, silhouettes
from ._data.view import DataView, as_centers, as_data_view
from ._distances.metric import METRICS, Metric, as_metric, by_scikit_learn
from ._validation.parameters import as_count, as_n_threads, as_rng

__all__ = ["centroid_index", "silhouette_samples", "silhouette_score"]


def _is_native(metric: Any, options: dict[str, Any]) -> bool:
    is_below_one = isinstance(options.get("p"), float) and 0 < options["p"] < 1
    return metric in METRICS and set(options) <= {"p"} and not is_below_one


def _learnt_options(metric: Any, view: DataView) -> dict[str, Any]:
    """Those that SciPy would take from each block of rows, and must come from them all."""
    if metric not in ("seuclidean", "mahalanobis") or view.is_sparse:
        return {}
    if metric == "seuclidean":
        return {"V": view.matrix.var(axis=0, ddof=1, dtype=np.float64)}
    return {"VI": np.linalg.pinv(np.atleast_2d(np.cov(view.matrix.T)))}


def _prepared(
    X: Any, labels: Any, metric: Any, sample_weight: Any, n_threads: int, options: dict[str, Any]
) -> tuple[DataView, Codes, Metric]:
    for name in ("n_jobs", "working_memory"):  # scikit-learn's, of no use here
        options.pop(name, None)
    view = as_data_view(X, sample_weight)
    if not (callable(metric) or isinstance(metric, str)) or _is_native(metric, options):
        measure = as_metric(metric, **options)
    else:
        measure = by_scikit_learn(metric, **{**_learnt_options(metric, view), **options})
    codes = as_grouping(labels, view.shape[0]).codes
    n_labels = np.count_nonzero(np.bincount(codes, view.weights))
    if n_labels < 2 or (view.weights is None and n_labels == len(codes)):
        raise ValueError(
            f"Number of labels is {n_labels}. Valid values are 2 to n_samples - 1 (inclusive)."
        )
    return measure.view_among(view, n_threads), codes, measure


def silhouette_samples(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_weight: Any = None,
    n_threads: int | None = None,
    **kwds: Any,
) -> NDArray[np.float64]:
    """Measure every row's silhouette exactly, in memory linear in the rows.

    With a the row's mean distance to the rest of its cluster, and b its least mean distance to
    another, it is (b - a) / max(a, b). A row that is alone in its cluster has 0.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Or the distances between all rows, for ``metric="precomputed"``.
    labels : array-like of shape (n_samples,)
        Numbers or text. As in scikit-learn, -1 is a cluster like any other.
    metric : str or callable, default="euclidean"
        Any of `KMedoids`. Other names go to scikit-learn's `pairwise_distances`, at its speed.
    sample_weight : array-like of shape (n_samples,), default=None
        A row counts as that many copies. For its own a, one copy is left out, or the whole row if
        it weighs less than 1.
    n_threads : int, default=None
    **kwds
        Parameters of the metric, such as `p`.

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)
    """
    n_threads = as_n_threads(n_threads)
    return silhouettes(*_prepared(X, labels, metric, sample_weight, n_threads, kwds), n_threads)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    n_threads: int | None = None,
    **kwds: Any,
) -> float:
    """The weighted mean of `silhouette_samples`, from -1 to 1. Its time is quadratic in the rows.

    Parameters
    ----------
    X, labels, metric, sample_weight, n_threads, **kwds
        As in `silhouette_samples`.
    sample_size : int, default=None
        Estimate it from about this many rows. The sample keeps every cluster, however small.
        With under about 30 rows a cluster, the estimate is on the low side.
    random_state : int, RandomState, Generator or None, default=None

    Returns
    -------
    score : float

    Examples
    --------
    >>> from kmeans.metrics import silhouette_score
    >>> round(silhouette_score([[0], [1], [10], [11]], ["a", "a", "b", "b"]), 3)
    0.9
    """
    n_threads, random = as_n_threads(n_threads), as_rng(random_state)
    size = None if sample_size is None else as_count("sample_size", sample_size, 1, ", or None")
    view, codes, measure = _prepared(X, labels, metric, sample_weight, n_threads, kwds)
    view, codes = view.weighty(), codes[view.weights_or_ones > 0]
    return mean_silhouette(view, codes, measure, size or len(codes), random, n_threads).value


def centroid_index(centers: Any, other_centers: Any) -> int:
    """Count the clusters by which two clusterings differ (Fränti, Rezaei and Zhao, 2014).

    Each centre points to its nearest in the other set, and those that none points to are counted.
    The index is the greater of the two counts, so 0 means that the centres pair up.

    Parameters
    ----------
    centers : array-like of shape (n_clusters, n_features)
    other_centers : array-like of shape (n_other_clusters, n_features)

    Returns
    -------
    index : int
    """
    ours, theirs = as_centers(centers, "centers"), as_centers(other_centers, "other_centers")
    if ours.shape[1] != theirs.shape[1]:
        raise ValueError(
            f"centers has {ours.shape[1]} features, and other_centers has {theirs.shape[1]}."
        )
    return max(
        len(b) - len(np.unique(native.nearest_labels(a, b, 0)))
        for a, b in ((ours, theirs), (theirs, ours))
    )
