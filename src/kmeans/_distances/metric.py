"""`Metric`, which prepares rows for a distance function and computes matrices of distances."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kmeans_core import native

from .._data.values import check_spread, check_values
from .._data.view import DataView, FloatArray, as_data_view, raise_for_bad_values
from .._validation.parameters import as_number, raise_invalid
from .pairwise import OTHER_METRICS, blocked_distances
from .precomputed import ROUNDING, as_distances, as_pairwise_distances

_ALIASES = {"l2": "euclidean", "cityblock": "manhattan", "l1": "manhattan"}
_KINDS = ("euclidean", "sqeuclidean", "manhattan", "minkowski", "cosine", "haversine")
METRICS = (*_KINDS, "precomputed", "chebyshev", *_ALIASES)

# Where rows go through Python in blocks, a block holds this many distances, which is 8 MB.
_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True, slots=True)
class Metric:
    """A distance function.

    `is_kmeans_objective` marks the metrics of models that minimise squared Euclidean distances,
    of the rows or of their directions. Their centres need no preparation, and are searched through
    the screens.
    """

    kind: str  # The core's name for the metric, or "function".
    p: float = 2.0
    function: Callable[[Any, Any], Any] | None = None  # It maps two matrices to their distances.
    is_kmeans_objective: bool = False
    allows_nan: bool = False  # The rows go unchecked, and only their distances are checked.

    @property
    def spec(self) -> tuple[str, float]:
        """The metric in the form that the core takes."""
        return self.kind, self.p

    @property
    def is_precomputed_or_callable(self) -> bool:
        """Whether the distances come from outside the core."""
        return self.kind in ("precomputed", "function")

    def prepare(self, view: DataView, n_threads: int) -> DataView:
        """Check the rows, and return them in the form in which they are measured."""
        if self.kind == "cosine":
            return view.normalized(n_threads)
        if self.kind == "haversine":
            return _to_unit_sphere(view)
        if self.kind == "precomputed":
            return as_distances(view)
        if self.function and not self.allows_nan:
            check_values(view.matrix, "X", view.columns)
        return view

    def prepare_pairwise(self, view: DataView, n_threads: int) -> DataView:
        """Do the same, with the further checks for distances among the rows themselves."""
        if self.kind == "precomputed":
            return as_pairwise_distances(view)
        prepared = self.prepare(view, n_threads)
        if self.kind in ("euclidean", "sqeuclidean"):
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
            is_valid = np.isfinite(distances) & (distances >= -ROUNDING)
            if not is_valid.all():
                row, target = np.argwhere(~is_valid)[0]
                raise ValueError(
                    "The metric gave a distance that is negative, NaN or infinite: "
                    f"{distances[row, target]:g}, from row {view.stored_rows(row)} of X. Drop the "
                    "rows for which it is not defined, or choose another metric."
                )
        else:
            index = native.CenterIndex(targets.rows, self.spec)
            return index.distances(view.rows, n_threads, dtype=dtype)
        return np.ascontiguousarray(np.maximum(distances, 0), dtype)


EUCLIDEAN = Metric("euclidean", is_kmeans_objective=True)
SPHERICAL = Metric("cosine", is_kmeans_objective=True)
MANHATTAN = Metric("manhattan")


def normalize_centers(centers: FloatArray, name: str) -> FloatArray:
    """Scale centres to length 1. Those that have it already, to rounding, keep their bits."""
    unit = as_data_view(centers).normalized(1)
    assert unit.scales is not None
    if not unit.scales.all():
        row = unit.scales.argmin()
        raise ValueError(f"Row {row} of {name} is all zeros, and has no direction.")
    is_unit = np.abs(unit.scales - 1) <= 4 * np.finfo(centers.dtype).eps
    return np.where(is_unit[:, None], centers, unit.take(np.arange(len(centers))))


def row_blocks(n_rows: int, n_targets: int) -> list[NDArray[np.int64]]:
    """Split the row indices into blocks whose distances to the targets take little memory."""
    size = max(32, _BLOCK_VALUES // n_targets)
    return np.split(np.arange(n_rows), range(size, n_rows, size))


def _selected_rows(view: DataView) -> Any:
    return view.matrix if view.row_indices is None else view.matrix[view.row_indices]


def as_metric(metric: Any, p: Any = 2, **scales: Any) -> Metric:
    """Check `metric` and `p`. A callable takes two rows, and `scales` are `metric_parameters`."""
    if callable(metric) or (isinstance(metric, str) and metric in OTHER_METRICS):
        return sklearn_metric(metric, **scales)
    if not isinstance(metric, str) or metric not in METRICS:
        names = ", ".join(map(repr, METRICS + OTHER_METRICS))
        raise_invalid("metric", metric, f"one of {names}, or a callable")
    if metric == "chebyshev":
        return Metric("minkowski", math.inf)
    if metric != "minkowski":
        return Metric(_ALIASES.get(metric, metric))
    p = as_number("p", p, lambda p: p >= 1, "a number of at least 1")
    return Metric({1.0: "manhattan", 2.0: "euclidean"}.get(p, "minkowski"), p)


def sklearn_metric(metric: Any, **options: Any) -> Metric:
    """Wrap a metric that scikit-learn computes."""
    function = partial(blocked_distances, metric, options)
    return Metric("function", function=function, allows_nan=allows_nan(metric))


def allows_nan(metric: Any) -> bool:
    """Tell whether rows with missing values are passed to this metric."""
    return callable(metric) or (isinstance(metric, str) and metric == "nan_euclidean")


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
