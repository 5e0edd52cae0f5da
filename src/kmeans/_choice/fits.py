"""One estimator, fitted to the same rows for many k."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._checks.data import Table, as_table
from .._checks.parameters import Random, as_threads
from .._engine.metric import Metric, as_metric
from .._engine.source import Source
from .._estimators.kmeans import KMeans

Weights = NDArray[np.float64] | None


class Fits:
    """A `KMeans` surveys the rows, and builds its tree or 8-bit copy, once for all k."""

    def __init__(
        self, estimator: Any, X: Any, table: Table, most_k: int, on_fit: Callable[[], object]
    ) -> None:
        self.table, self._X = table, X
        self._estimator, self._most_k, self._on_fit = estimator, most_k, on_fit
        self.threads = as_threads(getattr(estimator, "n_threads", None))

    @cached_property
    def source(self) -> Source:
        return Source.automatic(self.table, self._most_k, self.threads)

    @property
    def metric(self) -> Metric:
        """The one that the estimator clusters by."""
        geometry = getattr(self._estimator, "_geometry", None)
        return geometry.metric if geometry else as_metric("euclidean")

    @property
    def least_k(self) -> int:
        fixed = getattr(self._estimator, "fixed_centers", None)
        return 1 if fixed is None else max(1, len(fixed))

    def model(self, k: int) -> Any:
        model = clone(self._estimator).set_params(n_clusters=k)
        weights = {} if self.table.weights is None else {"sample_weight": self.table.weights}
        if type(model) is KMeans and model.algorithm == "auto":
            model._fit(self._X, self.table, None, self.source)
        else:
            model.fit(self._X, **weights)
        self._on_fit()
        return model

    def of(self, matrix: Any, weights: Weights) -> "Fits":
        """The same for other rows. Limits on the sizes of clusters shrink in proportion."""
        estimator, n_rows = self._estimator, matrix.shape[0]
        for name, rounding in ("size_min", np.floor), ("size_max", np.ceil):
            if (sizes := getattr(estimator, name, None)) is not None:
                sizes = rounding(np.multiply(sizes, n_rows / self.table.shape[0])).astype(int)
                estimator = clone(estimator).set_params(**{name: sizes.tolist()})
        return Fits(estimator, matrix, as_table(matrix, weights), self._most_k, self._on_fit)

    def by_kmeans(self, matrix: Any, weights: Weights) -> "Fits":
        estimator = KMeans(random_state=0, n_threads=self.threads or None)
        return Fits(estimator, matrix, as_table(matrix, weights), self._most_k, self._on_fit)

    def draw(self, size: int, random: Random) -> tuple[NDArray[np.int64], Weights]:
        """All the rows that have weight if they are no more than this, or else a draw by weight."""
        weights = self.table.weights
        if self.table.n_weighty <= size:
            rows = np.flatnonzero(self.table.weights_or_ones)
            return rows, None if weights is None else weights[rows]
        if weights is None:
            return np.sort(random.random(self.table.shape[0]).argpartition(size)[:size]), None
        rows, counts = np.unique(self.source.spaced_rows(random.random(size)), return_counts=True)
        return rows, counts.astype(np.float64)

    def sample(self, size: int, random: Random) -> "Fits":
        rows, weights = self.draw(size, random)
        is_all = len(rows) == self.table.shape[0] <= size
        return self if is_all else self.of(self.table.matrix[rows], weights)


@dataclass(frozen=True, slots=True)
class Inquiry:
    """What every method is given."""

    fits: Fits
    models: dict[int, Any]  # by k, ascending
    sample_size: int
    random: Random

    @property
    def ks(self) -> NDArray[np.int64]:
        return np.array(list(self.models), np.int64)
