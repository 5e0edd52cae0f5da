"""A solution as fitted attributes."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._checks.warn import warn
from .._engine.lloyd import CONVERGED, HISTORY_DTYPE, Outcome, Solution


def warn_of_too_few(n_found: int, k: int, other_cause: str = "") -> None:
    if n_found < k:
        warn(
            f"Number of distinct clusters ({n_found}) found smaller than n_clusters ({k}). "
            f"Possibly due to duplicate points in X.{other_cause}",
            ConvergenceWarning,
        )


def describe_clusters(solution: Solution, n_fixed: int) -> dict[str, Any]:
    """Warns if some are empty."""
    reason = solution.outcome.stop_reason
    is_early = solution.costs.total > 0 and reason not in CONVERGED
    warn_of_too_few(
        n_fixed + int(np.count_nonzero(solution.weights[n_fixed:])),
        len(solution.weights),
        f" The fit also ended early, by {reason}." if is_early else "",
    )
    return describe_solution(solution)


def describe_solution(solution: Solution) -> dict[str, Any]:
    return {
        "cluster_centers_": solution.centers,
        "labels_": solution.costs.labels,
        "inertia_": solution.costs.total,
        "cluster_sizes_": solution.costs.sizes,
        "cluster_weights_": solution.weights,
        "cluster_inertia_": solution.costs.inertia,
    }


def describe_stop(outcome: Outcome) -> dict[str, Any]:
    return {
        "n_iter_": len(outcome.history),
        "converged_": outcome.stop_reason in CONVERGED,
        "stop_reason_": outcome.stop_reason,
    }


def describe_run(outcome: Outcome) -> dict[str, Any]:
    return {**describe_stop(outcome), "history_": np.array(outcome.history, HISTORY_DTYPE)}
