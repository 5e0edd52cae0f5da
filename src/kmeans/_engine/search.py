"""A whole fit: restarts, of which the best is kept."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._checks.data import Floats
from .lloyd import Outcome, Rules, iterate
from .source import Source


class Solution(NamedTuple):
    centers: Floats
    labels: NDArray[np.int32]
    costs: native.Costs
    weights: NDArray[np.float64]
    outcome: Outcome


def search(source: Source, starts: Iterable[Floats], n_fixed: int, rules: Rules) -> Solution:
    best: Solution | None = None
    clustering = None
    for start in starts:
        # Made late, so that its memory follows the first seeding's and does not add to it.
        clustering = clustering or source.clustering(len(start), n_fixed)
        clustering.place(start, True)
        outcome = iterate(clustering, rules)
        costs, labels = clustering.measure(True)
        if best is None or costs.total < best.costs.total:
            best = Solution(clustering.centers(), labels, costs, clustering.census()[1], outcome)
        if outcome.stop_reason in ("callback", "target_inertia"):
            break
    assert best is not None
    return best
