"""The silhouette (Rousseeuw, 1987): how much nearer rows are to their cluster than to the next."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, raise_for_bad_values
from .._distances.metric import Metric, row_blocks
from .._validation.parameters import RandomSource
from .sample import weighted_sample

Doubles = NDArray[np.float64]
Codes = NDArray[np.intp]


def _means_by_blocks(
    view: DataView, codes: Codes, totals: Doubles, metric: Metric, n_threads: int
) -> tuple[Doubles, Doubles]:
    """For distances that come from outside, and need not be symmetric."""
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
) -> tuple[Doubles, Doubles]:
    """Each row's weighted sum of distances to its own cluster, and its least mean to another."""
    totals = np.bincount(codes, view.weights).astype(np.float64)
    if metric.is_foreign:
        return _means_by_blocks(view, codes, totals, metric, n_threads)
    order = codes.argsort(kind="stable")
    within = np.empty(len(codes))
    between = np.empty(len(codes))
    try:
        within[order], between[order] = native.silhouette_means(
            view.subset(order).rows, metric.spec, codes[order].astype(np.int32), totals, n_threads
        )
    except native.NotFiniteError:
        raise_for_bad_values(view)
    return within, between


def silhouettes(
    view: DataView, codes: Codes, metric: Metric, n_threads: int, copies: Doubles | None = None
) -> Doubles:
    """`copies` are the rows' own weights, if the table's stand for other rows as well."""
    within, between = distance_sums(view, codes, metric, n_threads)
    weights = view.weights_or_ones
    copies = weights if copies is None else copies
    others = np.bincount(codes, weights)[codes] - weights + np.maximum(copies - 1, 0)
    own = np.divide(within, others, out=between.copy(), where=others > 0)
    greater = np.maximum(own, between)
    return np.divide(between - own, greater, out=np.zeros(len(codes)), where=greater > 0)


class Estimate(NamedTuple):
    value: float
    error: float  # standard; 0 if every row was used


def mean_silhouette(
    view: DataView,
    codes: Codes,
    metric: Metric,
    max_rows: int,
    random: RandomSource,
    n_threads: int,
) -> Estimate:
    """From a sample that keeps every cluster. Rows without weight must have been left out."""
    all_weights = view.weights_or_ones
    rows, weights = weighted_sample(codes, all_weights, max_rows, random)
    is_whole, codes, copies = len(rows) == len(codes), codes[rows], all_weights[rows]
    values = silhouettes(
        view if is_whole else view.select(rows, weights), codes, metric, n_threads, copies
    )
    shares = weights / weights.sum()
    means = np.bincount(codes, shares * values)[codes] / np.bincount(codes, shares)[codes]
    variance = math.fsum(shares**2 * np.maximum(1 - copies / weights, 0) * (values - means) ** 2)
    # A row counts twice: by its own silhouette, and about as much by its part in the others'.
    return Estimate(math.fsum(shares * values), 0.0 if is_whole else 2 * math.sqrt(variance))
