"""`ProductQuantizer`, which stores a vector as one small code for each run of its features."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.product import train_codebooks
from .._data.arrays import as_array
from .._data.values import check_values
from .._data.view import DataView, FloatArray, as_data_view, raise_for_bad_values
from .._float_mode import methods_in_default_mode
from .._validation.parameters import as_count, as_n_threads, as_rng, raise_invalid
from .base import feature_attributes

_MAX_CODES = 1 << 16


def _dense_view(X: Any, sample_weight: Any = None) -> DataView:
    view = as_data_view(X, sample_weight)
    if view.is_sparse:
        raise TypeError("ProductQuantizer does not take sparse X. Convert it with X.toarray().")
    return view


@methods_in_default_mode
class ProductQuantizer(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Product quantisation (Jegou, Douze and Schmid, 2011), with exactly nearest codes.

    The features are cut into equal runs, or subspaces, and each has a k-means codebook.

    Parameters
    ----------
    n_subspaces : int
        It must divide the number of features.
    n_codes : int, default=256
        The centres in each codebook, at most 65,536. Training uses up to 512 rows for each.
    random_state : int, RandomState or Generator, default=None
    n_threads : int, default=None
        By default, every usable thread. It does not affect the result.

    Attributes
    ----------
    codebooks_ : ndarray of shape (n_subspaces, n_codes, n_features // n_subspaces)
        This is faiss's layout. The array is read-only, but another may be assigned.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X was a frame with names.

    Examples
    --------
    >>> from kmeans import ProductQuantizer
    >>> model = ProductQuantizer(2, 2, random_state=0).fit([[0, 5], [1, 9], [8, 5], [9, 9]])
    >>> model.decode(model.encode([[2, 8]])).tolist()
    [[0.5, 9.0]]
    """

    n_features_in_: int

    def __init__(
        self,
        n_subspaces: int,
        n_codes: int = 256,
        *,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_subspaces = n_subspaces
        self.n_codes = n_codes
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Train a codebook for each subspace.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self : ProductQuantizer
        """
        n_subspaces = as_count("n_subspaces", self.n_subspaces)
        n_codes, n_threads = as_count("n_codes", self.n_codes), as_n_threads(self.n_threads)
        if n_codes > _MAX_CODES:
            raise_invalid("n_codes", n_codes, f"at most {_MAX_CODES}")
        rng, view = as_rng(self.random_state), _dense_view(X, sample_weight)
        if view.shape[1] % n_subspaces:
            raise ValueError(
                f"n_features={view.shape[1]} should be a multiple of n_subspaces={n_subspaces}."
            )
        features, data = feature_attributes(X, view), FitData(view, n_threads).check_range()
        with np.errstate(under="ignore"):
            self.codebooks_ = train_codebooks(data, n_subspaces, n_codes, rng)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(features)
        return self

    @property
    def codebooks_(self) -> FloatArray:
        """The centres, of shape (n_subspaces, n_codes, features of a subspace)."""
        if "_codebooks" not in vars(self):
            check_is_fitted(self)
        return self._codebooks

    @codebooks_.setter
    def codebooks_(self, codebooks: Any) -> None:
        array = as_array(codebooks, "codebooks_")
        if array.ndim != 3 or not array.size or array.shape[1] > _MAX_CODES:
            raise ValueError(
                f"codebooks_ must have the shape (n_subspaces, n_codes <= {_MAX_CODES}, features "
                f"of a subspace). Got shape {array.shape} instead."
            )
        view = as_data_view(array.reshape(-1, array.shape[2]), name="codebooks_")
        check_values(view.matrix, "codebooks_")
        copy = np.array(view.matrix, view.center_dtype, order="C").reshape(array.shape)
        copy.flags.writeable = False  # The encoder would not see an edit.
        self._encoder = native.Encoder(copy.astype(np.float64))
        self._codebooks: FloatArray = copy
        self.n_features_in_ = array.shape[0] * array.shape[2]

    def encode(self, X: Any) -> NDArray[np.uint8 | np.uint16]:
        """Find each row's nearest centre in each subspace. Ties go to the lowest code.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        codes : ndarray of shape (n_samples, n_subspaces)
            uint8, or uint16 above 256 codes.
        """
        fitted, n_threads = self.__dict__, as_n_threads(self.n_threads)
        # Checking and converting X would cost more than encoding one row does.
        if type(X) is np.ndarray and "_encoder" in fitted and "feature_names_in_" not in fitted:
            try:
                return self._encoder.encode(X, n_threads)
            except (native.UnsupportedArrayError, native.NotFiniteError):
                pass  # The general path converts X, or names the fault.
        check_is_fitted(self)
        view = _dense_view(X)
        validate_data(self, X if view.columns else view.matrix, reset=False, skip_check_array=True)
        try:
            return self._encoder.encode(view.rows, n_threads)
        except native.NotFiniteError:
            raise_for_bad_values(view)

    def decode(self, codes: Any) -> FloatArray:
        """Join the centres that the codes name.

        Parameters
        ----------
        codes : array-like of integers, of shape (n_samples, n_subspaces)

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
        """
        n_subspaces, n_codes, width = self.codebooks_.shape
        array = as_array(codes, "codes")
        if np.ma.is_masked(array) or array.dtype.kind not in "iu":
            raise ValueError(f"codes must be integers, with none missing. Got {array.dtype}.")
        if array.shape[1:] != (n_subspaces,):
            raise ValueError(f"codes.shape == {array.shape}, expected (n_samples, {n_subspaces}).")
        if array.size and not 0 <= array.min() <= array.max() < n_codes:
            raise ValueError(f"codes must be from 0 to {n_codes - 1}.")
        centers: FloatArray = self._codebooks[np.arange(n_subspaces), array]
        return centers.reshape(len(array), n_subspaces * width)

    def transform(self, X: Any) -> NDArray[np.uint8 | np.uint16]:
        """Return `encode(X)`, under the name that a pipeline calls."""
        return self.encode(X)

    def inverse_transform(self, X: Any) -> FloatArray:
        """Return `decode(X)`, under the name that a pipeline calls."""
        return self.decode(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.codebooks_)

    def __sklearn_is_fitted__(self) -> bool:
        return "_codebooks" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_encoder"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_codebooks" in state:
            self.codebooks_ = state["_codebooks"]
