"""Running means over a stream of batches, which need not be in a random order.

Rows that are far from every centre get new centres, and as many of the cheapest merges restore the
number of clusters. So a cluster that appears late is found, and an old one is not forgotten.

Finding the merges compares every pair of centres. Where the centres are many and outnumber a
batch's rows, that would be most of the work. Such a batch does it only if it is surprising, and
otherwise searches all the centres once, for a shortlist.
"""

import math
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import Float64Array, FloatArray
from ..._validation.parameters import RandomSource, as_rng
from ..fit_data import FitData
from ..initializer import Initializer
from ..kmeans import fit_default_kmeans
from ..refine.merges import cheapest_merges, merge_cheapest, ward_factor
from ..result import FitResult
from ..sampling import new_seed
from .base import cluster_weights, nearest_center_result
from .minibatch import MiniBatchParams, best_start

# What a batch costs beyond this many times the stream's mean cost may justify new centres.
_EXCESS_COST_RATIO = 2
_MAX_MERGE_COST_RATIO = 2

# A row is surprising at this many times the stream's mean cost, as one Gaussian row in 160,000 is
# in two dimensions. So are the rows of a batch whose mean cost passes the second ratio.
_FAR_ROW_RATIO, _COSTLY_BATCH_RATIO = 12, 1.5

# A batch of enough rows sets its own limit, low in many dimensions and high for heavy tails: so
# many steps above the median, each the ratio of the upper quartile to the median. It is at least a
# multiple of the median that one Gaussian row in 100,000 passes in 32 dimensions, and at most a
# multiple of the stream's mean.
_MIN_QUARTILE_ROWS, _FAR_QUARTILE_STEPS, _MIN_FAR_RATIO, _MAX_FAR_RATIO = 32, 6, 2.5, 24

# Up to this many centres, comparing every pair costs no more than the fixed work of a step.
_FEW_CENTERS = 128

# A row chooses among this many nearest centres. On blobs, a third gains 0.3% of the inertia.
_SHORTLIST = 3

# With fewer rows a cluster than this, a full fit of many centres only follows the noise.
_MIN_FITTED_ROWS_PER_CLUSTER = 4

# A given centre may wait this many batches for its first row, since batches may be sorted.
_MAX_EMPTY_BATCHES = 5


class StreamState(NamedTuple):
    """A summary of all the rows so far. Pickled models hold these fields by name."""

    means: Float64Array  # of shape (k, n_features)
    weights: Float64Array  # of shape (k,)
    inertia: float

    @classmethod
    def empty(cls, centers: FloatArray) -> "StreamState":
        return cls(centers.astype(np.float64, order="C"), np.zeros(len(centers)), 0.0)

    def save(self, rng: RandomSource) -> dict[str, Any]:
        """Return plain values that any release can unpickle, with a seed for the next batch."""
        return {**self._asdict(), "seed": new_seed(rng)}


def initial_stream_centers(
    data: FitData, k: int, initializer: Initializer, params: MiniBatchParams
) -> FloatArray:
    """Choose a stream's centres from its first batch."""
    start = best_start(data, k, initializer, params.init_size)
    is_worth_fitting = (
        k <= _FEW_CENTERS or data.n_positive_weight >= _MIN_FITTED_ROWS_PER_CLUSTER * k
    )
    if initializer.has_named_init and params.reassignment_ratio and is_worth_fitting:
        return fit_default_kmeans(data.derive(data.view, k), k, initializer.rng, start).centers
    return start


def restore_stream(
    saved: dict[str, Any] | None, centers: FloatArray, random_state: Any
) -> tuple[StreamState, RandomSource]:
    """Undo `StreamState.save`. Centres that the user has set or edited replace the saved means."""
    if saved is None or saved["means"].shape != centers.shape:
        return StreamState.empty(centers), as_rng(random_state)
    means, is_unedited = saved["means"], saved["means"].astype(centers.dtype, copy=False) == centers
    if not is_unedited.all():
        means = np.where(is_unedited, means, centers)
    state = StreamState(means, saved["weights"], saved["inertia"])
    return state, np.random.default_rng(saved["seed"])


def shortlist_centers(data: FitData, centers: FloatArray) -> native.Neighbors | None:
    """Return each row's few nearest centres, if the centres are many and outnumber the rows."""
    if len(centers) <= max(data.n_positive_weight, _FEW_CENTERS):
        return None
    index = native.CenterIndex(centers, copy=False)
    return index.search(data.view.rows, _SHORTLIST, data.n_threads)


