"""What a fit returns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import FloatArray

CONVERGED = ("labels_stable", "centers_stable")


class Iteration(NamedTuple):
    """One assignment of the rows, and the update of the centres that followed it."""

    moved: int  # rows of positive weight that changed cluster
    shift: float  # the sum of the centres' squared shifts
    distances: int  # row-to-centre distances computed, screened or exact
    node_pairs: int  # pairs of a tree node and a candidate centre that were tested


HISTORY_DTYPE = np.dtype(list(Iteration.__annotations__.items()))


class RunInfo(NamedTuple):
    """Why a run stopped, and after how many iterations."""

    stop_reason: str
    n_iter: int
    history: Sequence[Iteration] = ()  # only Lloyd's iteration records one

    @property
    def converged(self) -> bool:
        return self.stop_reason in CONVERGED


class FitResult(NamedTuple):
    """A clustering of the rows, and how it was reached."""

    centers: FloatArray  # (k, n_features)
    costs: native.Costs  # each cluster's inertia and size, and the labels
    weights: NDArray[np.float64]  # (k,), the total weight of each cluster
    objective: float  # what restarts are compared by; for k-means, the inertia
    run_info: RunInfo | None = None  # None if the rows were only assigned to given centres
    details: Any = None  # a variant's own results
