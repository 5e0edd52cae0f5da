"""What the variants' clusterings share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._checks.data import Floats, Table
from ..._checks.parameters import Random
from ..geometry import EUCLIDEAN
from ..lloyd import Loans, Outcome, Rules, Solution, run_from, solution_of
from ..source import Source


def census_of(
    table: Table, labels: NDArray[np.int32], k: int, threads: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each cluster's number of rows with weight, and its exact weight."""
    if table.weights is None:
        counts = np.bincount(labels + 1, minlength=k + 1)[1:]
        return counts, counts.astype(np.float64)
    counts = np.bincount((labels + 1)[table.weights > 0], minlength=k + 1)[1:]
    return counts, native.tally_costs(table.rows, labels, np.ones(len(labels)), k, threads).inertia


def solution_at(source: Source, centers: Floats) -> Solution:
    """Every row at its nearest centre."""
    costs = EUCLIDEAN.costs(source.table, centers, source.threads)
    weights = costs.sizes.astype(np.float64)
    if source.table.weights is not None:
        weights = census_of(source.table, costs.labels, len(centers), source.threads)[1]
    return Solution(centers, costs, weights, Outcome("centers_stable", []))


class Steps(ABC):
    """A `Clustering` whose centres and labels are held in Python."""

    n_fixed = 0

    def __init__(self, source: Source) -> None:
        self.source, self.table, self.threads = source, source.table, source.threads

    @abstractmethod
    def assign(self) -> tuple[int, int, int]:
        """Returns the rows that moved, and two counts of work."""

    @abstractmethod
    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        """Always with the labels."""

    @abstractmethod
    def next_centers(self, loans: Loans | None) -> Floats: ...

    def objective(self) -> float:
        """What the iteration lowers, and restarts are compared by."""
        return self.measure().total

    def place(self, centers: Floats, afresh: bool) -> None:
        self.k, self._centers = len(centers), centers
        self.labels = np.full(self.source.n_rows, -1, np.int32)
        self._track = native.Track(centers, self.threads)

    def relabel(self, labels: NDArray[np.int32]) -> tuple[int, int, int]:
        moved = np.count_nonzero((labels != self.labels)[self.source.weighty])
        self.labels = labels
        return int(moved), 0, 0

    def labels_with(self, loans: Loans | None) -> NDArray[np.int32]:
        if loans is None:
            return self.labels
        labels = self.labels.copy()
        labels[loans[:, 0]] = loans[:, 2]
        return labels

    def update(self, loans: Loans | None = None) -> tuple[float, bool]:
        self._centers = self.next_centers(loans).astype(self.source.center_dtype, copy=False)
        return self._track.move(self._centers)

    def has_settled(self, tolerance: float) -> bool:
        return self._track.has_settled(tolerance)

    def empty_clusters(self) -> list[int]:
        counts = np.bincount(self.labels[self.source.weighty] + 1, minlength=self.k + 1)[1:]
        empty: list[int] = np.flatnonzero(counts == 0).tolist()
        return empty

    def census(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        return census_of(self.table, self.labels, self.k, self.threads)

    def centers(self) -> Floats:
        return self._centers

    def arranged(self, start: Floats) -> Floats:
        """Centres that came in no particular order, in the one that suits the variant."""
        return start

    def refined(self, solution: Solution, rules: Rules, random: Random) -> Solution:
        """A solution that is no worse, for variants that know a way out of a poor optimum."""
        return solution

    def findings(self) -> dict[str, Any]:
        """Fitted attributes of its own, at the end of a run."""
        return {}


def best_run(
    steps: Steps, starts: Iterable[Floats], rules: Rules
) -> tuple[Solution, dict[str, Any]]:
    """The solution of least objective, and its findings."""

    def run(start: Floats) -> tuple[float, Solution, dict[str, Any]]:
        solution = solution_of(steps, run_from(steps, start, rules))
        return steps.objective(), solution, steps.findings()

    return min(map(run, starts), key=lambda result: result[0])[1:]
