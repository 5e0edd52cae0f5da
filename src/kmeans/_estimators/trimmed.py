"""The TrimmedKMeans estimator."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._algorithms.fit_data import FitData
from .._algorithms.initializer import Initializer
from .._algorithms.result import FitResult
from .._algorithms.seeding import Seeder
from .._algorithms.variants.trimmed import (
    DENSITY_FILTERS,
    DensitySeeder,
    TrimmedClustering,
    trimmed_inertia,
)
from .._data.view import DataInfo, DataView
from .._distances.predictor import Predictor
from .._validation.parameters import as_number
from .variant import VariantEstimator


def _as_threshold(name: str, value: Any) -> float:
    return as_number(name, value, lambda threshold: threshold >= 0, "a number of at least 0")


class TrimmedKMeans(VariantEstimator):
    """K-means that sets far rows aside, so that outliers neither drag a centre nor take one.

    Parameters
    ----------
    n_clusters : int, default=8
    trim : float, default=0.05
        The share of the rows, or of their weight, that is set aside: at least 0 and below 1. It is
        rounded down to whole rows. A group that is smaller than this may be set aside whole.
    init : str, array-like of shape (n_clusters, n_features) or callable, default="dense"
        "dense" clusters the rows of a sample that have near neighbours. The others are as in
        `FuzzyCMeans`; those that favour far rows give outliers a centre.
    n_init : int or "auto", default="auto"
        "auto" is 3 for "dense", and otherwise as in `KMeans`.
    max_iter, tol, random_state, n_threads, verbose
        As in `KMeans`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, or -1 for an outlier. Among rows equally far, later ones go
        first.
    threshold_ : float
        The greatest distance of a row that was kept. `predict` gives -1 beyond it, so it keeps
        any outlier that is exactly as far.
    cluster_centers_, inertia_, n_iter_, and the other attributes
        As in `KMeans`, for the rows that were kept.

    Examples
    --------
    >>> from kmeans import TrimmedKMeans
    >>> model = TrimmedKMeans(2, trim=0.2, init=[[0], [9]]).fit([[1], [2], [10], [12], [500]])
    >>> model.labels_.tolist(), model.cluster_centers_.ravel().tolist()
    ([0, 0, 1, 1, -1], [1.5, 11.0])
    """

    threshold_: float

    _labels_are_nearest = False

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        trim: float = 0.05,
        init: Any = "dense",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(n_clusters, init, n_init, max_iter, tol, random_state, n_threads, verbose)
        self.trim = trim

    @classmethod
    def from_centers(cls, centers: Any, threshold: float = math.inf, **params: Any) -> Self:
        """Make a model that predicts from saved centres, and -1 beyond a saved `threshold_`."""
        model = super().from_centers(centers, **params)
        model.threshold_ = _as_threshold("threshold", threshold)
        return model

    def _check_trim(self) -> float:
        expected = "a number of at least 0 and below 1"
        return as_number("trim", self.trim, lambda trim: 0 <= trim < 1, expected)

    def _initializer(self, info: DataInfo, k: int, **options: Any) -> Initializer:
        is_default = isinstance(self.init, str) and (self.init, self.n_init) == ("dense", "auto")
        n_init = len(DENSITY_FILTERS) if is_default else self.n_init
        seeders: dict[str, Seeder] = {"dense": DensitySeeder(self._check_trim()), **self._seeders}
        return Initializer(info, k, self.init, n_init, self.random_state, seeders=seeders)

    def _clustering(self, data: FitData, k: int) -> TrimmedClustering:
        trim, n = self._check_trim(), data.n_rows
        if data.view.weights is None and k > n - int(trim * n):
            raise ValueError(f"trim={trim} leaves fewer than n_clusters={k} of n_samples={n}.")
        return TrimmedClustering(data, k, trim)

    def _attributes(self, result: FitResult) -> dict[str, Any]:
        return super()._attributes(result) | {"threshold_": result.details}

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Find each row's nearest centre, or -1 if that is farther than `threshold_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        distances, labels = self._query(Predictor.search, X)
        labels[distances > _as_threshold("threshold_", self.threshold_)] = -1
        return labels.ravel()

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of these rows, with their farthest share `trim` set aside."""

        def inertia(predictor: Predictor, view: DataView) -> float:
            centers, trim = self._float_centers(), self._check_trim()
            return trimmed_inertia(view, centers, trim, predictor.n_threads)

        return -self._query(inertia, X, sample_weight)
