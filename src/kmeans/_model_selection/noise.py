"""Uniform reference data, which has no clusters."""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from .._data.view import Float64Array, FloatArray
from .._validation.parameters import RandomSource


def classical_mds(squared: FloatArray) -> Float64Array:
    """Return points of shape (n, n_axes) with about these squared distances, of shape (n, n)."""
    centered = squared + squared.T
    centered -= centered.mean(axis=0)
    centered -= centered.mean(axis=1)[:, None]
    values, axes = np.linalg.eigh(centered / -4)
    # Non-Euclidean distances give negative eigenvalues, and spurious positive ones of like size.
    is_kept = values >= min(max(1e-9 * values[-1], -2 * values[0]), values[-1])
    return np.asarray(axes[:, is_kept] * np.sqrt(values[is_kept]))


class UniformBox:
    """The bounding box of some dense rows, along their principal axes or their features."""

    def __init__(self, matrix: Any, *, use_pca: bool) -> None:
        rows = matrix.astype(np.float64)
        self._origin, self._axes = rows.mean(axis=0), None
        rows -= self._origin
        if use_pca:
            is_tall = len(rows) >= max(2, rows.shape[1])
            with np.errstate(all="ignore"):  # Equal rows have no shares of variance.
                pca = PCA(svd_solver="covariance_eigh" if is_tall else "full").fit(rows)
            # The order of the axes decides what a seed draws, so it must not change.
            self._axes = pca.components_[::-1] if is_tall else pca.components_
            rows = rows @ self._axes.T
        self._low, self._high, self._shape = rows.min(axis=0), rows.max(axis=0), rows.shape

    def draw(self, rng: RandomSource) -> Float64Array:
        """Draw uniform rows in the box, of the shape of the original matrix."""
        rows = self._low + (self._high - self._low) * rng.random(self._shape)
        return np.asarray(self._origin + (rows if self._axes is None else rows @ self._axes))
