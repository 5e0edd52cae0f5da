"""The KMedoids estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from kmeans_core import native

from .._algorithms.initializer import check_enough_rows
from .._algorithms.lloyd import FitResult, RunInfo
from .._algorithms.variants.base import counts_and_weights_of
from .._algorithms.variants.medoids import Medoids, Swaps, draw, search_by_samples
from .._data.view import DataView, raise_for_bad_values
from .._distances.metric import Metric, as_metric
from .._distances.predictor import Columns, Geometry
from .._validation.parameters import RandomSource, as_count, as_n_threads, as_option, as_rng
from .attributes import describe_clusters
from .base import CenterModel

_SAMPLE_SIZE, _SAMPLE_SIZE_FOR_CALLABLES, _SAMPLE_PER_CLUSTER = 20_000, 1000, 20

# With n_init="auto", runs are made until their squared numbers of rows sum to about this.
_AFFORDABLE_PAIRS, _MAX_RUNS = 1e7, 10


class KMedoids(CenterModel):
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
        distance 0 from its like, and 1 from other rows.
    p : float, default=2
        The power for "minkowski", at least 1.
    init : "random" or array-like of shape (n_clusters,), default="random"
        Rows drawn by weight, or the positions of the rows to start from.
    n_init : int or "auto", default="auto"
        Runs from different starts; the one of least inertia is kept. "auto" is 10 for up to 1,000
        rows, and falls to 1 at about 3,000.
    max_iter : int, default=100
        The most passes over the rows as candidates.
    sample_size : int, default=None
        Up to this many rows, the result is one that no single swap improves, in time quadratic in
        the rows. With more, two samples of about half and all of this size are searched in turn,
        and the rows nearest each medoid are then tried on all of X. None is 20,000, or 1,000 for a
        callable, and at least 20 for each cluster.
    random_state, n_threads
        As in `KMeans`.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The positions of the medoids in X, ascending.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Those rows of X.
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
    def _geometry(self) -> Geometry:
        if self._is_precomputed and hasattr(self, "medoid_indices_"):
            columns = np.asarray(self.medoid_indices_, np.int64)
            if columns.shape != np.shape(self.cluster_centers_)[:1]:
                raise ValueError("medoid_indices_ must have one row for each of cluster_centers_.")
            return Columns(columns)
        return Geometry(as_metric(self.metric, self.p))

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """Make a model that predicts from saved medoids, in any metric but "precomputed"."""
        model = super().from_centers(centers, **params)
        if model._is_precomputed:
            raise ValueError("With precomputed distances, the centres do not suffice to predict.")
        return model

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Choose the medoids among the rows of X. The parameters are those of `KMedians.fit`."""
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        metric, random = as_metric(self.metric, self.p), as_rng(self.random_state)
        view, features = self._table_to_fit(X, sample_weight)
        check_enough_rows(view, k)
        try:
            weighty = metric.view_among(view, n_threads).weighty()
            found = self._search(weighty, k, metric, random, n_threads)
            medoids = np.sort(weighty.stored_rows(found.rows))
            centers = view.take(medoids)
            geometry = Columns(medoids) if self._is_precomputed else Geometry(metric)
            costs = geometry.costs(view, centers, n_threads)
        except native.NotFiniteError:
            raise_for_bad_values(view)
        reason = "centers_stable" if found.converged else "max_iter"
        weights = counts_and_weights_of(view, costs.labels, k, n_threads)[1]
        fitted = describe_clusters(FitResult(centers, costs, weights, RunInfo(reason, [])), 0)
        stop = {"n_iter_": found.passes, "converged_": found.converged, "stop_reason_": reason}
        self._set_fitted({**fitted, **stop, "medoid_indices_": medoids, **features})
        return self

    def _search(
        self, view: DataView, k: int, metric: Metric, random: RandomSource, n_threads: int
    ) -> Medoids:
        n, passes = view.shape[0], min(as_count("max_iter", self.max_iter), 1 << 30)
        if self.sample_size is None:
            size = max(
                _SAMPLE_SIZE_FOR_CALLABLES if metric.function else _SAMPLE_SIZE,
                _SAMPLE_PER_CLUSTER * k,
            )
        else:
            size = as_count("sample_size", self.sample_size, k, ", which is n_clusters, or None")
        if isinstance(self.n_init, str) and self.n_init == "auto":
            n_runs = max(1, min(_MAX_RUNS, int(_AFFORDABLE_PAIRS / n**2))) if n <= size else 1
        else:
            n_runs = as_count("n_init", self.n_init, alternative=", or 'auto'")
        if isinstance(self.init, str):
            as_option("init", self.init, ["random"], ", or the positions of rows")
            starts = [draw(view, k, random) for _ in range(n_runs)]
        else:
            starts = [_as_start(self.init, view, k)]
        if n <= size:
            swaps = Swaps(view, metric, passes, n_threads)
            runs = (swaps.run(start, random) for start in starts)
        else:
            runs = (
                search_by_samples(view, metric, start, size, passes, random, n_threads)
                for start in starts
            )
        return min(runs, key=lambda run: run.cost)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed
        tags.input_tags.sparse = not self._is_precomputed
        return tags


def _as_start(init: Any, weighty: DataView, k: int) -> NDArray[np.int64]:
    """Positions in X, as positions among its rows that have weight."""
    rows, stored = np.asarray(init), weighty.stored_rows(np.arange(weighty.shape[0]))
    if (
        rows.dtype.kind not in "iu"
        or rows.shape != (k,)
        or len(np.unique(rows)) < k
        or not np.isin(rows, stored).all()
    ):
        raise ValueError(
            f"init must be 'random', or the positions of {k} different rows of X that have weight."
        )
    return stored.searchsorted(rows)
