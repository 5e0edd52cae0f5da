"""Seeding methods that work on the rows themselves."""

import math

import numpy as np
from numpy.typing import NDArray

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData

FARTHEST = 0  # as a number of trials: take the farthest row instead of drawing


def kmeans_plusplus_indices(
    data: FitData,
    count: int,
    given: FloatArray | None,
    random: RandomSource,
    trials: int | None = None,
) -> NDArray[np.int64]:
    """The rows that greedy k-means++ adds to the given centres."""
    if given is not None and len(given):
        rows = np.empty(0, np.int64)
    else:
        rows = data.draw_rows(random.random(1))
        given = data.take(rows)
    if len(rows) < count:
        if trials is None:
            trials = 2 + int(math.log(len(given) + count - len(rows)))
        more = data.extend_kmeans_plusplus(given, random.random((count - len(rows), 2, trials)))
        rows = np.concatenate([rows, more])
    if len(rows) < count:  # there are too few distinct rows
        unused = np.ones(data.n_rows)
        unused[rows] = 0
        rows = np.concatenate([rows, data.draw_rows(random.random(count - len(rows)), unused)])
    return rows


def completed(
    data: FitData, centers: FloatArray, count: int, fixed: FloatArray, random: RandomSource
) -> FloatArray:
    """The centres, and as many more by k-means++ as they fall short of `count`."""
    centers = centers.astype(data.center_dtype)
    if len(centers) == count:
        return centers
    rows = kmeans_plusplus_indices(
        data, count - len(centers), np.concatenate([fixed, centers]), random
    )
    return np.concatenate([centers, data.take(rows)])


def plusplus(data: FitData, count: int, fixed: FloatArray, random: RandomSource) -> FloatArray:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    return data.take(kmeans_plusplus_indices(data, count, fixed, random))


def maximin(data: FitData, count: int, fixed: FloatArray, random: RandomSource) -> FloatArray:
    """Farthest first (Gonzalez, 1985), from a row drawn by weight."""
    return data.take(kmeans_plusplus_indices(data, count, fixed, random, FARTHEST))


def forgy(data: FitData, count: int, fixed: FloatArray, random: RandomSource) -> FloatArray:
    """Distinct rows drawn by weight (Forgy, 1965)."""
    return data.take(data.draw_rows(random.random(count)))


def random_partition(
    data: FitData, count: int, fixed: FloatArray, random: RandomSource
) -> FloatArray:
    """The means of clusters to which the rows were dealt at random."""
    labels = np.zeros(data.n_rows, np.int32)
    labels[data.weighty] = random.random(data.n_positive_weight) * count
    return completed(data, data.partition_means(labels, count), count, fixed, random)
