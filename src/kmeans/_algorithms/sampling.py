"""Draws of many rows in one pass, by their distance from the centres met so far.

Each row gets a key: a uniform number over its weight times its squared distance. Those of least key
are drawn (priority sampling, Duffield, Lund and Thorup, 2007). A row's number depends only on the
seed and on how many rows with weight come before it, so draws from parts merge into the whole's.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, FloatArray
from .._validation.parameters import RandomSource

# What is made for a block stays in cache.
_BLOCK_ROWS = 1 << 16


class D2SamplerLike(Protocol):
    """`D2Sampler` documents these."""

    def add_centers(self, centers: FloatArray) -> None: ...
    def draw(self, seed: int, count: int) -> NDArray[np.int64]: ...
    def candidate_weights(self) -> native.Costs: ...


def new_seed(random: RandomSource) -> int:
    return int(random.random() * 2**53)


def least(keys: NDArray[np.float64], count: int) -> NDArray[np.int64]:
    """The places of the least keys, ascending. Ties go to the first."""
    if len(keys) <= count:
        return np.arange(len(keys))
    near = np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
    return np.sort(near[keys[near].argsort(kind="stable")[:count]])


class D2Sampler:
    def __init__(self, view: DataView, n_threads: int, weighty_before: int = 0) -> None:
        self._table, self._threads, self._weighty_before = view, n_threads, weighty_before
        self._squared = np.full(view.shape[0], np.inf)
        self._nearest = np.zeros(view.shape[0], np.int32)
        self._n_met = 0

    def _blocks(self) -> Iterator[slice]:
        n = self._table.shape[0]
        return (slice(first, min(first + _BLOCK_ROWS, n)) for first in range(0, n, _BLOCK_ROWS))

    def add_centers(self, centers: FloatArray) -> None:
        for block in self._blocks():
            rows = self._table.slice_rows(block).rows
            squared, nearest = native.nearest_ranked(rows, centers, 1, self._threads)
            nearer = np.flatnonzero(squared[:, 0] < self._squared[block])
            self._squared[block][nearer] = squared[nearer, 0]
            self._nearest[block][nearer] = self._n_met + nearest[nearer, 0]
        self._n_met += len(centers)

    def keyed(self, seed: int, count: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The rows of least key, and their keys."""
        bits = np.random.PCG64(seed)
        bits.advance(self._weighty_before)
        random, weights = np.random.Generator(bits), self._table.weights
        drawn, drawn_keys = np.empty(0, np.int64), np.empty(0)
        for block in self._blocks():
            keys = np.full(block.stop - block.start, np.inf)
            weighty = slice(None) if weights is None else weights[block] > 0
            keys[weighty] = random.random(len(keys[weighty]))
            with np.errstate(all="ignore"):  # a row on a centre gets no finite key
                if weights is not None:
                    keys /= np.abs(weights[block])
                if self._n_met:
                    keys /= self._squared[block]
            hopeful = np.flatnonzero(keys < (drawn_keys.max() if len(drawn) == count else np.inf))
            drawn = np.concatenate([drawn, block.start + hopeful])
            drawn_keys = np.concatenate([drawn_keys, keys[hopeful]])
            kept = least(drawn_keys, count)
            drawn, drawn_keys = drawn[kept], drawn_keys[kept]
        return drawn, drawn_keys

    def draw(self, seed: int, count: int) -> NDArray[np.int64]:
        """Up to `count` rows that have weight and lie on no centre, ascending."""
        return self.keyed(seed, count)[0]

    def candidate_weights(self) -> native.Costs:
        """Its `inertia` is the weight that lies nearest each centre met."""
        ones = np.ones(self._table.shape[0])
        return native.tally_costs(self._table.rows, self._nearest, ones, self._n_met, self._threads)
