"""The SphericalKMeans estimator."""

from typing import Any, Self

import numpy as np

from .._algorithms.fit_data import FitData
from .._algorithms.kmeans import fit_kmeans
from .._data.view import DataView
from .._distances.metric import SPHERICAL, normalize_centers
from .._distances.predictor import unit_rows
from .._validation.parameters import as_option, as_verbose
from .attributes import fit_attributes
from .base import CenterEstimator


def checked_unit_rows(view: DataView, k: int, n_threads: int) -> DataView:
    """Return the rows at length 1, or raise if too few of them have a direction."""
    unit = unit_rows(view, n_threads)
    if unit.n_positive_weight < k <= view.n_positive_weight:
        raise ValueError(
            f"n_samples={unit.n_positive_weight} should be >= n_clusters={k}; rows of zeros "
            "have no direction, and do not count."
        )
    return unit


def to_cosine_attributes(fitted: dict[str, Any], unit: DataView) -> dict[str, Any]:
    """Convert the attributes of a fit of unit rows, in place, to those of the cosine distance."""
    # Between unit vectors, the squared distance is twice the cosine distance.
    fitted["inertia_"] /= 2
    fitted["cluster_inertia_"] /= 2
    fitted["labels_"][unit.scales == 0] = 0
    fitted["cluster_sizes_"] = np.bincount(
        fitted["labels_"], minlength=len(fitted["cluster_centers_"])
    )
    return fitted


class SphericalKMeans(CenterEstimator):
    """K-means by cosine similarity, for embeddings and TF-IDF.

    Only the direction of a row matters. Rows are scaled to length 1 as they are read, so X need not
    be normalised and is not copied. A row of zeros has no direction: it counts as having weight 0,
    gets label 0, and is at distance 1 from every centre. `transform` and the other methods use the
    cosine distance, which is 1 minus the similarity.

    Parameters
    ----------
    n_clusters, init, n_init, max_iter, tol, random_state, n_threads, verbose
        As in `KMeans`, among the rows at length 1. The default `init` is "auto".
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

    _metric = SPHERICAL

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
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

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """Make a model that predicts from saved centres, which are scaled to length 1."""
        model = super().from_centers(centers, **params)
        model.cluster_centers_ = normalize_centers(model.cluster_centers_, "centers")
        return model

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        criteria, verbose = self._stopping_criteria(), as_verbose(self.verbose)
        refine = as_option("refine", self.refine, ("auto", "none", "swap"))
        unit = checked_unit_rows(view, k, n_threads)
        initializer = self._initializer(unit, k, spherical=True)
        data = FitData.from_input(unit, k, n_threads, spherical=True)
        result = fit_kmeans(data, initializer, criteria, refine=refine, verbose=verbose)
        return to_cosine_attributes(fit_attributes(result), unit)
