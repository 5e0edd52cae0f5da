"""Cheap moves of centres from where they are useless to where they are needed.

A swap merges two neighbouring clusters and splits a third. Both estimates are cautious, since they
let no other row change cluster, so a swap that gains more than it costs is nearly sure to pay, and
all such swaps are made at once. Where there is none, the most hopeful one is tried alone.
"""

from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .local_search import LocalSearch
from .merges import Merge, apply_merge, cheapest_merges
from .missed_cluster import center_for_strays

MAX_ROUNDS = 50

# A split that removes this share of a cluster's inertia is always worth a thought.
LARGE_SHARE = 0.15


class Effort(NamedTuple):
    failures: int  # failed trials in a row, or rounds without progress, that end the search
    hopeful: float  # a lone swap is tried if it gains at least this share of its cost
    # In many dimensions every cluster gains a little by a split, and alike. One is worth splitting
    # if it gains this many times the usual share of its inertia, or the usual amount.
    unusual: float
    progress: float  # the share of an average cluster's inertia that a round must gain


CHEAP = Effort(failures=2, hopeful=0.5, unusual=2.5, progress=0.02)

Swap = tuple[Merge, int]


def _lower_median(values: NDArray[np.float64]) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])


def _worth_splitting(
    gains: NDArray[np.float64], inertia: NDArray[np.float64], min_cost: float, unusual: float
) -> list[int]:
    """The greatest gain first."""
    shares = gains / np.where(inertia > 0, inertia, 1)
    is_divided = shares > min(LARGE_SHARE, unusual * _lower_median(shares))
    is_crowded = gains > unusual * max(min_cost, _lower_median(gains))
    order = (-gains).argsort(kind="stable")
    worthy: list[int] = order[(is_divided | is_crowded)[order]].tolist()
    return worthy


def _clear_swaps(merges: list[Merge], clusters: list[int], gains: list[float]) -> list[Swap]:
    swaps: list[Swap] = []
    busy: set[int] = set()
    waiting = merges[::-1]
    for cluster in clusters:
        while waiting and (waiting[-1].freed in busy or waiting[-1].kept in busy):
            waiting.pop()
        if cluster in busy:
            continue
        busy.add(cluster)
        merge = next(
            (m for m in reversed(waiting) if m.freed not in busy and m.kept not in busy), None
        )
        if merge is None or merge.cost >= gains[cluster]:
            break
        busy.update(merge[1:])
        swaps.append((merge, cluster))
    return swaps


def _hopeful_swaps(
    merges: list[Merge], clusters: list[int], gains: list[float], hopeful: float
) -> list[Swap]:
    """Among the first few of each, best first, and each pair of clusters once."""
    swaps = {
        (frozenset(merge[1:]), cluster): (merge, cluster)
        for cluster in clusters[:4]
        for merge in islice((merge for merge in merges if cluster not in merge[1:]), 8)
        if gains[cluster] > hopeful * merge.cost
    }
    return sorted(swaps.values(), key=lambda swap: swap[0].cost - gains[swap[1]])


def _attempt(search: LocalSearch, swaps: list[Swap]) -> bool:
    centers = search.best.centers.astype(np.float64)
    for merge, cluster in swaps:
        apply_merge(merge, centers, search.best.weights, search.n_fixed)
        centers[[cluster, merge.freed]] = search.splits().halves(cluster)
    return search.attempt(centers)


def _improve(search: LocalSearch, effort: Effort) -> bool:
    best, gains = search.best, search.splits().gains
    by_cost = cheapest_merges(best.centers, best.weights, search.n_fixed, search.data.n_threads)
    dearest = gains.max() / effort.hopeful
    merges = list(takewhile(lambda merge: merge.cost < dearest, by_cost))
    if not merges:
        return False
    clusters = _worth_splitting(gains, best.costs.inertia, merges[0].cost, effort.unusual)
    clear = _clear_swaps(merges, clusters, gains.tolist())
    plans = [clear] if len(clear) > 1 else []
    plans += [[swap] for swap in _hopeful_swaps(merges, clusters, gains.tolist(), effort.hopeful)]
    return any(_attempt(search, plan) for plan in plans[: effort.failures])


def _house_strays(search: LocalSearch) -> bool:
    best = search.best
    center = center_for_strays(search.data, best)
    if center is None:
        return False
    merge = next(cheapest_merges(best.centers, best.weights, search.n_fixed, search.data.n_threads))
    centers = best.centers.astype(np.float64)
    apply_merge(merge, centers, best.weights, search.n_fixed)
    centers[merge.freed] = center
    return search.attempt(centers)


def swap(search: LocalSearch, effort: Effort = CHEAP, settles: bool = True) -> None:
    k = len(search.best.centers)
    if k < 3 or search.n_fixed == k:
        return
    idle_rounds = 0
    for _ in range(MAX_ROUNDS):
        before = search.inertia
        if search.is_over or not (_improve(search, effort) or _house_strays(search)):
            break
        idle_rounds += before - search.inertia < effort.progress * before / k
        if idle_rounds == effort.failures:
            break
    if settles:
        search.settle()
