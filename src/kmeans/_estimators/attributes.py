"""Turns a `FitResult` into fitted attributes, and warns of clusters that were not found."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._algorithms.result import FitResult, RunInfo
from .._validation.warn import warn


def warn_too_few_clusters(n_found: int, k: int, other_cause: str = "") -> None:
    if n_found < k:
        warn(
            f"Number of distinct clusters ({n_found}) found smaller than n_clusters ({k}). "
            f"Possibly due to duplicate points in X.{other_cause}",
            ConvergenceWarning,
        )


def warn_if_empty_clusters(result: FitResult, n_fixed: int = 0) -> None:
    """Warn if a cluster other than the fixed ones has no weight."""
    run_info, other_cause = result.run_info, ""
    if run_info and not run_info.converged and result.costs.total > 0:
        other_cause = f" The fit also ended early, by {run_info.stop_reason}."
    n_found = n_fixed + int(np.count_nonzero(result.weights[n_fixed:]))
    warn_too_few_clusters(n_found, len(result.weights), other_cause)


def cluster_attributes(result: FitResult) -> dict[str, Any]:
    return {
        "cluster_centers_": result.centers,
        "labels_": result.costs.labels,
        "inertia_": result.costs.total,
        "cluster_sizes_": result.costs.sizes,
        "cluster_weights_": result.weights,
        "cluster_inertia_": result.costs.inertia,
    }


def run_attributes(run_info: RunInfo) -> dict[str, Any]:
    return {
        "n_iter_": run_info.n_iter,
        "converged_": run_info.converged,
        "stop_reason_": run_info.stop_reason,
    }


def fit_attributes(result: FitResult, n_fixed: int = 0) -> dict[str, Any]:
    """Return the attributes of the clusters and of the run, and warn of empty clusters."""
    warn_if_empty_clusters(result, n_fixed)
    return cluster_attributes(result) | (run_attributes(result.run_info) if result.run_info else {})
