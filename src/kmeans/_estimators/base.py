"""What every model made of centres can do once it is fitted."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kmeans_core import native

from .._data.view import (
    DataView,
    FloatArray,
    as_centers,
    as_data_view,
    check_spread,
    check_values,
    raise_for_bad_values,
)
from .._distances.predictor import EUCLIDEAN, Geometry
from .._validation.parameters import as_count, as_n_threads

Answer = TypeVar("Answer")

PICKLE_FORMAT = 1


def feature_attributes(X: Any, view: DataView) -> dict[str, Any]:
    """The fitted attributes that describe X's columns."""
    if view.columns is None:
        return {"n_features_in_": view.matrix.shape[1]}
    witness = BaseEstimator()
    validate_data(witness, X, skip_check_array=True)
    return dict(vars(witness))


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Labels rows by their nearest centre, in the geometry of the subclass."""

    cluster_centers_: FloatArray
    n_features_in_: int
    n_threads: int | None

    _takes_centers_as_init = True

    @property
    def _geometry(self) -> Geometry:
        return EUCLIDEAN

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """Make a model that predicts from saved centres.

        Parameters
        ----------
        centers : array-like of shape (n_clusters, n_features)
            The centres, which are copied. A frame's column names become `feature_names_in_`.
        **params
            Other parameters of the estimator. A later `fit` starts from these centres.

        Returns
        -------
        model : estimator
            It has `cluster_centers_`, but nothing that describes training rows.
        """
        array = as_centers(centers, "centers")
        check_spread(float(np.ptp(array.astype(np.float64), axis=0).max()), "centers")
        start = {"init": array.copy()} if cls._takes_centers_as_init else {}
        model = cls(len(array), **{**start, **params})
        model._set_fitted(
            {"cluster_centers_": array, **feature_attributes(centers, as_data_view(centers))}
        )
        return model

    @staticmethod
    def _shaped(X: Any) -> Any:
        """X as a table, for estimators that take other shapes too."""
        return X

    def _table_to_fit(self, X: Any, sample_weight: Any) -> tuple[DataView, dict[str, Any]]:
        """X, and the fitted attributes that describe its columns."""
        X = self._shaped(X)
        view = as_data_view(X, sample_weight)
        return view, feature_attributes(X, view)

    def _set_fitted(self, attributes: dict[str, Any]) -> None:
        """All at once, so that a fit that fails or is interrupted leaves the model as it was."""
        for name in [name for name in vars(self) if name.endswith("_") and name not in attributes]:
            del self.__dict__[name]
        self.__dict__.update(attributes)

    def _ask(
        self,
        question: Callable[[DataView, FloatArray, int], Answer],
        X: Any,
        sample_weight: Any = None,
    ) -> Answer:
        """Check X against the model and put a question to the core."""
        if "cluster_centers_" not in vars(self):
            check_is_fitted(self, "cluster_centers_")
        X = self._shaped(X)
        if type(X) is not np.ndarray or "feature_names_in_" in vars(self):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        view = as_data_view(X, sample_weight)
        centers = self.cluster_centers_
        is_usable = isinstance(centers, np.ndarray) and centers.size
        if not (is_usable and centers.dtype in (np.float32, np.float64)):
            centers = as_centers(centers, "cluster_centers_")
        if view.matrix.shape[1:] != centers.shape[1:]:
            raise ValueError(
                f"X has {view.matrix.shape[1]} features, but {type(self).__name__} is expecting "
                f"{as_centers(centers, 'cluster_centers_').shape[1]} features as input."
            )
        try:
            return question(view, centers, as_n_threads(self.n_threads))
        except native.NotFiniteError:
            check_values(centers, "cluster_centers_")
            raise_for_bad_values(view)

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Find each row's nearest centre. Ties go to the lowest index.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        geometry = self._geometry
        if (
            type(X) is np.ndarray
            and geometry is EUCLIDEAN
            and "feature_names_in_" not in self.__dict__
        ):
            try:
                return native.nearest_labels(X, self.cluster_centers_, self.n_threads or 0)
            except (AttributeError, OverflowError, TypeError, ValueError):
                pass  # the long way converts the input, or names what is wrong with it
        return self._ask(geometry.labels, X)

    def transform(self, X: Any) -> FloatArray:
        """Measure the distance from every row to every centre.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            float32 if X and the centres are, else float64. Exactly 0 at a centre.
        """

        def distances(view: DataView, centers: FloatArray, n_threads: int) -> FloatArray:
            narrow = result_dtype(view, centers) is np.float32
            return self._geometry.distances(view, centers, n_threads, narrow)

        return self._ask(distances, X)

    def nearest_centers(self, X: Any, n: int = 1) -> tuple[FloatArray, NDArray[np.int32]]:
        """Find each row's n nearest centres, without a matrix of all distances.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        n : int, default=1

        Returns
        -------
        distances : ndarray of shape (n_samples, n)
            Nearest first, and equal to those of `transform`.
        indices : ndarray of shape (n_samples, n)
            Ties go to the lowest index.
        """

        def ranked(
            view: DataView, centers: FloatArray, n_threads: int
        ) -> tuple[FloatArray, NDArray[np.int32]]:
            if as_count("n", n) > len(centers):
                raise ValueError(f"n={n} should be <= n_clusters={len(centers)}.")
            distances, indices = self._geometry.ranked(view, centers, n_threads, n)
            return distances.astype(result_dtype(view, centers), copy=False), indices

        return self._ask(ranked, X)

    def score_samples(self, X: Any) -> FloatArray:
        """Minus each row's distance to its nearest centre: the lower, the more anomalous.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        scores : ndarray of shape (n_samples,)
        """
        return -self.nearest_centers(X)[0][:, 0]

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Minus the inertia that these rows have at their nearest centres.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        score : float
            On the training rows, exactly `-inertia_`, where `labels_` are the nearest centres.
        """
        return -self._ask(self._geometry.costs, X, sample_weight).total

    def representatives(self, X: Any, n: int = 1) -> NDArray[np.int64]:
        """Find the rows nearest each centre. Ties go to the lowest row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        n : int, default=1

        Returns
        -------
        rows : ndarray of shape (n_clusters, n)
            Positions in X, nearest first. A row may be near a centre that is not its own.
        """

        def nearest_rows(view: DataView, centers: FloatArray, n_threads: int) -> NDArray[np.int64]:
            if as_count("n", n) > view.shape[0]:
                raise ValueError(f"n={n} should be <= n_samples={view.shape[0]}.")
            return self._geometry.nearest_rows(view, centers, n_threads, n)[1]

        return self._ask(nearest_rows, X)

    def fit_predict(
        self, X: Any, y: object = None, sample_weight: Any = None, **fit_params: Any
    ) -> NDArray[np.int32]:
        """Fit, and return `labels_`. The parameters are those of `fit`."""
        labels: NDArray[np.int32] = self.fit(X, sample_weight=sample_weight, **fit_params).labels_
        return labels

    def fit_transform(
        self, X: Any, y: object = None, sample_weight: Any = None, **fit_params: Any
    ) -> FloatArray:
        """Fit, and return `transform(X)`. The parameters are those of `fit`."""
        distances: FloatArray = self.fit(X, sample_weight=sample_weight, **fit_params).transform(X)
        return distances

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pickle_format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["_pickle_format"] > PICKLE_FORMAT:
            raise ValueError("This model was saved by a later release of kmeans. Please upgrade.")
        self.__dict__.update(state)
        del self._pickle_format


def result_dtype(view: DataView, centers: FloatArray) -> type[np.floating[Any]]:
    return view.center_dtype if centers.dtype == np.float32 else np.float64
