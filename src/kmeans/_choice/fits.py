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

    def model(self, k: int) -> Any:
        model = clone(self._estimator).set_params(n_clusters=k)
        weights = {} if self.table.weights is None else {"sample_weight": self.table.weights}
        if type(model) is KMeans and model.algorithm == "auto":
            model._fit(self._X, self.table, None, self.source)
        else:
            model.fit(self._X, **weights)
        self._on_fit()
        return model

    def of(self, matrix: Any, weights: NDArray[np.float64] | None) -> "Fits":
        """The same for other rows."""
        return Fits(self._estimator, matrix, as_table(matrix, weights), self._most_k, self._on_fit)

    def sample(self, size: int, random: Random) -> "Fits":
        """All the rows that have weight if they are no more than this, or else a draw by weight."""
        if self.table.n_weighty > size:
            return self.of(
                self.table.matrix[self.source.draw_rows(random.random(size), distinct=False)], None
            )
        weighty = self.table.weighty()
        return (
            self
            if weighty is self.table
            else self.of(weighty.matrix[weighty.picks], weighty.weights)
        )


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
