"""The estimators in which every row belongs partly to every cluster."""

from typing import Any

from sklearn.exceptions import ConvergenceWarning

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.result import FitResult
from .._algorithms.variants.base import fit_variant
from .._algorithms.variants.soft import M_VALUES, P_VALUES, SoftClustering, SoftParams, fit_apart
from .._data.view import DataView, FloatArray, result_dtype
from .._distances.predictor import Predictor
from .._validation.parameters import as_number, as_verbose
from .._validation.warn import warn
from .attributes import fit_attributes
from .variant import VariantEstimator


class SoftEstimator(VariantEstimator):
    """A subclass defines `_check_value` and `_soft_params` for its parameter, m or p."""

    _parameter: str
    _auto_values: tuple[float, ...]
    _advice: str  # for the warning that centres have run together

    def _check_value(self) -> float:
        raise NotImplementedError

    def _soft_params(self, value: float) -> SoftParams:
        raise NotImplementedError

    def _is_auto(self) -> bool:
        value = getattr(self, self._parameter)
        return isinstance(value, str) and value == "auto"

    def _value(self) -> float:
        """Return the parameter for predictions. Given centres have no fitted one."""
        fitted: float = getattr(self, f"{self._parameter}_", self._auto_values[0])
        return fitted if self._is_auto() else self._check_value()

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        criteria, verbose = self._stopping_criteria(), as_verbose(self.verbose)
        values = self._auto_values if self._is_auto() else (self._check_value(),)
        initializer = self._initializer(view, k, seeders=self._seeders)
        data = FitData.from_input(view, k, n_threads)
        starts = list(initializer.starts(data))

        def fit(value: float) -> FitResult:
            clustering = SoftClustering(data, self._soft_params(value))
            return fit_variant(clustering, initializer, criteria, verbose=verbose, starts=starts)

        value, result, n_collapsed = fit_apart(data, values, fit)
        if n_collapsed:
            advice = "Ask" if self._is_auto() else f'{self._advice}, use "auto", or ask'
            warn(
                f"{n_collapsed} of the {k} centres have run together, as soft clusters do where "
                f"they overlap in many dimensions. {advice} for fewer clusters.",
                ConvergenceWarning,
            )
        return fit_attributes(result) | {"objective_": result.details, f"{self._parameter}_": value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "objective_" in state:  # Models of 0.2.0 were fitted at the value given.
            self.__dict__.setdefault(f"{self._parameter}_", state[self._parameter])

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
            centers = self._float_centers()
            exponent = self._soft_params(self._value()).membership_exponent
            dtype = result_dtype(view, centers)
            return native.memberships(
                view.rows, centers, exponent, predictor.n_threads, dtype=dtype
            )

        return self._query(memberships, X)


class FuzzyCMeans(SoftEstimator):
    """Fuzzy c-means clustering. A fit holds no matrix of memberships; `predict_proba` makes it.

    Parameters
    ----------
    n_clusters : int, default=8
    m : float or "auto", default="auto"
        The fuzzifier, above 1 and at most 50. Near 1 the clusters are those of k-means. Where
        clusters overlap in many dimensions, centres run together unless it is lowered. "auto" is 2
        if they stay apart, and else the nearest value at which they do, found by several fits.
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means"
        "k-means" is the result of a default `KMeans`. The others are as in `KMeans`.
    n_init, max_iter, random_state, n_threads, verbose
        As in `KMeans`. The run of least `objective_` is kept.
    tol : float, default=1e-7
        As in `KMeans`, and smaller because soft centres settle slowly.

    Attributes
    ----------
    m_ : float
        The fuzzifier that was used.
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

    _parameter, _auto_values, _advice = "m", M_VALUES, "Lower m toward 1"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | str = "auto",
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

    def _check_value(self) -> float:
        expected = "a number above 1 and at most 50, or 'auto'"
        return as_number("m", self.m, lambda m: 1 < m <= 50, expected)

    def _soft_params(self, value: float) -> SoftParams:
        return SoftParams.fuzzy(value)


class KHarmonicMeans(SoftEstimator):
    """K-harmonic means: rows far from every centre weigh most, so the start matters less.

    Parameters
    ----------
    n_clusters : int, default=8
    p : float or "auto", default="auto"
        The power of the distances, from 2 to 450. With 2 it is `FuzzyCMeans` with ``m=2``. "auto"
        is 3.5 if the centres stay apart, and else the nearest value at which they do.
    init, n_init, max_iter, tol, random_state, n_threads, verbose
        As in `FuzzyCMeans`.

    Attributes
    ----------
    p_ : float
        The power that was used.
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

    _parameter, _auto_values, _advice = "p", P_VALUES, "Raise p"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        p: float | str = "auto",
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

    def _check_value(self) -> float:
        expected = f"a number from 2 to {P_VALUES[-1]:g}, or 'auto'"
        return as_number("p", self.p, lambda p: 2 <= p <= P_VALUES[-1], expected)

    def _soft_params(self, value: float) -> SoftParams:
        return SoftParams.harmonic(value, self.n_clusters)
