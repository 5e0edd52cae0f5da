"""What the variants' clusterings share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView, FloatArray
from ..._distances.predictor import EUCLIDEAN
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from ..lloyd import FitResult, Relocations, RunInfo, StoppingCriteria, result_of, run_lloyd


def counts_and_weights_of(
    view: DataView, labels: NDArray[np.int32], k: int, n_threads: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each cluster's number of rows with weight, and its exact weight."""
    if view.weights is None:
        counts = np.bincount(labels + 1, minlength=k + 1)[1:]
        return counts, counts.astype(np.float64)
    counts = np.bincount((labels + 1)[view.weights > 0], minlength=k + 1)[1:]
    return counts, native.tally_costs(view.rows, labels, np.ones(len(labels)), k, n_threads).inertia


def result_at(data: FitData, centers: FloatArray) -> FitResult:
    """Every row at its nearest centre."""
    costs = EUCLIDEAN.costs(data.view, centers, data.n_threads)
    weights = costs.sizes.astype(np.float64)
    if data.view.weights is not None:
        weights = counts_and_weights_of(data.view, costs.labels, len(centers), data.n_threads)[1]
    return FitResult(centers, costs, weights, RunInfo("centers_stable", []))


class VariantClustering(ABC):
    """A `Clustering` whose centres and labels are held in Python."""

    n_fixed = 0

    def __init__(self, data: FitData) -> None:
        self.data, self.view, self.n_threads = data, data.view, data.n_threads

    @abstractmethod
    def assign(self) -> tuple[int, int, int]:
        """Returns the rows that moved, and two counts of work."""

    @abstractmethod
    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        """Always with the labels."""

    @abstractmethod
    def next_centers(self, relocations: Relocations | None) -> FloatArray: ...

    def objective(self) -> float:
        """What the iteration lowers, and restarts are compared by."""
        return self.measure().total

    def set_centers(self, centers: FloatArray, reset: bool) -> None:
        self.k, self._centers = len(centers), centers
        self.labels = np.full(self.data.n_rows, -1, np.int32)
        self._track = native.Track(centers, self.n_threads)

    def relabel(self, labels: NDArray[np.int32]) -> tuple[int, int, int]:
        moved = np.count_nonzero((labels != self.labels)[self.data.weighty])
        self.labels = labels
        return int(moved), 0, 0

    def labels_with(self, relocations: Relocations | None) -> NDArray[np.int32]:
        if relocations is None:
            return self.labels
        labels = self.labels.copy()
        labels[relocations[:, 0]] = relocations[:, 2]
        return labels

    def update(self, relocations: Relocations | None = None) -> tuple[float, bool]:
        self._centers = self.next_centers(relocations).astype(self.data.center_dtype, copy=False)
        return self._track.move(self._centers)

    def has_converged(self, tolerance: float) -> bool:
        return self._track.has_converged(tolerance)

    def empty_clusters(self) -> list[int]:
        counts = np.bincount(self.labels[self.data.weighty] + 1, minlength=self.k + 1)[1:]
        empty: list[int] = np.flatnonzero(counts == 0).tolist()
        return empty

    def counts_and_weights(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        return counts_and_weights_of(self.view, self.labels, self.k, self.n_threads)

    def centers(self) -> FloatArray:
        return self._centers

    def arranged(self, start: FloatArray) -> FloatArray:
        """Centres that came in no particular order, in the one that suits the variant."""
        return start

    def refined(
        self, result: FitResult, criteria: StoppingCriteria, random: RandomSource
    ) -> FitResult:
        """A solution that is no worse, for variants that know a way out of a poor optimum."""
        return result

    def findings(self) -> dict[str, Any]:
        """Fitted attributes of its own, at the end of a run."""
        return {}


def best_run(
    steps: VariantClustering, starts: Iterable[FloatArray], criteria: StoppingCriteria
) -> tuple[FitResult, dict[str, Any]]:
    """The solution of least objective, and its findings."""

    def run(start: FloatArray) -> tuple[float, FitResult, dict[str, Any]]:
        result = result_of(steps, run_lloyd(steps, start, criteria))
        return steps.objective(), result, steps.findings()

    return min(map(run, starts), key=lambda result: result[0])[1:]
