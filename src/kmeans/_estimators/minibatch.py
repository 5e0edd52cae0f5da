"""The MiniBatchKMeans estimator."""

from typing import Any, Self

import numpy as np

from .._algorithms.fit_data import FitData
from .._algorithms.variants.base import nearest_center_result
from .._algorithms.variants.minibatch import MiniBatchParams, fit_minibatch
from .._algorithms.variants.repair import repair
from .._algorithms.variants.stream import (
    StreamState,
    add_batch,
    initial_stream_centers,
    label_batch,
    restore_stream,
    shortlist_centers,
)
from .._data.view import DataView, FloatArray, as_centers, as_data_view
from .._distances.predictor import Predictor
from .._validation.parameters import (
    RandomSource,
    as_count,
    as_flag,
    as_n_threads,
    as_nonnegative,
    as_verbose,
)
from .._validation.warn import warn
from .attributes import cluster_attributes, fit_attributes, run_attributes
from .base import CenterEstimator, feature_attributes

_N_RANDOM_RUNS = 3  # as in scikit-learn

# The fitted attributes that `partial_fit` leaves as they are.
_ATTRIBUTES_KEPT_BY_PARTIAL_FIT = (
    "n_features_in_",
    "feature_names_in_",
    "n_iter_",
    "converged_",
    "stop_reason_",
)


class MiniBatchKMeans(CenterEstimator):
    """K-means on batches of rows: the quickest way to good centres, and the one for streams.

    Centres are moving averages. Those that are of least use are moved to split others, and when the
    cost has stopped falling the last batches are averaged. `labels_` and `inertia_` are
    exact.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array-like of shape (n_clusters, n_features) or callable, default="auto"
        As in `KMeans`, on a sample of `init_size` rows. With "auto", if the centres have over
        65,536 values, `fit` uses the divisive hierarchy in place of the moving averages, on the
        problems where `KMeans` would and with the same limit on memory. It does not if you set
        `batch_size` or `init_size`, `n_init` above 1, `max_iter` under 50,
        ``max_no_improvement=None`` or ``reassignment_ratio=0``.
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
        Above 0, ends the averaging once a batch moves the centres this little, as in `KMeans`.
    max_no_improvement : int or None, default=10
        Start the averaging after this many batches in which the smoothed cost has not fallen by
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
        The batches so far, with those of the divisive hierarchy.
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
    _seen_: dict[str, Any]  # from `StreamState.save`; pickles hold it under this name

    _optional_attributes = (
        *_ATTRIBUTES_KEPT_BY_PARTIAL_FIT,
        "labels_",
        "inertia_",
        "cluster_sizes_",
        "cluster_weights_",
        "cluster_inertia_",
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "auto",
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

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        params, verbose = self._check_params(k), as_verbose(self.verbose)
        compute_labels = as_flag("compute_labels", self.compute_labels)
        initializer = self._initializer(view, k, n_random_runs=_N_RANDOM_RUNS)
        data = FitData(view, n_threads).check_range()
        centers, weights, inertia, n_steps, run_info = fit_minibatch(
            data, k, initializer, params, verbose=verbose
        )
        attributes = {"cluster_centers_": centers, "inertia_": inertia}
        if compute_labels:
            result = nearest_center_result(data, centers)
            result = repair(data, result) if params.reassignment_ratio else result
            centers, weights, inertia = result.centers, result.weights, result.costs.total
            attributes = fit_attributes(result)
        state = StreamState(centers.astype(np.float64), weights.copy(), inertia)
        return {
            **attributes,
            **run_attributes(run_info),
            "converged_": run_info.stop_reason != "max_iter",
            "n_steps_": n_steps,
            "_seen_": state.save(initializer.rng),
        }

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Take one more batch into the centres, which are the means of all their rows so far.

        Batches may come in any order, even sorted by cluster. Unless `init` has the centres, the
        first needs at least `n_clusters` rows. A centre that gets no row in five batches is moved.
        The parameters are those of `fit`.
        """
        with np.errstate(under="ignore"):  # It is harmless, but the caller may have it raise.
            if hasattr(self, "cluster_centers_"):
                kept = {
                    name: value
                    for name, value in vars(self).items()
                    if name in _ATTRIBUTES_KEPT_BY_PARTIAL_FIT
                }
                self._set_fitted(kept | self._query(self._continue_stream, X, sample_weight))
            else:
                view = as_data_view(X, sample_weight)
                self._set_fitted(feature_attributes(X, view) | self._start_stream(view))
        return self

    def _start_stream(self, view: DataView) -> dict[str, Any]:
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        is_seeded = isinstance(self.init, str) or callable(self.init)
        initializer = self._initializer(view, k, n_random_runs=_N_RANDOM_RUNS, check_rows=is_seeded)
        data = FitData(view, n_threads).check_range()
        centers = initial_stream_centers(data, k, initializer, self._check_params(k))
        return self._add_batch(data, StreamState.empty(centers), initializer.rng, centers)

    def _continue_stream(self, predictor: Predictor, view: DataView) -> dict[str, Any]:
        centers, data = self._float_centers(), FitData(view, predictor.n_threads).check_range()
        state, rng = restore_stream(getattr(self, "_seen_", None), centers, self.random_state)
        return self._add_batch(data, state, rng, centers)

    def _add_batch(
        self, data: FitData, state: StreamState, rng: RandomSource, old: FloatArray
    ) -> dict[str, Any]:
        """Return the fitted attributes after one more batch. `old` are the centres before it."""
        compute_labels = as_flag("compute_labels", self.compute_labels)
        reassign = as_nonnegative("reassignment_ratio", self.reassignment_ratio) > 0
        n_steps = getattr(self, "n_steps_", 0)
        shortlist = shortlist_centers(data, old)
        state = add_batch(data, state, shortlist, rng, n_steps, reassign=reassign)
        centers = as_centers(state.means, "X", old.dtype.type)
        fitted = {"cluster_centers_": centers, "n_steps_": n_steps + 1, "_seen_": state.save(rng)}
        if compute_labels:
            fitted |= cluster_attributes(label_batch(data, old, centers, shortlist))
        return fitted

    def _check_params(self, k: int) -> MiniBatchParams:
        def optional_count(name: str, minimum: int) -> int | None:
            value = getattr(self, name)
            return None if value is None else max(1, as_count(name, value, minimum, ", or None"))

        if (init_size := optional_count("init_size", 1)) and init_size < k:
            problem = f"init_size={init_size} should be larger than n_clusters={k}."
            warn(f"{problem} Using 3 * n_clusters instead.", RuntimeWarning)
            init_size = 3 * k
        return MiniBatchParams(
            batch_size=optional_count("batch_size", 1),
            init_size=init_size,
            max_iter=as_count("max_iter", self.max_iter),
            patience=optional_count("max_no_improvement", 0),
            tol=as_nonnegative("tol", self.tol),
            reassignment_ratio=as_nonnegative("reassignment_ratio", self.reassignment_ratio),
        )
