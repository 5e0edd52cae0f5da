"""`Metric`, which prepares rows for a distance function and computes matrices of distances."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kmeans_core import native

from .._data.values import check_spread, check_values
from .._data.view import DataView, FloatArray, as_data_view, raise_for_bad_values
from .._validation.parameters import as_number, raise_invalid

_ALIASES = {"l2": "euclidean", "cityblock": "manhattan", "l1": "manhattan"}
_KINDS = ("euclidean", "sqeuclidean", "manhattan", "minkowski", "cosine", "haversine")
METRICS = (*_KINDS, "precomputed", "chebyshev", *_ALIASES)

# Where rows go through Python in blocks, a block holds this many distances, which is 8 MB.
_BLOCK_VALUES = 1 << 20

# External distances, such as 1 minus a cosine, may miss 0 by this fraction of their scale.
_ROUNDING = 1e-5


@dataclass(frozen=True, slots=True)
class Metric:
    """A distance function.

    `is_kmeans` marks the metrics of models that minimise squared Euclidean distances, of the rows
    or of their directions. Their centres need no preparation, and are searched through the screens.
    """

    kind: str  # The core's name for the metric, or "function".
    p: float = 2.0
    function: Callable[[Any, Any], Any] | None = None  # It maps two matrices to their distances.
    is_kmeans: bool = False

    @property
    def spec(self) -> tuple[str, float]:
        """The metric in the form that the core takes."""
        return self.kind, self.p

    @property
    def is_external(self) -> bool:
        """Whether the distances come from outside the core."""
        return self.kind in ("precomputed", "function")

    def prepare(self, view: DataView, n_threads: int) -> DataView:
        """Check the rows, and return them in the form in which they are measured."""
        if self.kind == "cosine":
            return view.normalized(n_threads)
        if self.kind == "haversine":
            return _to_unit_sphere(view)
        if self.kind == "precomputed":
            _check_distances(view)
        elif self.function:
            check_values(view.matrix, "X", view.columns)
        return view

    def prepare_pairwise(self, view: DataView, n_threads: int) -> DataView:
        """Do the same, with the further checks for distances among the rows themselves."""
        prepared = self.prepare(view, n_threads)
        if self.kind == "precomputed":
            _check_square(view)
        elif self.kind in ("euclidean", "sqeuclidean"):
            try:
                check_spread(native.Dataset(view.rows, n_threads).ranges.values.spread, "X")
            except native.NotFiniteError:
                raise_for_bad_values(view)
        return prepared

    def distances(
        self, view: DataView, targets: DataView, n_threads: int, *, dtype: DTypeLike = np.float64
    ) -> FloatArray:
        """Return the distances between prepared views, of shape (n_rows, n_targets).

        If they are precomputed, the targets' row indices select columns of the matrix.
        """
        if self.kind == "precomputed":
            rows, columns = (v.stored_rows(np.arange(v.shape[0])) for v in (view, targets))
            distances = view.matrix[np.ix_(rows, columns)]
        elif self.function:
            distances = self.function(_selected_rows(view), _selected_rows(targets))
            is_valid = np.isfinite(distances) & (distances >= -_ROUNDING)
            if not is_valid.all():
                raise ValueError(
                    "The metric gave a distance that is negative, NaN or infinite: "
                    f"{distances[~is_valid][0]:g}."
                )
        else:
            index = native.CenterIndex(targets.rows, self.spec)
            return index.distances(view.rows, n_threads, dtype=dtype)
        return np.ascontiguousarray(np.maximum(distances, 0), dtype)


EUCLIDEAN = Metric("euclidean", is_kmeans=True)
SPHERICAL = Metric("cosine", is_kmeans=True)
MANHATTAN = Metric("manhattan")


def row_blocks(n_rows: int, n_targets: int) -> list[NDArray[np.int64]]:
    """Split the row indices into blocks whose distances to the targets take little memory."""
    size = max(32, _BLOCK_VALUES // n_targets)
    return np.split(np.arange(n_rows), range(size, n_rows, size))


def _selected_rows(view: DataView) -> Any:
    return view.matrix if view.row_indices is None else view.matrix[view.row_indices]


def as_metric(metric: Any, p: Any = 2) -> Metric:
    """Check the `metric` and `p` parameters. A callable takes two rows."""
    if callable(metric):
        return sklearn_metric(metric)
    if not isinstance(metric, str) or metric not in METRICS:
        raise_invalid("metric", metric, f"one of {', '.join(map(repr, METRICS))}, or a callable")
    if metric == "chebyshev":
        return Metric("minkowski", math.inf)
    if metric != "minkowski":
        return Metric(_ALIASES.get(metric, metric))
    p = as_number("p", p, lambda p: p >= 1, "a number of at least 1")
    return Metric({1.0: "manhattan", 2.0: "euclidean"}.get(p, "minkowski"), p)


def sklearn_metric(metric: Any, **options: Any) -> Metric:
    """Wrap a metric that scikit-learn computes. It is imported only when one is asked for."""
    from sklearn.metrics import pairwise_distances

    def distances(rows: Any, targets: Any) -> Any:
        # Copy to float64: scikit-learn would round to float32, and a callable might write.
        rows, targets = rows.astype(np.float64), targets.astype(np.float64)
        return pairwise_distances(rows, targets, metric, **options)

    return Metric("function", function=distances)


def _to_unit_sphere(view: DataView) -> DataView:
    """Map latitudes and longitudes to points on the unit sphere, whose chords give the arcs."""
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
    cos_latitude = np.cos(latitude)
    points = np.column_stack(
        [cos_latitude * np.cos(longitude), cos_latitude * np.sin(longitude), np.sin(latitude)]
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
