"""K-means with limits on the clusters' sizes."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._checks.data import Floats, Table
from .. import memory
from ..lloyd import Loans
from ..source import Source
from .steps import Steps

# First prices come from every this-many rows, while that leaves a cluster as many.
_THINNING = 7
_BYTES_PER_PAIR = 48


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
        self, table: Table, centers: Floats, threads: int, prices: NDArray[np.float64] | None = None
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The cheapest labels, and the prices that will make a similar problem quick."""
        n = table.shape[0]
        if prices is None and n >= _THINNING**2 * len(centers):
            rows = np.arange(0, n, _THINNING)
            least, most = self.least * len(rows) // n, -(-np.minimum(self.most, n) * len(rows) // n)
            prices = SizeLimits(least, most).allocate(table.subset(rows), centers, threads)[1]
        prices = np.zeros(len(centers)) if prices is None else prices
        return native.balance(
            table.rows, centers, self.least, np.minimum(self.most, n), prices, threads
        )


class Constrained(Steps):
    def __init__(self, source: Source, limits: SizeLimits) -> None:
        super().__init__(source)
        self._limits = limits

    def place(self, centers: Floats, afresh: bool) -> None:
        super().place(centers, afresh)
        self._prices: NDArray[np.float64] | None = None

    def assign(self) -> tuple[int, int, int]:
        labels, self._prices = self._limits.allocate(
            self.table, self.centers(), self.threads, self._prices
        )
        return self.relabel(labels)

    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        return native.label_costs(self.table.rows, self.centers(), self.labels, self.threads)

    def next_centers(self, loans: Loans | None) -> Floats:
        labels, centers = self.labels_with(loans), self.centers().copy()
        has_weight = np.bincount(labels[self.source.weighty], minlength=self.k) > 0
        centers[has_weight] = self.source.partition_means(labels, self.k)
        return centers
