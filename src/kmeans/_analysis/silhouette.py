"""The silhouette (Rousseeuw, 1987): how much nearer rows are to their cluster than to the next."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kmeans_core import native

from .._checks.data import Table, explain_values
from .._checks.parameters import Random
from .._engine.metric import Metric, row_blocks
from .sample import weighted_sample

Doubles = NDArray[np.float64]
Codes = NDArray[np.intp]


def _means_by_blocks(
    table: Table, codes: Codes, totals: Doubles, metric: Metric, threads: int
) -> tuple[Doubles, Doubles]:
    """For distances that come from outside, and need not be symmetric."""
    n = len(codes)
    members = sp.csr_array((table.weights_or_ones, codes, np.arange(n + 1)), (n, len(totals)))
    within, between = np.empty(n), np.empty(n)
    for rows in row_blocks(n, n):
        distances = metric.distances(table.pick(rows, None), table, threads)
        own = np.arange(len(rows))
        distances[own, rows] = 0
        sums = distances @ members
        within[rows] = sums[own, codes[rows]]
        sums[own, codes[rows]] = np.inf
        between[rows] = (sums[:, totals > 0] / totals[totals > 0]).min(axis=1)
    return within, between


def distance_sums(
    table: Table, codes: Codes, metric: Metric, threads: int
) -> tuple[Doubles, Doubles]:
    """Each row's weighted sum of distances to its own cluster, and its least mean to another."""
    totals = np.bincount(codes, table.weights).astype(np.float64)
    if metric.is_foreign:
        return _means_by_blocks(table, codes, totals, metric, threads)
    order = codes.argsort(kind="stable")
    within = np.empty(len(codes))
    between = np.empty(len(codes))
    try:
        within[order], between[order] = native.silhouette_means(
            table.subset(order).rows, metric.spec, codes[order].astype(np.int32), totals, threads
        )
    except native.NotFiniteError:
        explain_values(table)
    return within, between


def silhouettes(
    table: Table, codes: Codes, metric: Metric, threads: int, copies: Doubles | None = None
) -> Doubles:
    """`copies` are the rows' own weights, if the table's stand for other rows as well."""
    within, between = distance_sums(table, codes, metric, threads)
    weights = table.weights_or_ones
    copies = weights if copies is None else copies
    others = np.bincount(codes, weights)[codes] - weights + np.maximum(copies - 1, 0)
    own = np.divide(within, others, out=between.copy(), where=others > 0)
    greater = np.maximum(own, between)
    return np.divide(between - own, greater, out=np.zeros(len(codes)), where=greater > 0)


class Estimate(NamedTuple):
    value: float
    error: float  # standard; 0 if every row was used


def mean_silhouette(
    table: Table, codes: Codes, metric: Metric, max_rows: int, random: Random, threads: int
) -> Estimate:
    """From a sample that keeps every cluster. Rows without weight must have been left out."""
    all_weights = table.weights_or_ones
    rows, weights = weighted_sample(codes, all_weights, max_rows, random)
    is_whole, codes, copies = len(rows) == len(codes), codes[rows], all_weights[rows]
    values = silhouettes(
        table if is_whole else table.pick(rows, weights), codes, metric, threads, copies
    )
    shares = weights / weights.sum()
    means = np.bincount(codes, shares * values)[codes] / np.bincount(codes, shares)[codes]
    variance = math.fsum(shares**2 * np.maximum(1 - copies / weights, 0) * (values - means) ** 2)
    # A row counts twice: by its own silhouette, and about as much by its part in the others'.
    return Estimate(math.fsum(shares * values), 0.0 if is_whole else 2 * math.sqrt(variance))
