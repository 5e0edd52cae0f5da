"""`DataView`, the form in which the algorithms receive X and its weights."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .arrays import is_bfloat16
from .convert import as_matrix
from .deferred import issparse, sp
from .sparse import check_structure
from .values import OVERFLOW_MESSAGE, check_values
from .weights import as_weights

FloatArray = NDArray[np.floating[Any]]
Float64Array = NDArray[np.float64]


def center_dtype_for(dtype: np.dtype[Any]) -> type[np.floating[Any]]:
    """Return the dtype of centres: float32 for floats of up to 32 bits, and else float64."""
    return np.float32 if dtype.char in "ef" or is_bfloat16(dtype) else np.float64


class DataInfo(Protocol):
    """The properties that local and distributed data share. `DataView` documents them."""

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
    """The rows of X, or some of them, with their weights. It reads X in place where it can.

    `weights` has one entry for each row of the view, and is None if they are all 1. `scales` has
    one for each row of `matrix`.
    """

    matrix: Any  # An ndarray, or a CSR matrix with sorted indices.
    weights: Float64Array | None
    rows: native.Rows  # The same view, for the core.
    columns: list[Any] | None  # The column names, if X is a frame.
    row_indices: NDArray[np.int64] | None = None  # The rows of `matrix` in the view, if not all.
    scales: Float64Array | None = None  # Each row of `matrix` is read multiplied by its scale.

    @property
    def shape(self) -> tuple[int, int]:
        n_stored, n_features = self.matrix.shape
        return n_stored if self.row_indices is None else len(self.row_indices), n_features

    @property
    def dtype(self) -> np.dtype[Any]:
        return cast("np.dtype[Any]", self.matrix.dtype)

    @property
    def is_sparse(self) -> bool:
        return issparse(self.matrix)

    @property
    def center_dtype(self) -> type[np.floating[Any]]:
        return center_dtype_for(self.matrix.dtype)

    @property
    def n_positive_weight(self) -> int:
        """The number of rows with positive weight. No draw or decision may count the others."""
        return self.shape[0] if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def weights_or_ones(self) -> Float64Array:
        return np.ones(self.shape[0]) if self.weights is None else self.weights

    def stored_rows(self, indices: NDArray[np.int64]) -> NDArray[np.int64]:
        """Translate indices of the view's rows to indices of `matrix`."""
        return indices if self.row_indices is None else self.row_indices[indices]

    def take(self, indices: NDArray[np.int64]) -> FloatArray:
        """Copy rows as centres: dense, scaled, and of shape (len(indices), n_features)."""
        stored = self.stored_rows(indices)
        rows = self.matrix[stored].toarray() if self.is_sparse else self.matrix[stored]
        if self.scales is not None:
            rows = rows * self.scales[stored, None]
        return np.asarray(rows, self.center_dtype)

    def select(self, indices: NDArray[np.int64], weights: Float64Array | None) -> "DataView":
        """Return a view of some rows, with new weights of shape (len(indices),)."""
        row_indices = np.ascontiguousarray(self.stored_rows(indices))
        rows = self.rows.view(row_indices, weights, None)
        return replace(self, weights=weights, row_indices=row_indices, rows=rows)

    def subset(self, indices: NDArray[np.int64]) -> "DataView":
        """Return a view of some rows, which keep their weights."""
        return self.select(indices, None if self.weights is None else self.weights[indices])

    def slice_rows(self, rows: slice) -> "DataView":
        """Return a view of consecutive rows, without weights."""
        if self.is_sparse or self.row_indices is not None or self.scales is not None:
            return self.select(np.arange(rows.start, rows.stop), None)
        matrix = self.matrix[rows]
        return DataView(matrix, None, native.Rows(matrix), self.columns)

    def drop_zero_weights(self) -> "DataView":
        """Return a view of the rows that have positive weight."""
        if self.weights is None or self.weights.all():
            return self
        return self.subset(np.flatnonzero(self.weights))

    def with_weights(self, weights: Float64Array | None) -> "DataView":
        return replace(self, weights=weights, rows=self.rows.view(None, weights, None))

    def normalized(self, n_threads: int) -> "DataView":
        """Return a view of all the rows, each scaled to length 1 unless it is all zeros."""
        try:
            scales = native.unit_scales(self.rows, n_threads)
        except native.NotFiniteError:
            raise_for_bad_values(self)
        return replace(self, scales=scales, rows=self.rows.view(None, self.weights, scales))


def result_dtype(view: DataView, centers: FloatArray) -> type[np.floating[Any]]:
    """Return float32 if both the rows and the centres are that narrow, and else float64."""
    return view.center_dtype if centers.dtype == np.float32 else np.float64


def as_data_view(X: Any, sample_weight: Any = None, name: str = "X") -> DataView:
    """Check the shape and dtype of X and its weights, and return a view of them.

    The values of X are not read here, which saves a pass. The core detects bad ones as it works,
    and `raise_for_bad_values` then names them.
    """
    matrix, columns = as_matrix(X, name)
    weights = as_weights(sample_weight, matrix.shape[0])
    try:
        rows = native.Rows(matrix, weights)
    except (native.UnsortedIndicesError, native.UnsupportedArrayError):
        check_structure(matrix, name)
        values = matrix.data.astype(matrix.dtype.newbyteorder("="))
        matrix = sp.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
        matrix.sum_duplicates()
        rows = native.Rows(matrix, weights)
    return DataView(matrix, weights, rows, columns)


def raise_for_bad_values(view: DataView, row_offset: int = 0) -> NoReturn:
    """Raise a ValueError that names the cause of a NotFiniteError from the core."""
    check_values(view.matrix, "X", view.columns, row_offset)
    raise ValueError(OVERFLOW_MESSAGE)


def as_centers(centers: Any, name: str, dtype: type[np.floating[Any]] | None = None) -> FloatArray:
    """Return a checked, dense copy of shape (n_clusters, n_features).

    The default `dtype` is `center_dtype_for` that of `centers`.
    """
    try:
        view = as_data_view(centers, name=name)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of centres, one to a row: {error}") from None
    array = view.matrix.toarray() if view.is_sparse else view.matrix
    array, dtype = array.astype(view.center_dtype, copy=False), dtype or view.center_dtype
    largest = float(np.maximum(array.max(), -array.min()))  # `abs` would make a copy.
    if not largest <= min(native.MAX_VALUE, float(np.finfo(dtype).max)):
        check_values(array, name, view.columns)
        raise ValueError(f"{name} has values too large for float32, which X is.")
    return np.array(array, dtype, order="C")
