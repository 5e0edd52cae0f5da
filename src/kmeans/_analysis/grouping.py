"""Encoding of labels of any type as the integers 0, 1, 2, ..."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from .._data.arrays import as_labels, is_missing

OUTLIER = -1


@dataclass(frozen=True, slots=True)
class Grouping:
    """Encoded labels. The groups are the clusters in label order, and then any outliers."""

    labels: NDArray[Any]  # Of shape (n_groups,).
    codes: NDArray[np.intp]  # Each row's index in `labels`, of shape (n_samples,).
    n_clusters: int  # The outliers do not count as a cluster.

    @property
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.labels))

    @property
    def is_clustered(self) -> NDArray[np.bool_]:
        return self.codes < self.n_clusters

    @property
    def names(self) -> list[str]:
        names = [str(label) for label in self.labels[: self.n_clusters]]
        return names + ["outliers"] * (len(self.labels) - self.n_clusters)


def factorize(values: list[Any]) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """Return the distinct values in order of appearance, and each value's index among them."""
    code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
    return np.fromiter(code_of, object, len(code_of)), codes


def as_objects(array: NDArray[Any]) -> NDArray[np.object_]:
    """Convert to Python's types, except for times that would become bare integers."""
    objects = array.astype(object)
    if array.dtype.kind in "mM" and any(isinstance(value, int) for value in objects):
        return np.fromiter(array, object, len(array))
    return objects


def as_grouping(labels: Any, n_rows: int, name: str = "labels") -> Grouping:
    """Check and encode labels of shape (n_rows,) or (n_rows, 1)."""
    if nw.dependencies.is_polars_series(labels) and getattr(labels.dtype, "time_zone", None):
        labels = labels.to_list()  # NumPy would drop the time zone.
    array = as_labels(labels, name)
    if array.dtype.kind == "T":  # Neither frames nor structured arrays can hold StringDType.
        array = array.astype(object)
    array = array[:, 0] if array.shape == (n_rows, 1) else array
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one label for each of the {n_rows} rows. Got "
            f"{type(labels).__name__} of shape {array.shape} instead."
        )
    if array.dtype == object:
        distinct, codes = factorize(array.tolist())
    else:
        distinct, codes = np.unique(array, return_inverse=True)
    values = as_objects(distinct).tolist()
    for code, value in enumerate(values):
        if is_missing(value):
            raise ValueError(
                f"{name} has a missing value at row {(codes == code).argmax()}. Drop such rows, or "
                f"label them {OUTLIER}, as outliers."
            )

    # A duration of -1 equals the number, but marks no outlier.
    is_outlier = [not isinstance(v, np.timedelta64) and bool(v == OUTLIER) for v in values]

    def sort_key(code: int) -> tuple[bool, bool, Any]:
        return is_outlier[code], isinstance(values[code], str), values[code]

    order = sorted(range(len(values)), key=sort_key)
    return Grouping(distinct[order], np.argsort(order)[codes], len(values) - any(is_outlier))
