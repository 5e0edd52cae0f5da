"""A check of a sparse matrix's structure, which SciPy's conversions trust and may crash on."""

from itertools import chain
from typing import Any

import numpy as np

# Diagonals may lie outside the matrix, but SciPy adds their offsets to indices in 32 bits.
_MAX_OFFSET = 1 << 30


def check_structure(matrix: Any, name: str) -> None:
    """Raise if the index arrays of a 2-D matrix do not fit its shape and its values.

    SciPy's `check_format` changes the matrix, covers three formats, and passes some bad `indptr`.
    """
    if not _is_sound(matrix):
        raise ValueError(
            f"The sparse matrix {name} is corrupt: an index is out of range, or its arrays differ "
            "in length. Build it again from valid indices."
        )


def _is_sound(matrix: Any) -> bool:
    n_rows, n_columns = matrix.shape
    match matrix.format:
        case "csr":
            return matrix.data.ndim == 1 and _is_compressed(matrix, n_rows, n_columns)
        case "csc":
            return matrix.data.ndim == 1 and _is_compressed(matrix, n_columns, n_rows)
        case "bsr":
            if matrix.data.ndim != 3 or 0 in matrix.blocksize:
                return False
            n_blocks, rest = np.divmod(matrix.shape, matrix.blocksize)
            return not rest.any() and _is_compressed(matrix, *n_blocks)
        case "coo":
            is_paired = matrix.row.shape == matrix.col.shape == matrix.data.shape
            return is_paired and _are_in(matrix.row, n_rows) and _are_in(matrix.col, n_columns)
        case "dia":
            offsets, limit = matrix.offsets, max(*matrix.shape, _MAX_OFFSET)
            is_paired = offsets.shape == np.unique(offsets).shape == matrix.data.shape[:-1]
            return is_paired and _are_in(offsets, limit, -limit)
        case "lil":
            lengths = list(map(len, matrix.rows))
            columns = np.array(list(chain.from_iterable(matrix.rows)))
            is_paired = len(lengths) == n_rows and lengths == list(map(len, matrix.data))
            return is_paired and _are_in(columns, n_columns)
    keys = np.array(list(matrix.keys())).reshape(-1, 2)
    return _are_in(keys[:, 0], n_rows) and _are_in(keys[:, 1], n_columns)


def _is_compressed(matrix: Any, n_major: int, n_minor: int) -> bool:
    starts = matrix.indptr
    return bool(
        starts.shape == (n_major + 1,)
        and _are_in(starts, min(matrix.indices.size, len(matrix.data)) + 1)
        and starts[0] == 0
        and (starts[:-1] <= starts[1:]).all()
        and _are_in(matrix.indices[: starts[-1]], n_minor)
    )


def _are_in(indices: Any, stop: int, start: int = 0) -> bool:
    """Tell whether this is a vector of integers in range(start, stop)."""
    if indices.ndim != 1 or not indices.size:
        return bool(indices.ndim == 1)
    return indices.dtype.kind in "iu" and start <= int(indices.min()) <= int(indices.max()) < stop
