"""After a fit on samples, find the clusters that the samples left empty or missed."""

import numpy as np

from ..fit_data import FitData
from ..lloyd import StoppingCriteria, collect_result, run_lloyd
from ..refine.local_search import LocalSearch
from ..refine.merges import cheapest_merges
from ..refine.missed import OUTLIER_RATIO
from ..refine.swap import run_swaps
from ..result import FitResult

# Iterations on all the rows are what a mini-batch fit avoids, so the runs are short.
_SHORT_RUN, _MAX_RUNS = StoppingCriteria(max_iter=3, tol=1e-2), 20


def _may_miss_a_cluster(result: FitResult, n_threads: int) -> bool:
    costs, weights = result.costs, result.weights
    has_outlier = costs.farthest > OUTLIER_RATIO * costs.total / weights.sum()
    if len(weights) < 3 or not has_outlier.any():
        return False
    cheapest = next(cheapest_merges(result.centers, weights, 0, n_threads))
    return bool(np.any(costs.inertia[has_outlier] > cheapest.cost))


def repair(data: FitData, result: FitResult) -> FitResult:
    """Refill empty clusters and try swaps. A result with no sign of trouble is returned as is."""
    is_complete = result.weights.all() and not _may_miss_a_cluster(result, data.n_threads)
    if is_complete or result.costs.total == 0:
        return result
    centers = result.centers
    data = data.derive(data.view, len(centers))
    clustering = data.clustering(len(centers), 0)
    for attempt in range(_MAX_RUNS):
        run_info = run_lloyd(clustering, centers, _SHORT_RUN, reset=attempt == 0)
        centers = clustering.centers()
        if not clustering.empty_clusters():
            break
    # These runs are short by design, so the budget that follows a user's `max_iter` does not apply.
    start = collect_result(
        clustering, run_info._replace(stop_reason="centers_stable"), with_distances=True
    )
    search = LocalSearch(data, clustering, start, _SHORT_RUN)
    run_swaps(search)
    return search.best._replace(run_info=result.run_info)
