"""Fits of one estimator to the same rows for many k, which every method of `choose_k` scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._algorithms.fit_data import FitData
from .._analysis.sample import sample_by_cluster
from .._data.view import DataView, Float64Array, as_data_view
from .._distances.metric import Metric, as_metric
from .._distances.pairwise import metric_parameters
from .._estimators.base import CenterEstimator
from .._estimators.kmeans import KMeans
from .._validation.parameters import RandomSource, as_n_threads


def feasible_ks(estimator: Any, n_rows: int) -> range:
    """Return the k that the estimator's fixed centres and limits on cluster sizes allow."""
    params = getattr(estimator, "__dict__", {})
    fixed, size_min, size_max = map(params.get, ("fixed_centers", "size_min", "size_max"))
    min_k = 1 if fixed is None else max(1, len(fixed))
    if isinstance(size_max, Integral) and int(size_max) > 0:
        min_k = max(min_k, math.ceil(n_rows / int(size_max)))
    max_k = n_rows // max(1, int(size_min) if isinstance(size_min, Integral) else 1)
    return range(min_k, max_k + 1)


@dataclass(frozen=True)
class ModelFitter:
    """Fits clones of an estimator to X. A `KMeans` prepares the rows only once for all k."""

    estimator: Any
    X: Any
    view: DataView
    max_k: int
    on_fit: Callable[[], object]

    @property
    def n_threads(self) -> int:
        return as_n_threads(getattr(self.estimator, "n_threads", None))

    @cached_property
    def metric(self) -> Metric:
        """The metric that the estimator clusters by."""
        name = getattr(self.estimator, "metric", None) or "euclidean"
        scales = metric_parameters(name, self.view)
        if isinstance(self.estimator, CenterEstimator) and not scales:
            return self.estimator._metric
        return as_metric(name, **scales)

    @cached_property
    def _data(self) -> FitData:
        return FitData.from_input(self.view, self.max_k, self.n_threads)

    def fit(self, k: int) -> Any:
        """Return a clone of the estimator, fitted with k clusters."""
        model = clone(self.estimator).set_params(n_clusters=k)
        weights = {} if self.view.weights is None else {"sample_weight": self.view.weights}
        if type(model) is KMeans and model.algorithm == "auto":
            model._fit(self.X, self.view, shared=self._data)
        else:
            model.fit(self.X, **weights)
        self.on_fit()
        return model

    def with_rows(self, X: Any, weights: Float64Array | None) -> "ModelFitter":
        """Return a fitter for other rows. Limits on cluster sizes are scaled to their number."""
        estimator = self.estimator
        for name, rounding in ("size_min", np.floor), ("size_max", np.ceil):
            if (sizes := getattr(estimator, name, None)) is not None:
                sizes = rounding(np.multiply(sizes, X.shape[0] / self.view.shape[0])).astype(int)
                estimator = clone(estimator).set_params(**{name: sizes.tolist()})
        return replace(self, estimator=estimator, X=X, view=as_data_view(X, weights))

    def sample(self, size: int, rng: RandomSource) -> tuple[NDArray[np.int64], Float64Array | None]:
        """Draw up to `size` rows of positive weight, and return their indices and new weights."""
        weights = self.view.weights_or_ones
        positive = np.flatnonzero(weights)
        rows, adjusted = sample_by_cluster(np.zeros_like(positive), size, rng, weights[positive])
        return positive[rows], None if self.view.weights is None else adjusted


class ScoringInput(NamedTuple):
    """The input of every scoring method."""

    fitter: ModelFitter
    models: dict[int, Any]  # The fitted model for each k, in ascending order.
    sample_size: int
    rng: RandomSource
