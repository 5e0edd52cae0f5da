"""A long search for the lowest inertia: swaps, breathing, random swaps, and single-row moves."""

import numpy as np

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from ..lloyd import StoppingCriteria, run_lloyd
from .local_search import LocalSearch
from .merges import merge_away
from .swap import Effort, swap

PERSISTENT = Effort(failures=12, hopeful=0.3, unusual=0, progress=0.002)

DEEPEST_BREATH = 16

# Gains are scaled at random by up to this much more, so that one failure is not repeated.
JITTER = 3

# Smaller gains are kept, but do not prolong the search.
WORTHWHILE = 1e-4

# Random swaps go on for about this many passes over a value, within these limits.
VALUES_FOR_RANDOM_SWAPS = 3e6
MIN_RANDOM_SWAPS, MAX_RANDOM_SWAPS_PER_CLUSTER = 5, 150

MAX_HARTIGAN_ROUNDS = 5


def _breathe_in(search: LocalSearch, depth: int, random: RandomSource) -> FloatArray:
    """Split some clusters, mostly those that gain most."""
    splits = search.splits()
    appeal = splits.gains * (1 + JITTER * random.random(len(splits.gains)))
    clusters = (-appeal).argsort(kind="stable")[:depth].tolist()
    halves = np.array([splits.halves(cluster) for cluster in clusters])
    centers = np.concatenate([search.best.centers, halves[:, 1]])
    centers[clusters] = halves[:, 0]
    return centers.astype(search.data.center_dtype)


def _breathe_out(search: LocalSearch, centers: FloatArray, depth: int) -> FloatArray:
    """Run with the extra centres, then merge away as many, no two from the same cluster."""
    clustering = search.data.clustering(len(centers), search.n_fixed)
    run_lloyd(clustering, centers, search.trial_rules)
    weights = clustering.counts_and_weights()[1]
    return merge_away(clustering.centers(), weights, depth, search.n_fixed, search.data.n_threads)[
        0
    ]


def _breathe(search: LocalSearch, random: RandomSource) -> None:
    """Breathing k-means (Fritzke, 2020): add some centres, remove as many, and take shallower
    breaths whenever that fails."""
    depth = min(DEEPEST_BREATH, len(search.best.centers))
    while depth and not search.is_over:
        before = search.inertia
        search.attempt(_breathe_out(search, _breathe_in(search, depth, random), depth))
        depth -= search.inertia > before * (1 - WORTHWHILE)


def _swap_at_random(search: LocalSearch, data: FitData, random: RandomSource) -> None:
    """Random swap (Franti, 2018). Small data gets many trials, each with Hartigan's moves."""
    n_free = len(search.best.centers) - search.n_fixed
    affordable = int(VALUES_FOR_RANDOM_SWAPS / data.n_positive_weight / data.n_features)
    count = max(MIN_RANDOM_SWAPS, min(affordable, MAX_RANDOM_SWAPS_PER_CLUSTER * n_free))
    rows = data.draw_rows(random.random(count), distinct=False)
    for i, moved in enumerate((random.random(count) * n_free).astype(int).tolist()):
        if search.is_over:
            return
        centers = search.best.centers.copy()
        centers[search.n_fixed + moved] = data.take(rows[i : i + 1])
        if count > 10 * n_free:
            run_lloyd(
                search.clustering,
                centers,
                StoppingCriteria(search.trial_rules.max_iter, 0),
                reset=False,
            )
            centers = search.clustering.centers()
            nudged = data.hartigan(
                centers, search.n_fixed, search.clustering.counts_and_weights()[1]
            )
            centers = centers if nudged is None else nudged
        search.attempt(centers)


def _move_single_rows(search: LocalSearch, data: FitData) -> None:
    for _ in range(MAX_HARTIGAN_ROUNDS):
        if search.is_over:
            return
        centers = data.hartigan(search.best.centers, search.n_fixed, search.best.weights)
        if centers is None or not search.attempt(centers, search.final_rules):
            return


def thorough(search: LocalSearch, random: RandomSource) -> None:
    k = len(search.best.centers)
    if k == 1 or search.n_fixed == k:
        return
    assert isinstance(search.data, FitData), "single rows move in turn, so they must be at hand"
    swap(search)  # first, so that the result is never worse than the default
    _breathe(search, random)
    swap(search, PERSISTENT)
    _swap_at_random(search, search.data, random)
    search.settle()
    _move_single_rows(search, search.data)
    search.settle()
