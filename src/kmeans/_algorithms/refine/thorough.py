"""A long search for the lowest inertia: swaps, breathing, random swaps, and Hartigan's moves."""

import numpy as np

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from ..lloyd import StoppingCriteria, run_lloyd
from .local_search import LocalSearch
from .merges import merge_cheapest
from .swap import SwapConfig, run_swaps, swap

_THOROUGH_SWAP_CONFIG = SwapConfig(
    patience=12, min_gain_to_cost=0.3, min_gain_to_median=0, min_progress=0.002
)

_MAX_BREATHING_DEPTH = 16

# Gains are raised at random by up to this multiple, so that a failed step is not repeated.
_JITTER = 3

# Smaller relative gains are kept, but do not prolong the search.
_BREATHING_TOL = 1e-4

# Random swaps are as many as this budget over the number of values in X, within the limits below.
_RANDOM_SWAP_BUDGET = 3e6
_MIN_RANDOM_SWAPS, _MAX_RANDOM_SWAPS_PER_CLUSTER = 5, 150

_MAX_HARTIGAN_ROUNDS = 5


def _breathe_in(search: LocalSearch, depth: int, rng: RandomSource) -> FloatArray:
    """Return the centres after splitting `depth` clusters, mostly those that gain most."""
    splits = search.splits()
    scores = splits.gains * (1 + _JITTER * rng.random(search.k))
    clusters = (-scores).argsort(kind="stable")[:depth].tolist()
    halves = np.array([splits.split_centers(cluster) for cluster in clusters])
    centers = np.concatenate([search.best.centers, halves[:, 1]])
    centers[clusters] = halves[:, 0]
    return centers.astype(search.data.center_dtype)


def _breathe_out(search: LocalSearch, centers: FloatArray, depth: int) -> FloatArray:
    """Run with the extra centres, and then remove `depth` centres by merges."""
    data, n_fixed = search.data, search.n_fixed
    clustering = data.clustering(len(centers), n_fixed)
    run_lloyd(clustering, centers, search.trial_criteria)
    _, weights = clustering.counts_and_weights()
    return merge_cheapest(clustering.centers(), weights, depth, n_fixed, data.n_threads)[0]


def _breathing_kmeans(search: LocalSearch, rng: RandomSource) -> None:
    """Add some centres and remove as many, and fewer whenever that fails (Fritzke, 2020)."""
    depth = min(_MAX_BREATHING_DEPTH, search.k)
    while depth and not search.is_done:
        before = search.inertia
        search.try_centers(_breathe_out(search, _breathe_in(search, depth, rng), depth))
        depth -= search.inertia > before * (1 - _BREATHING_TOL)


def _random_swap(search: LocalSearch, data: FitData, rng: RandomSource) -> None:
    """Move random centres to random rows (Franti, 2018).

    Small data gets many trials, each with Hartigan's moves.
    """
    clustering, n_fixed, n_free = search.clustering, search.n_fixed, search.k - search.n_fixed
    budget = int(_RANDOM_SWAP_BUDGET / data.n_positive_weight / data.n_features)
    n_trials = max(_MIN_RANDOM_SWAPS, min(budget, _MAX_RANDOM_SWAPS_PER_CLUSTER * n_free))
    until_stable = StoppingCriteria(search.trial_criteria.max_iter, tol=0)
    rows = data.draw_rows(rng.random(n_trials), distinct=False)
    for trial, moved in enumerate((rng.random(n_trials) * n_free).astype(int).tolist()):
        if search.is_done:
            return
        centers = search.best.centers.copy()
        centers[n_fixed + moved] = data.take(rows[trial : trial + 1])
        if n_trials > 10 * n_free:
            run_lloyd(clustering, centers, until_stable, reset=False)
            centers = clustering.centers()
            improved = data.hartigan(centers, n_fixed, clustering.counts_and_weights()[1])
            centers = centers if improved is None else improved
        search.try_centers(centers)


def _hartigan_moves(search: LocalSearch, data: FitData) -> None:
    for _ in range(_MAX_HARTIGAN_ROUNDS):
        if search.is_done:
            return
        centers = data.hartigan(search.best.centers, search.n_fixed, search.best.weights)
        if centers is None or not search.try_centers(centers, final=True):
            return


def thorough(search: LocalSearch, rng: RandomSource) -> None:
    """Refine as `refine="thorough"` does."""
    if search.k in (1, search.n_fixed):
        return
    assert isinstance(search.data, FitData), "Hartigan's moves need the rows in memory."
    swap(search)  # It comes first, so that the result is never worse than the default.
    _breathing_kmeans(search, rng)
    run_swaps(search, _THOROUGH_SWAP_CONFIG)
    if search.k > 2:  # No swap applies to two clusters.
        search.finish()
    _random_swap(search, search.data, rng)
    search.finish()
    _hartigan_moves(search, search.data)
    search.finish()
