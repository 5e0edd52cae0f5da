"""K-means with limits on the clusters' sizes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from kmeans_core import native

from ..._data.view import DataView, FloatArray
from ..._validation.parameters import RandomSource
from .. import memory
from ..fit_data import FitData
from ..lloyd import FitResult, Relocations, StoppingCriteria, result_of, run_lloyd
from .base import VariantClustering

# First prices come from every this-many rows, while that leaves a cluster as many.
_THINNING = 7
_BYTES_PER_PAIR = 48

# Large data gains little by trials and pays much. A row's share of the flow counts as 100
# distances.
_DISTANCES_FOR_TRIALS = 1.9e7
_MAX_TRIALS, _MAX_FAILURES = 60, 12
_TRIAL_TOL, _WORTHWHILE = 1e-3, 1e-3


class SizeLimits:
    def __init__(self, least: NDArray[np.int64], most: NDArray[np.int64]) -> None:
        self.least, self.most = least, most

    def check(self, n_rows: int) -> None:
        k = len(self.least)
        if (self.least > self.most).any():
            j = int((self.least > self.most).argmax())
            raise ValueError(f"size_min={self.least[j]} is more than size_max={self.most[j]}.")
        if (least := sum(self.least.tolist())) > n_rows:
            raise ValueError(
                f"size_min needs {least} rows for {k} clusters, but n_samples={n_rows}."
            )
        if (most := sum(self.most.tolist())) < n_rows:
            raise ValueError(
                f"size_max allows {most} rows in {k} clusters, but n_samples={n_rows}."
            )
        if not memory.fits(_BYTES_PER_PAIR * k * k):
            raise memory.NotEnoughMemoryError(
                f"Limiting the sizes of {k} clusters needs {_BYTES_PER_PAIR * k * k / 1e9:.1f} GB "
                f"of memory, and {memory.free_bytes() / 1e9:.1f} GB is free."
            )

    def allocate(
        self,
        view: DataView,
        centers: FloatArray,
        n_threads: int,
        prices: NDArray[np.float64] | None = None,
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The cheapest labels, and the prices that will make a similar problem quick."""
        n = view.shape[0]
        if prices is None and n >= _THINNING**2 * len(centers):
            rows = np.arange(0, n, _THINNING)
            least, most = self.least * len(rows) // n, -(-np.minimum(self.most, n) * len(rows) // n)
            prices = SizeLimits(least, most).allocate(view.subset(rows), centers, n_threads)[1]
        prices = np.zeros(len(centers)) if prices is None else prices
        return native.balance(
            view.rows, centers, self.least, np.minimum(self.most, n), prices, n_threads
        )


class Constrained(VariantClustering):
    def __init__(self, data: FitData, limits: SizeLimits) -> None:
        super().__init__(data)
        self._limits = limits

    def arranged(self, start: FloatArray) -> FloatArray:
        """Where clusters have limits of their own, each takes a centre with about so many rows."""
        least, most = self._limits.least[:, None], self._limits.most[:, None]
        if not (np.ptp(least) or np.ptp(most)):
            return start
        labels = native.nearest_labels(self.view.rows, start, self.n_threads)
        sizes = np.bincount(labels, minlength=len(start))
        misses = (sizes - sizes.clip(least, most)).astype(np.float64)
        order: NDArray[np.intp] = linear_sum_assignment(misses * misses)[1]
        return start[order]

    def set_centers(self, centers: FloatArray, reset: bool) -> None:
        super().set_centers(centers, reset)
        if reset:
            self._prices: NDArray[np.float64] | None = None

    def assign(self) -> tuple[int, int, int]:
        labels, self._prices = self._limits.allocate(
            self.view, self.centers(), self.n_threads, self._prices
        )
        return self.relabel(labels)

    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        return native.label_costs(self.view.rows, self.centers(), self.labels, self.n_threads)

    def next_centers(self, relocations: Relocations | None) -> FloatArray:
        labels, centers = self.labels_with(relocations), self.centers().copy()
        has_weight = np.bincount(labels[self.data.weighty], minlength=self.k) > 0
        centers[has_weight] = self.data.partition_means(labels, self.k)
        return centers

    def refined(
        self, result: FitResult, criteria: StoppingCriteria, random: RandomSource
    ) -> FitResult:
        """Moves a cheap centre into a dear cluster, and keeps it there if the inertia falls.

        A high price marks a crowded place, and a low one a centre that reaches far for its rows.
        """
        n_trials = int(min(_MAX_TRIALS, _DISTANCES_FOR_TRIALS / self.data.n_rows / (self.k + 100)))
        if not n_trials:
            return result
        roughly = replace(criteria, tol=max(criteria.tol, _TRIAL_TOL))
        best, failures = result, 0
        prices = self._limits.allocate(self.view, best.centers, self.n_threads, self._prices)[1]
        for _ in range(n_trials):
            if failures == _MAX_FAILURES or not np.ptp(prices) or not best.costs.total:
                break
            # The first trial takes the extremes, and each failure widens the choice.
            low, high = (random.random(2) * min(1 + failures, self.k // 2)).astype(int)
            order = prices.argsort(kind="stable")
            members = np.flatnonzero(best.costs.labels == order[-1 - high])
            if not len(members):
                break
            centers = best.centers.copy()
            centers[order[low]] = self.data.take(
                members[(random.random(1) * len(members)).astype(int)]
            )
            trial = result_of(self, run_lloyd(self, centers, roughly))
            failures += 1
            if trial.costs.total < best.costs.total:
                assert self._prices is not None
                failures *= trial.costs.total > (1 - _WORTHWHILE) * best.costs.total
                best, prices = trial, self._prices
        if best is result:
            return best
        self._prices = prices
        return result_of(self, run_lloyd(self, best.centers, criteria, reset=False))._replace(
            run_info=result.run_info
        )
