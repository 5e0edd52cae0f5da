"""The iteration loop: empty clusters, stopping, and the record of what happened."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import FloatArray

CONVERGED = ("labels_stable", "centers_stable")


class Iteration(NamedTuple):
    """One assignment of the rows, and the update of the centres that followed it."""

    moved: int  # rows with weight that changed cluster
    shift: float  # the sum of the centres' squared moves
    distances: int  # from a row to a centre, screened or exact
    node_pairs: int  # of a tree node and a candidate centre


HISTORY_DTYPE = np.dtype([(name, kind) for name, kind in Iteration.__annotations__.items()])

# Sees each iteration, with a way to get its centres, and returns True to stop.
Observer = Callable[[Callable[[], FloatArray], Iteration], bool]


Relocations = NDArray[np.int64]  # each is a row, its cluster, and the cluster that borrows it


class Clustering(Protocol):
    """The steps that the loop takes. `native.Clustering` documents them, and variants have their
    own."""

    @property
    def n_fixed(self) -> int: ...
    def set_centers(self, centers: FloatArray, reset: bool) -> None: ...
    def assign(self) -> tuple[int, int, int]: ...
    def update(self, relocations: Relocations | None = None) -> tuple[float, bool]: ...
    def has_converged(self, tolerance: float) -> bool: ...
    def empty_clusters(self) -> list[int]: ...
    def counts_and_weights(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def centers(self) -> FloatArray: ...
    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs: ...


@dataclass(frozen=True, slots=True)
class StoppingCriteria:
    max_iter: int
    tol: float
    target_inertia: float | None = None
    observer: Observer | None = None


class RunInfo(NamedTuple):
    stop_reason: str
    history: list[Iteration]


class FitResult(NamedTuple):
    centers: FloatArray
    costs: native.Costs  # with the labels
    weights: NDArray[np.float64]
    run_info: RunInfo


def result_of(clustering: Clustering, run_info: RunInfo, for_splits: bool = False) -> FitResult:
    costs = clustering.measure(True, for_splits)
    return FitResult(clustering.centers(), costs, clustering.counts_and_weights()[1], run_info)


def _loans_for_empty(clustering: Clustering, empty: list[int]) -> Relocations | None:
    """Empty clusters take the farthest rows, at most one from a cluster so that they spread out."""
    costs = clustering.measure()
    counts, _ = clustering.counts_and_weights()
    counts[: clustering.n_fixed] += 1  # a fixed centre can spare its last row
    donors = np.flatnonzero((costs.farthest_row >= 0) & (counts > 1))
    donors = donors[np.lexsort((costs.farthest_row[donors], -costs.farthest[donors]))]
    donors = donors[: len(empty)]
    relocations = np.column_stack([costs.farthest_row[donors], donors, empty[: len(donors)]])
    return relocations if len(relocations) else None


def run_lloyd(
    clustering: Clustering, start: FloatArray, criteria: StoppingCriteria, reset: bool = True
) -> RunInfo:
    """Whatever stops the run, the labels belong to its last centres.

    Unless `reset`, the labels and bounds of the run before give this one a head start.
    """
    clustering.set_centers(start, reset)
    history: list[Iteration] = []
    work = clustering.assign()
    empty = clustering.empty_clusters()
    while True:
        relocations = _loans_for_empty(clustering, empty) if empty else None
        shift, any_moved = clustering.update(relocations)
        record = Iteration(work[0], shift, work[1], work[2])
        history.append(record)
        reason = None
        if any_moved:
            work = clustering.assign()
            empty = clustering.empty_clusters()
            if (
                criteria.tol
                and relocations is None
                and not empty
                and clustering.has_converged(criteria.tol)
            ):
                reason = "centers_stable"
        else:
            reason = "centers_stable" if record.moved else "labels_stable"

        if criteria.observer and criteria.observer(clustering.centers, record):
            reason = "callback"
        elif (
            criteria.target_inertia is not None
            and clustering.measure().total <= criteria.target_inertia
        ):
            reason = "target_inertia"
        if reason or len(history) == criteria.max_iter:
            return RunInfo(reason or "max_iter", history)
