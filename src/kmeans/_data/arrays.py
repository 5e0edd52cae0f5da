"""The one way in for arrays, series and tensors of any library, whatever their values are."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .deferred import nw
from .tensors import from_dlpack

# The `isbuiltin` of a type that a library such as ml_dtypes has added to NumPy.
_REGISTERED = 2


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return bool(dtype.type.__name__ == "bfloat16")


def is_missing(value: Any) -> bool:
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return True


def computed(values: Any) -> Any:
    """Return a Dask collection in memory, with its masks and column types, or else `values`."""
    return values.compute() if hasattr(type(values), "__dask_graph__") else values


def as_array(values: Any, name: str) -> NDArray[Any]:
    """Return the values in their own type, in place if possible.

    The result is a masked array if the source marks some values as missing. Narrow types that
    NumPy lacks are widened, except for bfloat16.
    """
    array = values if type(values) is np.ndarray else _read(computed(values), name)
    if array.dtype.isbuiltin == _REGISTERED and not is_bfloat16(array.dtype):
        wider = (dtype for dtype in (np.int8, np.float32) if np.can_cast(array.dtype, dtype))
        return array.astype(next(wider, array.dtype))
    return array


def as_labels(labels: Any, name: str) -> NDArray[Any]:
    """Return labels of any type and shape as a plain array, in which masked ones are None."""
    array = as_array(labels, name)
    if array.dtype.kind in "US" and isinstance(labels, list | tuple):
        objects = np.asarray(labels, object)  # NumPy would turn numbers beside text into text.
        array = array if all(isinstance(v, str | bytes) for v in objects.flat) else objects
    if np.ma.is_masked(array) or hasattr(array.dtype, "na_object"):
        return np.where(np.ma.getmaskarray(array), np.array(None), np.asarray(array, object))
    if array.dtype == bool:  # Any byte but 0 is true, but a sort would tell them apart.
        return np.asarray(array.view(np.uint8) != 0)
    return array.astype(np.float32) if is_bfloat16(array.dtype) else array


def _read(values: Any, name: str) -> NDArray[Any]:
    if isinstance(values, list | tuple):
        if not any(map(_is_misread_in_list, set(map(type, values)))):
            return np.asarray(values)
        values = np.ma.stack([_read(item, name) for item in values])
    if isinstance(values, np.ndarray):
        return values if np.ma.is_masked(values) else np.asarray(values)
    if (pyarrow := nw.dependencies.get_pyarrow()) and isinstance(values, pyarrow.Array):
        values = pyarrow.chunked_array([values])  # Narwhals takes only these.
    if nw.dependencies.is_into_series(values):
        return _from_series(nw.from_native(values, series_only=True))
    if nw.dependencies.is_into_dataframe(values) and values.shape[1] == 1:
        return _from_series(nw.from_native(values, eager_only=True)[:, 0])[:, None]
    if nw.dependencies.is_polars_lazyframe(values):
        raise TypeError(f"{name} is a lazy frame. Collect it first.")
    return _from_tensor(values, name) if hasattr(values, "__dlpack__") else np.asarray(values)


def _is_misread_in_list(kind: type) -> bool:
    """Tell whether these are masked arrays, which would lose their masks, or tensors."""
    return hasattr(kind, "__dlpack__") and not (kind is np.ndarray or issubclass(kind, np.generic))


def _from_tensor(values: Any, name: str) -> NDArray[Any]:
    try:
        return from_dlpack(values)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        if hasattr(values, "__array__"):  # Some libraries copy what they cannot share.
            with suppress(RuntimeError, TypeError):
                return np.asarray(values)
        raise TypeError(
            f"{name} cannot be read ({error}). Pass a dense tensor on the CPU."
        ) from None


def _from_series(series: "nw.Series[Any]") -> NDArray[Any]:
    if series.dtype in (nw.Int128, nw.UInt128):  # NumPy has no such type.
        return np.array(series.to_list(), object)
    if not series.null_count():
        return np.asarray(series.to_native())
    # Converted with its gaps, a column may change its type, or have them filled with any value.
    is_null = series.is_null()
    present, mask = np.asarray(series.filter(~is_null).to_native()), np.asarray(is_null, bool)
    array = np.zeros((len(mask), *present.shape[1:]), present.dtype).view(np.ma.MaskedArray)
    array[~mask], array[mask] = present, np.ma.masked
    return array
