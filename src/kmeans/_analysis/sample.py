"""Stratified samples of rows, which keep every cluster."""

import numpy as np
from numpy.typing import NDArray

from .._algorithms.sampling import priority_keys, smallest_keys
from .._data.view import Float64Array
from .._validation.parameters import RandomSource


def sample_by_cluster(
    codes: NDArray[np.intp], max_rows: int, rng: RandomSource, weights: Float64Array | None = None
) -> tuple[NDArray[np.intp], Float64Array]:
    """Draw about `max_rows` rows, from each cluster in proportion to its size.

    `codes` and the positive `weights` have shape (n_samples,). Within a cluster this is priority
    sampling (Duffield, Lund and Thorup, 2007), which is sure to keep heavy rows. Return the
    ascending indices, and adjusted weights that add up to each cluster's total.
    """
    weights = np.ones(len(codes)) if weights is None else weights
    if len(codes) <= max_rows:
        return np.arange(len(codes)), weights
    sizes, totals = np.bincount(codes), np.bincount(codes, weights)
    # A small cluster keeps 10 rows, so that it can be seen. Where clusters are very many it keeps
    # as few as 2, because a single row has no silhouette.
    min_quota = np.clip(max_rows // (4 * len(sizes)), 2, 10)
    quotas = np.maximum(np.rint(sizes * (max_rows / len(codes))), min_quota).astype(np.intp)
    uniforms = 1 - rng.random(len(codes))
    keys = priority_keys(uniforms, weights / weights.max())  # Tiny weights would overflow.
    order = codes.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")  # A radix sort.
    drawn, thresholds = [], np.zeros(len(sizes))
    for code, members in enumerate(np.split(order, sizes.cumsum()[:-1])):
        kept = smallest_keys(keys[members], quotas[code])
        drawn.append(members[kept])
        others = np.delete(members, kept)
        thresholds[code] = (weights[others] / uniforms[others]).max(initial=0)
    rows = np.sort(np.concatenate(drawn))
    adjusted = np.maximum(weights[rows], thresholds[codes[rows]])
    return rows, adjusted / np.bincount(codes[rows], adjusted)[codes[rows]] * totals[codes[rows]]
