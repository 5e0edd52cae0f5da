"""The ConstrainedKMeans estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._algorithms.fit_data import FitData
from .._algorithms.variants.constrained import ConstrainedClustering, SizeLimits
from .._data.view import DataView
from .._distances.predictor import Predictor
from .._validation.parameters import as_count
from .variant import VariantEstimator

_NO_LIMIT = 1 << 62


class ConstrainedKMeans(VariantEstimator):
    """K-means with minimum and maximum cluster sizes.

    Every assignment is the one of least inertia among those that keep to the limits. Unless `init`
    gives the centres, some are then moved from where rows are scarce to where they are crowded, if
    that lowers the inertia. That step is skipped once ``n_samples * (n_clusters + 100)`` passes 19
    million.

    Parameters
    ----------
    n_clusters : int, default=8
    size_min, size_max : int or array-like of shape (n_clusters,), default=None
        Limits on the rows of every cluster, or of each. Rows count whatever their weight, 0
        included. Limits that no labelling can meet raise `ValueError`.
    init, n_init, max_iter, tol, random_state, n_threads, verbose
        As in `KMeans`, but `init` is by default "k-means", the result of a default `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        They keep to the limits, so a row's centre need not be its nearest. `predict` gives the
        nearest, and `allocate` keeps to the limits.
    cluster_centers_, inertia_, n_iter_, and the other attributes
        As in `KMeans`, for those labels.

    Examples
    --------
    >>> from kmeans import ConstrainedKMeans
    >>> model = ConstrainedKMeans(2, size_min=2, init=[[0], [9]])
    >>> model.fit_predict([[1], [2], [3], [10]]).tolist()
    [0, 0, 1, 1]
    """

    _labels_are_nearest = False

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        size_min: Any = None,
        size_max: Any = None,
        init: Any = "k-means",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(n_clusters, init, n_init, max_iter, tol, random_state, n_threads, verbose)
        self.size_min, self.size_max = size_min, size_max

    def _limits(self, view: DataView, k: int, n_threads: int) -> SizeLimits:
        limits = SizeLimits(
            _as_sizes("size_min", self.size_min, k, 0),
            _as_sizes("size_max", self.size_max, k, _NO_LIMIT),
        )
        limits.check(view, n_threads)
        return limits

    def _clustering(self, data: FitData, k: int) -> ConstrainedClustering:
        return ConstrainedClustering(data, self._limits(data.view, k, data.n_threads))

    def allocate(self, X: Any, sample_weight: Any = None) -> NDArray[np.int32]:
        """Assign rows to the centres, at the least inertia that `size_min` and `size_max` allow.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """

        def allocate(predictor: Predictor, view: DataView) -> NDArray[np.int32]:
            centers, n_threads = self._float_centers(), predictor.n_threads
            return self._limits(view, len(centers), n_threads).allocate(view, centers, n_threads)[0]

        return self._query(allocate, X, sample_weight)


def _as_sizes(name: str, sizes: Any, k: int, default: int) -> NDArray[np.int64]:
    if sizes is None:
        return np.full(k, default, np.int64)
    if np.ndim(sizes) and len(sizes) != k:
        raise ValueError(f"{name} has {len(sizes)} sizes, but n_clusters={k}.")
    listed = sizes if np.ndim(sizes) else [sizes] * k
    alternative = ", one such for each cluster, or None"
    return np.array(
        [min(as_count(name, size, 0, alternative), _NO_LIMIT) for size in listed], np.int64
    )
