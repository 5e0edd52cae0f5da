"""Cheap moves of centres from where they are useless to where they are needed.

A swap merges two neighbouring clusters and splits a third. Both estimates are cautious, since they
let no other row change cluster, so a swap that gains more than it costs is nearly sure to pay, and
all such swaps are made at once. Where there is none, the most hopeful one is tried alone.
"""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from .climb import Climb
from .merges import Merge, apply_merge, cheapest_merges

MOST_FAILURES = 2
MOST_ROUNDS = 50

# A lone swap is tried if it gains at least this share of its cost.
HOPEFUL = 0.5

# Any cluster gains something by a split, and in many dimensions all gain alike. One is worth
# splitting if that removes this share of its inertia, or this many times the usual share.
LARGE_SHARE, UNUSUAL = 0.1, 3

# A round must gain this share of an average cluster's inertia to count as progress.
PROGRESS = 0.02

Swap = tuple[Merge, int]


def _worth_splitting(gains: NDArray[np.float64], inertia: NDArray[np.float64]) -> list[int]:
    """The greatest gain first."""
    shares = gains / np.where(inertia > 0, inertia, 1)
    bar = min(LARGE_SHARE, UNUSUAL * np.sort(shares)[(len(shares) - 1) // 2])
    order = (-gains).argsort(kind="stable")
    worthy: list[int] = order[shares[order] > bar].tolist()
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
        merge = next((m for m in reversed(waiting) if m.freed not in busy and m.kept not in busy), None)
        if merge is None or merge.cost >= gains[cluster]:
            break
        busy.update(merge[1:])
        swaps.append((merge, cluster))
    return swaps


def _hopeful_swaps(merges: list[Merge], clusters: list[int], gains: list[float]) -> list[Swap]:
    """Among the first few of each, best first, and each pair of clusters once."""
    swaps = {
        (frozenset(merge[1:]), cluster): (merge, cluster)
        for merge in merges[:8]
        for cluster in clusters[:4]
        if cluster not in merge[1:] and gains[cluster] > HOPEFUL * merge.cost
    }
    return sorted(swaps.values(), key=lambda swap: swap[0].cost - gains[swap[1]])


def _attempt(climb: Climb, swaps: list[Swap]) -> bool:
    centers = climb.best.centers.astype(np.float64)
    for merge, cluster in swaps:
        apply_merge(merge, centers, climb.best.weights, climb.n_fixed)
        centers[[cluster, merge.freed]] = climb.splits().halves(cluster)
    return climb.attempt(centers)


def _improve(climb: Climb) -> bool:
    best, gains = climb.best, climb.splits().gains
    clusters = _worth_splitting(gains, best.costs.inertia)
    if not clusters:
        return False
    merges, most = [], gains[clusters[0]] / HOPEFUL
    for merge in cheapest_merges(best.centers, best.weights, climb.n_fixed, climb.source.threads):
        if merge.cost >= most:
            break
        merges.append(merge)
    clear = _clear_swaps(merges, clusters, gains.tolist())
    plans = [clear] if len(clear) > 1 else []
    plans += [[swap] for swap in _hopeful_swaps(merges, clusters, gains.tolist())]
    return any(_attempt(climb, plan) for plan in islice(plans, MOST_FAILURES))


def swap(climb: Climb) -> None:
    k = len(climb.best.centers)
    if k < 3 or climb.n_fixed == k:
        return
    idle_rounds = 0
    for _ in range(MOST_ROUNDS):
        before = climb.inertia
        if climb.is_over or not _improve(climb):
            break
        idle_rounds += before - climb.inertia < PROGRESS * before / k
        if idle_rounds == MOST_FAILURES:
            break
    climb.settle()
