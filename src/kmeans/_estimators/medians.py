"""The KMedians estimator."""

from typing import Any

from .._algorithms.fit_data import FitData
from .._algorithms.variants.medians import MEDIAN_SEEDERS, MedianClustering
from .._distances.metric import MANHATTAN
from .variant import VariantEstimator


class KMedians(VariantEstimator):
    """K-medians clustering: Manhattan distances, and centres that outliers cannot drag.

    Each centre is its rows' weighted median in every feature, and midway between two values where
    the weight divides evenly. `transform`, `score` and the other methods use Manhattan distances.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array-like of shape (n_clusters, n_features) or callable, default="auto"
        "k-means" is the result of a default `KMeans`. "auto" is the better of that and the medoids
        of a sample, which outliers cannot take. The others are as in `KMeans`.
    n_init, max_iter, random_state, n_threads, verbose
        As in `KMeans`.
    tol : float, default=1e-4
        As in `KMeans`. With 0, run until no centre moves.

    Attributes
    ----------
    inertia_ : float
        The weighted sum of Manhattan distances to the centres.
    cluster_centers_, labels_, n_iter_, and the other attributes
        As in `KMeans`.

    Examples
    --------
    >>> from kmeans import KMedians
    >>> X = [[1], [2], [9], [50], [52], [70]]
    >>> KMedians(2, init=[[0], [50]]).fit(X).cluster_centers_.tolist()
    [[2.0], [52.0]]
    """

    _metric = MANHATTAN
    _seeders = MEDIAN_SEEDERS

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(n_clusters, init, n_init, max_iter, tol, random_state, n_threads, verbose)

    def _clustering(self, data: FitData, k: int) -> MedianClustering:
        return MedianClustering(data)
