"""Rows in memory, as seeding and the loop see them."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._checks.data import LEAST_SPREAD, Floats, Table, check_spread, explain_values
from .lloyd import Solution
from .plan import Plan, Shape, choose_plan


class Source:
    """The few operations on rows that a fit needs.

    Each answer is a sum, a greatest value or a draw by cumulative weight, so that parts of a larger
    data set could give theirs to be merged.
    """

    def __init__(self, table: Table, plan: Plan, threads: int, is_sample: bool = False) -> None:
        self.table, self.threads = table, threads
        self.n_rows, self.n_features = table.shape
        self.center_dtype = table.center_dtype
        try:
            self._dataset = native.Dataset(table.rows, threads)
        except native.NotFiniteError:
            explain_values(table)
        if not is_sample:
            self._check_range()
        self.following(plan)

    def following(self, plan: Plan) -> Self:
        """Later clusterings use this plan, and whatever was built for an earlier one."""
        self.plan = plan
        if plan.group_size == native.FILTERING:
            self._dataset.add_tree()
        if plan.uses_bytes:
            self._dataset.add_bytes(plan.keeps_bytes)
        return self

    @classmethod
    def automatic(cls, table: Table, k: int, threads: int, is_sample: bool = False) -> Self:
        return cls(table, choose_plan(Shape.of(table, k), "auto"), threads, is_sample)

    def _check_range(self) -> None:
        heaviest = 1.0 if self.table.weights is None else float(self.table.weights.max())
        spread = self._dataset.spread
        worst_inertia = heaviest * self.n_rows * max(1.0, 4 * self.n_features * spread * spread)
        if self._dataset.magnitude > native.GREATEST_VALUE or math.isinf(worst_inertia):
            explain_values(self.table)
        check_spread(spread, "X")
        if spread > 0 and heaviest * spread * spread < LEAST_SPREAD**2:
            raise ValueError(
                "Weighted squared distances underflow. Please rescale X or sample_weight."
            )

    @cached_property
    def weighty(self) -> Any:
        """An index of the rows that have weight. No draw or decision may count the others."""
        return slice(None) if self.table.weights is None else self.table.weights > 0

    @cached_property
    def n_weighty(self) -> int:
        return self.table.n_weighty

    @property
    def unit(self) -> float:
        """A power of two that brings differences between rows to about 1 at most."""
        return 0.5 ** math.frexp(self._dataset.spread)[1]

    @property
    def has_even_weights(self) -> bool:
        return self.table.weights is None or not np.ptp(self.table.weights[self.weighty])

    def take(self, rows: NDArray[np.int64]) -> Floats:
        return self.table.take(rows)

    def like(self, table: Table, k: int) -> "Source":
        """A source over rows or centres that were taken from this one."""
        return Source.automatic(table, k, self.threads, is_sample=True)

    def sample(
        self, rows: NDArray[np.int64], weights: NDArray[np.float64] | None, k: int
    ) -> "Source":
        return self.like(self.table.pick(rows, weights), k)

    def draw_rows(
        self,
        uniforms: NDArray[np.float64],
        squared: NDArray[np.float64] | None = None,
        distinct: bool = True,
    ) -> NDArray[np.int64]:
        """Rows drawn by weight, times `squared` if that is given; -1 once none is left."""
        return native.draw_rows(self.table.rows, uniforms, distinct, squared, self.threads)

    @cached_property
    def _cumulative_weights(self) -> NDArray[np.float64] | None:
        weights = self.table.weights
        return None if weights is None else (weights / weights.max()).cumsum()

    def spaced_rows(self, uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
        """One row drawn from each of as many stretches of equal weight, so in ascending order."""
        cumulative, count = self._cumulative_weights, len(uniforms)
        total = self.n_rows if cumulative is None else cumulative[-1]
        places = np.minimum((np.arange(count) + uniforms) * (total / count), np.nextafter(total, 0))
        return (
            places.astype(np.int64)
            if cumulative is None
            else cumulative.searchsorted(places, "right")
        )

    def extend_seeds(self, given: Floats, uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
        """Greedy k-means++'s next rows, one for each of `uniforms` until all lie on centres."""
        try:
            rows = self._dataset.plusplus(given, uniforms)
        except native.NotFiniteError:
            explain_values(self.table)
        return rows if rows[-1] >= 0 else rows[rows >= 0]

    def nearest(self, centers: Floats) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Each row's squared distance to its nearest centre, and that centre."""
        squared, labels = native.nearest_ranked(self.table.rows, centers, 1, self.threads)
        return squared.ravel(), labels.ravel()

    def distances(self, centers: Floats, first_row: int) -> NDArray[np.float64]:
        rows = self.table.pick(np.arange(first_row, self.n_rows), None).rows
        return native.all_distances(rows, centers, False, self.threads)

    def partition_means(self, labels: NDArray[np.int32], k: int) -> NDArray[np.float64]:
        """Of the clusters that have weight."""
        return self._dataset.partition_means(labels, k)

    def clustering(self, k: int, n_fixed: int) -> native.Clustering:
        """The centres of rows at unit length stay at unit length too."""
        narrow, on_sphere = self.center_dtype is np.float32, self.table.scales is not None
        return native.Clustering(self._dataset, k, n_fixed, narrow, self.plan.group_size, on_sphere)

    def splits(self, solution: Solution, n_fixed: int) -> native.Splits:
        """Once for each solution, which must have been made for splits."""
        return native.Splits(
            self._dataset, solution.centers, n_fixed, solution.costs, solution.weights
        )

    def hartigan(
        self, centers: Floats, n_fixed: int, weights: NDArray[np.float64]
    ) -> NDArray[np.float64] | None:
        return native.hartigan(self._dataset, centers, n_fixed, weights)
