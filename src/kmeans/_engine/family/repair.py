"""The labelling of all rows after a fit on samples, and the mending of what samples can miss."""

import numpy as np

from ..._checks.data import Floats
from ..lloyd import Rules, Solution, run_from, solution_of
from ..refine.climb import Climb
from ..refine.merges import cheapest_merges
from ..refine.swap import swap
from ..source import Source
from .steps import solution_at

# A row is suspect if its squared distance is this many times the mean.
_FAR = 50

_BRIEFLY = Rules(max_iter=3, tol=1e-2)
_MOST_REFILLS = 20


def _may_miss_a_cluster(solution: Solution, threads: int) -> bool:
    costs, weights = solution.costs, solution.weights
    has_far_row = costs.farthest > _FAR * costs.total / weights.sum()
    if len(weights) < 3 or not has_far_row.any():
        return False
    cheapest = next(cheapest_merges(solution.centers, weights, 0, threads))
    return bool(np.any(costs.inertia[has_far_row] > cheapest.cost))


def repaired(source: Source, centers: Floats, may_move: bool) -> Solution:
    """Unless something is amiss, the centres stay as they are."""
    solution = solution_at(source, centers)
    if (
        not may_move
        or solution.costs.total == 0
        or (solution.weights.all() and not _may_miss_a_cluster(solution, source.threads))
    ):
        return solution
    source = source.like(source.table, len(centers))
    clustering = source.clustering(len(centers), 0)
    for refill in range(_MOST_REFILLS):
        outcome = run_from(clustering, centers, _BRIEFLY, afresh=refill == 0)
        centers = clustering.centers()
        if not clustering.empty_clusters():
            break
    climb = Climb(source, clustering, solution_of(clustering, outcome, True), _BRIEFLY, None)
    swap(climb, settles=False)
    return climb.best._replace(outcome=solution.outcome)
