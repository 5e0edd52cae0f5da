"""The fit of the variants that bring their own steps to the one loop."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from .._checks.data import Floats, Table
from .._checks.parameters import Random, as_count, as_nonnegative, as_threads, as_verbose
from .._engine.family.steps import Steps, best_run
from .._engine.lloyd import CONVERGED, Rules
from .._engine.progress import observing
from .._engine.search import default_search
from .._engine.seeding import SEEDERS, Seeder
from .._engine.source import Source
from .base import CenterModel
from .report import describe_clusters, describe_stop
from .starts import Starts


def _by_kmeans(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    return default_search(source, count, random).centers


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

    def _steps(self, table: Table, k: int) -> Callable[[Source], Steps]:
        """Checks the variant's own parameters, before any row is read."""
        raise NotImplementedError

    def _starts(self, table: Table, k: int, seeders: Mapping[str, Seeder]) -> Starts:
        return Starts(table, k, self.init, self.n_init, self.random_state, seeders=seeders)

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
        k, threads = as_count("n_clusters", self.n_clusters), as_threads(self.n_threads)
        max_iter, tol = as_count("max_iter", self.max_iter), as_nonnegative("tol", self.tol)
        verbose = as_verbose(self.verbose)
        table, features = self._table_to_fit(X, sample_weight)
        steps_for = self._steps(table, k)
        starts = self._starts(table, k, {"k-means": _by_kmeans, **SEEDERS})
        with observing(None, verbose) as (observer, _):
            source = Source.automatic(table, k, threads)
            steps = steps_for(source)
            drawn = starts.each(source)
            arranged = map(steps.arranged, drawn) if starts.is_named else drawn
            best, findings = best_run(steps, arranged, Rules(max_iter, tol, None, observer))
            if starts.is_named and best.outcome.stop_reason in CONVERGED:
                best = steps.refined(best, Rules(max_iter, tol), starts.random)
        self._review(best.centers, best.costs.total / best.weights.sum())
        self._set_fitted(
            {**describe_clusters(best, 0), **describe_stop(best.outcome), **findings, **features}
        )
        return self

    def _review(self, centers: Floats, mean_cost: float) -> None:
        """A chance to warn of a result that is of no use."""
