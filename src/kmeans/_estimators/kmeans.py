"""The KMeans estimator."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils import metadata_routing

from .._algorithms.fit_data import FitData, FitDataLike
from .._algorithms.initializer import Initializer
from .._algorithms.kmeans import REFINE_OPTIONS, fit_kmeans
from .._algorithms.lloyd import StoppingCriteria
from .._algorithms.plan import ALGORITHMS
from .._algorithms.progress import Callback
from .._algorithms.result import HISTORY_DTYPE
from .._data.view import DataInfo, DataView, as_data_view
from .._validation.parameters import as_flag, as_nonnegative, as_option, as_verbose, raise_invalid
from .._validation.warn import warn
from .attributes import fit_attributes
from .base import CenterEstimator


class KMeansParams(NamedTuple):
    """The checked parameters of a fit."""

    criteria: StoppingCriteria
    algorithm: str
    refine: str
    verbose: bool
    callback: Callback | None


class KMeans(CenterEstimator):
    """K-means clustering: exact, and the same to the bit on any algorithm, thread count or CPU.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str, array-like of shape (n_clusters, n_features) or callable, default="auto"
        "auto" grows the centres by a divisive hierarchy on large, dense problems, and is
        "k-means++" on the others. The hierarchy's 8-bit sample may take 256 MB, or a little less
        than X would as float16 if that is more. The other choices are "k-means++" (greedy),
        "k-means||", "random" (rows drawn by weight), "random-partition", "maximin",
        "bradley-fayyad" and "hierarchical" (Ward's); the centres themselves; or
        ``init(X, n_clusters, random_state)`` that returns them. Cluster j continues ``init[j]``.
    n_init : int or "auto", default="auto"
        Runs from different starts; the one of least inertia is kept. "auto" is 10 for "random",
        "random-partition" or a callable, else 1.
    max_iter : int, default=300
        The most iterations of a run, and of each of refinement's trials. After a run that reaches
        it, the trials together take about twice as many at most.
    tol : float, default=1e-4
        Stop when the squares of the centres' shifts, each over the gap to its nearest other centre,
        sum to ``tol * max(1, n_clusters / 16)`` or less. After the divisive hierarchy, that limit
        is 3 to 8 times as high, and a long run has momentum until it first meets it. With 0,
        plain iterations run until no label changes.
    algorithm : {"auto", "lloyd", "filtering", "hamerly", "elkan", "yinyang"}, default="auto"
        It changes the time and the memory, never the result.
    refine : {"auto", "none", "swap", "thorough"}, default="auto"
        What follows the best run. "swap" moves useless centres to where they are
        needed; "thorough" is a long search for the lowest inertia. Neither can raise it. "auto" is
        "swap", or "none" when `init` is an array or a callable. The divisive hierarchy makes its
        own swaps, so after it "auto" tries only swaps of clear gain, and none if it saw every row,
        found no centre misplaced, and there are no `fixed_centers`.
    fixed_centers : array-like of shape (n_fixed, n_features), default=None
        Centres that never move. They take the first indices and count toward `n_clusters`. An
        `init` array may have rows for them, which are ignored, or leave them out.
    target_inertia : float, default=None
        Stop the fit once the inertia is at or below this. It costs a pass an iteration.
    random_state : int, RandomState, Generator or None, default=None
    n_threads : int, default=None
        None honours CPU affinity, a container's quota, ``OMP_NUM_THREADS`` and threadpoolctl.
    verbose : int, default=0
        1 shows a progress bar through seeding, iterations and refinement.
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
        The iterations of the run that was kept, without seeding and refinement.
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
        init: Any = "auto",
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
            It does not see seeding or refinement.

        Returns
        -------
        self : KMeans
        """
        return self._fit(X, as_data_view(X, sample_weight), callback=callback)

    def _fit_view(
        self,
        view: DataView,
        k: int,
        n_threads: int,
        callback: Callback | None = None,
        shared: FitData | None = None,
    ) -> dict[str, Any]:
        """Fit the view. `shared` is its `FitData`, when fits with several k reuse one."""
        params = self._check_params(k, callback)
        initializer = self._initializer(view, k)
        if shared:
            data = shared.plan_for(k, params.algorithm)
        else:
            data = FitData.from_input(view, k, n_threads, algorithm=params.algorithm)
        return {**self._run(data, initializer, params), "algorithm_": data.plan.algorithm}

    @staticmethod
    def _run(data: FitDataLike, initializer: Initializer, params: KMeansParams) -> dict[str, Any]:
        """Fit rows in memory or distributed rows, and return the fitted attributes."""
        criteria, _, refine, verbose, callback = params
        result = fit_kmeans(
            data, initializer, criteria, refine=refine, callback=callback, verbose=verbose
        )
        assert result.run_info is not None
        history = np.array(result.run_info.history, HISTORY_DTYPE)
        return {**fit_attributes(result, len(initializer.fixed)), "history_": history}

    def _initializer(self, info: DataInfo, k: int, **options: Any) -> Initializer:
        return super()._initializer(info, k, fixed_centers=self.fixed_centers, **options)

    def _check_params(self, k: int, callback: Callback | None) -> KMeansParams:
        target = self.target_inertia
        target = None if target is None else as_nonnegative("target_inertia", target)
        as_flag("copy_x", self.copy_x)
        if not (callback is None or callable(callback)):
            raise_invalid("callback", callback, "a callable or None")
        algorithm = as_option("algorithm", self.algorithm, ALGORITHMS)
        if algorithm == "elkan" and k == 1:
            warn(
                "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead.",
                RuntimeWarning,
            )
            algorithm = "lloyd"
        refine = as_option("refine", self.refine, REFINE_OPTIONS)
        verbose = as_verbose(self.verbose)
        return KMeansParams(self._stopping_criteria(target), algorithm, refine, verbose, callback)
