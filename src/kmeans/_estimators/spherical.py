"""The SphericalKMeans estimator."""

from typing import Any, Self

import numpy as np

from .._algorithms.driver import search
from .._algorithms.fit_data import FitData
from .._algorithms.initializer import Initializer
from .._algorithms.lloyd import StoppingCriteria
from .._algorithms.progress import observing
from .._algorithms.refine import REFINERS
from .._data.view import FloatArray, as_data_view
from .._distances.predictor import SPHERICAL, Geometry, directed
from .._validation.parameters import as_count, as_n_threads, as_nonnegative, as_option, as_verbose
from .attributes import describe_clusters, describe_stop
from .base import CenterModel


def _at_unit_length(centers: FloatArray, name: str) -> FloatArray:
    """Those that have it already, to rounding, keep their bits."""
    unit = as_data_view(centers).normalized(1)
    assert unit.scales is not None
    if not unit.scales.all():
        raise ValueError(
            f"Row {unit.scales.argmin()} of {name} is all zeros, and has no direction."
        )
    is_unit = np.abs(unit.scales - 1) <= 4 * np.finfo(centers.dtype).eps
    return np.where(is_unit[:, None], centers, unit.take(np.arange(len(centers))))


class SphericalKMeans(CenterModel):
    """K-means by cosine similarity, for embeddings and TF-IDF.

    Only the direction of a row matters. Rows are scaled to length 1 as they are read, so X need not
    be normalised and is not copied. A row of zeros has no direction: it counts as having weight 0,
    gets label 0, and is at distance 1 from every centre. `transform` and the other methods use the
    cosine distance, which is 1 minus the similarity.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, tol, random_state, n_threads, verbose
        As in `KMeans`, among the rows at length 1.
    refine : {"auto", "none", "swap"}, default="auto"
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean directions, at length 1.
    inertia_ : float
        The weighted sum of cosine distances to them.
    labels_, n_iter_, and the other attributes
        As in `KMeans`.

    Examples
    --------
    >>> from kmeans import SphericalKMeans
    >>> model = SphericalKMeans(2, init=[[1, 0], [0, 1]]).fit([[1, 0], [90, 0], [3, 4], [30, 40]])
    >>> model.cluster_centers_.round(6).tolist()
    [[1.0, 0.0], [0.6, 0.8]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        refine: str = "auto",
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.max_iter, self.tol, self.refine = max_iter, tol, refine
        self.random_state, self.n_threads, self.verbose = random_state, n_threads, verbose

    @property
    def _geometry(self) -> Geometry:
        return SPHERICAL

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """Make a model that predicts from saved centres, which are scaled to length 1."""
        model = super().from_centers(centers, **params)
        model.cluster_centers_ = _at_unit_length(model.cluster_centers_, "centers")
        return model

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X by their directions. The parameters are those of `KMedians.fit`."""
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        max_iter, tol = as_count("max_iter", self.max_iter), as_nonnegative("tol", self.tol)
        refine = as_option("refine", self.refine, ("auto", "none", "swap"))
        verbose = as_verbose(self.verbose)
        view, features = self._table_to_fit(X, sample_weight)
        unit = directed(view, n_threads)
        if unit.n_positive_weight < k <= view.n_positive_weight:
            raise ValueError(
                f"n_samples={unit.n_positive_weight} should be >= n_clusters={k}; rows of zeros have no "
                "direction, and do not count."
            )
        starts = Initializer(unit, k, self.init, self.n_init, self.random_state)
        refiner = REFINERS[starts.refinement(refine)]
        with observing(None, verbose) as (observer, on_trial):
            data = FitData.automatic(unit, k, n_threads)
            directions = (
                start if starts.is_named else _at_unit_length(start, "init")
                for start in starts.each(data)
            )
            criteria = StoppingCriteria(max_iter, tol, None, observer)
            best = search(data, directions, 0, criteria, refiner, lambda: starts.random, on_trial)
        fitted = describe_clusters(best, 0)
        # Between unit vectors, the squared distance is twice the cosine one.
        fitted["inertia_"] /= 2
        fitted["cluster_inertia_"] /= 2
        fitted["labels_"][unit.scales == 0] = 0
        fitted["cluster_sizes_"] = np.bincount(fitted["labels_"], minlength=k)
        self._set_fitted({**fitted, **describe_stop(best.run_info), **features})
        return self
