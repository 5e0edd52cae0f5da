"""Lloyd's iteration: the loop, its stopping criteria, and the relocation of empty clusters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import FloatArray
from .result import FitResult, Iteration, RunInfo

# Called after each iteration, with a function that returns the centres. True stops the fit.
IterationObserver = Callable[[Callable[[], FloatArray], Iteration], bool]

# Of shape (n_relocations, 3): a row, its cluster, and the empty cluster that it moves to.
Relocations = NDArray[np.int64]

# Momentum weakens the bounds, so it waits until a run has proved to be a long one.
_PLAIN_ITERATIONS = 4


class Clustering(Protocol):
    """What `run_lloyd` iterates: the native clustering, a variant's or a distributed one.

    `native.Clustering` documents the methods.
    """

    def set_centers(self, centers: FloatArray, *, reset: bool) -> None: ...
    def assign(self) -> native.AssignStats: ...
    def update(self, relocations: Relocations | None = None) -> native.Shift: ...
    def has_converged(self, tolerance: float) -> bool: ...

    @property
    def n_fixed(self) -> int: ...
    def centers(self) -> FloatArray: ...
    def counts_and_weights(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def empty_clusters(self) -> list[int]: ...
    def measure(
        self, *, with_labels: bool = False, with_distances: bool = False
    ) -> native.Costs: ...


@dataclass(frozen=True, slots=True)
class StoppingCriteria:
    """When a run stops. The first three fields are the parameters of `KMeans`."""

    max_iter: int
    tol: float
    target_inertia: float | None = None
    observer: IterationObserver | None = None
    momentum: float = 0  # the share of its mean's last move by which a centre runs ahead


def tolerance_scale(k: int) -> float:
    """Return the factor from `tol` to the limit on the sum of k centres' relative shifts.

    It keeps the test from tightening as k grows. With 16, `tol` is about as strict as
    scikit-learn's on evenly spread rows in a plane.
    """
    return max(1, k / 16)


def run_lloyd(
    clustering: Clustering, start: FloatArray, criteria: StoppingCriteria, *, reset: bool = True
) -> RunInfo:
    """Iterate from `start`, of shape (k, n_features), until one of the criteria is met.

    However the run stops, the labels are those of its last centres. With `reset=False`, the labels
    and bounds of the previous run are reused, which saves distances.
    """
    clustering.set_centers(start, reset=reset)
    history: list[Iteration] = []
    tol, target = criteria.tol * tolerance_scale(len(start)), criteria.target_inertia
    stats, empty = clustering.assign(), clustering.empty_clusters()
    momentum, last_means = criteria.momentum, None
    while True:
        relocations = _relocate_empty_clusters(clustering, empty) if empty else None
        shift, any_moved = clustering.update(relocations)
        iteration = Iteration(stats.n_moved, shift, stats.n_distances, stats.n_node_pairs)
        history.append(iteration)
        reason = None
        if any_moved and momentum:
            means = clustering.centers()
            is_steady = relocations is None and len(history) < criteria.max_iter
            if tol and clustering.has_converged(tol):
                momentum = 0  # The run ends in plain iterations.
            elif is_steady and last_means is not None and len(history) > _PLAIN_ITERATIONS:
                clustering.set_centers(means + momentum * (means - last_means), reset=False)
            last_means = means if is_steady else None
        if any_moved:
            stats, empty = clustering.assign(), clustering.empty_clusters()
            if (
                tol
                and not momentum
                and relocations is None
                and not empty
                and clustering.has_converged(tol)
            ):
                reason = "centers_stable"
        else:
            reason = "centers_stable" if iteration.moved else "labels_stable"

        if criteria.observer and criteria.observer(clustering.centers, iteration):
            reason = "callback"
        elif target is not None and clustering.measure().total <= target:
            reason = "target_inertia"
        if reason or len(history) == criteria.max_iter:
            return RunInfo(reason or "max_iter", len(history), history)


def collect_result(
    state: Clustering, run_info: RunInfo, *, with_distances: bool = False
) -> FitResult:
    """Collect the result of a run. `with_distances` keeps the distances that refinement needs."""
    costs = state.measure(with_labels=True, with_distances=with_distances)
    return FitResult(state.centers(), costs, state.counts_and_weights()[1], costs.total, run_info)


def fit_lloyd(
    clustering: Clustering,
    start: FloatArray,
    criteria: StoppingCriteria,
    *,
    reset: bool = True,
    with_distances: bool = False,
) -> FitResult:
    """Call `run_lloyd`, and collect its result."""
    run_info = run_lloyd(clustering, start, criteria, reset=reset)
    return collect_result(clustering, run_info, with_distances=with_distances)


def _relocate_empty_clusters(state: Clustering, empty: list[int]) -> Relocations | None:
    """Give empty clusters the farthest rows, at most one from each cluster so that they spread."""
    costs = state.measure()
    counts, _ = state.counts_and_weights()
    counts[: state.n_fixed] += 1  # A fixed centre can give up its last row.
    donors = np.flatnonzero((costs.farthest_row >= 0) & (counts > 1))
    donors = donors[np.lexsort((costs.farthest_row[donors], -costs.farthest[donors]))]
    donors = donors[: len(empty)]
    relocations = np.column_stack([costs.farthest_row[donors], donors, empty[: len(donors)]])
    return relocations if len(relocations) else None
