"""A whole fit: restarts, and the refinement of the best."""

from collections.abc import Callable, Iterable

from .._data.view import FloatArray
from .._validation.parameters import RandomSource
from .fit_data import FitData, FitDataLike
from .lloyd import CONVERGED, FitResult, RunInfo, StoppingCriteria, result_of, run_lloyd
from .refine import REFINERS, Refiner
from .refine.local_search import LocalSearch
from .seeding.direct import kmeans_plusplus_indices


def search(
    data: FitDataLike,
    starts: Iterable[FloatArray],
    n_fixed: int,
    criteria: StoppingCriteria,
    refiner: Refiner | None,
    random: Callable[[], RandomSource],
    on_trial: Callable[[float], None] | None,
) -> FitResult:
    best, clustering = None, None
    for start in starts:
        # Made late, so that its memory follows the first seeding's and does not add to it.
        clustering = clustering or data.clustering(len(start), n_fixed)
        run_info = run_lloyd(clustering, start, criteria)
        runs = [best, result_of(clustering, run_info, refiner is not None)]
        best = min(filter(None, runs), key=lambda run: run.costs.total)
        del runs
        if run_info.stop_reason in ("callback", "target_inertia"):
            return best._replace(run_info=RunInfo(run_info.stop_reason, best.run_info.history))
    assert best is not None
    assert clustering is not None
    if refiner is None or best.run_info.stop_reason not in CONVERGED:
        return best

    history = best.run_info.history
    search = LocalSearch(data, clustering, best, criteria, on_trial)
    del best  # its labels can go as soon as there are better ones
    refiner(search, random)
    reason = "target_inertia" if search.has_met_target else search.best.run_info.stop_reason
    return search.best._replace(run_info=RunInfo(reason, history))


_DEFAULT_RULES = StoppingCriteria(max_iter=300, tol=1e-4)


def fit_default(
    data: FitData, k: int, random: RandomSource, start: FloatArray | None = None
) -> FitResult:
    """What `KMeans` does with nothing set, or the same from a given start."""
    if start is None:
        start = data.take(kmeans_plusplus_indices(data, k, None, random))
    return search(data, [start], 0, _DEFAULT_RULES, REFINERS["swap"], lambda: random, None)
