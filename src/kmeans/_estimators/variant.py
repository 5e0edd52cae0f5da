"""The base of the estimators whose algorithm is a `VariantClustering`."""

from typing import Any

from .._algorithms.fit_data import FitData
from .._algorithms.result import FitResult
from .._algorithms.variants.base import VARIANT_SEEDERS, VariantClustering, fit_variant
from .._data.view import DataView
from .._validation.parameters import as_verbose
from .attributes import fit_attributes
from .base import CenterEstimator


class VariantEstimator(CenterEstimator):
    """A subclass stores its own parameters and defines `_clustering`.

    It may also set `_seeders`, the names that `init` takes, and extend `_attributes`.
    """

    _seeders = VARIANT_SEEDERS

    def __init__(
        self,
        n_clusters: int,
        init: Any,
        n_init: int | str,
        max_iter: int,
        tol: float,
        random_state: Any,
        n_threads: int | None,
        verbose: int,
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.max_iter, self.tol = max_iter, tol
        self.random_state, self.n_threads, self.verbose = random_state, n_threads, verbose

    def _clustering(self, data: FitData, k: int) -> VariantClustering:
        """Check the variant's own parameters, and return its steps for these rows."""
        raise NotImplementedError

    def _attributes(self, result: FitResult) -> dict[str, Any]:
        """Return the fitted attributes, and warn of anything wrong with the result."""
        return fit_attributes(result)

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        criteria, verbose = self._stopping_criteria(), as_verbose(self.verbose)
        initializer = self._initializer(view, k, seeders=self._seeders)
        variant = self._clustering(FitData.from_input(view, k, n_threads), k)
        return self._attributes(fit_variant(variant, initializer, criteria, verbose=verbose))
