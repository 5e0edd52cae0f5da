"""The MiniBatchKMeans estimator."""

import math
from typing import Any, Self

import numpy as np

from .._algorithms.driver import fit_default
from .._algorithms.fit_data import FitData
from .._algorithms.initializer import Initializer
from .._algorithms.plan import PLAIN
from .._algorithms.progress import counting
from .._algorithms.variants.base import result_at
from .._algorithms.variants.minibatch import Schedule, default_batch_size, descend
from .._algorithms.variants.repair import repaired
from .._algorithms.variants.stream import Summary, absorb
from .._data.view import DataView, FloatArray, as_centers
from .._distances.predictor import EUCLIDEAN
from .._validation.parameters import (
    RandomSource,
    as_count,
    as_flag,
    as_n_threads,
    as_nonnegative,
    as_rng,
    as_verbose,
)
from .._validation.warn import warn
from .attributes import describe_clusters, describe_solution
from .base import CenterModel

_MIN_INIT_SIZE = 3072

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
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        verbose = as_verbose(self.verbose)
        with_labels = as_flag("compute_labels", self.compute_labels)
        view, features = self._table_to_fit(X, sample_weight)
        starts = Initializer(view, k, self.init, self.n_init, self.random_state, erratic_runs=3)
        schedule, init_size = self._schedule(view, k), self._init_size_for(k)
        data = FitData(view, PLAIN, n_threads)
        with counting("k-means", "batches", None, verbose) as on_step:
            found = descend(
                data, _best_start(data, starts, k, init_size), schedule, starts.random, on_step
            )
        total_weight = view.shape[0] if view.weights is None else math.fsum(view.weights)
        if with_labels:
            fitted = describe_clusters(repaired(data, found.centers, schedule.eagerness > 0), 0)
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
                "n_iter_": -(-found.n_steps * schedule.batch_size // data.n_positive_weight),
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

        def go_on(view: DataView, centers: FloatArray, n_threads: int) -> dict[str, Any]:
            summary, random = self._recalled(centers)
            return advanced(FitData(view, PLAIN, n_threads), summary, random, centers.dtype)

        def advanced(
            data: FitData, summary: Summary, random: RandomSource, dtype: Any
        ) -> dict[str, Any]:
            n_before = getattr(self, "n_steps_", 0)
            summary = absorb(data, summary, random if revives else None, n_before)
            centers = as_centers(summary.means, "X", dtype.type)
            fitted = describe_solution(result_at(data, centers)) if with_labels else {}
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
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        view, features = self._table_to_fit(X, sample_weight)
        has_centers = not (isinstance(self.init, str) or callable(self.init))
        starts = Initializer(
            view,
            k,
            self.init,
            self.n_init,
            self.random_state,
            erratic_runs=3,
            needs_rows=not has_centers,
        )
        self._schedule(view, k)  # for its checks
        data = FitData(view, PLAIN, n_threads)
        start = _best_start(data, starts, k, self._init_size_for(k))
        if starts.is_named and revives:
            start = fit_default(data.derived(view, k), k, starts.random, start).centers
        summary = Summary(start.astype(np.float64), np.zeros(k), 0.0)
        self._set_fitted({**advanced(data, summary, starts.random, start.dtype), **features})
        return self

    def _recalled(self, centers: FloatArray) -> tuple[Summary, RandomSource]:
        """The centres are taken as they are now, in case they were made or changed by hand."""
        seen = getattr(self, "_seen_", None)
        if seen is None or seen["means"].shape != centers.shape:
            return Summary(
                centers.astype(np.float64, order="C"), np.zeros(len(centers)), 0.0
            ), as_rng(self.random_state)
        means = np.where(seen["means"].astype(centers.dtype) == centers, seen["means"], centers)
        return Summary(means, seen["weights"], seen["inertia"]), np.random.default_rng(seen["seed"])

    @property
    def _eagerness(self) -> float:
        return min(
            1.0, 6 * math.sqrt(as_nonnegative("reassignment_ratio", self.reassignment_ratio))
        )

    def _schedule(self, view: DataView, k: int) -> Schedule:
        n, patience = view.n_positive_weight, self.max_no_improvement
        size = default_batch_size(view, k)
        if self.batch_size is not None:
            size = min(n, as_count("batch_size", self.batch_size, alternative=", or None"))
        if patience is not None:
            patience = max(1, as_count("max_no_improvement", patience, 0, ", or None"))
        max_steps = as_count("max_iter", self.max_iter) * n // size
        return Schedule(size, max_steps, patience, as_nonnegative("tol", self.tol), self._eagerness)

    def _init_size_for(self, k: int) -> int:
        if self.init_size is None:
            return max(3 * k, _MIN_INIT_SIZE)
        if (size := as_count("init_size", self.init_size, alternative=", or None")) >= k:
            return size
        warn(
            f"init_size={size} should be larger than n_clusters={k}. Using 3 * n_clusters instead.",
            RuntimeWarning,
        )
        return 3 * k


def _saved(summary: Summary, random: RandomSource) -> dict[str, Any]:
    return {**summary._asdict(), "seed": int(random.random() * 2**53)}


def _best_start(data: FitData, starts: Initializer, k: int, size: int) -> FloatArray:
    if size < data.n_positive_weight:
        data = data.sample(data.stratified_sample(starts.random.random(size)), None, k)
    elif starts.is_named:
        data = data.derived(data.view, k)
    drawn = list(starts.each(data))
    if len(drawn) == 1:
        return drawn[0]
    return min(drawn, key=lambda start: EUCLIDEAN.costs(data.view, start, data.n_threads).total)
