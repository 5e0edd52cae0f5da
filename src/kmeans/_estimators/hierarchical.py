"""The HierarchicalKMeans estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.hierarchical import fit_hierarchical, group_centers
from .._algorithms.initializer import check_enough_rows
from .._algorithms.progress import observe_fit
from .._data.view import DataView, Float64Array, FloatArray
from .._distances.cells import Cells
from .._distances.metric import EUCLIDEAN, SPHERICAL, Metric, normalize_centers
from .._distances.predictor import Predictor, unit_rows
from .._validation.parameters import as_count, as_n_threads, as_option, as_rng, as_verbose
from .attributes import fit_attributes
from .base import CenterEstimator
from .spherical import checked_unit_rows, to_cosine_attributes

_METRICS = {"euclidean": EUCLIDEAN, "cosine": SPHERICAL}


class HierarchicalKMeans(CenterEstimator):
    """K-means with thousands to millions of clusters, in time far below rows times clusters.

    The centres are grown by splitting, while rows move between all nearby clusters. They are then
    grouped in cells. `predict` and `score` search the centres of a row's nearest cells, while
    `nearest_centers` and `transform` take all the centres.

    The inertia is above that of `KMeans`: by 11% in one test on overlapping round clusters in many
    dimensions, with thousands of clusters. The fit keeps an 8-bit sample of the rows, which may
    take 256 MB, or a little less than X would as float16 if that is more.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine", rows, centres and inertia are as in `SphericalKMeans`.
    n_probe : int or "auto", default="auto"
        The cells to search for a row. "auto" measures on the training rows how many are needed for
        labels that cost at most 1% more than the nearest centres would.
    random_state, n_threads, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the order of their cells. They are close to the means of their rows, but not equal.
    parents_ : ndarray of shape (n_clusters,)
        Each centre's cell, in ascending order.
    cell_centers_ : ndarray of shape (n_cells, n_features)
        There are about as many cells as the square root of `n_clusters`.
    n_probe_ : int
        The cells that were searched for `labels_`.
    labels_ : ndarray of shape (n_samples,)
        Equal to `predict(X)`.
    inertia_, cluster_sizes_, cluster_weights_, cluster_inertia_
        As in `KMeans`, and exact for those labels.

    Examples
    --------
    >>> import numpy as np
    >>> from kmeans import HierarchicalKMeans
    >>> X = np.random.default_rng(0).normal(size=(5000, 8))
    >>> model = HierarchicalKMeans(400, random_state=0).fit(X)
    >>> model.cluster_centers_.shape, model.cell_centers_.shape
    ((400, 8), (20, 8))
    """

    parents_: NDArray[np.int32]
    cell_centers_: FloatArray
    n_probe_: int

    _takes_centers_as_init = False
    _labels_are_nearest = False

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        n_probe: int | str = "auto",
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters, self.metric, self.n_probe = n_clusters, metric, n_probe
        self.random_state, self.n_threads, self.verbose = random_state, n_threads, verbose

    @property
    def _metric(self) -> Metric:  # type: ignore[override]
        return _METRICS[as_option("metric", self.metric, _METRICS)]

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """Make a model from saved centres, which it groups in cells and so renumbers.

        There are no rows to measure `n_probe="auto"` on, so that searches every cell.
        """
        model = super().from_centers(centers, **params)
        array = model.cluster_centers_
        array = normalize_centers(array, "centers") if model._metric is SPHERICAL else array
        cells = group_centers(array, as_rng(model.random_state), as_n_threads(model.n_threads))
        model.cluster_centers_, model.parents_, model.cell_centers_ = cells
        model.n_probe_ = len(cells.cell_centers)
        return model

    def _given_n_probe(self) -> int | None:
        if isinstance(self.n_probe, str) and self.n_probe == "auto":
            return None
        return as_count("n_probe", self.n_probe, alternative=", or 'auto'")

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        n_probe, rng = self._given_n_probe(), as_rng(self.random_state)
        is_cosine, verbose = self._metric is SPHERICAL, as_verbose(self.verbose)
        view = checked_unit_rows(view, k, n_threads) if is_cosine else view
        check_enough_rows(view, k)
        data = FitData(view, n_threads, spherical=is_cosine).check_range()
        with observe_fit(None, verbose) as observers:
            result = fit_hierarchical(data, k, n_probe, rng, observers.on_pass)
        cells, n_probe = result.details
        fitted = fit_attributes(result)
        return {
            **(to_cosine_attributes(fitted, view) if is_cosine else fitted),
            "parents_": cells.parents,
            "cell_centers_": cells.cell_centers,
            "n_probe_": n_probe,
        }

    def _search(
        self, predictor: Predictor, view: DataView
    ) -> tuple[DataView, Float64Array, NDArray[np.int32]]:
        """Return the rows as the metric reads them, their squared distances, and their labels."""
        centers, n_threads = predictor.centers, predictor.n_threads
        if len(centers) != len(self.parents_):
            raise ValueError(
                f"cluster_centers_ has {len(centers)} rows, but parents_ has {len(self.parents_)}. "
                "from_centers makes a model with other centres."
            )
        view = unit_rows(view, n_threads) if predictor.metric is SPHERICAL else view
        cells = Cells(centers, self.parents_, self.cell_centers_)
        squared, labels = cells.search(view, self._given_n_probe() or self.n_probe_, n_threads)
        if view.scales is not None:
            labels[view.scales == 0] = 0
        return view, squared, labels

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Find each row's nearest centre within its `n_probe` nearest cells.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        return self._query(self._search, X)[2]

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the inertia that these rows have with the labels of `predict`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        score : float
            On the training rows, exactly `-inertia_`.
        """
        view, squared, labels = self._query(self._search, X, sample_weight)
        k, n_threads = len(self.parents_), as_n_threads(self.n_threads)
        total = native.sum_costs(view.rows, labels, squared, k, n_threads).total
        # The cosine distance is half the squared one. Halve last, to round as `inertia_` did.
        return -total if view.scales is None else -total / 2
