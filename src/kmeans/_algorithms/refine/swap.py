"""The default refinement, which moves centres from where they are useless to where they are needed.

A swap merges two neighbouring clusters and splits a third. The estimates of its cost and gain are
cautious, since they let no other row change cluster. So a swap that gains more than it costs is
nearly sure to lower the inertia, and all such swaps are made at once. Where there is none, the most
promising swap is tried alone.
"""

from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .local_search import LocalSearch
from .merges import CenterMerge, apply_merge, cheapest_merges
from .missed_cluster import find_missed_cluster

_MAX_ROUNDS = 50

# A split that removes this share of a cluster's inertia is always a candidate.
_LARGE_SHARE = 0.15


class SwapConfig(NamedTuple):
    patience: int  # failed trials in a row, or rounds without progress, that end the search
    min_gain_to_cost: float  # for a swap to be tried alone
    # In many dimensions every split gains a little, and about as much. A candidate must gain this
    # many times the median, as an amount or as a share of its cluster's inertia.
    min_gain_to_median: float
    min_progress: float  # the share of an average cluster's inertia that a round must gain
    min_net_gain: float = 0  # the share of it that a swap must gain beyond its cost


_DEFAULT_SWAP_CONFIG = SwapConfig(
    patience=2, min_gain_to_cost=0.5, min_gain_to_median=2.5, min_progress=0.02
)

# After a start that has been searched already, marginal swaps would double the time to gain 0.03%.
CLEAR_GAINS = _DEFAULT_SWAP_CONFIG._replace(min_gain_to_cost=1, min_net_gain=0.05)


class MergeAndSplit(NamedTuple):
    merge: CenterMerge
    split: int  # the cluster that is split, with the centre that the merge frees


def _lower_median(values: NDArray[np.float64]) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])


def _split_candidates(
    gains: NDArray[np.float64], inertia: NDArray[np.float64], min_cost: float, factor: float
) -> list[int]:
    """Return the clusters whose gain is `factor` times the median, greatest gain first."""
    shares = gains / np.where(inertia > 0, inertia, 1)
    has_large_share = shares > min(_LARGE_SHARE, factor * _lower_median(shares))
    has_large_gain = gains > factor * max(min_cost, _lower_median(gains))
    order = (-gains).argsort(kind="stable")
    candidates: list[int] = order[(has_large_share | has_large_gain)[order]].tolist()
    return candidates


def _improving_swaps(
    merges: list[CenterMerge], splits: list[int], gains: list[float]
) -> list[MergeAndSplit]:
    """Return swaps that share no cluster, and that each gain more than they cost."""
    swaps: list[MergeAndSplit] = []
    used: set[int] = set()
    stack = merges[::-1]
    for split in splits:
        while stack and used & stack[-1].clusters:
            stack.pop()
        if split in used:
            continue
        used.add(split)
        merge = next((merge for merge in reversed(stack) if not used & merge.clusters), None)
        if merge is None or merge.cost >= gains[split]:
            break
        used |= merge.clusters
        swaps.append(MergeAndSplit(merge, split))
    return swaps


def _promising_swaps(
    merges: list[CenterMerge], splits: list[int], gains: list[float], min_gain_to_cost: float
) -> list[MergeAndSplit]:
    """Pair the first few splits with the first few merges, and return the best swaps first."""
    swaps = {
        (merge.clusters, split): MergeAndSplit(merge, split)
        for split in splits[:4]
        for merge in islice((merge for merge in merges if split not in merge.clusters), 8)
        if gains[split] > min_gain_to_cost * merge.cost
    }
    return sorted(swaps.values(), key=lambda swap: swap.merge.cost - gains[swap.split])


def _try_swaps(search: LocalSearch, swaps: list[MergeAndSplit]) -> bool:
    centers = search.best.centers.astype(np.float64)
    for merge, split in swaps:
        apply_merge(merge, centers, search.best.weights, search.n_fixed)
        centers[[split, merge.removed]] = search.splits().split_centers(split)
    centers = centers.astype(search.data.center_dtype, copy=False)  # This frees the wider copy.
    return search.try_centers(centers)


def _try_best_swaps(search: LocalSearch, config: SwapConfig) -> bool:
    best, gains = search.best, search.splits().gains
    gains = np.maximum(gains - config.min_net_gain * search.inertia / search.k, 0)
    if not gains.any():
        return False
    by_cost = cheapest_merges(best.centers, best.weights, search.n_fixed, search.data.n_threads)
    max_cost = gains.max() / config.min_gain_to_cost
    merges = list(takewhile(lambda merge: merge.cost < max_cost, by_cost))
    if not merges:
        return False
    splits = _split_candidates(gains, best.costs.inertia, merges[0].cost, config.min_gain_to_median)
    improving = _improving_swaps(merges, splits, gains.tolist())
    promising = _promising_swaps(merges, splits, gains.tolist(), config.min_gain_to_cost)
    trials = ([improving] if len(improving) > 1 else []) + [[swap] for swap in promising]
    return any(_try_swaps(search, swaps) for swaps in trials[: config.patience])


def _try_missed_cluster(search: LocalSearch) -> bool:
    best = search.best
    center = find_missed_cluster(search.data, best)
    if center is None:
        return False
    merge = next(cheapest_merges(best.centers, best.weights, search.n_fixed, search.data.n_threads))
    centers = best.centers.astype(np.float64)
    apply_merge(merge, centers, best.weights, search.n_fixed)
    centers[merge.removed] = center
    return search.try_centers(centers)


def run_swaps(search: LocalSearch, config: SwapConfig = _DEFAULT_SWAP_CONFIG) -> None:
    """Make rounds of swaps until they stop lowering the inertia."""
    if search.k < 3 or search.n_fixed == search.k:
        return
    n_stalled = 0
    for _ in range(_MAX_ROUNDS):
        before = search.inertia
        if search.is_done or not (_try_best_swaps(search, config) or _try_missed_cluster(search)):
            return
        n_stalled += before - search.inertia < config.min_progress * before / search.k
        if n_stalled == config.patience:
            return


def swap(search: LocalSearch, config: SwapConfig = _DEFAULT_SWAP_CONFIG) -> None:
    """Refine as `refine="swap"` does."""
    run_swaps(search, config)
    search.finish()
