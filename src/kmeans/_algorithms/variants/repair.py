"""The labelling of all rows after a fit on samples, and the mending of what samples can miss."""

import numpy as np

from ..._data.view import FloatArray
from ..fit_data import FitData
from ..lloyd import FitResult, StoppingCriteria, result_of, run_lloyd
from ..refine.local_search import LocalSearch
from ..refine.merges import cheapest_merges
from ..refine.swap import swap
from .base import result_at

# A row is suspect if its squared distance is this many times the mean.
_FAR = 50

_BRIEFLY = StoppingCriteria(max_iter=3, tol=1e-2)
_MAX_REFILLS = 20


def _may_miss_a_cluster(result: FitResult, n_threads: int) -> bool:
    costs, weights = result.costs, result.weights
    has_far_row = costs.farthest > _FAR * costs.total / weights.sum()
    if len(weights) < 3 or not has_far_row.any():
        return False
    cheapest = next(cheapest_merges(result.centers, weights, 0, n_threads))
    return bool(np.any(costs.inertia[has_far_row] > cheapest.cost))


def repaired(data: FitData, centers: FloatArray, may_move: bool) -> FitResult:
    """Unless something is amiss, the centres stay as they are."""
    result = result_at(data, centers)
    if (
        not may_move
        or result.costs.total == 0
        or (result.weights.all() and not _may_miss_a_cluster(result, data.n_threads))
    ):
        return result
    data = data.derived(data.view, len(centers))
    clustering = data.clustering(len(centers), 0)
    for refill in range(_MAX_REFILLS):
        run_info = run_lloyd(clustering, centers, _BRIEFLY, reset=refill == 0)
        centers = clustering.centers()
        if not clustering.empty_clusters():
            break
    search = LocalSearch(data, clustering, result_of(clustering, run_info, True), _BRIEFLY, None)
    swap(search, settles=False)
    return search.best._replace(run_info=result.run_info)
