"""Where rows and centres fall on the page."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._analysis.sample import sample_rows
from .._data.view import DataView, as_data_view
from .._validation.parameters import RandomSource

Doubles = NDArray[np.float64]

ROWS_FOR_AXES = 10_000
BLOCK_VALUES = 1 << 22

# Of the subspace iteration. It is exact up to this many features, and good for a picture beyond.
SUBSPACE_SIZE, SUBSPACE_PASSES = 20, 8


def read_rows(X: Any, sample_weight: Any = None) -> DataView:
    """A series or a flat array is one feature."""
    if nw.dependencies.is_into_series(X):
        series = nw.from_native(X, series_only=True)
        X = series.to_frame().to_native() if series.name else series.to_numpy()
    if not (sp.issparse(X) or nw.dependencies.is_into_dataframe(X)) and np.ndim(X) == 1:
        X = np.reshape(X, (-1, 1))
    return as_data_view(X, sample_weight)


def group_means(view: DataView, codes: NDArray[np.intp]) -> Doubles:
    """In blocks of rows, so that X is never widened whole. It refuses what is not finite."""
    n_rows, n_features = view.matrix.shape
    sizes = np.bincount(codes)
    members = sp.csc_array((1 / sizes[codes], codes, np.arange(n_rows + 1)))
    step = n_rows if view.is_sparse else max(1, BLOCK_VALUES // n_features)
    means = np.zeros((len(sizes), n_features))
    for first in range(0, n_rows, step):
        block = members[:, first : first + step] @ view.matrix[first : first + step].astype(float)
        block = block.toarray() if view.is_sparse else block
        if not (is_finite := np.isfinite(block).all(axis=0)).all():
            raise ValueError(
                f"Input X contains NaN or infinity in column {_names(view)[is_finite.argmin()]!r}."
                " Drop such rows, or replace the values."
            )
        means += block
    return means


def _names(view: DataView) -> list[str]:
    return [str(name) for name in view.columns or (f"x{j}" for j in range(view.matrix.shape[1]))]


@dataclass(frozen=True, slots=True)
class View:
    """The features themselves, or beyond two of them the first two principal components."""

    axis_names: list[str]
    origin: Doubles
    directions: Doubles  # of shape (n_features, 1 or 2)

    def place(self, rows: Any) -> Doubles:
        if sp.issparse(rows):
            return np.asarray(rows @ self.directions - self.origin @ self.directions)
        return np.asarray((rows - self.origin) @ self.directions, np.float64)


def view_of(view: DataView, counts: NDArray[np.bool_], random: RandomSource) -> View:
    """Only the rows that count choose the projection, so that outliers cannot turn it."""
    n_features = view.matrix.shape[1]
    if n_features <= 2:
        return View(_names(view), np.zeros(n_features), np.eye(n_features))
    indices = np.flatnonzero(counts) if counts.any() else np.arange(len(counts))
    indices = indices[sample_rows(np.zeros_like(indices), ROWS_FOR_AXES, random)]
    rows = view.matrix[indices].astype(np.float64)
    origin = np.asarray(rows.mean(axis=0)).ravel()
    if view.is_sparse:  # centring would fill it in, so the products subtract the mean
        used = np.union1d(rows.indices, [0, 1])  # of hashed features, very few
        rows, shift = rows[:, used], origin[used]
        total = rows.data @ rows.data - len(indices) * (shift @ shift)
    else:
        rows -= origin
        used, shift, total = np.arange(n_features), np.zeros(n_features), np.vdot(rows, rows)

    basis = random.random((len(used), min(len(used), SUBSPACE_SIZE))) - 0.5
    for _ in range(SUBSPACE_PASSES):
        basis = np.linalg.qr(rows.T @ (rows @ basis - shift @ basis))[0]
    scores = rows @ basis - shift @ basis
    squares, rotation = np.linalg.eigh(scores.T @ scores)
    directions = np.zeros((n_features, 2))
    directions[used] = basis @ rotation[:, [-1, -2]]
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])  # never mirrored
    shares = squares[[-1, -2]].clip(0) / total if total > 0 else np.zeros(2)
    names = [f"principal component {j + 1} ({s:.1%} of variance)" for j, s in enumerate(shares)]
    return View(names, origin, directions)
