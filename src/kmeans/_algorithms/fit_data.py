"""The rows of a fit, and the operations that seeding, iteration and refinement need on them."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.values import check_range
from .._data.view import DataView, Float64Array, FloatArray, raise_for_bad_values
from .._validation.parameters import RandomSource
from .lloyd import Clustering
from .plan import PLAIN_LLOYD, Plan, ProblemShape, choose_plan
from .result import FitResult
from .sampling import D2Sampler, D2SamplerLike, priority_keys, smallest_keys


class FitDataLike(Protocol):
    """All that k-means||, Lloyd's iteration and swaps need of the rows. `FitData` documents it.

    Each result is an exact sum, a maximum or a draw, so those of partitions can be merged.
    """

    n_threads: int
    n_features: int
    center_dtype: type[np.floating[Any]]

    def take(self, rows: NDArray[np.int64]) -> FloatArray: ...
    def sample(
        self, rows: NDArray[np.int64], weights: Float64Array | None, k: int
    ) -> "FitData": ...
    def local_sample(self, k: int, rng: RandomSource) -> "FitData": ...
    def d2_sampler(self) -> D2SamplerLike: ...
    def clustering(self, k: int, n_fixed: int) -> Clustering: ...
    def splits(self, result: FitResult, n_fixed: int) -> native.Splits: ...


class FitData:
    """Rows in memory, with the tree or 8-bit copy that the current `Plan` asks for.

    It starts with plain Lloyd, which builds neither. With `spherical`, the centres of its
    clusterings are kept at length 1.
    """

    def __init__(self, view: DataView, n_threads: int, *, spherical: bool = False) -> None:
        self.view, self.n_threads, self.spherical = view, n_threads, spherical
        self.n_rows, self.n_features = view.shape
        self.center_dtype, self.plan = view.center_dtype, PLAIN_LLOYD
        try:
            self._dataset = native.Dataset(view.rows, n_threads)
        except native.NotFiniteError:
            raise_for_bad_values(view)

    @classmethod
    def from_input(
        cls,
        view: DataView,
        k: int,
        n_threads: int,
        *,
        algorithm: str = "auto",
        spherical: bool = False,
    ) -> Self:
        """Check the user's rows, and prepare them for k clusters."""
        plan = choose_plan(ProblemShape.of(view, k), algorithm)  # It fails before rows are read.
        return cls(view, n_threads, spherical=spherical).check_range().use_plan(plan)

    def derive(self, view: DataView, k: int, algorithm: str = "auto") -> "FitData":
        """Prepare rows that were taken from these, and so need no check, for k clusters."""
        return FitData(view, self.n_threads, spherical=self.spherical).plan_for(k, algorithm)

    def check_range(self) -> Self:
        """Raise if the inertia of these rows could overflow or underflow."""
        values, weights = self.ranges
        if values.max_abs > native.MAX_VALUE:
            raise_for_bad_values(self.view)
        check_range(self.view.shape, values.spread, weights.max_abs or 1)
        return self

    def plan_for(self, k: int, algorithm: str = "auto") -> Self:
        """Choose and use the plan for k clusters."""
        return self.use_plan(choose_plan(ProblemShape.of(self.view, k), algorithm))

    def use_plan(self, plan: Plan) -> Self:
        """Make later clusterings follow this plan. What an earlier plan built is reused."""
        self.plan = plan
        if plan.strategy is native.Algorithm.FILTERING:
            self._dataset.build_tree()
        if plan.uses_int8:
            self._dataset.enable_int8(cache=plan.caches_int8)
        return self

    @property
    def ranges(self) -> native.Ranges:
        """The ranges of the values and of the weights."""
        return self._dataset.ranges

    def set_global_ranges(self, n_rows: int, ranges: native.Ranges) -> None:
        """Lay out sums for all of X, so that they merge with those of other partitions."""
        self._dataset.set_global_ranges(n_rows, ranges)

    @cached_property
    def positive_weight_index(self) -> Any:
        """An index of the rows of positive weight. No draw or decision may count the others."""
        return slice(None) if self.view.weights is None else self.view.weights > 0

    @cached_property
    def n_positive_weight(self) -> int:
        return self.view.n_positive_weight

    @property
    def distance_scale(self) -> float:
        """A power of two that brings differences between rows to about 1 at most."""
        return 0.5 ** math.frexp(self.ranges.values.spread)[1]

    @property
    def has_equal_weights(self) -> bool:
        return self.view.weights is None or not np.ptp(
            self.view.weights[self.positive_weight_index]
        )

    def take(self, rows: NDArray[np.int64]) -> FloatArray:
        """Copy these rows into a dense array of shape (len(rows), n_features)."""
        return self.view.take(rows)

    def sample(self, rows: NDArray[np.int64], weights: Float64Array | None, k: int) -> "FitData":
        """Prepare these rows, with these weights, for k clusters."""
        return self.derive(self.view.select(rows, weights), k)

    def local_sample(self, k: int, rng: RandomSource) -> "FitData":
        """Return the rows for a seeding method that needs them in memory: here, all of them."""
        return self

    def draw_rows(
        self, uniforms: Float64Array, factors: Float64Array | None = None, *, distinct: bool = True
    ) -> NDArray[np.int64]:
        """Draw a row for each uniform, by weight times `factors`, or -1 once none is left."""
        return native.draw_rows(
            self.view.rows, uniforms, self.n_threads, distinct=distinct, squared=factors
        )

    @cached_property
    def _cumulative_weights(self) -> Float64Array | None:
        weights = self.view.weights
        return None if weights is None else (weights / weights.max()).cumsum()

    def draw_stratified_rows(self, uniforms: Float64Array) -> NDArray[np.int64]:
        """Draw one row from each of `len(uniforms)` strata of equal weight, in ascending order."""
        cumulative, count = self._cumulative_weights, len(uniforms)
        total = self.n_rows if cumulative is None else cumulative[-1]
        points = np.minimum((np.arange(count) + uniforms) * (total / count), np.nextafter(total, 0))
        if cumulative is None:
            return points.astype(np.int64)
        return cumulative.searchsorted(points, "right")

    def sample_by_weight(self, size: int, rng: RandomSource) -> DataView:
        """Draw `size` rows by weight, or take all of positive weight if they are no more."""
        if self.n_positive_weight <= size:
            return self.view.drop_zero_weights()
        return self.view.select(self.draw_stratified_rows(rng.random(size)), None)

    def sample_to_cluster(self, size: int, rng: RandomSource) -> DataView:
        """Call `sample_by_weight`, unless copies of heavy rows would be most of the sample.

        It is then a priority sample, whose weights also account for the rows left out.
        """
        if self.view.weights is not None and self.n_positive_weight > size:
            rows = np.flatnonzero(self.positive_weight_index)
            weights = self.view.weights[rows] / self.view.weights.max()
            total = weights.cumsum()[-1]
            if math.fsum(weights[weights > 2 * total / size]) > total / 2:
                keys = priority_keys(rng.random(len(rows)), weights)
                kept = smallest_keys(keys, size)
                weights = np.maximum(weights[kept], 1 / keys[kept].max())
                return self.view.select(rows[kept], weights)
        return self.sample_by_weight(size, rng)

    def extend_kmeans_plusplus(
        self, given: FloatArray, uniforms: Float64Array
    ) -> NDArray[np.int64]:
        """Return greedy k-means++'s next rows, for `uniforms` of shape (count, 2, n_trials).

        There are fewer than `count` if every row comes to lie on a centre.
        """
        return self._seed_rows(self._dataset.kmeans_plusplus, given, uniforms)

    def extend_maximin(self, given: FloatArray, count: int) -> NDArray[np.int64]:
        """Return up to `count` rows, each the farthest from the centres before it."""
        return self._seed_rows(self._dataset.maximin, given, count)

    def _seed_rows(self, method: Callable[..., NDArray[np.int64]], *args: Any) -> NDArray[np.int64]:
        try:
            rows = method(*args)
        except native.NotFiniteError:
            raise_for_bad_values(self.view)
        return rows[rows >= 0]

    def d2_sampler(self) -> D2Sampler:
        return D2Sampler(self.view, self.n_threads)

    def cluster_means(self, labels: NDArray[np.int32], k: int) -> Float64Array:
        """Return the means of those of the k clusters that have weight."""
        return self._dataset.cluster_means(labels, k)

    def clustering(self, k: int, n_fixed: int) -> native.Clustering:
        """Allocate the state of Lloyd's iteration, in which the first `n_fixed` centres stay."""
        if self.plan.tries_head:
            self._dataset.enable_head()
        return native.Clustering(
            self._dataset,
            k,
            self.plan.strategy,
            n_fixed=n_fixed,
            group_size=self.plan.group_size,
            float32_centers=self.center_dtype is np.float32,
            spherical=self.spherical,
        )

    def splits(self, result: FitResult, n_fixed: int) -> native.Splits:
        """Split each cluster in two, using up the distances that `with_distances=True` kept."""
        rows, costs = self.view.rows, result.costs
        offsets = np.zeros(len(costs.sizes), np.int64)  # No partition precedes these rows.
        coresets = native.sample_coresets(rows, costs, costs.inertia, result.weights, offsets)
        costs.squared = None
        return native.Splits(rows, result.centers, n_fixed, coresets, costs.inertia, self.n_threads)

    def hartigan(
        self, centers: FloatArray, n_fixed: int, weights: Float64Array
    ) -> Float64Array | None:
        """Return the centres after Hartigan's single-row moves, or None if no move helps."""
        return native.hartigan(self._dataset, centers, n_fixed, weights)
