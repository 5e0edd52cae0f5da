"""Rows without clusters, to compare with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._validation.parameters import RandomSource

REFERENCES = ("pca", "uniform")


def embedding(squared: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    """Points along their principal axes with about these squared distances (classical scaling)."""
    centred = squared + squared.T
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1)[:, None]
    spreads, axes = np.linalg.eigh(centred / -4)
    # Distances that no points have give negative spreads, and false positive ones to match.
    is_real = spreads >= min(max(1e-9 * spreads[-1], -2 * spreads[0]), spreads[-1])
    points: NDArray[np.float64] = axes[:, is_real] * np.sqrt(spreads[is_real])
    return points


class Box:
    """The least box around some rows, along their features or their principal axes."""

    def __init__(self, matrix: Any, reference: str) -> None:
        rows = matrix.astype(np.float64)
        self._origin = rows.mean(axis=0)
        rows -= self._origin
        self._axes = None
        if reference == "pca":
            self._axes = (
                np.linalg.svd(rows, full_matrices=False)[2]
                if len(rows) < rows.shape[1]
                else np.linalg.eigh(rows.T @ rows)[1].T
            )
            self._axes *= np.sign(
                self._axes[np.arange(len(self._axes)), np.abs(self._axes).argmax(axis=1)]
            )[:, None]
            rows = rows @ self._axes.T
        self._low, self._high = rows.min(axis=0), rows.max(axis=0)

    def draw(self, n_rows: int, random: RandomSource) -> NDArray[np.float64]:
        rows = self._low + (self._high - self._low) * random.random((n_rows, len(self._low)))
        noise: NDArray[np.float64] = self._origin + (
            rows if self._axes is None else rows @ self._axes
        )
        return noise
