"""The base class and the fit of variants that supply their own steps to Lloyd's loop."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView, Float64Array, FloatArray
from ..._distances.predictor import Predictor
from ..._validation.parameters import RandomSource
from ..driver import fit_best_of
from ..fit_data import FitData
from ..initializer import Initializer
from ..kmeans import fit_default_kmeans
from ..lloyd import Relocations, StoppingCriteria, fit_lloyd
from ..progress import observe_fit
from ..result import FitResult
from ..seeding import SEEDERS, Seeder


def cluster_weights(
    view: DataView, labels: NDArray[np.int32], k: int, n_threads: int
) -> Float64Array:
    """Sum each cluster's weight exactly. Rows labelled -1 are left out."""
    if view.weights is None:
        return np.bincount(labels + 1, minlength=k + 1)[1:].astype(np.float64)
    return native.sum_weights(view.rows, labels, k, n_threads).value()


def nearest_center_result(data: FitData, centers: FloatArray) -> FitResult:
    """Assign every row to its nearest centre, and leave the centres as they are."""
    costs = Predictor(centers, data.n_threads).costs(data.view)
    if data.view.weights is None:
        return FitResult(centers, costs, costs.sizes.astype(np.float64), costs.total)
    weights = cluster_weights(data.view, costs.labels, len(centers), data.n_threads)
    return FitResult(centers, costs, weights, costs.total)


class VariantClustering(ABC):
    """A `Clustering` whose centres and labels are held in Python.

    A variant defines `assign` and `next_centers`. It may also override `costs`, `fit`,
    `reorder_initial_centers` and `refine`.
    """

    n_fixed = 0
    labels: NDArray[np.int32]
    row_costs: Float64Array  # set by `assign`, unless `costs` is overridden

    def __init__(self, data: FitData) -> None:
        self.data, self.view, self.n_threads = data, data.view, data.n_threads

    @abstractmethod
    def assign(self) -> native.AssignStats:
        """Label the rows for the current centres, usually by a call of `set_labels`."""

    @abstractmethod
    def next_centers(self, labels: NDArray[np.int32]) -> FloatArray:
        """Compute the centres, of shape (k, n_features), of the clusters with these labels."""

    def costs(self) -> native.Costs:
        """Sum the costs of the last assignment by cluster. The result includes the labels."""
        return native.sum_costs(self.view.rows, self.labels, self.row_costs, self.k, self.n_threads)

    def fit(self, start: FloatArray, criteria: StoppingCriteria) -> FitResult:
        """Run once from `start`. An override may set the result's objective and details."""
        return fit_lloyd(self, start, criteria)

    def reorder_initial_centers(self, start: FloatArray) -> FloatArray:
        """Reorder seeded centres, for variants whose clusters are not interchangeable."""
        return start

    def refine(self, result: FitResult, criteria: StoppingCriteria, rng: RandomSource) -> FitResult:
        """Return a result that is no worse, for variants that can leave a local optimum."""
        return result

    def set_labels(self, labels: NDArray[np.int32]) -> native.AssignStats:
        """Store the labels, and count the rows of positive weight that changed cluster."""
        n_moved = np.count_nonzero((labels != self.labels)[self.data.positive_weight_index])
        self.labels = labels
        return native.AssignStats(int(n_moved), 0, 0)

    # The remaining methods complete the `Clustering` protocol.

    def set_centers(self, centers: FloatArray, *, reset: bool) -> None:
        self.k, self._centers = len(centers), centers
        self.labels = np.full(self.data.n_rows, -1, np.int32)
        self._shift = native.CenterShift(centers, self.n_threads)

    def update(self, relocations: Relocations | None = None) -> native.Shift:
        labels = self.labels
        if relocations is not None:
            labels = labels.copy()
            labels[relocations[:, 0]] = relocations[:, 2]
        self._centers = self.next_centers(labels).astype(self.data.center_dtype, copy=False)
        return self._shift.update(self._centers)

    def has_converged(self, tolerance: float) -> bool:
        return self._shift.has_converged(tolerance)

    def centers(self) -> FloatArray:
        return self._centers

    def measure(self, *, with_labels: bool = False, with_distances: bool = False) -> native.Costs:
        return self.costs()

    def empty_clusters(self) -> list[int]:
        empty: list[int] = np.flatnonzero(self._counts() == 0).tolist()
        return empty

    def counts_and_weights(self) -> tuple[NDArray[np.int64], Float64Array]:
        return self._counts(), cluster_weights(self.view, self.labels, self.k, self.n_threads)

    def _counts(self) -> NDArray[np.int64]:
        return np.bincount(self.labels[self.data.positive_weight_index] + 1, minlength=self.k + 1)[
            1:
        ]


def _seed_by_kmeans(data: FitData, count: int, fixed: FloatArray, rng: RandomSource) -> FloatArray:
    return fit_default_kmeans(data, count, rng).centers


VARIANT_SEEDERS: Mapping[str, Seeder] = {"k-means": _seed_by_kmeans, **SEEDERS}


def fit_variant(
    variant: VariantClustering,
    initializer: Initializer,
    criteria: StoppingCriteria,
    *,
    verbose: bool,
    starts: Iterable[FloatArray] | None = None,
) -> FitResult:
    """Return the best run. Only starts from a named method are reordered and refined.

    `starts` are those of the initializer, if the caller has drawn them already.
    """
    starts, has_named_init = starts or initializer.starts(variant.data), initializer.has_named_init
    with observe_fit(None, verbose) as observers:
        observed = replace(criteria, observer=observers.on_iteration)
        return fit_best_of(
            map(variant.reorder_initial_centers, starts) if has_named_init else starts,
            lambda start: variant.fit(start, observed),
            (lambda best: variant.refine(best, criteria, initializer.rng))
            if has_named_init
            else None,
        )
