"""The fit of the variants that bring their own steps to the one loop."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from .._algorithms.driver import fit_default
from .._algorithms.fit_data import FitData
from .._algorithms.initializer import Initializer
from .._algorithms.lloyd import CONVERGED, StoppingCriteria
from .._algorithms.progress import observing
from .._algorithms.seeding import SEEDERS, Seeder
from .._algorithms.variants.base import VariantClustering, best_run
from .._data.view import DataView, FloatArray
from .._validation.parameters import (
    RandomSource,
    as_count,
    as_n_threads,
    as_nonnegative,
    as_verbose,
)
from .attributes import describe_clusters, describe_stop
from .base import CenterModel


def _by_kmeans(data: FitData, count: int, fixed: FloatArray, random: RandomSource) -> FloatArray:
    return fit_default(data, count, random).centers


class Variant(CenterModel):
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

    def _steps(self, view: DataView, k: int) -> Callable[[FitData], VariantClustering]:
        """Checks the variant's own parameters, before any row is read."""
        raise NotImplementedError

    def _starts(self, view: DataView, k: int, seeders: Mapping[str, Seeder]) -> Initializer:
        return Initializer(view, k, self.init, self.n_init, self.random_state, seeders=seeders)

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
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        max_iter, tol = as_count("max_iter", self.max_iter), as_nonnegative("tol", self.tol)
        verbose = as_verbose(self.verbose)
        view, features = self._table_to_fit(X, sample_weight)
        steps_for = self._steps(view, k)
        starts = self._starts(view, k, {"k-means": _by_kmeans, **SEEDERS})
        with observing(None, verbose) as (observer, _):
            data = FitData.automatic(view, k, n_threads)
            steps = steps_for(data)
            drawn = starts.each(data)
            arranged = map(steps.arranged, drawn) if starts.is_named else drawn
            best, findings = best_run(
                steps, arranged, StoppingCriteria(max_iter, tol, None, observer)
            )
            if starts.is_named and best.run_info.stop_reason in CONVERGED:
                best = steps.refined(best, StoppingCriteria(max_iter, tol), starts.random)
        self._review(best.centers, best.costs.total / best.weights.sum())
        self._set_fitted(
            {**describe_clusters(best, 0), **describe_stop(best.run_info), **findings, **features}
        )
        return self

    def _review(self, centers: FloatArray, mean_cost: float) -> None:
        """A chance to warn of a result that is of no use."""
