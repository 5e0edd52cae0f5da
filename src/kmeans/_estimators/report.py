"""A solution as fitted attributes."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._engine.lloyd import CONVERGED, HISTORY_DTYPE, Outcome, Solution


def describe_clusters(solution: Solution, n_fixed: int) -> dict[str, Any]:
    """Warns if some are empty."""
    k = len(solution.weights)
    n_found = n_fixed + np.count_nonzero(solution.weights[n_fixed:])
    if n_found < k:
        cause = "Possibly due to duplicate points in X."
        if solution.costs.total > 0 and solution.outcome.stop_reason not in CONVERGED:
            cause += f" The fit also ended early, by {solution.outcome.stop_reason}."
        warnings.warn(
            f"Number of distinct clusters ({n_found}) found smaller than n_clusters ({k}). {cause}",
            ConvergenceWarning,
            stacklevel=3,
        )
    return {
        "cluster_centers_": solution.centers,
        "labels_": solution.costs.labels,
        "inertia_": solution.costs.total,
        "cluster_sizes_": solution.costs.sizes,
        "cluster_weights_": solution.weights,
        "cluster_inertia_": solution.costs.inertia,
    }


def describe_run(outcome: Outcome) -> dict[str, Any]:
    return {
        "n_iter_": len(outcome.history),
        "converged_": outcome.stop_reason in CONVERGED,
        "stop_reason_": outcome.stop_reason,
        "history_": np.array(outcome.history, HISTORY_DTYPE),
    }
