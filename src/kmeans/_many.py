"""`fit_many`, which clusters many independent problems in one call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._algorithms.fit_data import FitData
from ._algorithms.many import fit_problems
from ._algorithms.sampling import new_seed
from ._analysis.grouping import as_grouping
from ._data.convert import as_numbers, column_names
from ._data.view import DataView, Float64Array, FloatArray, as_centers, as_data_view
from ._float_mode import in_default_mode
from ._validation.parameters import as_count, as_n_threads, as_rng


class ManyFits(NamedTuple):
    """The result of `fit_many`.

    Attributes
    ----------
    centers : ndarray of shape (n_problems, n_clusters, n_features)
        The fixed centres come first. There is no last axis if X had none for features.
    labels : ndarray of shape (n_problems, n_rows), or (n_rows,) with `groups`
        Each row's nearest centre in its own problem.
    inertia : ndarray of shape (n_problems,)
    groups : ndarray of shape (n_problems,), or None
        The problems' names, sorted.
    """

    centers: FloatArray
    labels: NDArray[np.int32]
    inertia: Float64Array
    groups: NDArray[Any] | None


@in_default_mode
def fit_many(
    X: Any,
    n_clusters: int,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    fixed_centers: Any = None,
    random_state: Any = None,
    n_threads: int | None = None,
) -> ManyFits:
    """Cluster many independent problems. Those with one feature are solved optimally.

    No problem's result depends on the others. One with fewer distinct rows than `n_clusters`
    repeats its last centre.

    Parameters
    ----------
    X : array-like of shape (n_problems, n_rows, n_features) or (n_problems, n_rows)
        With `groups`, a table of shape (n_rows, n_features), or one column of shape (n_rows,).
    n_clusters : int
        The number of centres in each problem, with the fixed ones.
    groups : array-like of shape (n_rows,), default=None
        The name of each row's problem.
    sample_weight : array-like, default=None
        Shaped like the labels, or of shape (n_rows,) for the same weights in every problem.
    fixed_centers : array-like of shape (n_fixed, n_features), default=None
        Centres that every problem has, and that never move. One feature needs no last axis.
    random_state : int, RandomState or Generator, default=None
    n_threads : int, default=None
        By default, every usable thread. It does not affect the result.

    Returns
    -------
    fits : ManyFits

    Examples
    --------
    >>> from kmeans import fit_many
    >>> fit_many([[0, 1, 10, 11], [5, 5, 5, 9]], 2).centers.tolist()
    [[0.5, 10.5], [5.0, 9.0]]
    """
    k, threads = as_count("n_clusters", n_clusters), as_n_threads(n_threads)
    seed, names, order = new_seed(as_rng(random_state)), None, None
    if groups is None:
        view, shape, has_feature_axis = _read_stack(X, sample_weight)
        sizes = np.full(shape[0], shape[1])
    else:
        X = X if hasattr(X, "shape") else as_numbers(X, "X")
        has_feature_axis = len(X.shape) != 1
        view = as_data_view(X if has_feature_axis else as_numbers(X, "X")[:, None], sample_weight)
        shape = view.shape[:1]
        names, codes = _read_groups(groups, shape[0])
        sizes, order = np.bincount(codes), codes.argsort(kind="stable")
    fixed = _read_fixed(fixed_centers, view, k)
    FitData(view, threads).check_range()
    view = view if order is None else view.subset(order)
    _check_each_has_weight(view, sizes, names)
    with np.errstate(under="ignore"):
        centers, labels, inertia = fit_problems(view, sizes, k, fixed, seed, threads)
    if order is not None:
        labels[order] = labels.copy()
    centers = centers if has_feature_axis else centers[:, :, 0]
    return ManyFits(centers, labels.reshape(shape), inertia, names)


def _read_stack(X: Any, sample_weight: Any) -> tuple[DataView, tuple[int, ...], bool]:
    """Return the problems' rows end to end, the labels' shape, and whether X has three axes."""
    if column_names(X) is not None or hasattr(X, "tocsr"):
        raise ValueError("X is a table, so pass groups= to name each row's problem.")
    array = as_numbers(X, "X")
    if array.ndim not in (2, 3) or not array.size:
        raise ValueError(
            "Without groups, X must have the shape (problems, rows, features) or (problems, rows), "
            f"and not be empty. Got shape {array.shape} instead."
        )
    shape = array.shape[:2]
    if sample_weight is not None:
        weights = as_numbers(sample_weight, "sample_weight")
        if weights.shape not in (shape, shape[1:], ()):
            raise ValueError(
                f"sample_weight.shape == {weights.shape}, expected {shape} or {shape[1:]}."
            )
        sample_weight = np.broadcast_to(weights, shape).ravel()
    view = as_data_view(array.reshape(shape[0] * shape[1], -1), sample_weight)
    return view, shape, array.ndim == 3


def _read_groups(groups: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted names, and each row's index among them."""
    grouping = as_grouping(groups, n_rows, "groups")
    names = grouping.labels
    # A grouping puts -1 last, as the outliers, but here it is a name like any other.
    if grouping.n_clusters == len(names) or any(isinstance(name, str) for name in names):
        return names, grouping.codes
    order = names.argsort()
    return names[order], order.argsort()[grouping.codes]


def _read_fixed(fixed_centers: Any, view: DataView, k: int) -> FloatArray:
    n_features = view.shape[1]
    if fixed_centers is None or np.shape(fixed_centers)[:1] == (0,):
        return np.empty((0, n_features), view.center_dtype)
    if n_features == 1 and len(np.shape(fixed_centers)) < 2:
        fixed_centers = as_numbers(fixed_centers, "fixed_centers").reshape(-1, 1)
    fixed = as_centers(fixed_centers, "fixed_centers", view.center_dtype)
    if fixed.shape[1] != n_features:
        raise ValueError(f"fixed_centers has {fixed.shape[1]} features, but X has {n_features}.")
    if len(fixed) > k:
        raise ValueError(f"There are {len(fixed)} fixed_centers, but n_clusters={k}.")
    given = column_names(fixed_centers) or []
    if view.columns and view.columns != given and set(view.columns) == set(given):
        raise ValueError("The columns of fixed_centers must be in the same order as those of X.")
    return fixed


def _check_each_has_weight(
    view: DataView, sizes: NDArray[np.int64], names: NDArray[Any] | None
) -> None:
    if view.weights is None:
        return
    max_weights = np.maximum.reduceat(view.weights, sizes.cumsum() - sizes)
    if not max_weights.all():
        index = int(max_weights.argmin())
        problem = f"problem {index}" if names is None else f"group {names[index]}"
        raise ValueError(f"sample_weight is zero for every row of {problem}.")
