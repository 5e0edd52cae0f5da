"""Conversion of array-likes, frames and sparse matrices to numbers that the core can read.

Declared types decide what is a number. Text and dates are refused even if a cast would take them.
"""

import datetime
from numbers import Complex, Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._validation.warn import warn
from .arrays import as_array, computed, is_bfloat16, is_missing
from .deferred import issparse, nw
from .sparse import check_structure

_TEXT = str, bytes, bytearray
_TIMES = datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64


def column_names(X: Any) -> list[Any] | None:
    """Return the column names of a frame in memory, and None for anything else."""
    if type(X) is np.ndarray or not nw.dependencies.is_into_dataframe(X):
        return None
    return list(nw.from_native(X, eager_only=True).columns)


def as_matrix(X: Any, name: str = "X") -> tuple[Any, list[Any] | None]:
    """Return X as a non-empty 2-D ndarray or CSR matrix, and its column names if it is a frame.

    X is not copied if the core can read its dtype and format. Missing values become NaN. The
    indices of a CSR matrix are left for the core to check.
    """
    columns, is_sparse = None, False
    if type(X) not in (np.ndarray, list, tuple):
        columns, X = column_names(X), computed(X)
        X = _from_frame(X, name) if nw.dependencies.is_into_dataframe(X) else X
        is_sparse = issparse(X)
    X = _from_sparse(X, name) if is_sparse else as_numbers(X, name)
    if X.ndim != 2 or 0 in X.shape:
        from sklearn.utils import check_array  # Callers' code may match its wording.

        check_array(np.broadcast_to(0.0, X.shape) if is_sparse else X, ensure_all_finite=False)
        raise ValueError(f"{name} must be a 2D array with rows and columns.")
    return X, columns


def as_numbers(values: Any, name: str) -> NDArray[Any]:
    """Return real numbers of any shape in a dtype that the core reads. Missing ones become NaN."""
    array = as_array(values, name)
    if type(array) is not np.ndarray:
        is_present = ~np.ma.getmaskarray(array)
        filled = np.full(array.shape, np.nan)
        filled[is_present] = as_numbers(np.asarray(array)[is_present], name)
        return filled
    dtype = array.dtype
    if dtype.kind in "fiub" or is_bfloat16(dtype):
        return array.astype(np.float64) if dtype.char == "g" else array
    if dtype.kind != "O":
        _raise_not_numeric(name, dtype.type)
    return _from_objects(array, name)


def _raise_not_numeric(name: str, kind: type) -> NoReturn:
    if issubclass(kind, _TIMES):
        raise ValueError(
            f"{name} holds dates or times. Turn them into numbers (days since a start, say)."
        )
    if issubclass(kind, Complex):
        raise ValueError(f"Complex data not supported: split {name} into real and imaginary parts.")
    found = "text (bytes/strings)" if issubclass(kind, _TEXT) else f"values of type {kind.__name__}"
    raise ValueError(
        f"{name} is not numeric: it holds {found}. Encode categories (with OneHotEncoder, say), "
        "convert what stands for numbers, or leave it out."
    )


def _from_objects(array: NDArray[Any], name: str) -> NDArray[np.float64]:
    kinds = dict.fromkeys(map(type, array.flat))
    for kind in kinds:
        is_complex = issubclass(kind, Complex) and not issubclass(kind, Real)
        if is_complex or issubclass(kind, _TEXT + _TIMES):
            _raise_not_numeric(name, kind)
    try:
        if not all(issubclass(kind, Real) for kind in kinds):
            array = np.where(np.vectorize(is_missing, [bool])(array), np.nan, array)
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"{name} is not numeric ({error}). Convert it to floats, or leave it out."
        ) from None


def _from_sparse(matrix: Any, name: str) -> Any:
    if matrix.ndim != 2:
        return matrix
    if matrix.dtype.kind not in "fiub":
        _raise_not_numeric(name, matrix.dtype.type)
    if matrix.format == "csr" and matrix.dtype.char != "g":
        return matrix
    check_structure(matrix, name)
    if matrix.dtype.char == "g":  # `astype` would sort the caller's indices.
        return matrix.tocsr(copy=True).astype(np.float64)
    return matrix.tocsr()


def _from_frame(frame: Any, name: str) -> Any:
    """Convert a frame whole if its columns are plain numbers, and else one column at a time."""
    is_pandas = nw.dependencies.is_pandas_dataframe(frame)
    if 0 in frame.shape:
        return np.empty(frame.shape)
    if is_pandas and (matrix := _from_pandas(frame, name)) is not None:
        return matrix
    table = nw.from_native(frame, eager_only=True)
    schema = table.schema
    if not is_pandas and all(map(_is_plain, schema.values())):
        return np.asarray(frame)
    matrix = np.empty(table.shape, order="F")
    for j, (column, dtype) in enumerate(zip(table.iter_columns(), schema.values(), strict=True)):
        label = f"Column {column.name!r} of {name}"
        if dtype.is_temporal():
            _raise_not_numeric(label, datetime.date)
        if dtype.is_nested() or dtype == nw.String:
            _raise_not_numeric(label, list if dtype.is_nested() else str)
        matrix[:, j] = as_numbers(column.to_native(), label)
    return matrix


def _is_plain(dtype: "nw.dtypes.DType") -> bool:
    """Tell whether NumPy has this type of number."""
    if dtype.is_integer():
        return dtype not in (nw.Int128, nw.UInt128)
    return dtype.is_float() or dtype == nw.Boolean


def _from_pandas(frame: Any, name: str) -> Any:
    """Return a frame of numbers in scikit-learn's dtype and format, or None for any other frame."""
    dtypes = list(frame.dtypes)
    if not all(dtype.kind in "fiub" for dtype in dtypes):
        return None
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(np.result_type(*dtypes))
    if not any(hasattr(dtype, "fill_value") for dtype in dtypes):
        return frame.to_numpy(np.float64, na_value=np.nan)
    if not all(hasattr(dtype, "fill_value") for dtype in dtypes):
        warn(f"{name} has both sparse and dense columns, so it is made dense.", UserWarning)
        return None
    # A conversion to SciPy takes every value that is not stored for 0, whatever the fill value.
    for j, dtype in enumerate(dtypes):
        if is_missing(dtype.fill_value) and frame.iloc[:, j].hasnans:
            raise ValueError(
                f"Column {frame.columns[j]!r} of {name} is sparse, and has missing values (NaN). "
                "If they stand for zeros, call fillna(0) first."
            )
    is_zero = all(not is_missing(dtype.fill_value) and dtype.fill_value == 0 for dtype in dtypes)
    return frame.sparse.to_coo() if is_zero else None
