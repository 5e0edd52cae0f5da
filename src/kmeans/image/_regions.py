"""Connected segments from clusters of pixels.

A map of labels has shape (height, width), with -1 for the pixels that belong to nothing.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

Labels = NDArray[np.signedinteger[Any]]

# A round makes one in this many of the merges that remain. Smaller rounds take longer, and come
# closer to merging one pair at a time.
_MERGES_DIVISOR = 4


def connected_segments(clusters: Labels, features: NDArray[Any], n_segments: int) -> Labels:
    """Cut a map of clusters into connected pieces, and merge neighbours down to `n_segments`.

    `features` and the result have an entry for each pixel that is in a cluster.
    """
    visible = clusters >= 0
    pieces = _connected_pieces(clusters)
    members = pieces[visible]
    if not visible.all() and ndimage.label(visible)[1] > n_segments:
        # There are too many islands, so pieces that face each other across a gap are neighbours.
        nearest = ndimage.distance_transform_edt(
            ~visible, return_distances=False, return_indices=True
        )
        pieces = pieces[tuple(nearest)]
    sizes, sums = np.bincount(members), sum_by_region(members, features)
    regions, pairs = np.arange(len(sizes)), _touching_pairs(pieces)
    while len(sizes) > n_segments:
        pairs = _distinct_pairs(pairs, len(sizes))
        merged = _merge(pairs, sizes, sums, max(1, (len(sizes) - n_segments) // _MERGES_DIVISOR))
        regions, pairs = merged[regions], merged[pairs]
        sizes, sums = np.bincount(merged, sizes), sum_by_region(merged, sums)
    return regions[members]


def sum_by_region(regions: Labels, rows: NDArray[Any]) -> NDArray[np.float64]:
    """Add up the rows of each region, into shape (n_regions, n_columns)."""
    return np.column_stack([np.bincount(regions, column) for column in rows.T])


def _connected_pieces(labels: Labels) -> Labels:
    """Return the map of the areas that have one label and are connected through pixels' sides."""
    # SciPy labels a mask. In one of twice the size, the cells between pixels can link them.
    mask = np.zeros((2 * labels.shape[0] - 1, 2 * labels.shape[1] - 1), bool)
    mask[::2, ::2] = visible = labels >= 0
    mask[1::2, ::2] = (labels[1:] == labels[:-1]) & visible[1:]
    mask[::2, 1::2] = (labels[:, 1:] == labels[:, :-1]) & visible[:, 1:]
    return np.asarray(ndimage.label(mask)[0][::2, ::2] - 1)


def _touching_pairs(labels: Labels) -> Labels:
    """Return the labels on the two sides of every border between pixels, of shape (2, n)."""
    pairs = []
    for first, second in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        is_border = (first != second) & (first >= 0) & (second >= 0)
        pairs.append([first[is_border], second[is_border]])
    return np.hstack(pairs)


def _distinct_pairs(pairs: Labels, n_regions: int) -> Labels:
    """Keep each pair of different regions once, with the lower label first."""
    low, high = pairs.min(axis=0), pairs.max(axis=0)
    keys = np.sort((low.astype(np.int64) * n_regions + high)[low != high])
    return np.array(np.divmod(keys[np.diff(keys, prepend=-1) > 0], n_regions))


def _merge(pairs: Labels, sizes: NDArray[Any], sums: NDArray[np.float64], n_merges: int) -> Labels:
    """Make up to `n_merges` that add least to the sum of squares, and return the new labels.

    A region joins only one neighbour, and never a smaller one, so that a speck cannot become a
    bridge between two large regions.
    """
    small, large = np.where(sizes[pairs[0]] <= sizes[pairs[1]], pairs, pairs[::-1])
    means = sums / sizes[:, None]
    squares = np.square(means[small] - means[large]).sum(axis=1)
    order = np.argsort(squares / (1 / sizes[small] + 1 / sizes[large]), kind="stable")
    cheapest = np.sort(np.unique(small[order], return_index=True)[1])
    chosen = order[cheapest[:n_merges]]
    links = sp.coo_array((np.ones(len(chosen)), (small[chosen], large[chosen])), (len(sizes),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])
