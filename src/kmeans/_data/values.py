"""Checks that values are finite, and that their squared distances fit in float64."""

import math
from typing import Any

import numpy as np

from kmeans_core import native

from .deferred import issparse

# The squares of smaller differences underflow.
MIN_SPREAD = 1 / native.MAX_VALUE

OVERFLOW_MESSAGE = "Weighted squared distances overflow. Please rescale X or sample_weight."

# A block of this many values takes 8 MB as float64, so a check never copies all of X.
_BLOCK_VALUES = 1 << 20


def check_values(
    matrix: Any, name: str, columns: list[Any] | None = None, row_offset: int = 0
) -> None:
    """Raise for the first value that is not finite, or too large.

    The message adds `row_offset` to the row's number, for a matrix that is part of a larger one.
    """
    is_sparse = issparse(matrix)
    step = max(1, _BLOCK_VALUES // (1 if is_sparse else matrix.shape[1]))
    for start in range(0, matrix.shape[0], step):
        block = matrix[start : start + step]
        values = (block.data if is_sparse else block).astype(np.float64).ravel()
        if (is_valid := np.abs(values) <= native.MAX_VALUE).all():
            continue
        index = int(is_valid.argmin())
        row, column = divmod(index, matrix.shape[1])
        if is_sparse:
            row, column = block.indptr.searchsorted(index, "right") - 1, int(block.indices[index])
        label = columns[column] if columns else column
        place = f"at row {row_offset + start + row}, column {label!r}"
        raise ValueError(f"Input {name} contains {_problem(values[index], place)}") from None


def _problem(value: float, place: str) -> str:
    if math.isnan(value):
        advice = "Drop such rows, or fill the gaps first (with SimpleImputer, say)."
        return f"NaN (a missing value) {place}. {advice}"
    if math.isinf(value):
        return f"infinity {place}. Drop such rows, or replace the values."
    limit = f"squared distances overflow beyond {native.MAX_VALUE:g}"
    return f"{value:g} {place}, and {limit}. Please rescale the data."


def check_range(shape: tuple[int, int], spread: float, max_weight: float) -> None:
    """Raise if the inertia of rows with this spread and weight would overflow or underflow."""
    n_samples, n_features = shape
    if math.isinf(max_weight * n_samples * max(1.0, 4 * n_features * spread * spread)):
        raise ValueError(OVERFLOW_MESSAGE)
    check_spread(spread, "X")
    if spread > 0 and max_weight * spread * spread < MIN_SPREAD**2:
        raise ValueError("Weighted squared distances underflow. Please rescale X or sample_weight.")


def check_spread(spread: float, name: str) -> None:
    """Raise if values that differ by at most `spread` have squared distances that underflow."""
    if 0 < spread < MIN_SPREAD:
        raise ValueError(
            f"The values of {name} differ by about {spread:.0e} at most, so squared distances "
            f"underflow (the limit is {MIN_SPREAD:g}). Please rescale the data."
        )
