"""Vector quantisation of blocks of pixels. A colour is a block of one pixel.

Blocks and codes are arrays of shape (n, pixels in a block, channels). Fully transparent blocks
share a code of their own, which no other block takes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._estimators.kmeans import KMeans
from ._colors import Colors, Premultiplied, is_transparent, peak, premultiply, unpremultiply
from ._distinct import UniqueItems

Indices = NDArray[np.unsignedinteger[Any]]


class Encoder:
    """The search for each block's nearest code."""

    def __init__(self, codes: Colors, alpha: bool, n_threads: int | None) -> None:
        transparent = _is_transparent_block(codes, alpha)
        self.dtype, self.alpha = codes.dtype, alpha
        self.index_dtype = np.min_scalar_type(len(codes) - 1)
        self.transparent_index = int(transparent.argmax())
        # With nothing else to choose from, the search finds the transparent code.
        self._searched = np.flatnonzero(~transparent | transparent.all()).astype(self.index_dtype)
        self.points = _rows(premultiply(codes, alpha)).astype(np.float64)
        self._model = KMeans.from_centers(self.points[self._searched], n_threads=n_threads)

    def nearest_visible(self, rows: Premultiplied) -> Indices:
        """Return the index of each row's nearest code that is not fully transparent."""
        return np.asarray(self._searched.take(self._model.predict(rows)))

    def encode(self, blocks: Colors) -> Indices:
        indices = self.nearest_visible(_rows(premultiply(blocks, self.alpha, self.dtype)))
        indices[_is_transparent_block(blocks, self.alpha)] = self.transparent_index
        return indices


def fit_codebook(
    blocks: UniqueItems,
    alpha: bool,
    n_codes: int,
    name: str,
    random_state: Any,
    n_threads: int | None,
) -> tuple[Colors, Indices]:
    """Return at most `n_codes` codes, commonest first, and each distinct block's nearest."""
    if len(blocks.items) <= n_codes:
        order = np.argsort(-blocks.counts, kind="stable")
        return blocks.items[order], order.argsort().astype(np.min_scalar_type(len(order) - 1))
    transparent = _is_transparent_block(blocks.items, alpha)
    n_visible = n_codes - int(transparent.any())
    if not n_visible:
        raise ValueError(f"{name}=1 is too few: the image's transparent pixels take one entry.")
    model = KMeans(n_visible, random_state=random_state, n_threads=n_threads)
    codes = _fitted_codes(model, blocks.items[~transparent], blocks.counts[~transparent], alpha)
    codes = np.concatenate([codes, blocks.items[transparent]])
    return _sort_by_use(codes, blocks, alpha, n_threads)


def count_uses(indices: Indices, n_codes: int, counts: NDArray[np.intp] | None) -> NDArray[np.intp]:
    return np.bincount(indices.ravel(), counts, n_codes).astype(np.intp)


def _rows(blocks: Premultiplied) -> Premultiplied:
    return blocks.reshape(len(blocks), -1)


def _is_transparent_block(blocks: Colors, alpha: bool) -> NDArray[np.bool_]:
    return np.asarray(is_transparent(blocks, alpha).all(axis=1))


def _fitted_codes(model: KMeans, blocks: Colors, counts: NDArray[np.intp], alpha: bool) -> Colors:
    """Fit the model to the blocks, and return its centres rounded to the image's dtype."""
    model.fit(_rows(premultiply(blocks, alpha)), sample_weight=counts)
    codes = unpremultiply(
        model.cluster_centers_.reshape(-1, *blocks.shape[1:]), alpha, blocks.dtype
    )
    if alpha:
        # A few pixels of a soft edge must not make a whole solid area translucent.
        opaque = peak(blocks.dtype)
        opaque_excess = np.zeros(codes.shape[:2], np.intp)
        signed_counts = np.where(blocks[..., -1] == opaque, counts[:, None], -counts[:, None])
        np.add.at(opaque_excess, model.labels_, signed_counts)
        codes[opaque_excess > 0, -1] = opaque
    return codes


def _sort_by_use(
    codes: Colors, blocks: UniqueItems, alpha: bool, n_threads: int | None
) -> tuple[Colors, Indices]:
    """Reassign the blocks to the rounded codes, sort the codes by use, and drop unused ones.

    Ties go to the lowest index, so sorting can change the counts. It moves blocks only to commoner
    codes, which cannot go on for ever.
    """
    while True:
        indices = Encoder(codes, alpha, n_threads).encode(blocks.items)
        uses = count_uses(indices, len(codes), blocks.counts)
        order = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
        if np.array_equal(order, np.arange(len(codes))):
            return codes, indices
        codes = codes[order]
