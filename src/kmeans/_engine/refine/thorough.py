"""A long search for the lowest inertia: swaps, breathing, random swaps, and single-row moves."""

import numpy as np

from ..._checks.data import Floats
from ..._checks.parameters import Random
from ..lloyd import Rules, run_from
from ..source import Source
from .climb import Climb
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
LEAST_RANDOM_SWAPS, MOST_RANDOM_SWAPS_PER_CLUSTER = 5, 150

MOST_HARTIGAN_ROUNDS = 5


def _breathe_in(climb: Climb, depth: int, random: Random) -> Floats:
    """Split some clusters, mostly those that gain most."""
    splits = climb.splits()
    appeal = splits.gains * (1 + JITTER * random.random(len(splits.gains)))
    clusters = (-appeal).argsort(kind="stable")[:depth].tolist()
    halves = np.array([splits.halves(cluster) for cluster in clusters])
    centers = np.concatenate([climb.best.centers, halves[:, 1]])
    centers[clusters] = halves[:, 0]
    return centers.astype(climb.source.center_dtype)


def _breathe_out(climb: Climb, centers: Floats, depth: int) -> Floats:
    """Run with the extra centres, then merge away as many, no two from the same cluster."""
    clustering = climb.source.clustering(len(centers), climb.n_fixed)
    run_from(clustering, centers, climb.trial_rules)
    weights = clustering.census()[1]
    return merge_away(clustering.centers(), weights, depth, climb.n_fixed, climb.source.threads)[0]


def _breathe(climb: Climb, random: Random) -> None:
    """Breathing k-means (Fritzke, 2020): add some centres, remove as many, and take shallower
    breaths whenever that fails."""
    depth = min(DEEPEST_BREATH, len(climb.best.centers))
    while depth and not climb.is_over:
        before = climb.inertia
        climb.attempt(_breathe_out(climb, _breathe_in(climb, depth, random), depth))
        depth -= climb.inertia > before * (1 - WORTHWHILE)


def _swap_at_random(climb: Climb, source: Source, random: Random) -> None:
    """Random swap (Franti, 2018). Small data gets many trials, each with Hartigan's moves."""
    n_free = len(climb.best.centers) - climb.n_fixed
    affordable = int(VALUES_FOR_RANDOM_SWAPS / source.n_weighty / source.n_features)
    count = max(LEAST_RANDOM_SWAPS, min(affordable, MOST_RANDOM_SWAPS_PER_CLUSTER * n_free))
    rows = source.draw_rows(random.random(count), distinct=False)
    for i, moved in enumerate((random.random(count) * n_free).astype(int).tolist()):
        if climb.is_over:
            return
        centers = climb.best.centers.copy()
        centers[climb.n_fixed + moved] = source.take(rows[i : i + 1])
        if count > 10 * n_free:
            run_from(climb.clustering, centers, Rules(climb.trial_rules.max_iter, 0), afresh=False)
            centers = climb.clustering.centers()
            nudged = source.hartigan(centers, climb.n_fixed, climb.clustering.census()[1])
            centers = centers if nudged is None else nudged
        climb.attempt(centers)


def _move_single_rows(climb: Climb, source: Source) -> None:
    for _ in range(MOST_HARTIGAN_ROUNDS):
        if climb.is_over:
            return
        centers = source.hartigan(climb.best.centers, climb.n_fixed, climb.best.weights)
        if centers is None or not climb.attempt(centers, climb.final_rules):
            return


def thorough(climb: Climb, random: Random) -> None:
    k = len(climb.best.centers)
    if k == 1 or climb.n_fixed == k:
        return
    assert isinstance(climb.source, Source), "single rows move in turn, so they must be at hand"
    swap(climb)  # first, so that the result is never worse than the default
    _breathe(climb, random)
    swap(climb, PERSISTENT)
    _swap_at_random(climb, climb.source, random)
    climb.settle()
    _move_single_rows(climb, climb.source)
    climb.settle()
