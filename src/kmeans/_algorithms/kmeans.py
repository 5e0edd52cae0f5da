"""A whole k-means fit: seeding, Lloyd's iteration from each start, and refinement of the best."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from .._data.view import FloatArray
from .._validation.parameters import RandomSource
from .driver import fit_best_of
from .fit_data import FitData, FitDataLike
from .initializer import Initializer
from .lloyd import Clustering, StoppingCriteria, fit_lloyd
from .progress import Callback, TrialObserver, observe_fit
from .refine.local_search import LocalSearch, Refiner
from .refine.swap import swap
from .refine.thorough import thorough
from .result import FitResult
from .seeding.direct import kmeans_plusplus_indices

REFINE_OPTIONS = ("auto", "none", "swap", "thorough")

_DEFAULT_CRITERIA = StoppingCriteria(max_iter=300, tol=1e-4)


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
    refiner, n_fixed = _choose_refiner(refine, initializer), len(initializer.fixed)
    with observe_fit(callback, verbose) as (on_iteration, on_trial):
        if on_iteration:
            criteria = replace(criteria, observer=on_iteration)
        return _fit_from(data, initializer.starts(data), criteria, refiner, n_fixed, on_trial)


def fit_default(
    data: FitData, k: int, rng: RandomSource, start: FloatArray | None = None
) -> FitResult:
    """Fit k-means with the defaults of `KMeans`, from k-means++ unless a start is given."""
    if start is None:
        start = data.take(kmeans_plusplus_indices(data, k, None, rng))
    return _fit_from(data, [start], _DEFAULT_CRITERIA, swap)


def _choose_refiner(refine: str, initializer: Initializer) -> Refiner | None:
    if refine == "thorough":
        return partial(thorough, rng=initializer.rng)
    # "auto" does not rearrange centres that the user chose.
    return swap if refine == "swap" or (refine == "auto" and initializer.is_named) else None


def _fit_from(
    data: FitDataLike,
    starts: Iterable[FloatArray],
    criteria: StoppingCriteria,
    refiner: Refiner | None,
    n_fixed: int = 0,
    on_trial: TrialObserver | None = None,
) -> FitResult:
    clustering: Clustering | None = None

    def run(start: FloatArray) -> FitResult:
        nonlocal clustering
        # It is allocated after the first seeding has freed its memory, which lowers the peak.
        clustering = clustering or data.clustering(len(start), n_fixed)
        return fit_lloyd(clustering, start, criteria, for_splits=refiner is not None)

    def refine(result: FitResult) -> FitResult:
        assert clustering is not None
        assert refiner is not None
        search = LocalSearch(data, clustering, result, criteria, on_trial)
        refiner(search)
        return search.result()

    return fit_best_of(starts, run, refine if refiner else None)
