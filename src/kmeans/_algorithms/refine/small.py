"""Refinement of a problem that fits in cache, by the core's own local search."""

import numpy as np

from kmeans_core import native

from ..._data.view import DataInfo
from ..._validation.parameters import RandomSource
from ..fit_data import FitData, FitDataLike
from ..sampling import new_seed
from .local_search import LocalSearch

# Dask gathers up to this many rows whole, and a thread's copies of the values stay in cache.
_MAX_ROWS, _MAX_VALUES, _MAX_CLUSTERS = 10_000, 1 << 16, 256

# With fewer clusters, swaps find the optimum about as often, and sooner.
MIN_CLUSTERS = 5

# Budgets are in comparisons of every row with every centre, for each member of the population.
# They keep a default fit within a few times the cost of its first run.
_DEFAULT_PASSES, _THOROUGH_PASSES, _POPULATION = 100, 1000, 8


def is_small(info: DataInfo, data: FitDataLike, k: int) -> bool:
    n_rows = info.n_positive_weight
    fits = n_rows <= _MAX_ROWS and n_rows * info.shape[1] <= _MAX_VALUES and k <= _MAX_CLUSTERS
    return fits and not getattr(data, "spherical", False)


def search_small(search: LocalSearch, rng: RandomSource, *, with_crossover: bool = False) -> None:
    """Try swaps with Hartigan's moves, from the best solution or from a whole population."""
    if search.is_done or search.k in (1, search.n_fixed):
        return
    data: FitData = search.data.local_sample(search.k, rng)
    passes, population = (_THOROUGH_PASSES, _POPULATION) if with_crossover else (_DEFAULT_PASSES, 1)
    centers, _ = native.improve_centers(
        data.view.drop_zero_weights().rows,
        search.best.centers.astype(np.float64),
        search.n_fixed,
        new_seed(rng),
        passes,
        population,
        data.n_threads,
    )
    search.try_centers(centers, final=True)
    search.finish()
