"""The TrimmedKMeans estimator."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.initializer import Initializer
from .._algorithms.seeding import Seeder
from .._algorithms.variants.base import VariantClustering
from .._algorithms.variants.trimmed import N_SCREENINGS, DenseSeeder, Trimmed, trim_labels
from .._data.view import DataView, FloatArray
from .._distances.predictor import EUCLIDEAN
from .._validation.parameters import as_number
from .variant import Variant


def _as_threshold(name: str, value: Any) -> float:
    return as_number(name, value, lambda threshold: threshold >= 0, "a number of at least 0")


class TrimmedKMeans(Variant):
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

    @property
    def _share(self) -> float:
        return as_number(
            "trim", self.trim, lambda trim: 0 <= trim < 1, "a number of at least 0 and below 1"
        )

    def _steps(self, view: DataView, k: int) -> Callable[[FitData], VariantClustering]:
        share, n = self._share, view.shape[0]
        if view.weights is None and n >= k > n - int(share * n):
            raise ValueError(f"trim={share} leaves fewer than n_clusters={k} of n_samples={n}.")
        return lambda data: Trimmed(data, k, share)

    def _starts(self, view: DataView, k: int, seeders: Mapping[str, Seeder]) -> Initializer:
        is_default = isinstance(self.init, str) and (self.init, self.n_init) == ("dense", "auto")
        n_init = N_SCREENINGS if is_default else self.n_init
        seeders = {"dense": DenseSeeder(self._share), **seeders}
        return Initializer(view, k, self.init, n_init, self.random_state, seeders=seeders)

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Find each row's nearest centre, or -1 if that is farther than `threshold_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        distances, labels = self._ask(partial(EUCLIDEAN.ranked, n=1), X)
        labels[distances > _as_threshold("threshold_", self.threshold_)] = -1
        return labels.ravel()

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows, with their farthest share `trim` set aside."""

        def inertia(view: DataView, centers: FloatArray, n_threads: int) -> float:
            squared, labels = native.nearest_ranked(view.rows, centers, 1, n_threads)
            squared, labels = squared.ravel(), labels.ravel()
            trim_labels(view, squared, labels, self._share)
            return native.tally_costs(view.rows, labels, squared, len(centers), n_threads).total

        return -self._ask(inertia, X, sample_weight)
