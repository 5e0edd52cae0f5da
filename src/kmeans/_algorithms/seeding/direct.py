"""Seeding methods that work on all the rows. `Seeder` describes their arguments."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..._data.view import FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData


def _choose_rows(
    data: FitData,
    count: int,
    given: FloatArray | None,
    rng: RandomSource,
    extend: Callable[[FloatArray, int], NDArray[np.int64]],
) -> NDArray[np.int64]:
    """Choose `count` distinct rows by `extend(centers, n_more)`, from a random one if need be."""
    rows = np.empty(0, np.int64)
    if given is None or not len(given):
        rows = data.draw_rows(rng.random(1))
        given = data.take(rows)
    if len(rows) < count:
        rows = np.concatenate([rows, extend(given, count - len(rows))])
    if len(rows) < count:  # Every row lies on a centre, so duplicates fill the rest.
        unused = np.ones(data.n_rows)
        unused[rows] = 0
        rows = np.concatenate([rows, data.draw_rows(rng.random(count - len(rows)), unused)])
    return rows


def kmeans_plusplus_indices(
    data: FitData,
    count: int,
    given: FloatArray | None,
    rng: RandomSource,
    n_local_trials: int | None = None,
) -> NDArray[np.int64]:
    """Return the `count` rows that greedy k-means++ adds to the given centres."""

    def extend(centers: FloatArray, n_more: int) -> NDArray[np.int64]:
        n_trials = n_local_trials or 2 + int(math.log(len(centers) + n_more))
        return data.extend_kmeans_plusplus(centers, rng.random((n_more, 2, n_trials)))

    return _choose_rows(data, count, given, rng, extend)


def fill_with_kmeans_plusplus(
    data: FitData, centers: FloatArray, count: int, fixed: FloatArray, rng: RandomSource
) -> FloatArray:
    """Add centres by k-means++ until there are `count`."""
    centers = centers.astype(data.center_dtype)
    if len(centers) == count:
        return centers
    more = kmeans_plusplus(data, count - len(centers), np.concatenate([fixed, centers]), rng)
    return np.concatenate([centers, more])


def kmeans_plusplus(data: FitData, count: int, fixed: FloatArray, rng: RandomSource) -> FloatArray:
    """Seed by greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    return data.take(kmeans_plusplus_indices(data, count, fixed, rng))


def maximin(data: FitData, count: int, fixed: FloatArray, rng: RandomSource) -> FloatArray:
    """Seed by farthest-first traversal (Gonzalez, 1985), from a row drawn by weight."""
    return data.take(_choose_rows(data, count, fixed, rng, data.extend_maximin))


def forgy(data: FitData, count: int, fixed: FloatArray, rng: RandomSource) -> FloatArray:
    """Seed with distinct rows drawn by weight (Forgy, 1965)."""
    return data.take(data.draw_rows(rng.random(count)))


def random_partition(data: FitData, count: int, fixed: FloatArray, rng: RandomSource) -> FloatArray:
    """Seed with the means of a random assignment of the rows."""
    labels = np.zeros(data.n_rows, np.int32)
    labels[data.positive_weight_index] = rng.random(data.n_positive_weight) * count
    return fill_with_kmeans_plusplus(data, data.cluster_means(labels, count), count, fixed, rng)
