"""The KMedoids estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from kmeans_core import native

from .._algorithms.initializer import check_enough_rows
from .._algorithms.variants.medoids import fit_medoids
from .._data.arrays import as_labels
from .._data.view import DataView, raise_for_bad_values
from .._distances.metric import Metric, allows_nan, as_metric
from .._distances.pairwise import metric_parameters
from .._distances.precomputed import as_pairwise_distances
from .._distances.predictor import Predictor
from .._validation.parameters import as_count, as_n_threads, as_option, as_rng
from .attributes import fit_attributes
from .base import CenterEstimator

_MAX_PASSES = 1 << 30  # so that any max_iter fits the core's integers


class KMedoids(CenterEstimator):
    """K-medoids clustering, in which every centre is one of the rows, by FasterPAM's swaps.

    Distances are taken on demand, in memory linear in the rows. Only with many features is their
    matrix kept, if it takes under 1 GB, which changes no result.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : str or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "minkowski", "chebyshev", "cosine", "haversine" (of
        latitude and longitude in radians), "precomputed", or ``metric(row, other)``, which gets
        float64 rows. With "precomputed", `fit` takes the square matrix of distances, and the other
        methods each row's distances to the training rows. By "cosine", a row of zeros is at
        distance 0 from another such row, and 1 from other rows. scikit-learn's other names, such as
        "hamming", "jaccard" and "correlation", are computed by SciPy on one thread. A callable and
        "nan_euclidean" may be given rows with NaN.
    p : float, default=2
        The power for "minkowski", at least 1.
    init : "random" or array-like of shape (n_clusters,), default="random"
        Rows drawn by weight, or the positions of the rows to start from.
    n_init : int or "auto", default="auto"
        Runs from different starts; the one of least inertia is kept. "auto" is 10 for up to 1,000
        rows, and falls to 1 at 2,237.
    max_iter : int, default=100
        The most passes over the rows as candidates.
    sample_size : int, default=None
        Up to this many rows, the result is one that no single swap improves, in time quadratic in
        the rows. With more, two samples of about half and all of this size are searched in turn,
        and the rows nearest each medoid are then tried on all of X. None is 20,000, or 1,000 for a
        callable or a metric of SciPy's, and at least 20 for each cluster.
    random_state, n_threads
        As in `KMeans`.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The positions of the medoids in X, ascending.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Those rows of X.
    metric_params_ : dict
        Only for "seuclidean" and "mahalanobis": SciPy's `V` or `VI`, from the training rows.
    inertia_ : float
        The weighted sum of distances, not squared, to the nearest medoids.
    n_iter_ : int
        The passes over the candidates.
    labels_, and the other attributes
        As in `KMeans`.

    Examples
    --------
    >>> from kmeans import KMedoids
    >>> KMedoids(2, random_state=0).fit([[1], [2], [9], [50], [52], [70]]).medoid_indices_.tolist()
    [1, 4]
    """

    medoid_indices_: NDArray[np.int64]
    _takes_centers_as_init = False
    _optional_attributes = (*CenterEstimator._optional_attributes, "metric_params_")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Any = "euclidean",
        p: float = 2,
        init: Any = "random",
        n_init: int | str = "auto",
        max_iter: int = 100,
        sample_size: int | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters, self.metric, self.p = n_clusters, metric, p
        self.init, self.n_init = init, n_init
        self.max_iter, self.sample_size = max_iter, sample_size
        self.random_state, self.n_threads = random_state, n_threads

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.metric, str) and self.metric == "precomputed"

    @property
    def _metric(self) -> Metric:  # type: ignore[override]
        return as_metric(self.metric, self.p, **vars(self).get("metric_params_", {}))

    def _predictor(self) -> Predictor:
        if not (self._is_precomputed and hasattr(self, "medoid_indices_")):
            return super()._predictor()
        columns = np.asarray(self.medoid_indices_, np.int64)
        centers = self._float_centers()
        k, n_rows = centers.shape
        if columns.shape != (k,) or not 0 <= columns.min() <= columns.max() < n_rows:
            raise ValueError("medoid_indices_ must have a training row for each of the centres.")
        return Predictor.precomputed(columns, as_n_threads(self.n_threads), centers.dtype)

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """Make a model that predicts from saved medoids, in any metric but "precomputed"."""
        model = super().from_centers(centers, **params)
        if model._is_precomputed:
            raise ValueError("With precomputed distances, the centres do not suffice to predict.")
        return model

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        check_enough_rows(view, k)
        size, n_runs = self.sample_size, None
        if size is not None:
            size = as_count("sample_size", size, k, ", which is n_clusters, or None")
        if not (isinstance(self.n_init, str) and self.n_init == "auto"):
            n_runs = as_count("n_init", self.n_init, alternative=", or 'auto'")
        if self._is_precomputed and view.is_sparse:
            view = as_pairwise_distances(view)
        scales = metric_parameters(self.metric, view)
        try:
            result = fit_medoids(
                view,
                k,
                as_metric(self.metric, self.p, **scales),
                start=_as_start(self.init, view, k),
                n_runs=n_runs,
                max_passes=min(as_count("max_iter", self.max_iter), _MAX_PASSES),
                sample_size=size,
                rng=as_rng(self.random_state),
                n_threads=n_threads,
            )
        except native.NotFiniteError:
            raise_for_bad_values(view)
        optional = {"metric_params_": scales} if scales else {}
        return fit_attributes(result) | {"medoid_indices_": result.details} | optional

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed
        tags.input_tags.allow_nan = allows_nan(self.metric)
        return tags


def _as_start(init: Any, view: DataView, k: int) -> NDArray[np.int64] | None:
    """Return the positions in X that `init` gives, or None for "random"."""
    if isinstance(init, str):
        as_option("init", init, ["random"], ", or the positions of rows")
        return None
    rows = as_labels(init, "init")
    is_distinct = rows.dtype.kind in "iu" and rows.shape == np.unique(rows).shape == (k,)
    if not (is_distinct and np.isin(rows, np.flatnonzero(view.weights_or_ones)).all()):
        raise ValueError(
            f"init must be 'random', or the positions of {k} different rows of X that have weight."
        )
    return rows
