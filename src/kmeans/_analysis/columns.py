"""The columns of any table as NumPy arrays, with the missing values taken out."""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .grouping import is_missing

FrameMaker = Callable[[dict[Any, NDArray[Any]]], Any]


class Column(NamedTuple):
    name: Any
    is_present: NDArray[np.bool_]
    values: NDArray[Any]  # of the rows where it is present


@dataclass(frozen=True, slots=True)
class Columns:
    n_rows: int
    each: Iterator[Column]  # one at a time, so that the table is never copied whole
    make_frame: FrameMaker  # of the table's own kind


def read_columns(view: Any) -> Columns:
    if sp.issparse(view):
        raise TypeError("table is sparse. Pass the columns of interest as a dense array or frame.")
    native = nw.from_native(view, allow_series=True, pass_through=True)
    if isinstance(native, nw.LazyFrame):
        raise TypeError("table is a lazy frame. Collect it first.")
    if isinstance(native, nw.Series):
        native = native.alias(native.name or "x0").to_frame()
    if isinstance(native, nw.DataFrame):
        shape = native.shape
        each: Iterator[Column] = map(_from_series, native.iter_columns())
        make_frame: FrameMaker = partial(_native_frame, native.implementation)
    else:
        array = _as_array(view)
        shape = array.shape
        names = array.dtype.names
        each = (
            (_from_array(name, array[name][:, 0]) for name in names)
            if names
            else (_from_array(f"x{j}", values) for j, values in enumerate(array.T))
        )
        make_frame = _structured_array
    if 0 in shape:
        raise ValueError(f"table is empty: its shape is {shape}.")
    return Columns(shape[0], each, make_frame)


def _as_array(view: Any) -> NDArray[Any]:
    array = view if isinstance(view, np.ma.MaskedArray) else np.asarray(view)
    if array.dtype.kind == "U" and not isinstance(view, np.ndarray):
        array = np.asarray(view, object)  # or the numbers beside text would become text
    if array.ndim not in (1, 2):
        raise ValueError(
            f"table must be a frame or an array of rows. Got {type(view).__name__} with "
            f"{array.ndim} dimensions instead."
        )
    return array[:, None] if array.ndim == 1 else array


def _from_series(series: nw.Series[Any]) -> Column:
    if series.dtype.is_nested():
        return _from_array(series.name, np.fromiter(series.to_list(), object))
    if isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone:
        series = series.dt.replace_time_zone(None)
    is_present = ~series.is_null()
    # Without their gaps, nullable integers and booleans keep their types in NumPy.
    values = (series if is_present.all() else series.filter(is_present)).to_numpy()
    if series.dtype in (nw.Categorical, nw.Enum, nw.String):
        return Column(series.name, is_present.to_numpy().astype(bool), values.astype(object))
    return _narrowed(series.name, is_present.to_numpy().astype(bool), values)


def _from_array(name: str, array: NDArray[Any]) -> Column:
    is_present, values = ~np.ma.getmaskarray(array), np.asarray(array)
    if values.dtype == object:
        is_present &= ~np.fromiter(map(is_missing, values), bool, len(values))
    return _narrowed(name, is_present, values[is_present])


def _narrowed(name: Any, is_present: NDArray[np.bool_], values: NDArray[Any]) -> Column:
    """Objects get the type that they share, and NaN, NaT and infinity count as missing."""
    if values.dtype == object:
        types = set(map(type, values))
        if types <= {bool, np.bool_}:
            values = values.astype(bool)
        elif all(issubclass(kind, Real | Decimal) for kind in types):
            values = values.astype(np.float64)
        elif types == {datetime.date}:
            values = values.astype("M8[D]")
    if values.dtype.kind in "fmM" and not (is_finite := np.isfinite(values)).all():
        is_present[is_present] = is_finite
        values = values[is_finite]
    return Column(name, is_present, values)


def _native_frame(backend: nw.Implementation, columns: dict[Any, NDArray[Any]]) -> Any:
    # From lists, each library infers its own type for text.
    data = {name: v.tolist() if v.dtype == object else v for name, v in columns.items()}
    return nw.from_dict(data, backend=backend).to_native()  # type: ignore[arg-type]


def _structured_array(columns: dict[Any, NDArray[Any]]) -> NDArray[np.void]:
    array = np.empty(len(next(iter(columns.values()))), [(n, v.dtype) for n, v in columns.items()])
    for name, values in columns.items():
        array[name] = values
    return array
