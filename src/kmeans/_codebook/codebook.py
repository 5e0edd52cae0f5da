"""`Codebook`, which answers queries about centres that never change."""

import math
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.arrays import as_array
from .._data.deferred import issparse
from .._data.values import check_spread
from .._data.view import (
    DataView,
    FloatArray,
    as_centers,
    as_data_view,
    raise_for_bad_values,
    result_dtype,
)
from .._distances.metric import EUCLIDEAN, SPHERICAL, normalize_centers
from .._distances.predictor import Predictor
from .._float_mode import in_default_mode, methods_in_default_mode
from .._validation.parameters import as_n_threads, as_option
from .file import File, read_codebook, write_codebook

Arrays = TypeVar("Arrays", bound=tuple[NDArray[Any], ...])

_METRICS = {"euclidean": EUCLIDEAN, "cosine": SPHERICAL}

# A unit vector that was rounded to float32 has a length well within this of 1.
_UNIT_TOLERANCE = 1e-6


@methods_in_default_mode
class Codebook:
    """Immutable centres, prepared once for many exact queries. Threads may share a codebook.

    The queries give the bits of an estimator's. X has shape (..., n_features), with any leading
    dimensions, or is a sparse matrix. Columns are matched by position.

    Parameters
    ----------
    centers : array-like of shape (n_clusters, n_features)
        They are copied: as float32 if they are floats of up to 32 bits, and else as float64.
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine", the centres are scaled to length 1, and rows are as in `SphericalKMeans`.
    n_threads : int, default=None
        The threads for each query, as in `KMeans`. Use 1 if your own threads keep the cores busy.

    Examples
    --------
    >>> from kmeans import Codebook
    >>> Codebook([[0, 0], [10, 0]]).predict([[[1, 1], [9, 2]], [[7, 0], [5, 0]]]).tolist()
    [[0, 1], [1, 0]]
    """

    __slots__ = ("__weakref__", "_n_threads", "_predictor")

    def __init__(
        self, centers: Any, metric: str = "euclidean", *, n_threads: int | None = None
    ) -> None:
        self._set_up(centers, metric, n_threads, "centers", normalize=True)

    @in_default_mode
    def _set_up(
        self, centers: Any, metric: str, n_threads: int | None, name: str, *, normalize: bool
    ) -> None:
        chosen, array = _METRICS[as_option("metric", metric, _METRICS)], as_centers(centers, name)
        if chosen is SPHERICAL and normalize:
            array = normalize_centers(array, name)
        elif chosen is SPHERICAL:
            _check_unit_length(array, name)
        elif array.dtype == np.float64:  # No difference between float32 values underflows.
            check_spread(float(np.ptp(array, axis=0).max()), name)
        # An array over bytes cannot be made writeable again.
        frozen = np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)
        self._n_threads = n_threads
        self._predictor = Predictor(frozen, as_n_threads(n_threads), chosen)

    @property
    def centers(self) -> FloatArray:
        """The centres, as a read-only array of shape (n_clusters, n_features)."""
        centers: FloatArray = self._predictor.centers.view()
        return centers

    @property
    def metric(self) -> str:
        """Either "euclidean" or "cosine"."""
        return self._predictor.metric.kind

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Find each row's nearest centre. Ties go to the lowest index.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (..., n_features)

        Returns
        -------
        labels : ndarray of shape (...)
        """
        predictor = self._predictor
        if predictor.metric is EUCLIDEAN and native.are_compatible_arrays(X, predictor.centers):
            return predictor.array_labels(X)
        return self._query(lambda view: (predictor.labels(view),), X)[0]

    def nearest_centers(self, X: Any, n: int = 1) -> tuple[FloatArray, NDArray[np.int32]]:
        """Find each row's n nearest centres, without a matrix of all distances.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (..., n_features)
        n : int, default=1

        Returns
        -------
        distances : ndarray of shape (..., n)
            Nearest first, and equal to those of `transform`.
        indices : ndarray of shape (..., n)
            Ties go to the lowest index.
        """
        return self._query(lambda view: self._predictor.nearest_centers(view, n), X)

    def transform(self, X: Any) -> FloatArray:
        """Measure the distance from every row to every centre.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (..., n_features)

        Returns
        -------
        distances : ndarray of shape (..., n_clusters)
            float32 if X and the centres are, else float64.
        """
        predictor = self._predictor

        def distances(view: DataView) -> tuple[FloatArray]:
            return (predictor.distances(view, dtype=result_dtype(view, predictor.centers)),)

        return self._query(distances, X)[0]

    def _query(self, method: Callable[[DataView], Arrays], X: Any) -> Arrays:
        """Run `method` on X as a matrix, and give its results the leading dimensions of X."""
        if len(getattr(X, "shape", ())) != 2:
            X = X.toarray() if issparse(X) else as_array(X, "X")
        shape, n_features = tuple(X.shape), self._predictor.centers.shape[1]
        if shape[-1:] != (n_features,):
            raise ValueError(
                f"X has shape {shape}, but this Codebook is expecting {n_features} features "
                "along the last axis."
            )
        leading, n_rows = shape[:-1], math.prod(shape[:-1])
        if not n_rows:  # One row shows the types and the trailing shapes of the results.
            X = np.zeros((1, n_features), X.dtype if isinstance(X, np.ndarray) else np.float64)
        elif len(leading) != 1:
            X = X.reshape(n_rows, n_features)
        view = as_data_view(X)
        try:
            results = method(view)
        except native.NotFiniteError:
            raise_for_bad_values(view)
        shaped = (result[:n_rows].reshape(leading + result.shape[1:]) for result in results)
        return cast(Arrays, tuple(shaped))

    def save(self, path: File) -> None:
        """Write the centres and the metric to a versioned .npz file, without pickle.

        Parameters
        ----------
        path : str, path or binary file
            A name is used as it is given, with no suffix added.
        """
        write_codebook(path, self.centers, self.metric)

    @classmethod
    def load(cls, path: File, *, n_threads: int | None = None) -> Self:
        """Read a file that `save` wrote. A damaged or newer one raises a ValueError.

        Parameters
        ----------
        path : str, path or binary file
        n_threads : int, default=None

        Returns
        -------
        codebook : Codebook
        """
        as_n_threads(n_threads)  # A bad count is not the file's fault.
        codebook = cls.__new__(cls)
        try:
            codebook._set_up(*read_codebook(path), n_threads, "centers", normalize=False)
        except ValueError as error:
            raise ValueError(f"Cannot load a codebook from {path}. {error}") from None
        return codebook

    def __getstate__(self) -> dict[str, Any]:
        return {"centers": self.centers, "metric": self.metric, "n_threads": self._n_threads}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set_up(**state, name="centers", normalize=False)

    def __repr__(self) -> str:
        k, n_features = self.centers.shape
        return f"<Codebook of {k} x {n_features} {self.centers.dtype} centres, {self.metric}>"


def codebook_of(centers: FloatArray, metric: str, n_threads: int | None, name: str) -> Codebook:
    """Return a codebook that keeps the bits of a model's centres, which are never scaled again."""
    codebook = Codebook.__new__(Codebook)
    codebook._set_up(centers, metric, n_threads, name, normalize=False)
    return codebook


def _check_unit_length(centers: FloatArray, name: str) -> None:
    lengths = np.sqrt(np.einsum("ij,ij->i", centers, centers, dtype=np.float64))
    row = np.abs(lengths - 1).argmax()
    if abs(lengths[row] - 1) > _UNIT_TOLERANCE:
        raise ValueError(
            f"Row {row} of {name} has length {lengths[row]:g}, but the cosine metric needs length "
            "1. Codebook(centers, metric='cosine') scales them."
        )
