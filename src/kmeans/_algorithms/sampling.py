"""Priority sampling (Duffield, Lund and Thorup, 2007), and the D² sampling of k-means||.

Each row gets a key, a uniform number over its weight, and the rows of smallest key are drawn.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, Float64Array, FloatArray
from .._validation.parameters import RandomSource

# The temporary arrays of this many rows stay in cache.
_BLOCK_ROWS = 1 << 16


def new_seed(rng: RandomSource) -> int:
    return int(rng.random() * 2**53)


def priority_keys(uniforms: Float64Array, weights: Float64Array) -> Float64Array:
    """Return each row's key. A row of weight zero gets no finite key."""
    with np.errstate(all="ignore"):
        return uniforms / np.abs(weights)  # A weight may be -0.0.


def smallest_keys(keys: Float64Array, count: int) -> NDArray[np.int64]:
    """Return the positions of the smallest keys, in ascending order. Ties go to the first."""
    if len(keys) <= count:
        return np.arange(len(keys))
    candidates = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return np.sort(candidates[keys[candidates].argsort(kind="stable")[:count]])


class D2SamplerLike(Protocol):
    """What k-means|| needs of a sampler. `D2Sampler` documents it."""

    def add_centers(self, centers: FloatArray) -> None: ...
    def draw(self, seed: int, count: int) -> NDArray[np.int64]: ...
    def candidate_weights(self) -> Float64Array: ...


class D2Sampler:
    """Draws many rows in a pass, by weight times squared distance to the centres added so far.

    A row's uniform depends only on the seed and on how many rows of positive weight precede it in
    X, of which `n_positive_before` are in earlier partitions. So the draws of partitions merge into
    the draw of all of X.
    """

    def __init__(self, view: DataView, n_threads: int, n_positive_before: int = 0) -> None:
        self._view, self._n_threads, self._n_positive_before = view, n_threads, n_positive_before
        self._squared = np.full(view.shape[0], np.inf)
        self._labels = np.zeros(view.shape[0], np.int32)
        self._n_centers = 0

    def _blocks(self) -> Iterator[slice]:
        n = self._view.shape[0]
        return (slice(first, min(first + _BLOCK_ROWS, n)) for first in range(0, n, _BLOCK_ROWS))

    def add_centers(self, centers: FloatArray) -> None:
        """Update each row's nearest centre with these, of shape (count, n_features)."""
        index = native.CenterIndex(centers)
        for block in self._blocks():
            squared, labels = index.search(self._view.slice_rows(block).rows, 1, self._n_threads)
            nearer = np.flatnonzero(squared[:, 0] < self._squared[block])
            self._squared[block][nearer] = squared[nearer, 0]
            self._labels[block][nearer] = self._n_centers + labels[nearer, 0]
        self._n_centers += len(centers)

    def draw_with_keys(self, seed: int, count: int) -> tuple[NDArray[np.int64], Float64Array]:
        """Return the rows that `draw` does, and their keys."""
        bit_generator = np.random.PCG64(seed)
        bit_generator.advance(self._n_positive_before)
        rng, weights = np.random.Generator(bit_generator), self._view.weights
        drawn, drawn_keys = np.empty(0, np.int64), np.empty(0)
        for block in self._blocks():
            keys = np.full(block.stop - block.start, np.inf)
            positive = slice(None) if weights is None else weights[block] > 0
            keys[positive] = rng.random(len(keys[positive]))
            if weights is not None:
                keys = priority_keys(keys, weights[block])
            if self._n_centers:
                keys = priority_keys(keys, self._squared[block])
            below = np.flatnonzero(keys < (drawn_keys.max() if len(drawn) == count else np.inf))
            drawn = np.concatenate([drawn, block.start + below])
            drawn_keys = np.concatenate([drawn_keys, keys[below]])
            kept = smallest_keys(drawn_keys, count)
            drawn, drawn_keys = drawn[kept], drawn_keys[kept]
        return drawn, drawn_keys

    def draw(self, seed: int, count: int) -> NDArray[np.int64]:
        """Return up to `count` rows that have weight and lie on no centre, in ascending order."""
        return self.draw_with_keys(seed, count)[0]

    def candidate_sums(self) -> native.ExactSum:
        """Return `candidate_weights` as exact sums, which partitions can merge."""
        return native.sum_weights(self._view.rows, self._labels, self._n_centers, self._n_threads)

    def candidate_weights(self) -> Float64Array:
        """Return the total weight of the rows nearest each centre, of shape (n_centers,)."""
        return self.candidate_sums().value()
