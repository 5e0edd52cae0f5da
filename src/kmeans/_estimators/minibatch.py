"""The MiniBatchKMeans estimator."""

import math
from typing import Any, Self

import numpy as np

from .._checks.data import Floats, Table, as_centers
from .._checks.parameters import (
    Random,
    as_count,
    as_flag,
    as_nonnegative,
    as_random,
    as_threads,
    as_verbose,
)
from .._checks.warn import warn
from .._engine.family.minibatch import Schedule, default_batch_size, descend
from .._engine.family.repair import repaired
from .._engine.family.steps import solution_at
from .._engine.family.stream import Summary, absorb
from .._engine.geometry import EUCLIDEAN
from .._engine.plan import PLAIN
from .._engine.progress import counting
from .._engine.search import default_search
from .._engine.source import Source
from .base import CenterModel
from .report import describe_clusters, describe_solution
from .starts import Starts

_LEAST_INIT_SIZE = 3072

# The fitted attributes that `partial_fit` leaves as they are.
_LASTING = ("n_features_in_", "feature_names_in_", "n_iter_", "converged_", "stop_reason_")


class MiniBatchKMeans(CenterModel):
    """K-means on batches of rows: the quickest way to good centres, and the one for streams.

    Centres are moving averages. Those that are of least use are moved to split others, and when the
    cost has stopped falling a last stretch of batches is averaged. `labels_` and `inertia_` are
    exact.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means++"
        As in `KMeans`, on a sample of `init_size` rows.
    max_iter : int, default=100
        The most passes over the rows.
    batch_size : int, default=None
        None is about 12 rows a cluster, and at least 4,096. Rows are drawn by weight.
    verbose : int, default=0
        1 shows a progress bar.
    compute_labels : bool, default=True
        Whether to end with a pass that labels every row, and repairs a cluster that is empty or was
        too rare to be drawn. Without it there is no `labels_`, and `inertia_` is an estimate.
    random_state, n_threads
        As in `KMeans`.
    tol : float, default=0.0
        Above 0, ends the last stretch once a batch moves the centres this little, as in `KMeans`.
    max_no_improvement : int or None, default=10
        Start the last stretch after this many batches in which the smoothed cost has not fallen by
        0.3%. Batches under the default size count in proportion. With None, the averaging
        goes on to `max_iter` or `tol`.
    init_size : int, default=None
        None is 3 rows a cluster, and at least 3,072.
    n_init : int or "auto", default="auto"
        Starts to draw, of which the one of least inertia on the sample is run. "auto" is 3 for
        "random", "random-partition" or a callable, else 1.
    reassignment_ratio : float, default=0.01
        How readily centres of little use are moved. Use is what their removal would cost, not their
        count. With 0, none is moved.

    Attributes
    ----------
    n_steps_ : int
        The batches so far.
    n_iter_ : int
        The passes over the rows that `fit`'s batches amount to, rounded up.
    stop_reason_ : str
        "no_improvement", "centers_stable" or "max_iter". `converged_` is false for the last.
    cluster_centers_, labels_, inertia_, cluster_sizes_, cluster_weights_, cluster_inertia_
        As in `KMeans`. After `partial_fit`, all but the first describe the last batch.

    Examples
    --------
    >>> from kmeans import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, random_state=0)
    >>> for batch in [[1], [2]], [[100], [102]]:
    ...     model = model.partial_fit(batch)
    >>> sorted(model.cluster_centers_.ravel().tolist())
    [1.5, 101.0]
    """

    n_steps_: int
    _seen_: dict[str, Any]  # the Summary that `partial_fit` goes on from, and a seed for its draws

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int | None = None,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters, self.init = n_clusters, init
        self.max_iter, self.batch_size = max_iter, batch_size
        self.verbose, self.compute_labels = verbose, compute_labels
        self.random_state, self.tol = random_state, tol
        self.max_no_improvement, self.init_size, self.n_init = max_no_improvement, init_size, n_init
        self.reassignment_ratio, self.n_threads = reassignment_ratio, n_threads

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. The parameters are those of `KMedians.fit`."""
        k, threads = as_count("n_clusters", self.n_clusters), as_threads(self.n_threads)
        verbose = as_verbose(self.verbose)
        with_labels = as_flag("compute_labels", self.compute_labels)
        table, features = self._table_to_fit(X, sample_weight)
        starts = Starts(table, k, self.init, self.n_init, self.random_state, erratic_runs=3)
        schedule, init_size = self._schedule(table, k), self._init_size_for(k)
        source = Source(table, PLAIN, threads)
        with counting("k-means", "batches", None, verbose) as on_step:
            found = descend(
                source, _best_start(source, starts, k, init_size), schedule, starts.random, on_step
            )
        total_weight = table.shape[0] if table.weights is None else math.fsum(table.weights)
        if with_labels:
            fitted = describe_clusters(repaired(source, found.centers, schedule.eagerness > 0), 0)
            weights = fitted["cluster_weights_"].copy()
        else:
            fitted = {"cluster_centers_": found.centers, "inertia_": found.mean_cost * total_weight}
            weights = found.masses * (total_weight / found.masses.sum())
        summary = Summary(
            fitted["cluster_centers_"].astype(np.float64), weights, fitted["inertia_"]
        )
        self._set_fitted(
            {
                **fitted,
                **features,
                "n_steps_": found.n_steps,
                "n_iter_": -(-found.n_steps * schedule.batch_size // source.n_weighty),
                "converged_": found.stop_reason != "max_iter",
                "stop_reason_": found.stop_reason,
                "_seen_": _saved(summary, starts.random),
            }
        )
        return self

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Take one more batch into the centres, which are the means of all their rows so far.

        Batches may come in any order, even sorted by cluster. Unless `init` has the centres, the
        first needs at least `n_clusters` rows. A centre that gets no row in five batches is moved.
        The parameters are those of `fit`.
        """
        with_labels = as_flag("compute_labels", self.compute_labels)
        revives = self._eagerness > 0

        def go_on(table: Table, centers: Floats, threads: int) -> dict[str, Any]:
            summary, random = self._recalled(centers)
            return advanced(Source(table, PLAIN, threads), summary, random, centers.dtype)

        def advanced(
            source: Source, summary: Summary, random: Random, dtype: Any
        ) -> dict[str, Any]:
            n_before = getattr(self, "n_steps_", 0)
            summary = absorb(source, summary, random if revives else None, n_before)
            centers = as_centers(summary.means, "X", dtype.type)
            fitted = describe_solution(solution_at(source, centers)) if with_labels else {}
            return {
                **fitted,
                "cluster_centers_": centers,
                "n_steps_": n_before + 1,
                "_seen_": _saved(summary, random),
            }

        if hasattr(self, "cluster_centers_"):
            lasting = {name: value for name, value in vars(self).items() if name in _LASTING}
            self._set_fitted({**lasting, **self._ask(go_on, X, sample_weight)})
            return self
        k, threads = as_count("n_clusters", self.n_clusters), as_threads(self.n_threads)
        table, features = self._table_to_fit(X, sample_weight)
        has_centers = not (isinstance(self.init, str) or callable(self.init))
        starts = Starts(
            table,
            k,
            self.init,
            self.n_init,
            self.random_state,
            erratic_runs=3,
            needs_rows=not has_centers,
        )
        self._schedule(table, k)  # for its checks
        source = Source(table, PLAIN, threads)
        start = _best_start(source, starts, k, self._init_size_for(k))
        if starts.is_named and revives:
            start = default_search(source.like(table, k), k, starts.random, start).centers
        summary = Summary(start.astype(np.float64), np.zeros(k), 0.0)
        self._set_fitted({**advanced(source, summary, starts.random, start.dtype), **features})
        return self

    def _recalled(self, centers: Floats) -> tuple[Summary, Random]:
        """The centres are taken as they are now, in case they were made or changed by hand."""
        seen = getattr(self, "_seen_", None)
        if seen is None or seen["means"].shape != centers.shape:
            return Summary(
                centers.astype(np.float64, order="C"), np.zeros(len(centers)), 0.0
            ), as_random(self.random_state)
        means = np.where(seen["means"].astype(centers.dtype) == centers, seen["means"], centers)
        return Summary(means, seen["weights"], seen["inertia"]), np.random.default_rng(seen["seed"])

    @property
    def _eagerness(self) -> float:
        return min(
            1.0, 6 * math.sqrt(as_nonnegative("reassignment_ratio", self.reassignment_ratio))
        )

    def _schedule(self, table: Table, k: int) -> Schedule:
        n, patience = table.n_weighty, self.max_no_improvement
        size = default_batch_size(table, k)
        if self.batch_size is not None:
            size = min(n, as_count("batch_size", self.batch_size, alternative=", or None"))
        if patience is not None:
            patience = max(1, as_count("max_no_improvement", patience, 0, ", or None"))
        most_steps = as_count("max_iter", self.max_iter) * n // size
        return Schedule(
            size, most_steps, patience, as_nonnegative("tol", self.tol), self._eagerness
        )

    def _init_size_for(self, k: int) -> int:
        if self.init_size is None:
            return max(3 * k, _LEAST_INIT_SIZE)
        if (size := as_count("init_size", self.init_size, alternative=", or None")) >= k:
            return size
        warn(
            f"init_size={size} should be larger than n_clusters={k}. Using 3 * n_clusters instead.",
            RuntimeWarning,
        )
        return 3 * k


def _saved(summary: Summary, random: Random) -> dict[str, Any]:
    return {**summary._asdict(), "seed": int(random.random() * 2**53)}


def _best_start(source: Source, starts: Starts, k: int, size: int) -> Floats:
    if size < source.n_weighty:
        source = source.sample(source.spaced_rows(starts.random.random(size)), None, k)
    elif starts.is_named:
        source = source.like(source.table, k)
    drawn = list(starts.each(source))
    if len(drawn) == 1:
        return drawn[0]
    return min(drawn, key=lambda start: EUCLIDEAN.costs(source.table, start, source.threads).total)
