"""The `choose_k` function."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from .._algorithms.initializer import check_enough_rows
from .._algorithms.progress import progress_bar
from .._data.view import DataView, as_data_view
from .._estimators.base import CenterEstimator
from .._estimators.kmeans import KMeans
from .._float_mode import in_default_mode
from .._validation.parameters import (
    as_count,
    as_n_threads,
    as_option,
    as_rng,
    as_verbose,
    raise_invalid,
)
from .._validation.warn import ignoring
from .elbow import elbow_scores
from .fitter import ModelFitter, ScoringInput, feasible_ks
from .gap import gap_scores
from .rare import k_with_rare_clusters
from .result import KChoice
from .silhouette import silhouette_scores

_PROGRESS_DELAY_SECONDS = 2


@in_default_mode
def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    method: str = "silhouette",
    estimator: Any = None,
    sample_weight: Any = None,
    random_state: Any = None,
    *,
    sample_size: int | None = None,
    n_references: int = 20,
    reference: str = "unimodal",
    power: int = 2,
    n_threads: int | None = None,
    verbose: int | None = None,
) -> KChoice:
    """Fit a model for each number of clusters, and judge which suits the data, if any does.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
    ks : iterable of int, default=None
        None is 1 to 12, or the first 12 that the rows and the estimator allow.
    method : {"silhouette", "elbow", "gap"}, default="silhouette"
        "silhouette" takes the greatest mean silhouette. "elbow" takes the k after which the inertia
        falls much more slowly, and needs two ks beyond it. "gap" takes the first peak of the gap
        statistic that is near the highest. It needs dense rows, and is the one that can answer 1.
        Each names a k only if its clusters beat those of noise that has one mode, and the skew and
        correlation of X's columns, or if all but one are rare and lie far from all other rows.
    estimator : estimator, default=None
        It is cloned for each `n_clusters`, and its metric is the silhouette's. None is `KMeans`.
    sample_weight : array-like of shape (n_samples,), default=None
    random_state : int, RandomState, Generator or None, default=None
        For the samples and the noise, and for the estimator unless it has its own.
    sample_size : int, default=None
        With more rows, the scores are estimated from about this many. None is 10,000 for the
        silhouette and 5,000 for the gap. The models are always fitted to all the rows.
    n_references : int, default=20
        The sets of noise that the gap compares with.
    reference : {"unimodal", "pca", "uniform"}, default="unimodal"
        The gap's noise. "pca" and "uniform" give the statistic of R's ``clusGap``, whose noise
        fills a box along the principal axes or the features. They take the first k whose gap is
        within a standard error of the next, with no further test.
    power : {2, 1}, default=2
        The gap measures clusters by their inertia, or with 1 by unsquared distances between rows,
        as R's ``clusGap`` does by default.
    n_threads : int, default=None
        For the estimator, unless it has its own.
    verbose : int, default=None
        1 shows a progress bar and 0 none. None shows one after two seconds.

    Returns
    -------
    choice : KChoice
        With `best_k`, `verdict`, `candidates`, `models`, `scores`, `errors` and `plot()`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from kmeans import choose_k
    >>> X, _ = make_blobs(500, 6, centers=4, random_state=0)
    >>> choose_k(X, range(2, 9), random_state=0).best_k
    4
    """
    method = as_option("method", method, ("silhouette", "elbow", "gap"))
    n_references = as_count("n_references", n_references, 2)
    reference = as_option("reference", reference, ("unimodal", "pca", "uniform"))
    if as_count("power", power) > 2:
        raise_invalid("power", power, "1 or 2")
    if sample_size is None:
        sample_size = 5000 if method == "gap" else 10_000
    sample_size = as_count("sample_size", sample_size, 2, ", or None")
    as_n_threads(n_threads)
    X = estimator._as_2d(X) if isinstance(estimator, CenterEstimator) else X
    rng, view = as_rng(random_state), as_data_view(X, sample_weight)
    ks = _as_ks(ks, feasible_ks(estimator, view.shape[0]), view)
    seed = random_state if isinstance(random_state, int | np.integer) else rng.random() * 2**32
    estimator = _as_estimator(estimator, int(seed), n_threads)

    shown = verbose is None or as_verbose(verbose)
    delay = _PROGRESS_DELAY_SECONDS if verbose is None else 0
    bar = progress_bar("choosing k", "fits", None, shown=shown, delay=delay)
    # Some of the k that are tried are expected to be too large.
    with bar, ignoring(ConvergenceWarning):
        fitter = ModelFitter(estimator, X, view, ks[-1], bar.update)
        if method == "gap" and (
            view.is_sparse or fitter.metric.kind in ("precomputed", "haversine")
        ):
            raise ValueError(
                "method='gap' compares the rows with noise of their shape, so it needs dense "
                "coordinates. Use 'silhouette' or 'elbow', or reduce sparse rows first (with "
                "TruncatedSVD, say)."
            )
        models = {k: fitter.fit(k) for k in ks}
        if method != "silhouette" and not hasattr(models[ks[0]], "inertia_"):
            raise_invalid("estimator", estimator, f"one that has `inertia_`, for method={method!r}")
        search = ScoringInput(fitter, models, sample_size, rng)
        if method == "gap":
            result = gap_scores(search, n_references, reference, power)
        else:
            result = silhouette_scores(search) if method == "silhouette" else elbow_scores(search)
    inertia = np.array([getattr(model, "inertia_", np.nan) for model in models.values()])
    best_k, verdict, scores, errors = result
    follows_r = method == "gap" and reference != "unimodal"
    if best_k in (None, 1) and not follows_r and (k := k_with_rare_clusters(search)):
        best_k, verdict = (
            k,
            f"k={k} sets rare rows apart, which lie together and far from the rest.",
        )
    return KChoice(method, best_k, verdict, np.array(ks, np.int64), scores, errors, inertia, models)


def _as_ks(ks: Any, feasible: range, view: DataView) -> list[int]:
    """Return the distinct k in ascending order. None gives the first 12 feasible ones."""
    if ks is None:
        ks = [k for k in feasible[:12] if k < view.n_positive_weight] or [feasible.start]
    if isinstance(ks, range) and ks:
        check_enough_rows(view, max(ks[0], ks[-1]))
    distinct = set()
    # Each k is checked as it comes, since there may be no end to them.
    for k in ks if isinstance(ks, Iterable) else ():
        distinct.add(count := as_count("ks", k, alternative=" in each place"))
        check_enough_rows(view, count)
    if not distinct:
        raise_invalid("ks", ks, "some numbers of clusters, such as range(2, 11)")
    return sorted(distinct)


def _as_estimator(estimator: Any, seed: int, n_threads: int | None) -> Any:
    """Return a clone, with this seed and thread count wherever it has none of its own."""
    estimator = KMeans() if estimator is None else estimator
    if isinstance(estimator, type) or "n_clusters" not in getattr(estimator, "get_params", dict)():
        raise_invalid("estimator", estimator, "an estimator with `n_clusters`, such as KMedoids()")
    params, defaults = estimator.get_params(), {"random_state": seed, "n_threads": n_threads}
    unset = {name: value for name, value in defaults.items() if params.get(name, 0) is None}
    return clone(estimator).set_params(**unset)
