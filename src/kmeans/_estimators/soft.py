"""The estimators in which every row belongs partly to every cluster."""

from typing import Any

from sklearn.exceptions import ConvergenceWarning

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.result import FitResult
from .._algorithms.variants.soft import SoftClustering, SoftParams, count_coincident_centers
from .._data.view import DataView, FloatArray
from .._distances.predictor import Predictor
from .._validation.parameters import as_n_threads, as_number
from .._validation.warn import warn
from .base import result_dtype
from .variant import Variant


class SoftVariant(Variant):
    """A subclass defines `_soft_params`, and `_advice` for the warning of coincident centres."""

    _advice: str

    def _soft_params(self) -> SoftParams:
        raise NotImplementedError

    def _clustering(self, data: FitData, k: int) -> SoftClustering:
        return SoftClustering(data, self._soft_params())

    def _attributes(self, result: FitResult) -> dict[str, Any]:
        if count := count_coincident_centers(result, as_n_threads(self.n_threads)):
            warn(
                f"{count} of the {len(result.centers)} centres have run together, as soft clusters "
                f"do where they overlap in many dimensions. {self._advice}",
                ConvergenceWarning,
            )
        return super()._attributes(result) | {"objective_": result.details}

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

        def memberships(predictor: Predictor, view: DataView) -> FloatArray:
            centers, exponent = self._float_centers(), self._soft_params().membership_exponent
            dtype = result_dtype(view, centers)
            return native.memberships(
                view.rows, centers, exponent, predictor.n_threads, dtype=dtype
            )

        return self._query(memberships, X)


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

    _advice = "Lower m toward 1, or ask for fewer clusters."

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

    def _soft_params(self) -> SoftParams:
        m = as_number("m", self.m, lambda m: 1 < m <= 50, "a number above 1 and at most 50")
        return SoftParams.fuzzy(m)


class KHarmonicMeans(SoftVariant):
    """K-harmonic means: rows far from every centre weigh most, so the start matters less.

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

    _advice = "Raise p, or ask for fewer clusters."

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

    def _soft_params(self) -> SoftParams:
        p = as_number("p", self.p, lambda p: 2 <= p <= 10, "a number from 2 to 10")
        return SoftParams.harmonic(p, self.n_clusters)
