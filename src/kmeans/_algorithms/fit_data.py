"""Rows in memory, as seeding and the loop see them."""

import math
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, FloatArray, check_range, raise_for_bad_values
from .._validation.parameters import RandomSource
from .lloyd import Clustering, FitResult
from .plan import Plan, ProblemShape, choose_plan
from .sampling import D2Sampler, D2SamplerLike

Extent = tuple[float, float, float]  # as native.Dataset has it


class FitDataLike(Protocol):
    """All that k-means||, the loop and swaps need of the rows. `FitData` documents these.

    Each answer is an exact sum, a greatest value or a draw, so that parts can merge theirs.
    """

    n_threads: int
    n_features: int
    center_dtype: type[np.floating[Any]]

    def take(self, rows: NDArray[np.int64]) -> FloatArray: ...
    def sample(
        self, rows: NDArray[np.int64], weights: NDArray[np.float64] | None, k: int
    ) -> "FitData": ...
    def local_sample(self, k: int, random: RandomSource) -> "FitData": ...
    def d2_sampler(self) -> D2SamplerLike: ...
    def clustering(self, k: int, n_fixed: int) -> Clustering: ...
    def splits(self, result: FitResult, n_fixed: int) -> native.Splits: ...


class FitData:
    """The operations that a fit needs, on rows in memory."""

    def __init__(self, view: DataView, plan: Plan, n_threads: int, is_sample: bool = False) -> None:
        self.view, self.n_threads = view, n_threads
        self.n_rows, self.n_features = view.shape
        self.center_dtype = view.center_dtype
        try:
            self._dataset = native.Dataset(view.rows, n_threads)
        except native.NotFiniteError:
            raise_for_bad_values(view)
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
    def automatic(cls, view: DataView, k: int, n_threads: int, is_sample: bool = False) -> Self:
        return cls(view, choose_plan(ProblemShape.of(view, k), "auto"), n_threads, is_sample)

    @property
    def extents(self) -> tuple[Extent, Extent]:
        return self._dataset.extents

    def join(self, n_rows: int, extents: tuple[Extent, Extent]) -> None:
        """Make sums that can be added to those of the other parts of this whole."""
        self._dataset.join(n_rows, *extents)

    def _check_range(self) -> None:
        (magnitude, spread, _), (heaviest, _, _) = self.extents
        if magnitude > native.MAX_VALUE:
            raise_for_bad_values(self.view)
        check_range(self.view.shape, spread, heaviest or 1)

    @cached_property
    def weighty(self) -> Any:
        """An index of the rows that have weight. No draw or decision may count the others."""
        return slice(None) if self.view.weights is None else self.view.weights > 0

    @cached_property
    def n_positive_weight(self) -> int:
        return self.view.n_positive_weight

    @property
    def unit(self) -> float:
        """A power of two that brings differences between rows to about 1 at most."""
        return 0.5 ** math.frexp(self.extents[0][1])[1]

    @property
    def has_even_weights(self) -> bool:
        return self.view.weights is None or not np.ptp(self.view.weights[self.weighty])

    def take(self, rows: NDArray[np.int64]) -> FloatArray:
        return self.view.take(rows)

    def derived(self, view: DataView, k: int) -> "FitData":
        """A source over rows or centres that were taken from this one."""
        return FitData.automatic(view, k, self.n_threads, is_sample=True)

    def sample(
        self, rows: NDArray[np.int64], weights: NDArray[np.float64] | None, k: int
    ) -> "FitData":
        return self.derived(self.view.select(rows, weights), k)

    def draw_rows(
        self,
        uniforms: NDArray[np.float64],
        squared: NDArray[np.float64] | None = None,
        distinct: bool = True,
    ) -> NDArray[np.int64]:
        """Rows drawn by weight, times `squared` if that is given; -1 once none is left."""
        return native.draw_rows(self.view.rows, uniforms, distinct, squared, self.n_threads)

    @cached_property
    def _cumulative_weights(self) -> NDArray[np.float64] | None:
        weights = self.view.weights
        return None if weights is None else (weights / weights.max()).cumsum()

    def stratified_sample(self, uniforms: NDArray[np.float64]) -> NDArray[np.int64]:
        """One row drawn from each of as many stretches of equal weight, so in ascending order."""
        cumulative, count = self._cumulative_weights, len(uniforms)
        total = self.n_rows if cumulative is None else cumulative[-1]
        places = np.minimum((np.arange(count) + uniforms) * (total / count), np.nextafter(total, 0))
        return (
            places.astype(np.int64)
            if cumulative is None
            else cumulative.searchsorted(places, "right")
        )

    def sample_by_weight(self, size: int, random: RandomSource) -> DataView:
        """All the rows that have weight, if they are no more than this."""
        if self.n_positive_weight <= size:
            return self.view.weighty()
        return self.view.select(self.stratified_sample(random.random(size)), None)

    def extend_kmeans_plusplus(
        self, given: FloatArray, uniforms: NDArray[np.float64]
    ) -> NDArray[np.int64]:
        """Greedy k-means++'s next rows, one for each of `uniforms` until all lie on centres."""
        try:
            rows = self._dataset.plusplus(given, uniforms)
        except native.NotFiniteError:
            raise_for_bad_values(self.view)
        return rows if rows[-1] >= 0 else rows[rows >= 0]

    def local_sample(self, k: int, random: RandomSource) -> "FitData":
        """The rows for a seeding method that needs them in memory."""
        return self

    def d2_sampler(self) -> D2Sampler:
        return D2Sampler(self.view, self.n_threads)

    def distances(self, centers: FloatArray, first_row: int) -> NDArray[np.float64]:
        rows = self.view.select(np.arange(first_row, self.n_rows), None).rows
        return native.all_distances(rows, centers, False, self.n_threads)

    def partition_means(self, labels: NDArray[np.int32], k: int) -> NDArray[np.float64]:
        """Of the clusters that have weight."""
        return self._dataset.partition_means(labels, k)

    def clustering(self, k: int, n_fixed: int) -> native.Clustering:
        """The centres of rows at unit length stay at unit length too."""
        narrow, on_sphere = self.center_dtype is np.float32, self.view.scales is not None
        return native.Clustering(self._dataset, k, n_fixed, narrow, self.plan.group_size, on_sphere)

    def splits(self, result: FitResult, n_fixed: int) -> native.Splits:
        """Once for each solution, which must have been made for splits."""
        rows, costs = self.view.rows, result.costs
        passed = np.zeros(len(costs.sizes), np.int64)
        coresets = native.draw_coresets(rows, costs, costs.inertia, result.weights, passed)
        costs.squared = None
        return native.Splits(rows, result.centers, n_fixed, coresets, costs.inertia, self.n_threads)

    def hartigan(
        self, centers: FloatArray, n_fixed: int, weights: NDArray[np.float64]
    ) -> NDArray[np.float64] | None:
        return native.hartigan(self._dataset, centers, n_fixed, weights)
