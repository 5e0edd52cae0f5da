"""K-means with limits on the cluster sizes (Bradley, Bennett and Demiriz, 2000).

Each assignment is a minimum-cost flow. Its dual variables are the clusters' prices: every row goes
to the cluster for which its cost plus the price is least.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from kmeans_core import native

from ..._data.view import DataView, Float64Array, FloatArray
from ..._distances.predictor import Predictor
from ..._validation.parameters import RandomSource
from .. import memory
from ..fit_data import FitData
from ..lloyd import StoppingCriteria, fit_lloyd
from ..result import FitResult
from .base import VariantClustering

# The first prices come from every seventh row, recursively, while that leaves seven rows a cluster.
_SUBSAMPLE_STEP = 7

# Refinement makes _TRIAL_BUDGET / (n_rows * (k + _FLOW_COST_PER_ROW)) trials, rounded down, where
# the unit is one distance. The budget is a chosen cap on time, of about 20 million distances. It
# gives no trials above 176,000 rows at k=8, 95,000 at k=100, or 17,000 at k=1,000.
_TRIAL_BUDGET, _FLOW_COST_PER_ROW = 1.9e7, 100
_MAX_TRIALS, _MAX_FAILURES = 60, 12

# Trials stop at a loose tolerance, and fail unless they lower the inertia by this share.
_TRIAL_TOL, _MIN_IMPROVEMENT = 1e-3, 1e-3


class SizeLimits(NamedTuple):
    """The fewest and the most rows that each cluster may have. Both arrays have shape (k,)."""

    size_min: NDArray[np.int64]
    size_max: NDArray[np.int64]

    def check(self, view: DataView, n_threads: int) -> None:
        """Raise if no labelling of these rows meets the limits, or the flow would not fit."""
        (size_min, size_max), (n, d), k = self, view.shape, len(self.size_min)
        if (size_min > size_max).any():
            j = int((size_min > size_max).argmax())
            raise ValueError(f"size_min={size_min[j]} is more than size_max={size_max[j]}.")
        if (total := sum(size_min.tolist())) > n:
            raise ValueError(f"size_min needs {total} rows for {k} clusters, but n_samples={n}.")
        if (total := sum(size_max.tolist())) < n:
            raise ValueError(f"size_max allows {total} rows in {k} clusters, but n_samples={n}.")
        if not memory.fits(n_bytes := native.min_cost_flow_bytes(n, d, k, n_threads)):
            raise memory.NotEnoughMemoryError(
                f"Limiting the sizes of {k} clusters needs {n_bytes / 1e9:.1f} GB of memory, and "
                f"{memory.free_bytes() / 1e9:.1f} GB is free."
            )

    def allocate(
        self,
        view: DataView,
        centers: FloatArray,
        n_threads: int,
        prices: Float64Array | None = None,
    ) -> tuple[NDArray[np.int32], Float64Array]:
        """Return the labels of least cost, and the prices, which warm-start a similar problem."""
        n = view.shape[0]
        size_min, size_max = self.size_min, np.minimum(self.size_max, n)
        if prices is None and n >= _SUBSAMPLE_STEP**2 * len(centers):
            rows = np.arange(0, n, _SUBSAMPLE_STEP)
            scaled = SizeLimits(size_min * len(rows) // n, -(-size_max * len(rows) // n))
            _, prices = scaled.allocate(view.subset(rows), centers, n_threads)
        prices = np.zeros(len(centers)) if prices is None else prices
        return native.min_cost_flow(view.rows, centers, size_min, size_max, prices, n_threads)


class ConstrainedClustering(VariantClustering):
    """Rows are assigned within the size limits, and centres are means."""

    def __init__(self, data: FitData, limits: SizeLimits) -> None:
        super().__init__(data)
        self._limits = limits

    def reorder_initial_centers(self, start: FloatArray) -> FloatArray:
        """Where the limits differ, give each cluster a centre that about so many rows are near."""
        size_min, size_max = self._limits
        if not (np.ptp(size_min) or np.ptp(size_max)):
            return start
        labels = Predictor(start, self.n_threads).labels(self.view)
        sizes = np.bincount(labels, minlength=len(start))
        violations = (sizes - sizes.clip(size_min[:, None], size_max[:, None])).astype(np.float64)
        order: NDArray[np.intp] = linear_sum_assignment(violations * violations)[1]
        return start[order]

    def set_centers(self, centers: FloatArray, *, reset: bool) -> None:
        super().set_centers(centers, reset=reset)
        if reset:
            self._prices: Float64Array | None = None

    def assign(self) -> native.AssignStats:
        labels, self._prices = self._limits.allocate(
            self.view, self.centers(), self.n_threads, self._prices
        )
        return self.set_labels(labels)

    def costs(self) -> native.Costs:
        return native.CenterIndex(self.centers(), copy=False).costs(
            self.view.rows, self.labels, self.n_threads
        )

    def next_centers(self, labels: NDArray[np.int32]) -> FloatArray:
        centers = self.centers().copy()
        has_weight = np.bincount(labels[self.data.positive_weight_index], minlength=self.k) > 0
        centers[has_weight] = self.data.cluster_means(labels, self.k)
        return centers

    def refine(self, result: FitResult, criteria: StoppingCriteria, rng: RandomSource) -> FitResult:
        """Move a centre of low price into a cluster of high price, if that lowers the inertia.

        A high price marks a crowded region, and a low one a centre that must take distant rows.
        """
        n_trials = int(_TRIAL_BUDGET / self.data.n_rows / (self.k + _FLOW_COST_PER_ROW))
        if not n_trials:
            return result
        trial_criteria = replace(criteria, tol=max(criteria.tol, _TRIAL_TOL))
        best, n_failures = result, 0
        _, prices = self._limits.allocate(self.view, best.centers, self.n_threads, self._prices)
        for _ in range(min(n_trials, _MAX_TRIALS)):
            if n_failures == _MAX_FAILURES or not np.ptp(prices) or not best.objective:
                break
            # The first trial takes the extreme prices, and each failure widens the choice.
            low, high = (rng.random(2) * min(1 + n_failures, self.k // 2)).astype(int)
            order = prices.argsort(kind="stable")
            members = np.flatnonzero(best.costs.labels == order[-1 - high])
            if not len(members):
                break
            row = members[(rng.random(1) * len(members)).astype(int)]
            centers = best.centers.copy()
            centers[order[low]] = self.data.take(row)
            trial = self.fit(centers, trial_criteria)
            has_failed = trial.objective > (1 - _MIN_IMPROVEMENT) * best.objective
            n_failures = n_failures + 1 if has_failed else 0
            if trial.objective < best.objective:
                assert self._prices is not None
                best, prices = trial, self._prices
        if best is result:
            return best
        self._prices = prices
        final = fit_lloyd(self, best.centers, criteria, reset=False)
        return final._replace(run_info=result.run_info)