def add_batch(
    data: FitData,
    state: StreamState,
    shortlist: native.Neighbors | None,
    rng: RandomSource,
    n_batches: int,
    *,
    reassign: bool,
) -> StreamState:
    """Add a batch that follows `n_batches` others. Only with `reassign` are centres replaced."""
    labels = row_costs = None
    if shortlist is not None:
        weights = state.weights if reassign else np.zeros_like(state.weights)
        labels, row_costs = _cheapest_clusters(data, weights, shortlist)
    updated, costs = _update_means(data, state, labels)
    if not (reassign and state.weights.any()):
        return updated
    is_movable = (updated.weights > 0) | (n_batches >= _MAX_EMPTY_BATCHES)
    candidates = data
    if row_costs is None:
        count = _count_cheap_merges(data, state, costs, updated.weights - state.weights, is_movable)
    else:
        is_surprising = row_costs > _surprising_cost(data, state, row_costs)
        rows = np.flatnonzero(is_surprising & (data.view.weights_or_ones > 0))
        # Rows that get a centre cost nothing, so half must be left to keep the mean cost true.
        if count := min(len(rows), -(-data.n_positive_weight // 2)):
            candidates = FitData(data.view.subset(rows), data.n_threads)
    count = max(count, int(np.count_nonzero(updated.weights[is_movable] == 0)))
    if not count:
        return updated
    movable = StreamState(state.means[is_movable], state.weights[is_movable], state.inertia)
    replaced = _replace_centers(data, candidates, movable, count, rng)
    updated.means[is_movable], updated.weights[is_movable] = replaced.means, replaced.weights
    return updated._replace(inertia=replaced.inertia)


def label_batch(
    data: FitData, old: FloatArray, new: FloatArray, shortlist: native.Neighbors | None
) -> FitResult:
    """Assign the rows to their nearest new centres, given the shortlist of the old ones.

    Only the centres that moved are searched, unless one that is not listed could be the nearest.
    """
    if shortlist is None or not (has_moved := (old != new).any(axis=1)).any():
        return nearest_center_result(data, new)
    (squared, listed), rows, n_threads = shortlist, data.view.rows, data.n_threads
    moved = np.flatnonzero(has_moved).astype(np.int32)
    to_moved, nearest = native.CenterIndex(new[moved], copy=False).search(rows, 1, n_threads)
    distances = np.hstack([np.where(has_moved[listed], np.inf, squared), to_moved])
    least = distances.min(axis=1)
    candidates = np.hstack([listed, moved[nearest]])
    labels = np.where(distances == least[:, None], candidates, len(new)).min(axis=1)
    if len(unsure := np.flatnonzero(least >= squared[:, -1])):
        found = native.CenterIndex(new, copy=False).search(
            data.view.select(unsure, None).rows, 1, n_threads
        )
        least[unsure], labels[unsure] = found.distances[:, 0], found.indices[:, 0]
    costs = native.sum_costs(rows, labels, least, len(new), n_threads)
    return FitResult(
        new, costs, cluster_weights(data.view, labels, len(new), n_threads), costs.total
    )


def _cheapest_clusters(
    data: FitData, weights: Float64Array, shortlist: native.Neighbors
) -> tuple[NDArray[np.int32], Float64Array]:
    """Return the cluster whose inertia each row raises least, and the rise for a unit of weight.

    This is Hartigan's rule. In many dimensions the mean of a few rows is the nearest centre of no
    other row, and would starve.
    """
    squared, listed = shortlist
    factors = ward_factor(data.view.weights_or_ones[:, None], weights[listed])
    # A centre with no rows yet would take any row for nothing.
    rises = squared * np.where(factors > 0, factors, 1)
    chosen = np.arange(len(listed)), rises.argmin(axis=1)
    return listed[chosen], rises[chosen]


def _update_means(
    data: FitData, state: StreamState, labels: NDArray[np.int32] | None = None
) -> tuple[StreamState, Float64Array]:
    """Return the state with the batch added, and each cluster's cost at its former mean."""
    rows, means, weights = data.view.rows, state.means.copy(), state.weights.copy()
    if labels is None:
        labels = native.CenterIndex(means, copy=False).labels(rows, data.n_threads)
    costs = native.minibatch_update(rows, labels, means, weights, data.n_threads)
    return StreamState(means, weights, state.inertia + math.fsum(costs[costs > 0])), costs


def _surprising_cost(data: FitData, state: StreamState, row_costs: Float64Array) -> float:
    """Return the cost above which a row may deserve a centre. An ordinary batch has none."""
    costs = np.sort(row_costs[data.positive_weight_index])
    n, row_weight = len(costs), data.view.weights_or_ones[data.positive_weight_index].mean()
    # A cluster's first row costs nothing, and so does not count toward the mean.
    counted = np.maximum(state.weights - row_weight, 0).sum()
    mean_cost = state.inertia / counted if counted else 0.0
    limit = _FAR_ROW_RATIO * mean_cost
    capped = np.minimum(costs, limit / 2)  # so that a few outliers do not make the batch costly
    if capped.sum() > _COSTLY_BATCH_RATIO * n * mean_cost + limit:
        limit = _COSTLY_BATCH_RATIO * mean_cost
    elif n >= _MIN_QUARTILE_ROWS and (median := float(costs[n // 2])) > 0:
        ratio = math.prod([float(costs[3 * n // 4]) / median] * _FAR_QUARTILE_STEPS)
        limit = min(median * max(_MIN_FAR_RATIO, ratio), _MAX_FAR_RATIO * mean_cost)
    return float(limit)


def _count_cheap_merges(
    data: FitData,
    state: StreamState,
    costs: Float64Array,
    added_weights: Float64Array,
    is_movable: NDArray[np.bool_],
) -> int:
    """Count the centres that are cheaper to merge than the batch's excess cost."""
    cost_limit = _EXCESS_COST_RATIO * state.inertia / state.weights.sum()
    excess = math.fsum(np.maximum(costs - cost_limit * added_weights, 0))
    if not excess:
        return 0
    merges = cheapest_merges(state.means[is_movable], state.weights[is_movable], 0, data.n_threads)
    return len({merge.removed for merge in takewhile(lambda merge: merge.cost < excess, merges)})


def _replace_centers(
    data: FitData, candidates: FitData, state: StreamState, count: int, rng: RandomSource
) -> StreamState:
    """Seed up to `count` more centres at candidates, add the batch, and merge as many away."""
    uniforms = rng.random((min(count, candidates.n_positive_weight), 2, 3))
    rows = candidates.extend_kmeans_plusplus(state.means, uniforms)
    means = np.concatenate([state.means, candidates.take(rows)], dtype=np.float64)
    weights = np.pad(state.weights, (0, len(rows)))
    (means, weights, inertia), _ = _update_means(data, StreamState(means, weights, state.inertia))
    merged = merge_cheapest(means, weights, len(rows), 0, data.n_threads, _MAX_MERGE_COST_RATIO)
    return StreamState(*merged, inertia)
