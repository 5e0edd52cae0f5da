"""Many independent fits. The core takes all the small ones in one call, with a thread for each."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, Float64Array, FloatArray
from .fit_data import FitData
from .initializer import Initializer
from .kmeans import fit_kmeans
from .lloyd import StoppingCriteria

# A thread keeps three float64 copies of a problem, which at this size fill a second-level cache.
_MAX_SMALL_VALUES = 1 << 16

# The budget of a problem's search, in comparisons of every row with every centre. With few
# clusters, seeding and the first descent take about half of it.
_PASSES = 64

_CRITERIA = StoppingCriteria(max_iter=300, tol=1e-4)


def fit_problems(
    view: DataView, sizes: NDArray[np.int64], k: int, fixed: FloatArray, seed: int, n_threads: int
) -> tuple[FloatArray, NDArray[np.int32], Float64Array]:
    """Fit consecutive runs of `sizes` checked rows, each of which has some positive weight.

    Returns centres of shape (n_problems, k, n_features), the rows' labels, and the inertias.
    """
    n_rows, n_features = view.shape
    ends = sizes.cumsum()
    bounds = np.column_stack([ends - sizes, ends])
    counts = sizes
    if view.weights is not None:
        counts = np.add.reduceat(view.weights > 0, bounds[:, 0], dtype=np.int64)
    is_small = (counts * n_features <= _MAX_SMALL_VALUES) | (counts <= k) | (n_features == 1)
    centers = np.empty((len(sizes), k, n_features), view.center_dtype)
    labels, inertia = np.empty(n_rows, np.int32), np.empty(len(sizes))
    centers[is_small], inertia[is_small] = native.fit_many(
        view.rows,
        bounds[is_small],
        k,
        fixed.astype(np.float64),
        seed,
        _PASSES,
        view.center_dtype is np.float32,
        labels,
        n_threads,
    )
    for problem in np.flatnonzero(~is_small):
        rows = np.arange(*bounds[problem])
        data = FitData.from_input(view.subset(rows), k, n_threads)
        initializer = Initializer(data.view, k, "auto", 1, seed, fixed_centers=fixed)
        result = fit_kmeans(data, initializer, _CRITERIA)
        is_used = (result.weights > 0) | (np.arange(k) < len(fixed))
        used = np.flatnonzero(is_used)
        centers[problem] = result.centers[used[np.minimum(np.arange(k), len(used) - 1)]]
        labels[rows], inertia[problem] = result.costs.labels, result.objective
        if len(used) < k:
            index = native.CenterIndex(centers[problem])
            labels[rows] = index.search(data.view.rows, 1, n_threads)[1].ravel()
    return centers, labels, inertia
