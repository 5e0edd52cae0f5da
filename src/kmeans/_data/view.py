"""Checks of X, weights and centres."""

import math
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array

from kmeans_core import native

from .weights import as_weights

FloatArray = NDArray[np.floating[Any]]

# The squares of smaller differences underflow.
MIN_SPREAD = 1 / native.MAX_VALUE


class DataInfo(Protocol):
    """What is known of the rows, wherever they are. `DataView` documents these."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def n_positive_weight(self) -> int: ...
    @property
    def center_dtype(self) -> type[np.floating[Any]]: ...
    @property
    def columns(self) -> list[Any] | None: ...


@dataclass(slots=True)
class DataView:
    """X in a form that the core reads: the caller's own memory wherever its type allows."""

    matrix: Any  # an ndarray, or CSR with sorted columns
    weights: NDArray[np.float64] | None
    rows: native.Rows
    columns: list[Any] | None
    row_indices: NDArray[np.int64] | None = None  # the rows of `matrix` that it shows, if not all
    scales: NDArray[np.float64] | None = None  # what each row of `matrix` is multiplied by

    @property
    def shape(self) -> tuple[int, int]:
        n, d = self.matrix.shape
        return n if self.row_indices is None else len(self.row_indices), d

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.matrix, np.ndarray)

    @property
    def center_dtype(self) -> type[np.floating[Any]]:
        return np.float32 if self.matrix.dtype.char in "ef" else np.float64

    @property
    def n_positive_weight(self) -> int:
        """The rows that have weight. No draw or decision may count the others."""
        return self.shape[0] if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def weights_or_ones(self) -> NDArray[np.float64]:
        return np.ones(self.shape[0]) if self.weights is None else self.weights

    def stored_rows(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        return indices if self.row_indices is None else self.row_indices[indices]

    def take(self, indices: NDArray[np.int64]) -> FloatArray:
        """Rows as centres."""
        stored = self.stored_rows(indices)
        chosen = self.matrix[stored]
        chosen = chosen.toarray() if self.is_sparse else chosen
        if self.scales is not None:
            chosen = chosen * self.scales[stored, None]
        return np.asarray(chosen, self.center_dtype)

    def select(self, indices: NDArray[np.int64], weights: NDArray[np.float64] | None) -> "DataView":
        """A view of some rows, with these weights. No value is copied."""
        row_indices = np.ascontiguousarray(self.stored_rows(indices))
        return replace(
            self,
            weights=weights,
            row_indices=row_indices,
            rows=self.rows.view(row_indices, weights, None),
        )

    def subset(self, indices: NDArray[np.int64]) -> "DataView":
        """The same, with the weights that they have."""
        return self.select(indices, None if self.weights is None else self.weights[indices])

    def slice_rows(self, rows: slice) -> "DataView":
        """A view of consecutive rows, without weights."""
        if self.is_sparse or self.row_indices is not None or self.scales is not None:
            return self.select(np.arange(rows.start, rows.stop), None)
        matrix = self.matrix[rows]
        return DataView(matrix, None, native.Rows(matrix), self.columns)

    def weighty(self) -> "DataView":
        if self.weights is None or self.weights.all():
            return self
        return self.subset(np.flatnonzero(self.weights))

    def with_weights(self, weights: NDArray[np.float64] | None) -> "DataView":
        return replace(self, weights=weights, rows=self.rows.view(None, weights, None))

    def normalized(self, n_threads: int) -> "DataView":
        """A view of all the rows, each of length 1 unless it is all zeros."""
        try:
            scales = native.unit_scales(self.rows, n_threads)
        except native.NotFiniteError:
            raise_for_bad_values(self)
        return replace(self, scales=scales, rows=self.rows.view(None, self.weights, scales))


def _core_reads(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fiub" and dtype.char != "g"


def _check_frame(frame: nw.DataFrame[Any]) -> None:
    for name, dtype in frame.schema.items():
        if dtype.is_numeric() or dtype == nw.Boolean:
            continue
        if dtype.is_temporal():
            raise ValueError(
                f"Column {name!r} of X holds dates or times. Turn them into numbers (days since a "
                "start, say), or drop the column."
            )
        try:
            frame.get_column(name).to_numpy().astype(np.float64).reshape(len(frame))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} of X is not numeric ({error}). Encode it (with OneHotEncoder, "
                "say), or drop it."
            ) from None


def _converted(X: Any) -> Any:
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif isinstance(X, np.matrix):
        X = np.asarray(X)
    matrix = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")
    if matrix.dtype.kind in "mM":
        raise ValueError("X holds dates or times. Turn them into numbers first.")
    return matrix if _core_reads(matrix.dtype) else matrix.astype(np.float64)


def as_data_view(X: Any, sample_weight: Any = None) -> DataView:
    """Values are not inspected: the core notices bad ones, and `raise_for_bad_values` names them."""
    matrix, columns = X, None
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and _core_reads(X.dtype)):
        if nw.dependencies.is_into_dataframe(X):
            frame = nw.from_native(X, eager_only=True)
            _check_frame(frame)
            columns = frame.columns
        matrix = _converted(X)
    weights = as_weights(sample_weight, matrix.shape[0])
    try:
        rows = native.Rows(matrix, weights)
    except (native.UnsortedIndicesError, native.UnsupportedArrayError):
        matrix = sp.csr_array(matrix, copy=True)
        matrix.sum_duplicates()
        rows = native.Rows(matrix, weights)
    return DataView(matrix, weights, rows, columns)


