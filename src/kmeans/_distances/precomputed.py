"""Checks on a matrix of distances that the caller computed."""

import numpy as np

from kmeans_core import native

from .._data.values import check_values
from .._data.view import DataView, as_data_view

# A distance such as 1 minus a cosine may miss 0 by this much, which is about 100 ulps of float32.
ROUNDING = 1e-5

_GAPS_MESSAGE = (
    "Sparse precomputed distances must be complete, and row {} of X has gaps that would count as "
    "0. Pass every distance, as a dense matrix, rather than a graph of neighbours."
)


def _tolerance(view: DataView, highest: float) -> float:
    """Return how far rounding may leave a distance from 0, even if all are far below 1."""
    # Floats of 16 bits get two ulps of the coarser kind, bfloat16.
    at_one = 2**-6 if view.dtype.itemsize == 2 and view.dtype.kind not in "iu" else ROUNDING
    return max(ROUNDING * highest, min(at_one, highest / 10))


def _dense(view: DataView) -> DataView:
    return as_data_view(view.matrix.toarray(), view.weights)


def as_distances(view: DataView) -> DataView:
    """Check the distances from some rows to others, and return them as a dense matrix."""
    if view.is_sparse:
        # A sparse matrix leaves out the few true zeros, whereas a graph leaves out most entries.
        is_gappy = np.diff(view.matrix.indptr) < view.shape[1] // 2
        if is_gappy.any():
            raise ValueError(_GAPS_MESSAGE.format(is_gappy.argmax()))
        view = _dense(view)
    lowest, highest = float(view.matrix.min()), float(view.matrix.max())
    if not (lowest >= -_tolerance(view, highest) and highest <= native.MAX_VALUE):
        check_values(view.matrix, "X", view.columns)
        row, column = np.unravel_index(view.matrix.argmin(), view.matrix.shape)
        raise ValueError(
            f"Negative values in data passed as precomputed distances: {lowest:g} at row {row}, "
            f"column {column}."
        )
    return view


def as_pairwise_distances(view: DataView) -> DataView:
    """Do the same for the distances among one set of rows."""
    if view.is_sparse and view.shape[0] == view.shape[1]:
        _check_gaps_are_zeros(view)
        view = _dense(view)
    view = as_distances(view)
    if view.shape[0] != view.shape[1]:
        raise ValueError(
            f"Precomputed distances must be a square matrix. X has shape {view.shape}."
        )
    diagonal = view.matrix.diagonal()
    if diagonal.any() and float(diagonal.max()) > _tolerance(view, float(view.matrix.max())):
        raise ValueError(
            "The precomputed distance matrix contains non-zero elements on the diagonal, the "
            f"greatest at row {diagonal.argmax()}. Are they similarities? Distances are needed."
        )
    return view


def _check_gaps_are_zeros(view: DataView) -> None:
    """Raise unless the rows that a gap joins are copies, with the same distances to all others."""
    matrix, n = view.matrix, view.shape[0]
    check_values(matrix, "X", view.columns)
    highest = float(matrix.max())
    for row in np.flatnonzero(np.diff(matrix.indptr) - (matrix.diagonal() != 0) < n - 1):
        stored = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
        gaps = np.setdiff1d(np.arange(n), np.append(stored, row))
        # The first and the last gap stand for all, which keeps the time quadratic.
        distances = matrix[[row, gaps[0], gaps[-1]]].toarray().astype(np.float64)
        if np.ptp(distances, axis=0).max() > _tolerance(view, highest):
            raise ValueError(_GAPS_MESSAGE.format(row))
