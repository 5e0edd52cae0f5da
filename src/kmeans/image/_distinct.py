"""The distinct colours or blocks of an image, which are often a small share of all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Items of up to this many bytes, such as 8-bit RGB, can index a table of all possible items.
_MAX_TABLE_BYTES = 3


class UniqueItems:
    """The distinct `items` along the first axis of an array, and their `counts`."""

    def __init__(self, items: NDArray[Any]) -> None:
        items = np.ascontiguousarray(items)
        n_bytes = items[0].nbytes
        # Each item has a key, and `_distinct_keys` lists those that occur.
        if n_bytes <= _MAX_TABLE_BYTES:
            self._keys = _words(items)[:, 0]
            self._distinct_keys, self.counts = np.unique(self._keys, return_counts=True)
            raw = self._distinct_keys.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :n_bytes]
            self.items = raw.copy().view(items.dtype).reshape(-1, *items.shape[1:])
        else:
            self._keys = _ranks(_words(items))
            self.counts = np.bincount(self._keys)
            self._distinct_keys = np.arange(len(self.counts))
            examples = np.empty_like(self._distinct_keys)
            examples[self._keys] = np.arange(len(items))
            self.items = items[examples]

    def expand(self, values: NDArray[Any]) -> NDArray[Any]:
        """Expand values of shape (n_distinct,) to one for each item of the array."""
        lookup = np.empty(int(self._distinct_keys[-1]) + 1, values.dtype)
        lookup[self._distinct_keys] = values
        return np.asarray(lookup[self._keys])


def _words(items: NDArray[Any]) -> NDArray[Any]:
    """Return each item's bytes as 32-bit words, zero-padded, of shape (n_items, n_words)."""
    n_bytes = items[0].nbytes
    n_words = -(-n_bytes // 4)
    n_spare = 4 * n_words - n_bytes
    # To read past each item's end and mask the excess is much faster than to copy short rows.
    raw = np.concatenate([items.reshape(-1).view(np.uint8), np.zeros(n_spare, np.uint8)])
    masks = np.full(n_words, 0xFFFFFFFF, np.uint32)
    masks[-1] >>= 8 * n_spare
    overlapping: NDArray[np.uint32] = np.ndarray((len(items), n_words), "<u4", raw, 0, (n_bytes, 4))
    return overlapping & masks


def _ranks(words: NDArray[Any]) -> NDArray[Any]:
    """Number the distinct rows a column at a time: NumPy sorts integers far faster than rows."""
    ranks = np.zeros(len(words), np.int64)
    for column in words.T:
        found, ranks = np.unique(ranks.astype(np.int64) << 32 | column, return_inverse=True)
        if len(found) == len(words):
            break
    return ranks
