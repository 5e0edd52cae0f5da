"""Running means over a stream of batches, which need not be in a random order.

Rows that are far from every centre get new centres, and as many of the cheapest merges restore the
number of clusters. So a cluster that appears late is found, and an old one is not forgotten.
"""

import math
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from kmeans_core import native

from ..._data.view import Float64Array, FloatArray
from ..._validation.parameters import RandomSource, as_rng
from ..fit_data import FitData
from ..initializer import Initializer
from ..kmeans import fit_default
from ..refine.merges import cheapest_merges, merge_cheapest
from ..sampling import new_seed
from .minibatch import MiniBatchParams, best_start

# What a batch costs beyond this many times the stream's mean cost may justify new centres.
_EXCESS_COST_RATIO = 2
_MAX_MERGE_COST_RATIO = 2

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


def first_centers(
    data: FitData, k: int, initializer: Initializer, params: MiniBatchParams
) -> FloatArray:
    """Choose a stream's centres from its first batch."""
    start = best_start(data, k, initializer, params.init_size)
    if initializer.is_named and params.reassignment_ratio:
        return fit_default(data.derive(data.view, k), k, initializer.rng, start).centers
    return start


def restore_stream(
    saved: dict[str, Any] | None, centers: FloatArray, random_state: Any
) -> tuple[StreamState, RandomSource]:
    """Undo `StreamState.save`. Centres that the user has set or edited replace the saved means."""
    if saved is None or saved["means"].shape != centers.shape:
        return StreamState.empty(centers), as_rng(random_state)
    means = np.where(saved["means"].astype(centers.dtype) == centers, saved["means"], centers)
    state = StreamState(means, saved["weights"], saved["inertia"])
    return state, np.random.default_rng(saved["seed"])


def add_batch(
    data: FitData, state: StreamState, rng: RandomSource, n_batches: int, *, reassign: bool
) -> StreamState:
    """Add a batch that follows `n_batches` others. Only with `reassign` are centres replaced."""
    updated, costs = _update_means(data, state)
    if not (reassign and state.weights.any()):
        return updated
    is_movable = (updated.weights > 0) | (n_batches >= _MAX_EMPTY_BATCHES)
    movable = StreamState(state.means[is_movable], state.weights[is_movable], state.inertia)
    added_weights = (updated.weights - state.weights)[is_movable]
    count = _count_new_centers(movable, costs[is_movable], added_weights, data.n_threads)
    if not count:
        return updated
    replaced = _replace_centers(data, movable, count, rng)
    updated.means[is_movable], updated.weights[is_movable] = replaced.means, replaced.weights
    return updated._replace(inertia=replaced.inertia)


def _update_means(data: FitData, state: StreamState) -> tuple[StreamState, Float64Array]:
    """Return the state with the batch added, and each cluster's cost at its former mean."""
    rows, means, weights = data.view.rows, state.means.copy(), state.weights.copy()
    labels = native.CenterIndex(means, copy=False).labels(rows, data.n_threads)
    costs = native.minibatch_update(rows, labels, means, weights, data.n_threads)
    return StreamState(means, weights, state.inertia + math.fsum(costs)), costs


def _count_new_centers(
    state: StreamState, costs: Float64Array, added_weights: Float64Array, n_threads: int
) -> int:
    """Count the centres that are empty, or cheaper to merge than the batch's excess cost."""
    cost_limit = _EXCESS_COST_RATIO * state.inertia / state.weights.sum()
    excess = math.fsum(np.maximum(costs - cost_limit * added_weights, 0))
    n_empty = int(np.count_nonzero(state.weights + added_weights == 0))
    merges = cheapest_merges(state.means, state.weights, 0, n_threads) if excess > 0 else ()
    cheap = takewhile(lambda merge: merge.cost < excess, merges)
    return max(n_empty, len({merge.removed for merge in cheap}))


def _replace_centers(
    data: FitData, state: StreamState, count: int, rng: RandomSource
) -> StreamState:
    """Seed up to `count` more centres in the batch, add the batch, and merge as many away."""
    uniforms = rng.random((min(count, data.n_positive_weight), 2, 3))
    rows = data.extend_kmeans_plusplus(state.means, uniforms)
    means = np.concatenate([state.means, data.take(rows)], dtype=np.float64)
    weights = np.pad(state.weights, (0, len(rows)))
    (means, weights, inertia), _ = _update_means(data, StreamState(means, weights, state.inertia))
    merged = merge_cheapest(means, weights, len(rows), 0, data.n_threads, _MAX_MERGE_COST_RATIO)
    return StreamState(*merged, inertia)
