"""Seeding methods that work on the rows themselves."""

import math

import numpy as np
from numpy.typing import NDArray

from ..._checks.data import Floats
from ..._checks.parameters import Random
from ..source import Source

FARTHEST = 0  # as a number of trials: take the farthest row instead of drawing


def spread_rows(
    source: Source, count: int, given: Floats | None, random: Random, trials: int | None = None
) -> NDArray[np.int64]:
    """The rows that greedy k-means++ adds to the given centres."""
    if given is not None and len(given):
        rows = np.empty(0, np.int64)
    else:
        rows = source.draw_rows(random.random(1))
        given = source.take(rows)
    if len(rows) < count:
        if trials is None:
            trials = 2 + int(math.log(len(given) + count - len(rows)))
        more = source.extend_seeds(given, random.random((count - len(rows), 2, trials)))
        rows = np.concatenate([rows, more])
    if len(rows) < count:  # there are too few distinct rows
        unused = np.ones(source.n_rows)
        unused[rows] = 0
        rows = np.concatenate([rows, source.draw_rows(random.random(count - len(rows)), unused)])
    return rows


def completed(source: Source, centers: Floats, count: int, fixed: Floats, random: Random) -> Floats:
    """The centres, and as many more by k-means++ as they fall short of `count`."""
    centers = centers.astype(source.center_dtype)
    if len(centers) == count:
        return centers
    rows = spread_rows(source, count - len(centers), np.concatenate([fixed, centers]), random)
    return np.concatenate([centers, source.take(rows)])


def plusplus(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007)."""
    return source.take(spread_rows(source, count, fixed, random))


def maximin(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    """Farthest first (Gonzalez, 1985), from a row drawn by weight."""
    return source.take(spread_rows(source, count, fixed, random, FARTHEST))


def forgy(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    """Distinct rows drawn by weight (Forgy, 1965)."""
    return source.take(source.draw_rows(random.random(count)))


def random_partition(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    """The means of clusters to which the rows were dealt at random."""
    labels = np.zeros(source.n_rows, np.int32)
    labels[source.weighty] = random.random(source.n_weighty) * count
    return completed(source, source.partition_means(labels, count), count, fixed, random)
