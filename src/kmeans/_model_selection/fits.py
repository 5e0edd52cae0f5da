"""One estimator, fitted to the same rows for many k."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._algorithms.fit_data import FitData
from .._analysis.sample import weighted_sample
from .._data.view import DataView, as_data_view
from .._distances.metric import Metric, as_metric
from .._estimators.kmeans import KMeans
from .._validation.parameters import RandomSource, as_n_threads

Weights = NDArray[np.float64] | None


def feasible_ks(estimator: Any, n_rows: int) -> range:
    """As far as its fixed centres and its limits on the sizes of clusters go."""
    fixed, least, most = (
        getattr(estimator, name, None) for name in ("fixed_centers", "size_min", "size_max")
    )
    first = 1 if fixed is None else max(1, len(fixed))
    if isinstance(most, Integral) and int(most) > 0:
        first = max(first, math.ceil(n_rows / int(most)))
    return range(first, 1 + n_rows // max(1, int(least) if isinstance(least, Integral) else 1))


class Fits:
    """A `KMeans` surveys the rows, and builds its tree or 8-bit copy, once for all k."""

    def __init__(
        self, estimator: Any, X: Any, view: DataView, max_k: int, on_fit: Callable[[], object]
    ) -> None:
        self.view, self._X = view, X
        self._estimator, self._max_k, self._on_fit = estimator, max_k, on_fit
        self.n_threads = as_n_threads(getattr(estimator, "n_threads", None))

    @cached_property
    def data(self) -> FitData:
        return FitData.automatic(self.view, self._max_k, self.n_threads)

    @property
    def metric(self) -> Metric:
        """The one that the estimator clusters by."""
        if geometry := getattr(self._estimator, "_geometry", None):
            metric: Metric = geometry.metric
            return metric
        return as_metric(getattr(self._estimator, "metric", None) or "euclidean")

    def can_fit(self, k: int) -> bool:
        return k in feasible_ks(self._estimator, self.view.shape[0])

    def model(self, k: int) -> Any:
        model = clone(self._estimator).set_params(n_clusters=k)
        weights = {} if self.view.weights is None else {"sample_weight": self.view.weights}
        if type(model) is KMeans and model.algorithm == "auto":
            model._fit(self._X, self.view, None, self.data)
        else:
            model.fit(self._X, **weights)
        self._on_fit()
        return model

    def of(self, matrix: Any, weights: Weights) -> "Fits":
        """The same for other rows. Limits on the sizes of clusters shrink in proportion."""
        estimator, n_rows = self._estimator, matrix.shape[0]
        for name, rounding in ("size_min", np.floor), ("size_max", np.ceil):
            if (sizes := getattr(estimator, name, None)) is not None:
                sizes = rounding(np.multiply(sizes, n_rows / self.view.shape[0])).astype(int)
                estimator = clone(estimator).set_params(**{name: sizes.tolist()})
        return Fits(estimator, matrix, as_data_view(matrix, weights), self._max_k, self._on_fit)

    def by_kmeans(self, matrix: Any, weights: Weights) -> "Fits":
        estimator = KMeans(random_state=0, n_threads=self.n_threads or None)
        return Fits(estimator, matrix, as_data_view(matrix, weights), self._max_k, self._on_fit)

    def draw(self, size: int, random: RandomSource) -> tuple[NDArray[np.int64], Weights]:
        """All the rows that have weight if they are no more than this, or else a draw by weight."""
        weights = self.view.weights_or_ones
        weighty = np.flatnonzero(weights)
        rows, shares = weighted_sample(np.zeros_like(weighty), weights[weighty], size, random)
        return weighty[rows], None if self.view.weights is None else shares

    def sample(self, size: int, random: RandomSource) -> "Fits":
        rows, weights = self.draw(size, random)
        is_all = len(rows) == self.view.shape[0] <= size
        return self if is_all else self.of(self.view.matrix[rows], weights)


@dataclass(frozen=True, slots=True)
class Inquiry:
    """What every method is given."""

    fits: Fits
    models: dict[int, Any]  # by k, ascending
    sample_size: int
    random: RandomSource

    @property
    def ks(self) -> NDArray[np.int64]:
        return np.array(list(self.models), np.int64)
