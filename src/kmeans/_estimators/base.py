"""The base of every estimator: the template of `fit`, and all the methods that use centres."""

from collections.abc import Callable
from functools import partial
from types import MemberDescriptorType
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

from .._algorithms.initializer import Initializer
from .._algorithms.lloyd import StoppingCriteria
from .._codebook import Codebook, codebook_of
from .._data.values import check_spread, check_values
from .._data.view import (
    DataInfo,
    DataView,
    FloatArray,
    as_centers,
    as_data_view,
    raise_for_bad_values,
    result_dtype,
)
from .._distances.kept_index import MIN_VALUES
from .._distances.metric import EUCLIDEAN, Metric
from .._distances.predictor import Predictor, predict_array
from .._float_mode import in_default_mode, methods_in_default_mode
from .._validation.parameters import as_count, as_flag, as_n_threads, as_nonnegative

Output = TypeVar("Output")

PICKLE_FORMAT = 1


def feature_attributes(X: Any, view: DataView) -> dict[str, Any]:
    """Return the fitted attributes that describe X's columns."""
    if view.columns is None:
        return {"n_features_in_": view.matrix.shape[1]}
    scratch = BaseEstimator()
    validate_data(scratch, X, skip_check_array=True)
    return dict(vars(scratch))


def _merge_slots(state: Any) -> dict[str, Any]:
    """Return a pickled state as a new dict. Python makes a pair of it if the object has slots."""
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    return {**(attributes or {}), **(slots or {})}


