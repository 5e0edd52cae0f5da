"""Measures of a clustering."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._analysis.grouping import as_grouping
from ._analysis.silhouette import Codes, mean_silhouette, silhouettes
from ._data.view import DataView, FloatArray, as_centers, as_data_view
from ._distances.metric import METRICS, Metric, as_metric, sklearn_metric
from ._distances.pairwise import metric_parameters
from ._distances.predictor import Predictor
from ._float_mode import in_default_mode
from ._validation.parameters import as_count, as_n_threads, as_rng

__all__ = ["centroid_index", "silhouette_samples", "silhouette_score"]


def _is_native(metric: Any, options: dict[str, Any]) -> bool:
    """Tell whether the core computes this metric. It lacks Minkowski distances with p < 1."""
    is_below_one = isinstance(options.get("p"), float) and 0 < options["p"] < 1
    return metric in METRICS and set(options) <= {"p"} and not is_below_one


def _check_inputs(
    X: Any, labels: Any, metric: Any, sample_weight: Any, n_threads: int, options: dict[str, Any]
) -> tuple[DataView, Codes, Metric]:
    # scikit-learn takes these, but they have no use here.
    for name in ("n_jobs", "working_memory"):
        options.pop(name, None)
    view = as_data_view(X, sample_weight)
    if not (callable(metric) or isinstance(metric, str)) or _is_native(metric, options):
        distance = as_metric(metric, **options)
    else:
        distance = sklearn_metric(metric, **(options or metric_parameters(metric, view)))
    codes = as_grouping(labels, view.shape[0]).codes
    n_labels = np.count_nonzero(np.bincount(codes, view.weights))
    if n_labels < 2 or (view.weights is None and n_labels == len(codes)):
        raise ValueError(
            f"Number of labels is {n_labels}. Valid values are 2 to n_samples - 1 (inclusive)."
        )
    return distance.prepare_pairwise(view, n_threads), codes, distance


@in_default_mode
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
        Any of `KMedoids`, which include those of scikit-learn's silhouette.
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
    return silhouettes(*_check_inputs(X, labels, metric, sample_weight, n_threads, kwds), n_threads)


@in_default_mode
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
    """Average `silhouette_samples` by weight, from -1 to 1, in time quadratic in the rows.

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
    n_threads, rng = as_n_threads(n_threads), as_rng(random_state)
    size = None if sample_size is None else as_count("sample_size", sample_size, 1, ", or None")
    view, codes, distance = _check_inputs(X, labels, metric, sample_weight, n_threads, kwds)
    view, codes = view.drop_zero_weights(), codes[view.weights_or_ones > 0]
    return mean_silhouette(view, codes, distance, size or len(codes), rng, n_threads).value


@in_default_mode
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
    first, second = as_centers(centers, "centers"), as_centers(other_centers, "other_centers")
    if first.shape[1] != second.shape[1]:
        raise ValueError(
            f"centers has {first.shape[1]} features, and other_centers has {second.shape[1]}."
        )
    return max(_count_orphans(first, second), _count_orphans(second, first))


def _count_orphans(sources: FloatArray, targets: FloatArray) -> int:
    """Count the targets that are no source's nearest."""
    return len(targets) - len(np.unique(Predictor(targets, 0).labels(as_data_view(sources))))
