"""The iteration loop: empty clusters, stopping, and the record of what happened."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._checks.data import Floats

CONVERGED = ("labels_stable", "centers_stable")


class Iteration(NamedTuple):
    """One assignment of the rows, and the update of the centres that followed it."""

    moved: int  # rows with weight that changed cluster
    shift: float  # the sum of the centres' squared moves
    distances: int  # from a row to a centre, screened or exact
    node_pairs: int  # of a tree node and a candidate centre


HISTORY_DTYPE = np.dtype([(name, kind) for name, kind in Iteration.__annotations__.items()])

# Sees each iteration, with a way to get its centres, and returns True to stop.
Observer = Callable[[Callable[[], Floats], Iteration], bool]


Loans = NDArray[np.int64]  # each is a row, its cluster, and the cluster that borrows it


class Clustering(Protocol):
    """The steps that the loop takes. `native.Clustering` documents them, and variants have their
    own."""

    @property
    def n_fixed(self) -> int: ...
    def place(self, centers: Floats, afresh: bool) -> None: ...
    def assign(self) -> tuple[int, int, int]: ...
    def update(self, loans: Loans | None = None) -> tuple[float, bool]: ...
    def has_settled(self, tolerance: float) -> bool: ...
    def empty_clusters(self) -> list[int]: ...
    def census(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def centers(self) -> Floats: ...
    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs: ...


@dataclass(frozen=True, slots=True)
class Rules:
    max_iter: int
    tol: float
    target_inertia: float | None = None
    observer: Observer | None = None


class Outcome(NamedTuple):
    stop_reason: str
    history: list[Iteration]


class Solution(NamedTuple):
    centers: Floats
    costs: native.Costs  # with the labels
    weights: NDArray[np.float64]
    outcome: Outcome


def solution_of(clustering: Clustering, outcome: Outcome, for_splits: bool = False) -> Solution:
    costs = clustering.measure(True, for_splits)
    return Solution(clustering.centers(), costs, clustering.census()[1], outcome)


def _loans_for_empty(clustering: Clustering, empty: list[int]) -> Loans | None:
    """Empty clusters take the farthest rows, at most one from a cluster so that they spread out."""
    costs = clustering.measure()
    counts, _ = clustering.census()
    counts[: clustering.n_fixed] += 1  # a fixed centre can spare its last row
    donors = np.flatnonzero((costs.farthest_row >= 0) & (counts > 1))
    donors = donors[np.lexsort((costs.farthest_row[donors], -costs.farthest[donors]))]
    donors = donors[: len(empty)]
    loans = np.column_stack([costs.farthest_row[donors], donors, empty[: len(donors)]])
    return loans if len(loans) else None


def run_from(clustering: Clustering, start: Floats, rules: Rules, afresh: bool = True) -> Outcome:
    """Whatever stops the run, the labels belong to its last centres.

    Unless `afresh`, the labels and bounds of the run before give this one a head start.
    """
    clustering.place(start, afresh)
    history: list[Iteration] = []
    work = clustering.assign()
    empty = clustering.empty_clusters()
    while True:
        loans = _loans_for_empty(clustering, empty) if empty else None
        shift, any_moved = clustering.update(loans)
        record = Iteration(work[0], shift, work[1], work[2])
        history.append(record)
        reason = None
        if any_moved:
            work = clustering.assign()
            empty = clustering.empty_clusters()
            if rules.tol and loans is None and not empty and clustering.has_settled(rules.tol):
                reason = "centers_stable"
        else:
            reason = "centers_stable" if record.moved else "labels_stable"

        if rules.observer and rules.observer(clustering.centers, record):
            reason = "callback"
        elif (
            rules.target_inertia is not None and clustering.measure().total <= rules.target_inertia
        ):
            reason = "target_inertia"
        if reason or len(history) == rules.max_iter:
            return Outcome(reason or "max_iter", history)
