"""Rows in memory, as seeding and the loop see them."""

import math

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._checks.data import Floats, Table, check_spread, explain_values
from .plan import Plan


class Source:
    """The few operations on rows that a fit needs.

    Each answer is a sum, a greatest value or a draw by cumulative weight, so that parts of a larger
    data set could give theirs to be merged.
    """

    def __init__(self, table: Table, plan: Plan, threads: int) -> None:
        self.table, self.plan, self.threads = table, plan, threads
        try:
            self._dataset = native.Dataset(table.rows, threads)
        except native.NotFiniteError:
            explain_values(table)
        self._check_range()
        if plan.group_size == native.FILTERING:
            self._dataset.add_tree()
        if plan.uses_bytes:
            self._dataset.add_bytes(plan.keeps_bytes)

    def _check_range(self) -> None:
        weights, (n, d) = self.table.weights, self.table.matrix.shape
        heaviest = 1.0 if weights is None else float(weights.max())
        spread = self._dataset.spread
        worst_inertia = heaviest * n * max(1.0, 4 * d * spread * spread)
        if self._dataset.magnitude > native.GREATEST_VALUE or math.isinf(worst_inertia):
            explain_values(self.table)
        check_spread(spread, "X")

    def take(self, rows: NDArray[np.int64]) -> Floats:
        return self.table.take(rows)

    def draw_rows(
        self, uniforms: NDArray[np.float64], excluded: NDArray[np.int64] | None = None
    ) -> NDArray[np.int64]:
        """Distinct rows, drawn by weight."""
        return self._dataset.draw_rows(uniforms, _NO_ROWS if excluded is None else excluded)

    def extend_seeds(self, given: Floats, uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
        """Greedy k-means++'s next rows, one for each row of `uniforms` until none is uncovered."""
        try:
            rows = self._dataset.plusplus(given, uniforms)
        except native.NotFiniteError:
            explain_values(self.table)
        return rows if rows[-1] >= 0 else rows[rows >= 0]

    def clustering(self, k: int, n_fixed: int) -> native.Clustering:
        float_centers = self.table.center_dtype is np.float32
        return native.Clustering(self._dataset, k, n_fixed, float_centers, self.plan.group_size)


_NO_ROWS = np.empty(0, np.int64)
