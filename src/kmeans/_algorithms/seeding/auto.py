"""The start of `init="auto"` on large, dense problems. Others are seeded by k-means++."""

import numpy as np

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..divisive import BEFORE_LLOYD, DivisiveResult, PassObserver, divisive_centers
from ..fit_data import FitData
from ..refine.merges import merge_cheapest


def divisive_start(
    data: FitData, count: int, fixed: FloatArray, rng: RandomSource, on_pass: PassObserver | None
) -> DivisiveResult | None:
    """Return `count` centres to add to `fixed`, or None where k-means++ is the better route."""
    n_fixed = len(fixed)
    if n_fixed > count:  # The hierarchy would mostly find what is there already.
        return None
    found = divisive_centers(data, count + n_fixed, BEFORE_LLOYD, rng, on_pass)
    if found is None or not n_fixed:
        return found
    centers, weights = np.concatenate([fixed, found.centers]), np.pad(found.weights, (n_fixed, 0))
    merged, weights = merge_cheapest(centers, weights, n_fixed, n_fixed, data.n_threads)
    free = merged[n_fixed:].astype(data.center_dtype)
    return found._replace(centers=free, weights=weights[n_fixed:], is_complete=False)
