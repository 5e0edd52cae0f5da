"""The columns of any table as NumPy arrays, with the missing values taken out."""

import datetime
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._data.arrays import as_array, is_missing
from .grouping import as_objects

FrameMaker = Callable[[dict[Any, NDArray[Any]]], Any]


class Column(NamedTuple):
    """One column. `values` has an entry for each true entry of the mask `is_present`."""

    name: Any
    is_present: NDArray[np.bool_]
    values: NDArray[Any]


class TableReader:
    """The columns of a frame or array, converted one at a time so that it is never copied whole.

    `make_frame` builds a frame of the table's own kind from a dict of columns.
    """

    def __init__(self, table: Any) -> None:
        if sp.issparse(table):
            raise TypeError(
                "table is sparse. Pass the columns of interest as a dense array or frame."
            )
        table = nw.from_native(table, allow_series=True, pass_through=True)
        if isinstance(table, nw.LazyFrame):
            raise TypeError("table is a lazy frame. Collect it first.")
        if isinstance(table, nw.Series):
            table = table.alias(table.name or "x0").to_frame()
        if isinstance(table, nw.DataFrame):
            self.make_frame: FrameMaker = partial(_native_frame, table.implementation)
        else:
            table, self.make_frame = _as_array(table), _structured_array
        if 0 in table.shape:
            raise ValueError(f"table is empty: its shape is {table.shape}.")
        self._table, self.n_rows = table, len(table)

    def __iter__(self) -> Iterator[Column]:
        if isinstance(self._table, nw.DataFrame):
            return map(_from_series, self._table.iter_columns())
        if names := self._table.dtype.names:
            return (_from_array(name, self._table[name][:, 0]) for name in names)
        return (_from_array(f"x{j}", values) for j, values in enumerate(self._table.T))


def _as_array(table: Any) -> NDArray[Any]:
    array = as_array(table, "table")
    if array.dtype.kind == "U" and not isinstance(table, np.ndarray):
        array = np.asarray(table, object)  # Otherwise numbers beside text would become text.
    if array.ndim not in (1, 2):
        raise ValueError(
            f"table must be a frame or an array of rows. Got {type(table).__name__} with "
            f"{array.ndim} dimensions instead."
        )
    return array[:, None] if array.ndim == 1 else array


def _from_series(series: nw.Series[Any]) -> Column:
    if series.dtype.is_nested():
        return _from_array(series.name, np.fromiter(series.to_list(), object))
    if isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone:
        series = series.dt.replace_time_zone(None)
    is_present = ~series.is_null()
    # Without their missing values, nullable integers and booleans keep their types in NumPy.
    values = (series if is_present.all() else series.filter(is_present)).to_numpy()
    if series.dtype in (nw.Categorical, nw.Enum, nw.String):
        return Column(series.name, is_present.to_numpy().astype(bool), as_objects(values))
    return _typed_column(series.name, is_present.to_numpy().astype(bool), values)


def _from_array(name: str, array: NDArray[Any]) -> Column:
    is_present, values = ~np.ma.getmaskarray(array), np.asarray(array)
    if values.dtype.kind == "T":  # StringDType may hold a marker of missing values.
        values = values.astype(object)
    elif values.dtype.type.__name__ == "bfloat16":
        values = values.astype(np.float32)
    if values.dtype == object:
        is_present &= ~np.fromiter(map(is_missing, values), bool, len(values))
    return _typed_column(name, is_present, values[is_present])


def _typed_column(name: Any, is_present: NDArray[np.bool_], values: NDArray[Any]) -> Column:
    """Give objects the dtype that they share, and mark NaN, NaT and infinity as missing."""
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
    data = {name: _frame_column(backend, values) for name, values in columns.items()}
    return nw.from_dict(data, backend=backend).to_native()  # type: ignore[arg-type]


def _frame_column(backend: nw.Implementation, values: NDArray[Any]) -> Any:
    """Return the values in a form that this library takes."""
    if values.dtype.kind in "mM" and np.can_cast(values.dtype, f"{values.dtype.kind}8[s]"):
        is_date = values.dtype == "M8[D]"  # Polars has dates, and no other unit above the ms.
        return values if is_date else values.astype(f"{values.dtype.kind}8[ms]")
    if values.dtype != object:
        return values
    # From lists, each library infers its own type for text. Only pandas mixes it with numbers.
    is_mixed = len({isinstance(value, str) for value in values if value is not None}) > 1
    if is_mixed and not backend.is_pandas():
        return [None if value is None else str(value) for value in values]
    return values.tolist()


def _structured_array(columns: dict[Any, NDArray[Any]]) -> NDArray[np.void]:
    array = np.empty(len(next(iter(columns.values()))), [(n, v.dtype) for n, v in columns.items()])
    for name, values in columns.items():
        array[name] = values
    return array
