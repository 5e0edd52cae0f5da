"""A solution as fitted attributes."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._algorithms.lloyd import CONVERGED, HISTORY_DTYPE, FitResult, RunInfo
from .._validation.warn import warn


def warn_of_too_few(n_found: int, k: int, other_cause: str = "") -> None:
    if n_found < k:
        warn(
            f"Number of distinct clusters ({n_found}) found smaller than n_clusters ({k}). "
            f"Possibly due to duplicate points in X.{other_cause}",
            ConvergenceWarning,
        )


def describe_clusters(result: FitResult, n_fixed: int) -> dict[str, Any]:
    """Warns if some are empty."""
    reason = result.run_info.stop_reason
    is_early = result.costs.total > 0 and reason not in CONVERGED
    warn_of_too_few(
        n_fixed + int(np.count_nonzero(result.weights[n_fixed:])),
        len(result.weights),
        f" The fit also ended early, by {reason}." if is_early else "",
    )
    return describe_solution(result)


def describe_solution(result: FitResult) -> dict[str, Any]:
    return {
        "cluster_centers_": result.centers,
        "labels_": result.costs.labels,
        "inertia_": result.costs.total,
        "cluster_sizes_": result.costs.sizes,
        "cluster_weights_": result.weights,
        "cluster_inertia_": result.costs.inertia,
    }


def describe_stop(run_info: RunInfo) -> dict[str, Any]:
    return {
        "n_iter_": len(run_info.history),
        "converged_": run_info.stop_reason in CONVERGED,
        "stop_reason_": run_info.stop_reason,
    }


def describe_run(run_info: RunInfo) -> dict[str, Any]:
    return {**describe_stop(run_info), "history_": np.array(run_info.history, HISTORY_DTYPE)}
