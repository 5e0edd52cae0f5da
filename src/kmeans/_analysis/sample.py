"""Samples of rows that keep every cluster."""

import numpy as np
from numpy.typing import NDArray

from .._validation.parameters import RandomSource

# A small cluster keeps enough rows to be seen. Where clusters are very many, it keeps two, because
# a row alone has no silhouette.
ENOUGH_ROWS, FEWEST_ROWS = 10, 2


def weighted_sample(
    codes: NDArray[np.intp], weights: NDArray[np.float64], max_rows: int, random: RandomSource
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """About `max_rows` indices in ascending order, from each group in proportion to its size, and
    the weights that they stand for. Heavy rows are sure to be among them (Duffield et al.,
    2007)."""
    if len(codes) <= max_rows:
        return np.arange(len(codes)), weights
    sizes, totals = np.bincount(codes), np.bincount(codes, weights)
    least = np.clip(max_rows // (4 * len(sizes)), FEWEST_ROWS, ENOUGH_ROWS)
    quotas = np.maximum(np.rint(sizes * (max_rows / len(codes))), least).astype(np.intp)
    priorities = weights / (1 - random.random(len(codes)))
    order = (-priorities).argsort()
    order = order[codes[order].astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")]
    starts = sizes.cumsum() - sizes
    rows = np.sort(order[np.arange(len(codes)) < (starts + quotas).repeat(sizes)])
    first_left_out = order[np.minimum(starts + quotas, len(codes) - 1)]
    floors = np.where(quotas < sizes, priorities[first_left_out], 0)
    shares = np.maximum(weights[rows], floors[codes[rows]])
    return rows, shares / np.bincount(codes[rows], shares)[codes[rows]] * totals[codes[rows]]


def sample_rows(codes: NDArray[np.intp], max_rows: int, random: RandomSource) -> NDArray[np.intp]:
    """The same, for rows that weigh alike."""
    return weighted_sample(codes, np.ones(len(codes)), max_rows, random)[0]
