"""A whole k-means fit: seeding, Lloyd's iteration from each start, and refinement of the best."""

from dataclasses import replace
from functools import partial

from .._data.view import FloatArray
from .._validation.parameters import RandomSource
from .driver import fit_best_of
from .fit_data import FitData, FitDataLike
from .initializer import Initializer
from .lloyd import Clustering, StoppingCriteria, fit_lloyd
from .progress import Callback, observe_fit
from .refine.local_search import LocalSearch, Refiner
from .refine.small import MIN_CLUSTERS, is_small, search_small
from .refine.swap import CLEAR_GAINS, swap
from .refine.thorough import thorough
from .result import FitResult

REFINE_OPTIONS = ("auto", "none", "swap", "thorough")

_DEFAULT_CRITERIA = StoppingCriteria(max_iter=300, tol=1e-4)

# After a divisive hierarchy, what is left of the descent is slow and steady. With this momentum, a
# looser `tol` reaches the inertia of plain iterations in a third to a half as many. With more
# features, centres are nearer each other than their rows, so the same relative shift gains less.
_MOMENTUM, _MIN_TOL_FACTOR, _MAX_TOL_FACTOR = 0.8, 3, 8


def fit_kmeans(
    data: FitDataLike,
    initializer: Initializer,
    criteria: StoppingCriteria,
    *,
    refine: str = "auto",
    callback: Callback | None = None,
    verbose: bool = False,
) -> FitResult:
    """Fit k-means from the initializer's starts. The options are those of `KMeans`."""
    n_fixed = len(initializer.fixed)
    clustering: Clustering | None = None

    def criteria_for_start() -> StoppingCriteria:
        if initializer.divisive is None:
            return criteria
        factor = min(max(data.n_features / 16, _MIN_TOL_FACTOR), _MAX_TOL_FACTOR)
        return replace(criteria, tol=criteria.tol * factor, momentum=_MOMENTUM * (criteria.tol > 0))

    def run(start: FloatArray) -> FitResult:
        nonlocal clustering
        if initializer.divisive and isinstance(data, FitData):
            # The few iterations that remain would not repay projecting the rows.
            data.use_plan(data.plan._replace(tries_head=False))
        # It is allocated after the first seeding has freed its memory, which lowers the peak.
        clustering = clustering or data.clustering(len(start), n_fixed)
        will_refine = _choose_refiner(refine, initializer, data) is not None
        return fit_lloyd(clustering, start, criteria_for_start(), with_distances=will_refine)

    def refine_best(result: FitResult) -> FitResult:
        refiner = _choose_refiner(refine, initializer, data)
        # Starts may have taken different routes, and so the best may have kept no distances.
        # Distributed rows never keep them, and measure them again.
        lacks_distances = isinstance(data, FitData) and result.costs.squared is None
        if clustering is None or refiner is None or lacks_distances:
            return result
        search = LocalSearch(data, clustering, result, criteria_for_start(), on_trial)
        if _suits_small_search(refine, initializer, search):
            search_small(search, initializer.rng)
            if refine == "thorough":
                search_small(search, initializer.rng, with_crossover=True)
        else:
            refiner(search)
        return search.result()

    with observe_fit(callback, verbose) as (on_iteration, on_trial, on_pass):
        if on_iteration:
            criteria = replace(criteria, observer=on_iteration)
        return fit_best_of(initializer.starts(data, on_pass), run, refine_best)


def fit_default_kmeans(
    data: FitData, k: int, rng: RandomSource, start: FloatArray | None = None
) -> FitResult:
    """Fit k-means with the defaults of `KMeans`. A given start is refined too."""
    init, refine = ("auto", "auto") if start is None else (start, "swap")
    initializer = Initializer(data.view, k, init, 1, rng, check_rows=False)
    return fit_kmeans(data, initializer, _DEFAULT_CRITERIA, refine=refine)


def _suits_small_search(refine: str, initializer: Initializer, search: LocalSearch) -> bool:
    """Tell whether the core's search takes over. It heeds neither `max_iter` nor a target."""
    return (
        initializer.is_auto
        and refine in ("auto", "thorough")
        and search.k >= MIN_CLUSTERS
        and not search.is_cut_short
        and search.final_criteria.target_inertia is None
        and is_small(initializer.info, search.data, search.k)
    )


def _choose_refiner(refine: str, initializer: Initializer, data: FitDataLike) -> Refiner | None:
    """Return the refinement for the last start that the initializer made."""
    if refine != "auto":
        return {"swap": swap, "thorough": lambda search: thorough(search, initializer.rng)}.get(
            refine
        )
    if initializer.divisive is None:
        # The user's centres are not rearranged.
        return swap if initializer.has_named_init else None
    # The hierarchy has made its own swaps, but a sample can lack a rare cluster, and where there
    # are distinct clusters, exact swaps sometimes find one more.
    start = initializer.divisive
    is_settled = start.is_complete and not start.has_swapped and isinstance(data, FitData)
    return None if is_settled else partial(swap, config=CLEAR_GAINS)
