"""`init="auto"`, the quickest route to a low inertia."""

import numpy as np

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..divisive import BEFORE_LLOYD, PassObserver, divisive_centers
from ..fit_data import FitData
from ..refine.merges import merge_cheapest
from .direct import kmeans_plusplus


def auto(
    data: FitData,
    count: int,
    fixed: FloatArray,
    rng: RandomSource,
    on_pass: PassObserver | None = None,
) -> FloatArray:
    """Seed with the centres of a divisive hierarchy where that pays, and else by k-means++."""
    n_fixed = len(fixed)
    # The hierarchy knows nothing of fixed centres, so it is no help when most are.
    found = count >= n_fixed and divisive_centers(data, count + n_fixed, BEFORE_LLOYD, rng, on_pass)
    if not found:
        return kmeans_plusplus(data, count, fixed, rng)
    if not n_fixed:
        return found.centers
    centers, weights = np.concatenate([fixed, found.centers]), np.pad(found.weights, (n_fixed, 0))
    merged, _ = merge_cheapest(centers, weights, n_fixed, n_fixed, data.n_threads)
    return merged[n_fixed:].astype(data.center_dtype)
