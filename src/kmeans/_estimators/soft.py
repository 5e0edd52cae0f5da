"""The estimators in which every row has a share in every cluster."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.variants.base import VariantClustering
from .._algorithms.variants.soft import Soft, Softness
from .._data.view import DataView, FloatArray
from .._validation.parameters import as_n_threads, as_number
from .._validation.warn import warn
from .base import result_dtype
from .variant import Variant

# Centres have run together if their squared gap is under this share of a row's mean squared
# distance.
_COLLAPSED = 1e-6


class SoftVariant(Variant):
    _remedy: str

    def _softness(self) -> Softness:
        raise NotImplementedError

    def _steps(self, view: DataView, k: int) -> Callable[[FitData], VariantClustering]:
        softness = self._softness()
        return lambda data: Soft(data, softness)

    def _review(self, centers: FloatArray, mean_cost: float) -> None:
        if len(centers) == 1:
            return
        gaps = native.nearest_ranked(centers, centers, 2, as_n_threads(self.n_threads))[0][:, 1]
        if n_collapsed := np.count_nonzero(gaps < _COLLAPSED * mean_cost):
            warn(
                f"{n_collapsed} of the {len(centers)} centres have run together, as soft clusters "
                f"do where they overlap in many dimensions. {self._remedy}",
                ConvergenceWarning,
            )

    def predict_proba(self, X: Any) -> FloatArray:
        """Find each row's membership in every cluster.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        memberships : ndarray of shape (n_samples, n_clusters)
            Each row sums to 1. A row that lies on a centre belongs to it alone.
        """

        def shares(view: DataView, centers: FloatArray, n_threads: int) -> FloatArray:
            narrow = result_dtype(view, centers) is np.float32
            return native.memberships(
                view.rows, centers, self._softness().membership, narrow, n_threads
            )

        return self._ask(shares, X)


class FuzzyCMeans(SoftVariant):
    """Fuzzy c-means clustering. A fit holds no matrix of memberships; `predict_proba` makes it.

    Parameters
    ----------
    n_clusters : int, default=8
    m : float, default=2.0
        The fuzzifier, above 1 and at most 50. Near 1 the clusters are those of k-means. Where
        clusters overlap in many dimensions, centres run together unless it is lowered.
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means"
        "k-means" is the result of a default `KMeans`. The others are as in `KMeans`.
    n_init, max_iter, random_state, n_threads, verbose
        As in `KMeans`. The run of least `objective_` is kept.
    tol : float, default=1e-7
        As in `KMeans`, and smaller because soft centres settle slowly.

    Attributes
    ----------
    objective_ : float
        The weighted sum of squared distances times memberships to the power `m`.
    cluster_centers_, labels_, inertia_, n_iter_, and the other attributes
        As in `KMeans`: each row counts for its nearest centre, where its membership is greatest.

    Examples
    --------
    >>> from kmeans import FuzzyCMeans
    >>> FuzzyCMeans.from_centers([[0], [3]]).predict_proba([[1]]).round(3).tolist()
    [[0.8, 0.2]]
    """

    _remedy = "Lower m toward 1, or ask for fewer clusters."

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float = 2.0,
        init: Any = "k-means",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-7,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(n_clusters, init, n_init, max_iter, tol, random_state, n_threads, verbose)
        self.m = m

    def _softness(self) -> Softness:
        return Softness.fuzzy(
            as_number("m", self.m, lambda m: 1 < m <= 50, "a number above 1 and at most 50")
        )


class KHarmonicMeans(SoftVariant):
    """K-harmonic means: rows far from every centre pull hardest, so the start matters less.

    Parameters
    ----------
    n_clusters : int, default=8
    p : float, default=3.5
        The power of the distances, from 2 to 10. With 2 it is `FuzzyCMeans` with ``m=2``.
    init, n_init, max_iter, tol, random_state, n_threads, verbose
        As in `FuzzyCMeans`.

    Attributes
    ----------
    objective_ : float
        The weighted sum of each row's harmonic mean of distances to the power `p`.
    cluster_centers_, labels_, inertia_, n_iter_, and the other attributes
        As in `KMeans`: each row counts for its nearest centre.

    Examples
    --------
    >>> from kmeans import KHarmonicMeans
    >>> model = KHarmonicMeans(2, init=[[0], [1]]).fit([[1], [3], [100], [102]])
    >>> sorted(model.cluster_centers_.round().ravel().tolist())
    [2.0, 101.0]
    """

    _remedy = "Raise p, or ask for fewer clusters."

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        p: float = 3.5,
        init: Any = "k-means",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-7,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(n_clusters, init, n_init, max_iter, tol, random_state, n_threads, verbose)
        self.p = p

    def _softness(self) -> Softness:
        return Softness.harmonic(
            as_number("p", self.p, lambda p: 2 <= p <= 10, "a number from 2 to 10"), self.n_clusters
        )