class CenterEstimator(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """An estimator that labels rows by their nearest centre.

    A subclass implements `_fit_view`, and sets `_metric` unless it is Euclidean.
    """

    cluster_centers_: FloatArray
    n_features_in_: int
    n_threads: int | None

    _metric: Metric = EUCLIDEAN
    _takes_centers_as_init = True
    _labels_are_nearest = True
    # The fitted attributes that only some fits set, and that a refit must not leave behind.
    _optional_attributes: tuple[str, ...] = ("feature_names_in_",)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("kmeans."):  # A user's own methods keep the user's mode.
            methods_in_default_mode(cls)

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

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self : estimator
        """
        X = self._as_2d(X)
        return self._fit(X, as_data_view(X, sample_weight))

    def _fit(self, X: Any, view: DataView, **fit_params: Any) -> Self:
        """Fit X, of which the caller has made a view."""
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        features = feature_attributes(X, view)
        with np.errstate(under="ignore"):  # It is harmless, but the caller may have it raise.
            self._set_fitted(self._fit_view(view, k, n_threads, **fit_params) | features)
        return self

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        """Check the other parameters, run the algorithm, and return the fitted attributes."""
        raise NotImplementedError

    @staticmethod
    def _as_2d(X: Any) -> Any:
        """Reshape X to two dimensions, in estimators that also take other shapes."""
        return X

    def _stopping_criteria(self, target_inertia: float | None = None) -> StoppingCriteria:
        max_iter, tol = as_count("max_iter", self.max_iter), as_nonnegative("tol", self.tol)
        return StoppingCriteria(max_iter, tol, target_inertia)

    def _initializer(self, info: DataInfo, k: int, **options: Any) -> Initializer:
        return Initializer(info, k, self.init, self.n_init, self.random_state, **options)

    def _set_fitted(self, attributes: dict[str, Any]) -> None:
        """Replace our fitted attributes at once, so that a failed fit changes none of them."""
        for name in self._optional_attributes:
            if name not in attributes:
                self.__dict__.pop(name, None)
        self.__dict__.update(attributes)

    def _float_centers(self) -> FloatArray:
        """Return `cluster_centers_` as an array of floats, since the user may have replaced it."""
        if "cluster_centers_" not in vars(self):
            check_is_fitted(self, "cluster_centers_")
        centers = self.cluster_centers_
        is_matrix = isinstance(centers, np.ndarray) and centers.ndim == 2 and centers.size
        if is_matrix and centers.dtype in (np.float32, np.float64):
            return centers
        return as_centers(centers, "cluster_centers_")

    def _predictor(self) -> Predictor:
        """Make a predictor for one query, because the centres may be edited in place."""
        centers, n_threads = self._float_centers(), as_n_threads(self.n_threads)
        return Predictor(centers, n_threads, self._metric, keeps_index=True)

    @in_default_mode
    def _query(
        self, method: Callable[[Predictor, DataView], Output], X: Any, sample_weight: Any = None
    ) -> Output:
        """Check X against the fitted model, and return `method(predictor, view)`.

        Dask sends `method` to its workers, so it should not refer to the model.
        """
        centers, X = self._float_centers(), self._as_2d(X)
        if type(X) is not np.ndarray or "feature_names_in_" in vars(self):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        view = as_data_view(X, sample_weight)
        if view.matrix.shape[1] != centers.shape[1]:
            raise ValueError(
                f"X has {view.matrix.shape[1]} features, but {type(self).__name__} is expecting "
                f"{centers.shape[1]} features as input."
            )
        try:
            return method(self._predictor(), view)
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
        fitted = self.__dict__
        centers = fitted.get("cluster_centers_")
        # Checking and converting X would cost more than labelling one row does.
        if self._metric is EUCLIDEAN and "feature_names_in_" not in fitted:
            n_threads = as_n_threads(self.n_threads)
            labels = native.labels_of_few_centers(X, centers, MIN_VALUES, n_threads)
            if labels is not None:
                return labels
            if native.has_default_float_mode() and native.are_compatible_arrays(X, centers):
                return predict_array(X, centers, n_threads)
        return self._query(Predictor.labels, X)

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
        centers = self._float_centers()

        def distances(predictor: Predictor, view: DataView) -> FloatArray:
            return predictor.distances(view, dtype=result_dtype(view, centers))

        return self._query(distances, X)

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
        return self._query(partial(Predictor.nearest_centers, n=n), X)

    def score_samples(self, X: Any) -> FloatArray:
        """Return minus each row's distance to its nearest centre. Lower is more anomalous.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        scores : ndarray of shape (n_samples,)
        """
        return -self.nearest_centers(X)[0][:, 0]

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the inertia that these rows have at their nearest centres.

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
        return -self._query(Predictor.costs, X, sample_weight).total

    def representatives(self, X: Any, n: int = 1, *, own_rows: bool = False) -> NDArray[np.int64]:
        """Find the rows nearest each centre. Ties go to the lowest row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
        n : int, default=1
        own_rows : bool, default=False
            Whether a centre takes only the rows to which it is the nearest centre. If it has
            fewer than n, the rest of its positions are -1.

        Returns
        -------
        rows : ndarray of shape (n_clusters, n)
            Positions in X, nearest first. Without `own_rows`, a row may stand for several centres.
        """

        def nearest_rows(predictor: Predictor, view: DataView) -> NDArray[np.int64]:
            if as_count("n", n) > view.shape[0]:
                raise ValueError(f"n={n} should be <= n_samples={view.shape[0]}.")
            return predictor.nearest_rows(view, n, as_flag("own_rows", own_rows))[1]

        return self._query(nearest_rows, X)

    def codebook(self) -> Codebook:
        """Return an immutable copy of the centres, which is prepared once for many queries.

        Returns
        -------
        codebook : Codebook
            It has this model's `n_threads`, and its queries give this model's bits. A model is
            refused if its labels are not its nearest centres, or if `Codebook` lacks its metric.
        """
        centers, name, metric = self._float_centers(), type(self).__name__, self._metric
        if not self._labels_are_nearest:
            raise ValueError(
                f"{name} has no codebook, because its labels are not always the nearest centres. "
                "Codebook(model.cluster_centers_) gives the nearest ones."
            )
        if metric.kind != "euclidean" and not metric.is_kmeans_objective:
            raise ValueError(
                f"{name} has no codebook with metric={getattr(self, 'metric', metric.kind)!r}. "
                "A Codebook measures Euclidean distances, or cosine ones to centres of length 1."
            )
        return codebook_of(centers, metric.kind, self.n_threads, "cluster_centers_")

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
        # BaseEstimator's own method is passed over, because it refuses slots.
        state = _merge_slots(super(BaseEstimator, self).__getstate__())
        return state | {"_pickle_format": PICKLE_FORMAT}

    def __setstate__(self, state: Any) -> None:
        state = _merge_slots(state)
        # A subclass that makes its own state records no format.
        if state.pop("_pickle_format", PICKLE_FORMAT) > PICKLE_FORMAT:
            raise ValueError("This model was saved by a later release of kmeans. Please upgrade.")
        for name in list(state):
            if isinstance(getattr(type(self), name, None), MemberDescriptorType):
                setattr(self, name, state.pop(name))
        super().__setstate__(state)


# `predict` checks the mode itself, since a wrapper would add to the cost of labelling one row.
methods_in_default_mode(CenterEstimator, exempt="predict")
