"""Samples of rows that keep every cluster."""

import numpy as np
from numpy.typing import NDArray

from .._checks.parameters import Random

# A small cluster keeps enough rows to be seen. Where clusters are very many, it keeps two, because
# a row alone has no silhouette.
ENOUGH_ROWS, FEWEST_ROWS = 10, 2


def sample_rows(codes: NDArray[np.intp], max_rows: int, random: Random) -> NDArray[np.intp]:
    """About `max_rows` indices in ascending order, from each group in proportion to its size."""
    if len(codes) <= max_rows:
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    least = np.clip(max_rows // (4 * len(sizes)), FEWEST_ROWS, ENOUGH_ROWS)
    quotas = np.maximum(np.rint(sizes * (max_rows / len(codes))), least)
    order = np.argsort(codes + random.random(len(codes)) / 2)  # by group, and shuffled within
    ranks = np.arange(len(codes)) - (sizes.cumsum() - sizes).repeat(sizes)
    return np.sort(order[ranks < quotas.repeat(sizes)])
