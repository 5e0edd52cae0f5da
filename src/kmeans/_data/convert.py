"""Conversion of array-likes, frames and sparse matrices to a matrix that the core can read."""

from typing import Any, NoReturn

import narwhals as nw
import numpy as np
import scipy.sparse as sp

from .._validation.warn import warn


def raise_for_bad_array(array: Any, name: str, **options: Any) -> NoReturn:
    """Raise the error of scikit-learn's `check_array`, whose wording callers' code may match."""
    from sklearn.utils import check_array

    check_array(array, input_name=name, **options)
    raise ValueError(f"{name} must be an array of real numbers.")


def as_matrix(X: Any) -> tuple[Any, list[Any] | None]:
    """Return X as a non-empty 2-D ndarray or CSR matrix, and its column names if it is a frame.

    X is not copied if the core can read its dtype and format. Masked values become NaN.
    """
    columns = None
    if type(X) is not np.ndarray:
        if nw.dependencies.is_into_dataframe(X):
            columns = _numeric_columns(nw.from_native(X, eager_only=True))
            X = _from_pandas(X) if columns and nw.dependencies.is_pandas_dataframe(X) else X
        elif isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        X = X.tocsr() if sp.issparse(X) else np.asarray(X)
    kind = X.dtype.kind
    if kind in "mM":
        raise ValueError("X holds dates or times. Turn them into numbers first.")
    if X.ndim != 2 or 0 in X.shape or kind not in "fiubO":
        raise_for_bad_array(X, "X", accept_sparse=True, ensure_all_finite=False)
    # The core reads every real dtype except objects and long doubles.
    return X.astype(np.float64) if X.dtype.char in "Og" else X, columns


def _numeric_columns(frame: nw.DataFrame[Any]) -> list[Any]:
    """Return the column names, or raise for the first column that does not convert to numbers."""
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
    return frame.columns


def _from_pandas(frame: Any) -> Any:
    """Convert a frame to the dtype and format that scikit-learn would give it."""
    dtypes = list(frame.dtypes)
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(np.result_type(*dtypes))
    is_sparse = [hasattr(dtype, "fill_value") for dtype in dtypes]
    if all(is_sparse):
        return frame.sparse.to_coo()
    if any(is_sparse):
        warn("X has both sparse and dense columns, so it is made dense.", UserWarning)
    is_nullable = any(hasattr(dtype, "numpy_dtype") for dtype in dtypes)
    return frame.astype(np.float64) if is_nullable else frame
