"""The KMeans1D estimator."""

from typing import Any, Self

import narwhals as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import Tags

from .._algorithms.fit_data import FitData
from .._algorithms.initializer import check_enough_rows
from .._algorithms.kmeans1d import fit_kmeans1d
from .._data.arrays import as_array
from .._data.view import DataView, as_data_view
from .._validation.parameters import check_seed
from .attributes import cluster_attributes, warn_if_empty_clusters
from .base import CenterEstimator


class KMeans1D(CenterEstimator):
    """The optimal k-means clustering of one feature, also known as Fisher-Jenks natural breaks.

    It sorts the values and takes a few passes over them, in memory linear in their number at any k.
    Costs come from sums with about 30 digits. That covers offsets and outliers of any size. Where
    weights span so widely that rounding could hide the optimum, a search in quadratic time takes
    over. It raises ValueError beyond ``65536 / sqrt(n_clusters)`` distinct values.

    Every method takes X of shape (n_samples,) or (n_samples, 1).

    Parameters
    ----------
    n_clusters : int, default=8
    random_state : int, RandomState, Generator or None, default=None
        Accepted like the other estimators', and unused: nothing here is random.
    n_threads : int, default=None

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, 1)
        In ascending order.
    breaks_ : ndarray of shape (n_clusters - 1,)
        The midpoints between centres. Cluster j takes ``breaks_[j - 1] < x <= breaks_[j]``.
    labels_, inertia_, cluster_sizes_, cluster_weights_, cluster_inertia_
        As in `KMeans`.

    Examples
    --------
    >>> from kmeans import KMeans1D
    >>> KMeans1D(3).fit([1, 2, 10, 12, 30]).breaks_.tolist()
    [6.25, 20.5]
    """

    _takes_centers_as_init = False

    def __init__(
        self, n_clusters: int = 8, *, random_state: Any = None, n_threads: int | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.n_threads = n_threads

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """Make a model that predicts from saved centres, which must ascend."""
        model = super().from_centers(cls._as_2d(centers), **params)
        if model.n_features_in_ != 1 or (np.diff(model.cluster_centers_[:, 0]) < 0).any():
            raise ValueError("KMeans1D takes centres of one feature, in ascending order.")
        return model

    @property
    def breaks_(self) -> NDArray[np.float64]:
        centers = self.cluster_centers_[:, 0].astype(np.float64)
        low, high = centers[:-1], centers[1:]
        middle = (low + high) / 2
        middle = np.where(middle - low > high - middle, np.nextafter(middle, low), middle)
        return np.where(low < centers[-1], middle, np.inf)  # spare centres repeat the last

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        check_seed(self.random_state)
        if view.shape[1] != 1:
            raise ValueError(f"KMeans1D takes one feature, and X has {view.shape[1]}. Use KMeans.")
        check_enough_rows(view, k)
        result = fit_kmeans1d(FitData.from_input(view, k, n_threads), k)
        warn_if_empty_clusters(result)
        return cluster_attributes(result)

    @staticmethod
    def _as_2d(X: Any) -> Any:
        if nw.dependencies.is_into_series(X):
            column = nw.from_native(X, series_only=True)
            frame = column.to_frame().to_native()
            return frame if column.name else as_data_view(frame).matrix
        if sp.issparse(X) or getattr(X, "ndim", 0) == 2 or nw.dependencies.is_into_dataframe(X):
            return X
        array = as_array(X, "X")
        return array[:, None] if array.ndim == 1 else array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        return tags
