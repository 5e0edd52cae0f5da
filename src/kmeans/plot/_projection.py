"""The projection of rows and centres onto the one or two axes of a plot."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from .._analysis.sample import sample_by_cluster
from .._data.arrays import as_array
from .._data.view import DataView, Float64Array, as_data_view
from .._validation.parameters import RandomSource

_MAX_PCA_ROWS = 10_000  # More rows would not visibly change the picture.
_BLOCK_VALUES = 1 << 22  # A block of this many values takes 32 MB as float64.


def read_rows(X: Any, sample_weight: Any = None) -> DataView:
    """Return a view of X, taking a series or a 1-D array as one feature."""
    if nw.dependencies.is_into_series(X):
        series = nw.from_native(X, series_only=True)
        X = series.to_frame().to_native() if series.name else series.to_numpy()
    if not (sp.issparse(X) or nw.dependencies.is_into_dataframe(X)) and np.ndim(X) == 1:
        X = as_array(X, "X").reshape(-1, 1)
    return as_data_view(X, sample_weight)


def group_means(view: DataView, codes: NDArray[np.intp]) -> Float64Array:
    """Return the means, of shape (n_groups, n_features), or raise if a value is not finite.

    X is read in blocks, so that it is never converted to float64 whole.
    """
    n_rows, n_features = view.shape
    sizes = np.bincount(codes)
    members = sp.csc_array((1 / sizes[codes], codes, np.arange(n_rows + 1)))
    step = n_rows if view.is_sparse else max(1, _BLOCK_VALUES // n_features)
    means = np.zeros((len(sizes), n_features))
    for start in range(0, n_rows, step):
        block = members[:, start : start + step] @ view.matrix[start : start + step].astype(float)
        block = block.toarray() if view.is_sparse else block
        if not (is_finite := np.isfinite(block).all(axis=0)).all():
            raise ValueError(
                f"Input X contains NaN or infinity in column {_names(view)[is_finite.argmin()]!r}."
                " Drop such rows, or replace the values."
            )
        means += block
    return means


def _names(view: DataView) -> list[str]:
    return [str(name) for name in view.columns or (f"x{j}" for j in range(view.shape[1]))]


class Projection(NamedTuple):
    """The features themselves, or with more than two, the first two principal components."""

    axis_names: list[str]
    origin: Float64Array  # Of shape (n_features,).
    directions: Float64Array  # Of shape (n_features, n_axes).

    def transform(self, rows: Any) -> Float64Array:
        """Return the coordinates of the rows, of shape (n_rows, n_axes)."""
        if sp.issparse(rows):
            return np.asarray(rows @ self.directions - self.origin @ self.directions)
        return np.asarray((rows - self.origin) @ self.directions, np.float64)


def fit_projection(view: DataView, mask: NDArray[np.bool_], rng: RandomSource) -> Projection:
    """Fit to the rows in `mask`, so that outliers cannot turn the axes, or else to all rows."""
    n_features = view.shape[1]
    if n_features <= 2:
        return Projection(_names(view), np.zeros(n_features), np.eye(n_features))
    indices = np.flatnonzero(mask) if mask.any() else np.arange(len(mask))
    indices = indices[sample_by_cluster(np.zeros_like(indices), _MAX_PCA_ROWS, rng)[0]]
    rows = view.matrix[indices].astype(np.float64)
    origin = np.asarray(rows.mean(axis=0)).ravel()
    # PCA gets only the columns that vary. Of hashed features, those are very few.
    varying = (rows.max(axis=0) - rows.min(axis=0)).reshape(1, -1).nonzero()[1]
    directions, shares = np.zeros((n_features, 2)), np.zeros(2)
    if n_axes := min(2, len(varying)):
        rows = rows[:, varying]
        # The sparse solver needs more rows and columns than components.
        rows = rows.toarray() if view.is_sparse and min(rows.shape) <= 2 else rows
        # The covariance solver would lose its precision to a large offset.
        pca = PCA(n_axes, random_state=0).fit(rows if sp.issparse(rows) else rows - origin[varying])
        directions[varying, :n_axes] = pca.components_.T
        shares[:n_axes] = pca.explained_variance_ratio_
    names = [f"principal component {j + 1} ({s:.1%} of variance)" for j, s in enumerate(shares)]
    return Projection(names, origin, directions)
