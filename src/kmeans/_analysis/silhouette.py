"""The silhouette (Rousseeuw, 1987): how much nearer rows are to their cluster than to the next."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, Float64Array, raise_for_bad_values
from .._distances.metric import Metric, row_blocks
from .._validation.parameters import RandomSource
from .sample import sample_by_cluster

Codes = NDArray[np.intp]


def _distance_sums_by_blocks(
    view: DataView, codes: Codes, totals: Float64Array, metric: Metric, n_threads: int
) -> tuple[Float64Array, Float64Array]:
    """Compute `distance_sums` from precomputed or callable distances, symmetric or not."""
    n = len(codes)
    members = sp.csr_array((view.weights_or_ones, codes, np.arange(n + 1)), (n, len(totals)))
    within, between = np.empty(n), np.empty(n)
    for rows in row_blocks(n, n):
        distances = metric.distances(view.select(rows, None), view, n_threads)
        own = np.arange(len(rows))
        distances[own, rows] = 0
        sums = distances @ members
        within[rows] = sums[own, codes[rows]]
        sums[own, codes[rows]] = np.inf
        between[rows] = (sums[:, totals > 0] / totals[totals > 0]).min(axis=1)
    return within, between


def distance_sums(
    view: DataView, codes: Codes, metric: Metric, n_threads: int
) -> tuple[Float64Array, Float64Array]:
    """Return two arrays of shape (n_samples,).

    They hold each row's weighted sum of distances to its own cluster, and its smallest mean
    distance to another cluster.
    """
    totals = np.bincount(codes, view.weights).astype(np.float64)
    if metric.is_precomputed_or_callable:
        return _distance_sums_by_blocks(view, codes, totals, metric, n_threads)
    order = codes.argsort(kind="stable")
    within, between = np.empty((2, len(codes)))
    try:
        within[order], between[order] = native.silhouette_distances(
            view.subset(order).rows, metric.spec, codes[order].astype(np.int32), totals, n_threads
        )
    except native.NotFiniteError:
        raise_for_bad_values(view)
    return within, between


def silhouettes(
    view: DataView, codes: Codes, metric: Metric, n_threads: int, copies: Float64Array | None = None
) -> Float64Array:
    """Return every row's silhouette, of shape (n_samples,).

    If the view is a sample with adjusted weights, `copies` holds the rows' original weights.
    """
    within, between = distance_sums(view, codes, metric, n_threads)
    weights = view.weights_or_ones
    copies = weights if copies is None else copies
    others = np.bincount(codes, weights)[codes] - weights + np.maximum(copies - 1, 0)
    own = np.divide(within, others, out=between.copy(), where=others > 0)
    greater = np.maximum(own, between)
    return np.divide(between - own, greater, out=np.zeros(len(codes)), where=greater > 0)


class Estimate(NamedTuple):
    """A mean and its standard error, which is 0 if every row was used."""

    value: float
    error: float


def mean_silhouette(
    view: DataView, codes: Codes, metric: Metric, max_rows: int, rng: RandomSource, n_threads: int
) -> Estimate:
    """Estimate the mean silhouette from a stratified sample. Every weight must be positive."""
    all_weights = view.weights_or_ones
    rows, weights = sample_by_cluster(codes, max_rows, rng, all_weights)
    is_whole, codes, copies = len(rows) == len(codes), codes[rows], all_weights[rows]
    sample = view if is_whole else view.select(rows, weights)
    values = silhouettes(sample, codes, metric, n_threads, copies)
    shares = weights / weights.sum()
    means = np.bincount(codes, shares * values)[codes] / np.bincount(codes, shares)[codes]
    variance = math.fsum(shares**2 * np.maximum(1 - copies / weights, 0) * (values - means) ** 2)
    # A row counts twice: by its own silhouette, and about as much by its part in the others'.
    return Estimate(math.fsum(shares * values), 0.0 if is_whole else 2 * math.sqrt(variance))
