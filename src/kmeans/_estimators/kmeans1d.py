"""The KMeans1D estimator."""

from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.initializer import check_enough_rows
from .._algorithms.lloyd import StoppingCriteria, result_of, run_lloyd
from .._data.view import DataView, FloatArray, as_data_view
from .._validation.parameters import as_count, as_n_threads, check_seed
from .attributes import describe_clusters
from .base import CenterModel

# From the optimum, only rows that rounding leaves on a boundary can still move.
_TIDYING = StoppingCriteria(max_iter=20, tol=0)


class KMeans1D(CenterModel):
    """The optimal k-means clustering of one feature, also known as Fisher-Jenks natural breaks.

    It sorts the values and takes a few passes over them, in memory linear in their number at any k.
    Costs come from sums with about 30 digits. That covers offsets and outliers of any size, but
    weights that span more than about 1e16, less with a large offset, can hide the optimum.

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
        model = super().from_centers(cls._shaped(centers), **params)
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

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the values.

        Parameters
        ----------
        X : array-like of shape (n_samples,) or (n_samples, 1)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self : KMeans1D
        """
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        check_seed(self.random_state)
        view, features = self._table_to_fit(X, sample_weight)
        if view.matrix.shape[1] != 1:
            raise ValueError(
                f"KMeans1D takes one feature, and X has {view.matrix.shape[1]}. Use KMeans."
            )
        check_enough_rows(view, k)
        data = FitData.automatic(view, k, n_threads)

        clustering = data.clustering(k, 0)
        run_info = run_lloyd(clustering, _optimal_centers(data, k), _TIDYING)
        self._set_fitted({**describe_clusters(result_of(clustering, run_info), 0), **features})
        return self

    @staticmethod
    def _shaped(X: Any) -> Any:
        if nw.dependencies.is_into_series(X):
            column = nw.from_native(X, series_only=True)
            frame = column.to_frame().to_native()
            return frame if column.name else as_data_view(frame).matrix
        return np.asanyarray(X).reshape(-1, 1) if np.ndim(X) == 1 else X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        return tags


def _distinct_values(
    view: DataView, weighty: Any
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Those with weight, ascending, and their total weights."""
    column = view.matrix.toarray() if view.is_sparse else view.matrix
    values = column[weighty, 0].astype(np.float64, copy=False)
    if view.weights is None:
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, view.weights[weighty]).astype(np.float64, copy=False)


def _optimal_centers(data: FitData, k: int) -> FloatArray:
    values, weights = _distinct_values(data.view, data.weighty)
    n_groups = min(k, len(values))
    starts = native.optimal_groups(values, weights, n_groups)
    groups = np.repeat(np.arange(n_groups, dtype=np.int32), starts[1:] - starts[:-1])
    means = native.Dataset(native.Rows(values[:, None], weights), data.n_threads).partition_means(
        groups, n_groups
    )
    # Centres beyond the distinct values repeat the last, and so get no rows.
    return means[np.minimum(np.arange(k), n_groups - 1)].astype(data.center_dtype)
