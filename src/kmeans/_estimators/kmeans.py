"""The KMeans estimator."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

from sklearn.utils import metadata_routing

from .._algorithms.driver import search
from .._algorithms.fit_data import FitData, FitDataLike
from .._algorithms.initializer import Initializer
from .._algorithms.lloyd import StoppingCriteria
from .._algorithms.plan import ALGORITHMS, ProblemShape, choose_plan
from .._algorithms.progress import Callback, observing
from .._algorithms.refine import REFINERS
from .._data.view import DataInfo, DataView, as_data_view
from .._validation.parameters import (
    as_count,
    as_flag,
    as_n_threads,
    as_nonnegative,
    as_option,
    as_verbose,
    refuse,
)
from .._validation.warn import warn
from .attributes import describe_clusters, describe_run
from .base import CenterModel, feature_attributes


class Settings(NamedTuple):
    """The checked parameters of a fit."""

    k: int
    criteria: StoppingCriteria
    algorithm: str
    n_threads: int
    refine: str
    verbose: bool
    callback: Callback | None

    def search(self, data: FitDataLike, starts: Initializer) -> dict[str, Any]:
        """Fits, and returns the fitted attributes."""
        n_fixed, refiner = len(starts.fixed), REFINERS[starts.refinement(self.refine)]
        with observing(self.callback, self.verbose) as (observer, on_trial):
            criteria = replace(self.criteria, observer=observer) if observer else self.criteria
            best = search(
                data,
                starts.each(data),
                n_fixed,
                criteria,
                refiner,
                lambda: starts.random,
                on_trial,
            )
        return {**describe_clusters(best, n_fixed), **describe_run(best.run_info)}


class KMeans(CenterModel):
    """K-means clustering: exact, and the same to the bit on any algorithm, thread count or CPU.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array-like of shape (n_clusters, n_features) or callable, default="k-means++"
        "k-means++" (greedy), "k-means||", "random" (rows drawn by weight), "random-partition",
        "maximin", "bradley-fayyad" or "hierarchical"; the centres themselves; or
        ``init(X, n_clusters, random_state)`` that returns them. Cluster j continues ``init[j]``.
    n_init : int or "auto", default="auto"
        Runs from different starts; the one of least inertia is kept. "auto" is 10 for "random",
        "random-partition" or a callable, else 1.
    max_iter : int, default=300
        The most iterations of a run, and of each of refinement's trials.
    tol : float, default=1e-4
        Stop when the squares of the centres' shifts, each over the gap to its nearest other centre,
        sum to `tol` or less. With 0, run until no label changes.
    algorithm : {"auto", "lloyd", "filtering", "hamerly", "elkan", "yinyang"}, default="auto"
        It changes the time and the memory, never the result.
    refine : {"auto", "none", "swap", "thorough"}, default="auto"
        What follows the best run, if it converged. "swap" moves useless centres to where they are
        needed; "thorough" is a long search for the lowest inertia. Neither can raise it. "auto" is
        "swap", or "none" when `init` is an array or a callable.
    fixed_centers : array-like of shape (n_fixed, n_features), default=None
        Centres that never move. They take the first indices and count toward `n_clusters`. An
        `init` array may have rows for them, which are ignored, or leave them out.
    target_inertia : float, default=None
        Stop the fit once the inertia is at or below this. It costs a pass an iteration.
    random_state : int, RandomState, Generator or None, default=None
    n_threads : int, default=None
        None honours CPU affinity, a container's quota, ``OMP_NUM_THREADS`` and threadpoolctl.
    verbose : int, default=0
        1 shows a progress bar.
    copy_x : bool, default=True
        Accepted for scikit-learn's sake. X is never written to.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 for float32 and float16 input, else float64.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre among `cluster_centers_`; ties go to the lowest index.
    inertia_ : float
        The weighted sum of squared distances to those centres.
    n_iter_ : int
        The iterations of the run that was kept, without refinement's trials.
    converged_ : bool
        Whether the labels or the centres became stable.
    stop_reason_ : str
        "labels_stable", "centers_stable", "max_iter", "target_inertia" or "callback".
    algorithm_ : str
        The algorithm that ran.
    cluster_sizes_, cluster_weights_, cluster_inertia_ : ndarray of shape (n_clusters,)
        Each cluster's rows, weight and share of `inertia_`.
    history_ : structured ndarray of shape (n_iter_,)
        For each iteration: rows `moved`, the summed squared `shift` of the centres, `distances`
        computed, and the `node_pairs` that filtering tested.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only when X has column names.

    Examples
    --------
    >>> from kmeans import KMeans
    >>> model = KMeans(2, init=[[0], [9]]).fit([[1], [2], [10], [12]])
    >>> model.cluster_centers_.ravel().tolist(), model.predict([[8]]).tolist()
    ([1.5, 11.0], [1])
    """

    __metadata_request__fit: ClassVar = {"callback": metadata_routing.UNUSED}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        refine: str = "auto",
        fixed_centers: Any = None,
        target_inertia: float | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: int = 0,
        copy_x: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.refine = refine
        self.fixed_centers = fixed_centers
        self.target_inertia = target_inertia
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose
        self.copy_x = copy_x

    def fit(
        self, X: Any, y: object = None, sample_weight: Any = None, callback: Callback | None = None
    ) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Any numeric type, order or stride; a pandas or Polars frame; or SciPy sparse.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight 0 gets a label and has no other effect.
        callback : callable, default=None
            ``callback(centers, record)`` is called after each iteration of each run, with a copy of
            the centres and a named tuple of the fields of `history_`. A true result ends the fit.
            It does not see refinement.

        Returns
        -------
        self : KMeans
        """
        return self._fit(X, as_data_view(X, sample_weight), callback)

    def _fit(
        self, X: Any, view: DataView, callback: Callback | None, shared: FitData | None = None
    ) -> Self:
        """`shared` is a source over the table, which fits of other k also use."""
        settings, features = self._settings(callback), feature_attributes(X, view)
        starts = self._starts(view, settings.k)
        plan = choose_plan(ProblemShape.of(view, settings.k), settings.algorithm)
        data = shared.following(plan) if shared else FitData(view, plan, settings.n_threads)
        fitted = settings.search(data, starts)
        self._set_fitted({**fitted, **features, "algorithm_": plan.algorithm})
        return self

    def _starts(self, rows: DataInfo, k: int) -> Initializer:
        return Initializer(rows, k, self.init, self.n_init, self.random_state, self.fixed_centers)

    def _settings(self, callback: Callback | None) -> Settings:
        k = as_count("n_clusters", self.n_clusters)
        max_iter, tol = as_count("max_iter", self.max_iter), as_nonnegative("tol", self.tol)
        target = self.target_inertia
        target = None if target is None else as_nonnegative("target_inertia", target)
        as_flag("copy_x", self.copy_x)
        if not (callback is None or callable(callback)):
            refuse("callback", callback, "a callable or None")
        return Settings(
            k,
            StoppingCriteria(max_iter, tol, target),
            self._checked_algorithm(k),
            as_n_threads(self.n_threads),
            as_option("refine", self.refine, ("auto", *REFINERS)),
            as_verbose(self.verbose),
            callback,
        )

    def _checked_algorithm(self, k: int) -> str:
        algorithm = as_option("algorithm", self.algorithm, ALGORITHMS)
        if algorithm != "elkan" or k > 1:
            return algorithm
        warn(
            "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
            RuntimeWarning,
        )
        return "lloyd"
