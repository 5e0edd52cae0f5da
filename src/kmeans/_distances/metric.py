"""Distances between rows, by the name that `metric` gives them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import (
    DataView,
    FloatArray,
    as_data_view,
    check_spread,
    check_values,
    raise_for_bad_values,
)
from .._validation.parameters import as_number, refuse

_NATIVE_NAMES = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "sqeuclidean": "squared",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "minkowski": "minkowski",
    "cosine": "cosine",
    "haversine": "arc",
    "precomputed": "precomputed",
}

METRICS = (*_NATIVE_NAMES, "chebyshev")

# Distances that are held at once, where rows go through Python a block at a time.
_BLOCK_VALUES = 1 << 20

# Distances from outside, such as 1 minus a cosine, may miss 0 by this share of their scale.
_ROUNDING = 1e-5


@dataclass(frozen=True, slots=True)
class Metric:
    """Its methods take tables that `view` has made, with finite values."""

    kind: str  # as the core names it, or "function"
    p: float = 2.0
    function: Callable[[Any, Any], Any] | None = None  # from two matrices to their distances

    @property
    def spec(self) -> tuple[str, float]:
        return self.kind, self.p

    @property
    def is_foreign(self) -> bool:
        """Whether the distances come from outside the core."""
        return self.kind in ("precomputed", "function")

    def view(self, view: DataView, n_threads: int) -> DataView:
        """The rows as the core measures them."""
        if self.kind == "cosine":
            return view.normalized(n_threads)
        if self.kind == "arc":
            return _on_the_globe(view)
        if self.kind == "precomputed":
            _check_distances(view)
        elif self.function:
            check_values(view.matrix, "X", view.columns)
        return view

    def view_among(self, view: DataView, n_threads: int) -> DataView:
        """The same, for distances among the rows themselves."""
        prepared = self.view(view, n_threads)
        if self.kind == "precomputed":
            _check_square(view)
        elif self.kind in ("euclidean", "squared"):
            try:
                check_spread(native.Dataset(view.rows, n_threads).extents[0][1], "X")
            except native.NotFiniteError:
                raise_for_bad_values(view)
        return prepared

    def distances(
        self, view: DataView, targets: DataView, n_threads: int, narrow: bool = False
    ) -> FloatArray:
        """For a precomputed matrix, the targets are picks of the square one."""
        if self.kind == "precomputed":
            rows, columns = (of.stored_rows(np.arange(of.shape[0])) for of in (view, targets))
            distances = view.matrix[np.ix_(rows, columns)]
        elif self.function:
            distances = self.function(_stored(view), _stored(targets))
            is_sound = np.isfinite(distances) & (distances >= -_ROUNDING)
            if not is_sound.all():
                raise ValueError(
                    "The metric gave a distance that is negative, NaN or infinite: "
                    f"{distances[~is_sound][0]:g}."
                )
        else:
            return native.all_distances(view.rows, targets.rows, narrow, n_threads, self.spec)
        return np.ascontiguousarray(np.maximum(distances, 0), np.float32 if narrow else np.float64)

    def closest(
        self, view: DataView, targets: DataView, n_threads: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """The distance to each row's nearest target, and its index."""
        if not self.is_foreign:
            return native.closest(view.rows, targets.rows, self.spec, n_threads)
        distances, labels = self.ranked(view, targets, n_threads, 1)
        return distances.ravel(), labels.ravel()

    def ranked(
        self, view: DataView, targets: DataView, n_threads: int, n: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """The same for the n nearest."""
        distances = np.empty((view.shape[0], n))
        indices = np.empty((view.shape[0], n), np.int32)
        for rows in row_blocks(view.shape[0], targets.shape[0]):
            block = self.distances(view.select(rows, None), targets, n_threads)
            order = block.argmin(axis=1)[:, None] if n == 1 else block.argsort(kind="stable")[:, :n]
            distances[rows], indices[rows] = np.take_along_axis(block, order, 1), order
        return distances, indices


def row_blocks(n_rows: int, n_targets: int) -> list[NDArray[np.int64]]:
    size = max(32, _BLOCK_VALUES // n_targets)
    return np.split(np.arange(n_rows), range(size, n_rows, size))


def _stored(view: DataView) -> Any:
    return view.matrix if view.row_indices is None else view.matrix[view.row_indices]


def as_metric(metric: Any, p: Any = 2) -> Metric:
    """A callable takes two rows."""
    if callable(metric):
        return by_scikit_learn(metric)
    if not isinstance(metric, str) or metric not in METRICS:
        refuse("metric", metric, f"one of {', '.join(map(repr, METRICS))}, or a callable")
    if metric == "chebyshev":
        return Metric("minkowski", math.inf)
    if metric != "minkowski":
        return Metric(_NATIVE_NAMES[metric])
    p = as_number("p", p, lambda p: p >= 1, "a number of at least 1")
    return Metric({1.0: "manhattan", 2.0: "euclidean"}.get(p, "minkowski"), p)


def by_scikit_learn(metric: Any, **options: Any) -> Metric:
    from sklearn.metrics import pairwise_distances

    def distances(rows: Any, targets: Any) -> Any:
        # Copies in float64: it would round to float32, and a callable might write to them.
        rows, targets = rows.astype(np.float64), targets.astype(np.float64)
        return pairwise_distances(rows, targets, metric, **options)

    return Metric("function", function=distances)


def _on_the_globe(view: DataView) -> DataView:
    """Latitudes and longitudes as points on the unit sphere, whose chords give their arcs."""
    if view.shape[1] != 2:
        raise ValueError(
            "metric='haversine' takes two columns, latitude and longitude in radians. "
            f"X has {view.shape[1]}."
        )
    check_values(view.matrix, "X", view.columns)
    angles = view.matrix.toarray() if view.is_sparse else view.matrix
    latitude, longitude = angles.T.astype(np.float64)
    if np.abs(latitude).max() > 1.571 or np.abs(longitude).max() > 6.284:
        raise ValueError(
            "metric='haversine' takes latitude, then longitude, in radians, and X has angles "
            "beyond pi/2 or 2 pi. Use numpy.radians on degrees."
        )
    across = np.cos(latitude)
    points = np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )
    return as_data_view(points, view.weights)


def _check_distances(view: DataView) -> None:
    if view.is_sparse:
        raise ValueError(
            "Precomputed distances must be dense: a sparse matrix would count gaps as 0."
        )
    lowest, highest = float(view.matrix.min()), float(view.matrix.max())
    if not (lowest >= -_ROUNDING * highest and highest <= native.MAX_VALUE):
        check_values(view.matrix, "X", view.columns)
        row, column = np.unravel_index(view.matrix.argmin(), view.matrix.shape)
        raise ValueError(
            f"Negative values in data passed as precomputed distances: {lowest:g} at row {row}, "
            f"column {column}."
        )


def _check_square(view: DataView) -> None:
    if view.shape[0] != view.shape[1]:
        raise ValueError(
            f"Precomputed distances must be a square matrix. X has shape {view.shape}."
        )
    diagonal = view.matrix.diagonal()
    if diagonal.any() and diagonal.max() > _ROUNDING * view.matrix.max():
        raise ValueError(
            "The precomputed distance matrix contains non-zero elements on the diagonal, the "
            f"greatest at row {diagonal.argmax()}. Are they similarities? Distances are needed."
        )
