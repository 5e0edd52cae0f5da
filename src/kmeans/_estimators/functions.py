"""The functions `k_means` and `kmeans_plusplus`, with scikit-learn's signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._algorithms.fit_data import FitData
from .._algorithms.initializer import check_enough_rows
from .._algorithms.seeding.direct import kmeans_plusplus_indices
from .._data.view import FloatArray, as_data_view
from .._float_mode import in_default_mode
from .._validation.parameters import as_count, as_n_threads, as_rng
from .kmeans import KMeans


@in_default_mode
def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    return_n_iter: bool = False,
    **params: Any,
) -> tuple[Any, ...]:
    """Cluster X, as `KMeans` does.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), default=None
    return_n_iter : bool, default=False
    **params
        Any parameter of `KMeans`, with the same defaults, such as ``init="auto"``.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    labels : ndarray of shape (n_samples,)
    inertia : float
    n_iter : int
        Only with `return_n_iter`.
    """
    model = KMeans(n_clusters, **params).fit(X, sample_weight=sample_weight)
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result


@in_default_mode
def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
    n_threads: int | None = None,
) -> tuple[FloatArray, NDArray[np.int64]]:
    """Pick starting centres by greedy k-means++.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), default=None
    x_squared_norms : array-like of shape (n_samples,), default=None
        Accepted for scikit-learn's sake. Distances come from direct differences.
    random_state : int, RandomState, Generator or None, default=None
    n_local_trials : int, default=None
        Rows drawn for each centre, of which the best is kept. None is 2 + log(n_clusters), and 1 is
        the original k-means++.
    n_threads : int, default=None

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The distinct rows of X that the centres are.
    """
    k = as_count("n_clusters", n_clusters)
    if n_local_trials is not None:
        n_local_trials = as_count("n_local_trials", n_local_trials)
    rng, n_threads = as_rng(random_state), as_n_threads(n_threads)
    view = as_data_view(X, sample_weight)
    if x_squared_norms is not None and len(x_squared_norms) != view.matrix.shape[0]:
        raise ValueError(
            f"The length of x_squared_norms {len(x_squared_norms)} should be equal to the length "
            f"of n_samples {view.matrix.shape[0]}."
        )
    check_enough_rows(view, k)
    data = FitData.from_input(view, k, n_threads)
    rows = kmeans_plusplus_indices(data, k, None, rng, n_local_trials)
    return data.take(rows), rows