def _first_beyond(matrix: Any, limit: float) -> tuple[int, int, float] | None:
    """The row, column and value of the first entry that is NaN or larger than the limit."""
    step = max(1, (1 << 20) // (1 if sp.issparse(matrix) else matrix.shape[1]))
    for first in range(0, matrix.shape[0], step):
        block = matrix[first : first + step]
        values = (block.data if sp.issparse(block) else block).astype(np.float64).ravel()
        found = np.flatnonzero(~(np.abs(values) <= limit))
        if not found.size:
            continue
        at = int(found[0])
        if sp.issparse(block):
            row, column = np.searchsorted(block.indptr, at, "right") - 1, block.indices[at]
        else:
            row, column = divmod(at, matrix.shape[1])
        return first + int(row), int(column), float(values[at])
    return None


def check_values(
    matrix: Any, name: str, columns: list[Any] | None = None, rows_before: int = 0
) -> None:
    """Raise for the first value that is not finite, or too large."""
    found = _first_beyond(matrix, native.MAX_VALUE)
    if found is None:
        return
    row, column, value = found
    place = f"at row {rows_before + row}, column {columns[column] if columns else column!r}"
    if np.isnan(value):
        problem = (
            f"NaN (a missing value) {place}. Drop such rows, or fill the gaps first (with "
            "SimpleImputer, say)."
        )
    elif np.isinf(value):
        problem = f"infinity {place}. Drop such rows, or replace the values."
    else:
        problem = (
            f"{value:g} {place}, and squared distances overflow beyond {native.MAX_VALUE:g}. "
            "Please rescale the data."
        )
    raise ValueError(f"Input {name} contains {problem}") from None


_OVERFLOW = "Weighted squared distances overflow. Please rescale X or sample_weight."


def raise_for_bad_values(view: DataView, rows_before: int = 0) -> NoReturn:
    """Name the cause of a NotFiniteError from the core."""
    check_values(view.matrix, "X", view.columns, rows_before)
    raise ValueError(_OVERFLOW)


def check_range(shape: tuple[int, int], spread: float, heaviest: float) -> None:
    """That the inertia of rows with this spread and greatest weight can be held."""
    n, d = shape
    if math.isinf(heaviest * n * max(1.0, 4 * d * spread * spread)):
        raise ValueError(_OVERFLOW)
    check_spread(spread, "X")
    if spread > 0 and heaviest * spread * spread < MIN_SPREAD**2:
        raise ValueError("Weighted squared distances underflow. Please rescale X or sample_weight.")


def check_spread(spread: float, name: str) -> None:
    if 0 < spread < MIN_SPREAD:
        raise ValueError(
            f"The values of {name} differ by about {spread:.0e} at most, so squared distances "
            f"underflow (the limit is {MIN_SPREAD:g}). Please rescale the data."
        )


def as_centers(centers: Any, name: str, dtype: type[np.floating[Any]] | None = None) -> FloatArray:
    """A checked copy. Without a `dtype`, narrow floats give float32 and all else float64."""
    array = centers
    if not (
        type(array) is np.ndarray and array.ndim == 2 and array.size and array.dtype.kind == "f"
    ):
        try:
            view = as_data_view(centers)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be an array of centres, one to a row: {error}") from None
        array = view.matrix.toarray() if view.is_sparse else view.matrix
    dtype = dtype or (np.float32 if array.dtype.char in "ef" else np.float64)
    if not float(np.abs(array).max()) <= min(native.MAX_VALUE, float(np.finfo(dtype).max)):
        check_values(array, name)
        raise ValueError(f"{name} has values too large for float32, which X is.")
    return np.array(array, dtype, order="C")
