"""Rows in memory, as seeding and the loop see them."""

import math
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._checks.data import Floats, Table, check_range, explain_values
from .._checks.parameters import Random
from .lloyd import Clustering, Solution
from .plan import Plan, Shape, choose_plan
from .scout import AnyScout, Scout

Extent = tuple[float, float, float]  # as native.Dataset has it


class AnySource(Protocol):
    """All that k-means||, the loop and swaps need of the rows. `Source` documents these.

    Each answer is an exact sum, a greatest value or a draw, so that parts can merge theirs.
    """

    threads: int
    n_features: int
    center_dtype: type[np.floating[Any]]

    def take(self, rows: NDArray[np.int64]) -> Floats: ...
    def sample(
        self, rows: NDArray[np.int64], weights: NDArray[np.float64] | None, k: int
    ) -> "Source": ...
    def at_hand(self, k: int, random: Random) -> "Source": ...
    def scout(self) -> AnyScout: ...
    def clustering(self, k: int, n_fixed: int) -> Clustering: ...
    def splits(self, solution: Solution, n_fixed: int) -> native.Splits: ...


class Source:
    """The operations that a fit needs, on rows in memory."""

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

    @property
    def extents(self) -> tuple[Extent, Extent]:
        return self._dataset.extents

    def join(self, n_rows: int, extents: tuple[Extent, Extent]) -> None:
        """Make sums that can be added to those of the other parts of this whole."""
        self._dataset.join(n_rows, *extents)

    def _check_range(self) -> None:
        (magnitude, spread, _), (heaviest, _, _) = self.extents
        if magnitude > native.GREATEST_VALUE:
            explain_values(self.table)
        check_range(self.table.shape, spread, heaviest or 1)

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
        return 0.5 ** math.frexp(self.extents[0][1])[1]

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

    def sample_by_weight(self, size: int, random: Random) -> Table:
        """All the rows that have weight, if they are no more than this."""
        if self.n_weighty <= size:
            return self.table.weighty()
        return self.table.pick(self.spaced_rows(random.random(size)), None)

    def extend_seeds(self, given: Floats, uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
        """Greedy k-means++'s next rows, one for each of `uniforms` until all lie on centres."""
        try:
            rows = self._dataset.plusplus(given, uniforms)
        except native.NotFiniteError:
            explain_values(self.table)
        return rows if rows[-1] >= 0 else rows[rows >= 0]

    def at_hand(self, k: int, random: Random) -> "Source":
        """The rows for a seeding method that needs them in memory."""
        return self

    def scout(self) -> Scout:
        return Scout(self.table, self.threads)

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
        rows, costs = self.table.rows, solution.costs
        passed = np.zeros(len(costs.sizes), np.int64)
        coresets = native.draw_coresets(rows, costs, costs.inertia, solution.weights, passed)
        costs.squared = None
        return native.Splits(rows, solution.centers, n_fixed, coresets, costs.inertia, self.threads)

    def hartigan(
        self, centers: Floats, n_fixed: int, weights: NDArray[np.float64]
    ) -> NDArray[np.float64] | None:
        return native.hartigan(self._dataset, centers, n_fixed, weights)
