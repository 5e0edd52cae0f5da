"""Finds k good centres in about log k cheap passes, by growing a hierarchy from one cluster.

Each round splits the clusters that gain most by it, and then lets rows move between all nearby
clusters by Hartigan's rule, so no early split is final. Growing past k and removing the least
useful centres gains most of what a long local search would (Fritzke, 2020). The passes are those
of `native.ApproximateClustering`, whose rows are rounded to 8 bits.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, Float64Array, FloatArray
from .._validation.parameters import RandomSource
from .fit_data import FitData
from .memory import MEBIBYTE
from .sampling import new_seed

# Called after each pass, with the number of clusters so far.
PassObserver = Callable[[int], object]


class Effort(NamedTuple):
    """How hard to search. A scan compares rows with every centre, and so repairs their lists."""

    rows_per_cluster: int = 256  # of the sample
    growth: float = 1.5  # of the clusters in a round; 2 would split each, whatever it gains
    overshoot: float = 1.5  # the most clusters, over k
    max_scanned: float = math.inf  # the most centres that an ordinary scan may take
    ends_with_scan: bool = False  # even if every row of the sample has joined already
    final_passes: int = 4  # after the last swaps
    min_swap_gain: float = 0  # the share of the inertia that a round of swaps must gain
    min_true_size: int = 16  # clusters with fewer rows on average only divide the space


MINI_BATCH = Effort()
# Each exact iteration that follows costs more than a scan.
BEFORE_LLOYD = Effort(rows_per_cluster=1024, ends_with_scan=True)
# A scan of 256 centres costs about two passes, so the time hardly depends on k.
HIERARCHICAL = Effort(
    growth=1.75, overshoot=1, max_scanned=256, final_passes=2, min_swap_gain=0.02, min_true_size=48
)

# With fewer features the tree's exact seeding is quicker. With more, int8 products could overflow.
_MIN_FEATURES, _MAX_FEATURES = 5, 65_536
# Below these, k-means++ costs no more than the Python around the passes. Work is n * k * features.
_MIN_CLUSTERS, _MIN_WORK = 16, 2e8
_MIN_ROWS_PER_CLUSTER = 4

# The sample may always take this much memory, and otherwise a little less than X as float16.
_MIN_SAMPLE_BYTES, _SAMPLE_BYTES_PER_VALUE = 256 * MEBIBYTE, 1.6
_FRAME_ROWS = 63  # Their median is near enough to that of all the rows.

# Growth. While there are few clusters, scans are cheap, and rows join as the clusters need them.
_ROWS_PER_EARLY_CLUSTER, _MAX_EARLY_CLUSTERS = 32, 512
# The rest of a larger sample joins only once there are k clusters.
_ROWS_PER_SEARCHED_CLUSTER, _MIN_SEARCHED_ROWS = 256, 1 << 15
_BATCHES_PER_PASS, _MIN_BATCH = 16, 512  # More batches than this no longer lower the inertia.
_EXCESS_AFTER_REMOVALS = 0.6, 0.25, 0  # the share of the overshoot that each step leaves
_MAX_ROUNDS = 30  # of swaps, or of removals

# Swaps. A centre is misplaced if a split elsewhere gains more than its removal costs, by this share
# of a mean cluster's inertia. A missed cluster gains 1 or more.
_MIN_SWAP_GAIN = 0.25
# It is also misplaced if its removal costs less than this share of the median, and than a split
# would gain if a missed cluster were spread over this many. Half of a true cluster costs under a
# tenth of a whole one.
_REDUNDANT_COST, _MAX_SPREAD = 0.25, 8
_MIN_PROMISE = 0.02  # the share of the inertia that swaps among tiny clusters must promise
_SPARE_SLOTS = 0.25  # the share of k that one round may split
_SPLITS_PER_SWAP = 3
# The search ends after this many rounds that gain nothing, or after one of more than a few swaps
# that each gain less than this share of a mean cluster's inertia.
_MAX_FAILURES, _FEW_SWAPS, _MARGINAL_GAIN = 3, 16, 0.15
# If this share of the centres is misplaced, lists alone will not mend it, and a scan is worth the
# 100 passes that it can cost.
_URGENT_SHARE, _MAX_URGENT_SCAN = 0.03, 16_384

# Precision. Rounding noise of this share of the inertia costs about its square.
_MAX_NOISE = 0.05
# Sums are float32, and must not be spoilt when a far row, or a heavy one, leaves them.
_MAX_STEP, _MIN_WEIGHT = 2.0**14, 2.0**-12
# Clusters that each gather round one heavy row are better seeded on those rows. That is so if the
# k heaviest rows have this share of the weight, and the k / 2 after them this share of the rest.
_MAX_HEAVY_SHARE, _MAX_NEXT_SHARE = 0.75, 0.25
_MIN_OFFSET = 2.0**-1000  # The inverse of a smaller one could overflow.


class DivisiveResult(NamedTuple):
    centers: FloatArray
    weights: Float64Array  # each cluster's share of the total
    mean_cost: float  # the sample's inertia for each unit of weight
    is_complete: bool  # whether the search took in every row
    n_rows: int  # in the sample
    n_batches: int
    n_visits: int  # of a row by a pass
    has_swapped: bool  # whether any centre was misplaced, which is a sign of distinct clusters


class _TooCoarseError(Exception):
    """Eight bits do not resolve k clusters in these rows, or their weights are too skewed."""


def _pays(data: FitData, k: int) -> bool:
    """Tell whether the problem is of a kind, and a size, at which this method pays."""
    n, d = data.n_positive_weight, data.n_features
    is_large = k >= _MIN_CLUSTERS and n * k * d >= _MIN_WORK and n >= _MIN_ROWS_PER_CLUSTER * k
    return is_large and _MIN_FEATURES <= d <= _MAX_FEATURES and not data.view.is_sparse


def divisive_centers(
    data: FitData, k: int, effort: Effort, rng: RandomSource, on_pass: PassObserver | None = None
) -> DivisiveResult | None:
    """Return k centres, or None if the method does not pay or 8 bits are too coarse for the rows.

    That depends on the values of the rows alone, and not on their dtype or on the machine.
    """
    if not _pays(data, k):
        return None
    try:
        search = _Search(data, k, effort, rng, on_pass)
        search.run()
    except _TooCoarseError:
        return None
    sums, (origin, scale), slots = search.state.sums, search.frame, search.slots()
    n_rows, n_batches, n_visits = search.n_rows, search.n_batches, search.n_visits
    weights = search.clusters["weight"][slots]
    mean_cost = search.inertia / math.fsum(weights) / scale / scale
    has_swapped = search.has_swapped
    lone, lone_rows = search.coarse_singletons()
    del search  # The int8 rows are freed before the centres are allocated.
    centers = np.empty((k, data.n_features), data.center_dtype)
    for block in np.array_split(np.arange(k), -(-centers.size // MEBIBYTE)):
        centers[block] = sums[slots[block]] / (scale * weights[block, None]) + origin
    if len(lone_rows):
        nearest = native.CenterIndex(lone_rows).labels(centers[lone], data.n_threads)
        centers[lone] = lone_rows[nearest]
    is_complete = n_rows == data.n_positive_weight
    shares = weights / math.fsum(weights)
    return DivisiveResult(
        centers, shares, mean_cost, is_complete, n_rows, n_batches, n_visits, has_swapped
    )


def sample_size(data: FitData, k: int, effort: Effort) -> int:
    """Return the most rows that a search takes in."""
    n, d = data.n_positive_weight, data.n_features
    budget = max(_MIN_SAMPLE_BYTES, _SAMPLE_BYTES_PER_VALUE * n * d)
    spare = budget - native.approximate_bytes(0, d, k)
    affordable = max(_MIN_ROWS_PER_CLUSTER * k, int(spare / native.approximate_bytes(1, d, 0)))
    return min(max(effort.rows_per_cluster * k, _MIN_SEARCHED_ROWS), affordable)


def _sample(data: FitData, k: int, effort: Effort, rng: RandomSource) -> DataView:
    """Draw the rows to cluster. If they have weights, the mean weight is about 1."""
    sample = data.sample_to_cluster(sample_size(data, k, effort), rng)
    if sample.weights is None:
        return sample
    weights = sample.weights / sample.weights.max()
    weights /= math.fsum(weights) / len(weights)
    _check_weights(weights, k)
    return sample.with_weights(np.maximum(weights, _MIN_WEIGHT))


def _check_weights(weights: Float64Array, k: int) -> None:
    """Raise if these weights, of mean 1, are too skewed.

    The k heaviest rows can each have a centre, so it is the others that decide the inertia.
    """
    light = np.sort(weights)[:-k]
    total = light.cumsum()[-1]
    if np.maximum(_MIN_WEIGHT - light, 0).cumsum()[-1] > _MAX_NOISE * total:
        raise _TooCoarseError
    is_top_heavy = total < (1 - _MAX_HEAVY_SHARE) * len(weights)
    if is_top_heavy and math.fsum(light[-(k // 2) :]) > _MAX_NEXT_SHARE * total:
        raise _TooCoarseError


def _fit_frame(rows: FloatArray) -> tuple[Float64Array, float]:
    """Return the rows' median, and a power of two that brings their typical offset to about 1."""
    middle = len(rows) // 2
    origin = np.sort(rows, axis=0)[middle].astype(np.float64)
    offsets = np.sort(np.abs(rows - origin).max(axis=1))
    offsets = offsets[offsets > _MIN_OFFSET]
    if not len(offsets):
        raise _TooCoarseError
    return origin, 0.5 ** math.frexp(offsets[len(offsets) // 2])[1]


def _first(slots: NDArray[np.int32], keys: Float64Array, count: int) -> NDArray[np.int32]:
    """Return the `count` slots of smallest key, in order."""
    return slots[keys[slots].argsort(kind="stable")[:count]]


class _Search:
    """The schedule of splits, passes and removals. It may raise `_TooCoarseError` at any step."""

    def __init__(
        self, data: FitData, k: int, effort: Effort, rng: RandomSource, on_pass: PassObserver | None
    ) -> None:
        self._k, self._effort, self._on_pass = k, effort, on_pass
        sample = _sample(data, k, effort, rng)
        self.n_rows, self._n_features = sample.shape
        positions = np.random.default_rng(new_seed(rng)).permutation(self.n_rows)
        self._sample, self._positions = sample, positions
        self.frame = _fit_frame(sample.take(positions[:_FRAME_ROWS]))
        self._capacity = int(k * max(effort.overshoot, 1 + _SPARE_SLOTS))
        self._n_active = min(self.n_rows, 2 * _ROWS_PER_EARLY_CLUSTER)
        self.n_batches = self.n_visits = 0
        self.has_swapped = False
        self.state = native.ApproximateClustering(
            sample.rows, positions, *self.frame, self._capacity, self._n_active, data.n_threads
        )
        self.clusters = self.state.clusters
        if self.state.row_steps.max() > _MAX_STEP:
            raise _TooCoarseError

    @property
    def inertia(self) -> float:
        return math.fsum(self.clusters["inertia"].tolist())

    def slots(self) -> NDArray[np.int32]:
        """Return the slots that hold a cluster."""
        return np.flatnonzero(self.clusters["size"]).astype(np.int32)

    @property
    def _n_clusters(self) -> int:
        return int(np.count_nonzero(self.clusters["size"]))

    def run(self) -> None:
        k, effort = self._k, self._effort
        n_searched = min(self.n_rows, max(_ROWS_PER_SEARCHED_CLUSTER * k, _MIN_SEARCHED_ROWS))
        n_scanned = int(min(k // 2, effort.max_scanned))
        self._grow_early(min(n_scanned, _MAX_EARLY_CLUSTERS), n_searched)
        self._pass(scan=True, n_active=n_searched)
        if n_scanned > effort.growth * _MAX_EARLY_CLUSTERS:
            self._grow(n_scanned)
            self._pass(scan=True)
        # Clusters of one or two rows would leave nothing to choose between.
        n_grown = max(k, min(int(k * effort.overshoot), n_searched // _MIN_ROWS_PER_CLUSTER))
        self._grow(n_grown)
        if n_grown > k:
            self._pass()
            for share in _EXCESS_AFTER_REMOVALS:
                self._shrink(k + int(share * (n_grown - k)))
        self._swap()
        if effort.ends_with_scan or n_searched < self.n_rows:
            self._pass(scan=True, n_active=self.n_rows)
            self._pass()
            self._swap()
        for _ in range(effort.final_passes):
            self._pass()
        self._grow(k)  # A pass can empty a cluster, when its last rows leave in one batch.
        self._check_noise()

    def _pass(self, *, scan: bool = False, n_active: int = 0) -> None:
        self._n_active = max(self._n_active, n_active)
        batch_size = max(self._n_active // _BATCHES_PER_PASS, _MIN_BATCH)
        self.state.hartigan(self._n_active, batch_size, scan=scan)
        self.n_batches += -(-self._n_active // batch_size)
        self.n_visits += self._n_active
        if self._on_pass:
            self._on_pass(self._n_clusters)

    def _best_splits(self, count: int, *, tries_all: bool = False) -> NDArray[np.int32]:
        """Return up to `count` clusters that gain by a split, greatest gain first."""
        # A gain is a share of the cluster's inertia, so the best are mostly among the largest.
        slots = self.slots()
        if not tries_all:
            slots = np.sort(_first(slots, -self.clusters["inertia"], 3 * count))
        self.state.find_splits(slots)
        gains = self.clusters["split_gain"]
        return _first(slots[gains[slots] > 0], -gains, count)

    def _split_toward(self, n_clusters: int) -> None:
        """Make one round of splits."""
        now = self._n_clusters
        slots = self._best_splits(min(n_clusters, math.ceil(now * self._effort.growth)) - now)
        self.state.split(slots)

    def _grow_early(self, n_clusters: int, n_rows: int) -> None:
        self._pass()
        for _ in range(math.ceil(math.log(n_clusters, self._effort.growth))):
            if self._n_clusters == n_clusters:
                return
            self._split_toward(n_clusters)
            self._pass(scan=True, n_active=min(n_rows, _ROWS_PER_EARLY_CLUSTER * self._n_clusters))
            self._pass()

    def _grow(self, n_clusters: int) -> None:
        while (before := self._n_clusters) < n_clusters:
            self._check_noise()
            self._split_toward(n_clusters)
            is_last = self._n_clusters == n_clusters
            # The last few clusters of all take no pass, which could empty others without end.
            if not is_last or n_clusters - before > n_clusters // 100:
                self._pass()
            if self._n_clusters <= before:
                raise _TooCoarseError

    def _shrink(self, n_clusters: int) -> None:
        for _ in range(_MAX_ROUNDS):
            slots, excess = self.slots(), self._n_clusters - n_clusters
            if excess <= 0:
                return
            self.state.remove(_first(slots, self.clusters["removal_cost"], 2 * excess), excess)
            self._pass()
        raise _TooCoarseError

    def _swap(self) -> None:
        """Move centres from true clusters that have two to those that have none, while it pays."""
        k, effort, n_failures = self._k, self._effort, 0
        for n_rounds in range(_MAX_ROUNDS):
            if not (inertia := self.inertia):
                return
            # Where true clusters differ in size, two small ones may share a centre of low inertia.
            count = int(_SPARE_SLOTS * k) // (1 if n_rounds else 4)
            tries_all = self._n_active >= effort.min_true_size * k and (
                n_rounds > 0 or effort.ends_with_scan
            )
            splits = self._best_splits(count, tries_all=tries_all)
            count, n_sure = self._count_swaps(splits)
            if not count:
                return
            self.has_swapped = True
            # More are split than will stay, and more again after a failure.
            self.state.split(splits[: (count + 1) * _SPLITS_PER_SWAP ** (1 + n_failures)])
            self._pass()
            is_urgent = count > _URGENT_SHARE * k and k <= _MAX_URGENT_SCAN
            self._pass(scan=k <= 4 * effort.max_scanned or is_urgent)
            self._pass()
            self._shrink(k)
            gain = 1 - self.inertia / inertia
            n_failures += gain < _MIN_SWAP_GAIN / k
            # Many swaps that gain little each only trade one way to divide the space for another.
            is_marginal = count > _FEW_SWAPS and gain < _MARGINAL_GAIN * (n_sure or count) / k
            if n_failures == _MAX_FAILURES or is_marginal or 0 < effort.min_swap_gain > gain:
                return

    def _count_swaps(self, splits: NDArray[np.int32]) -> tuple[int, int]:
        """Return how many centres seem better used for these splits, and how many surely are."""
        gains, mean_inertia = self.clusters["split_gain"][splits], self.inertia / self._k
        costs = np.sort(self.clusters["removal_cost"][self.slots()])
        costs, median_cost = costs[: len(gains)], costs[len(costs) // 2]
        pays = gains - costs > _MIN_SWAP_GAIN * mean_inertia
        if self._n_active < self._effort.min_true_size * self._k:
            promise = math.fsum((gains - costs)[pays]) / self.inertia
            count = int(pays.sum()) if promise >= _MIN_PROMISE else 0
            return count, count
        # A missed cluster's rows may be spread over many others, so that no one split gains much.
        # The sign of it is then a redundant centre elsewhere.
        is_redundant = costs < np.minimum(_REDUNDANT_COST * median_cost, _MAX_SPREAD * gains)
        return int((pays | is_redundant).sum()), int(pays.sum())

    def coarse_singletons(self) -> tuple[NDArray[np.int64], FloatArray]:
        """Return the clusters of one row whose rounding matters, and the rows as far or as heavy.

        The clusters are positions in `slots()`. Each one's own row is among the rows.
        """
        slots, limit = self.slots(), _MAX_NOISE * self.inertia / self._k
        clusters = self.clusters[slots]
        noise = self._noise(clusters["weight"], self.state.center_steps[slots])
        lone = np.flatnonzero((clusters["size"] == 1) & (noise > limit))
        rows = lone
        if len(lone):
            # A row's step is about half of its centre's, and surely more than a quarter.
            steps = 4 * self.state.row_steps[self._positions]
            rows = np.flatnonzero(self._noise(self._sample.weights_or_ones, steps) > limit)
        return lone, self._sample.take(rows)

    def _noise(self, weights: Float64Array, steps: FloatArray) -> Float64Array:
        """Return the inertia that rounding to these steps adds to points of these weights."""
        lengths = steps.astype(np.float64)
        return weights * lengths * lengths * (self._n_features / 12)

    def _check_noise(self) -> None:
        """Raise if the rounding of the rows and centres is a notable share of the inertia."""
        clusters = self.clusters
        noise = self._noise(clusters["weight"], self.state.center_steps)
        has_spread = clusters["size"] > 1
        noise, inertia = noise[has_spread], clusters["inertia"][has_spread]
        # A cluster's inertia includes its noise, unless its rows were rounded to one point. Their
        # steps are half as long as the centre's, and so may hide a quarter as much.
        noise = np.maximum(np.minimum(noise, inertia), noise / 4)
        if math.fsum(noise) >= _MAX_NOISE * math.fsum(inertia):
            raise _TooCoarseError
