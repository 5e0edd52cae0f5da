"""The BisectingKMeans estimator."""

import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from kmeans_core import native

from .._algorithms.initializer import check_enough_rows
from .._algorithms.plan import ALGORITHMS
from .._algorithms.variants.bisecting import BISECTING_STRATEGIES, SplitTree, fit_bisecting
from .._data.view import DataView, as_centers
from .._distances.predictor import Predictor
from .._validation.parameters import as_flag, as_option, as_verbose, raise_invalid
from .attributes import warn_too_few_clusters
from .base import CenterEstimator


class BisectingKMeans(CenterEstimator):
    """Clustering by splitting one cluster after another in two, which also gives a hierarchy.

    Parameters
    ----------
    n_clusters : int, default=8
    init : str or callable, default="random"
        The start of each split: any of `KMeans`' names, or a callable, which is asked for 2
        centres.
    n_init : int, default=1
        Runs for each split; the one of least inertia is kept.
    max_iter, tol, algorithm, random_state, n_threads, verbose, copy_x
        As in `KMeans`, for each split. Unless `init` is a callable, a split of over 4,096 rows is
        first tried several times on a sample.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Which cluster is split next; the largest is the one of most weight. A cluster whose rows are
        all equal is skipped.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The leaf that each row reaches by going to the nearer centre of every split. That is what
        `predict` gives, and need not be the nearest of `cluster_centers_`.
    tree_ : SplitTree
        A named tuple of `centers`, `children`, `labels`, `sizes`, `weights` and `inertia`, each by
        node, with ``cut(n_clusters)`` for any coarser clustering.
    n_iter_ : int
        The most iterations that a split took.
    cluster_centers_, inertia_, cluster_sizes_, cluster_weights_, cluster_inertia_
        As in `KMeans`, for those labels.

    Examples
    --------
    >>> from kmeans import BisectingKMeans
    >>> model = BisectingKMeans(3, init="maximin", random_state=1).fit([[0], [1], [9], [10], [99]])
    >>> sorted(model.tree_.sizes.tolist())
    [1, 2, 2, 4, 5]
    """

    _tree_: dict[str, Any]  # plain arrays, which any release can unpickle

    _labels_are_nearest = False

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: Any = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "auto",
        bisecting_strategy: str = "biggest_inertia",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.random_state, self.max_iter = random_state, max_iter
        self.verbose, self.tol = verbose, tol
        self.copy_x, self.algorithm, self.bisecting_strategy = copy_x, algorithm, bisecting_strategy
        self.n_threads = n_threads

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> NoReturn:
        """Raise `TypeError`, since this estimator's labels come from its tree."""
        raise TypeError(
            "BisectingKMeans predicts by its tree, so centres do not suffice. Pickle the model, "
            "or use KMeans.from_centers."
        )

    @property
    def tree_(self) -> SplitTree:
        check_is_fitted(self, "_tree_")
        return SplitTree(**self._tree_)

    def _fit_view(self, view: DataView, k: int, n_threads: int) -> dict[str, Any]:
        as_flag("copy_x", self.copy_x)
        if not (isinstance(self.init, str) or callable(self.init)):
            expected = "the name of a method or a callable, since each split needs its own start"
            raise_invalid("init", self.init, expected)
        check_enough_rows(view, k)
        tree, leaves, labels, n_iter = fit_bisecting(
            view,
            k,
            self._initializer(view, min(k, 2)),
            self._stopping_criteria(),
            strategy=as_option("bisecting_strategy", self.bisecting_strategy, BISECTING_STRATEGIES),
            algorithm=as_option("algorithm", self.algorithm, ALGORITHMS),
            n_threads=n_threads,
            verbose=as_verbose(self.verbose),
        )
        warn_too_few_clusters(len(leaves), k)
        padding = (0, k - len(leaves))  # Missing clusters repeat the last centre, and have no rows.
        return {
            "cluster_centers_": tree.centers[np.pad(leaves, padding, "edge")],
            "labels_": labels,
            "inertia_": math.fsum(tree.inertia[leaves]),
            "cluster_sizes_": np.pad(tree.sizes[leaves], padding),
            "cluster_weights_": np.pad(tree.weights[leaves], padding),
            "cluster_inertia_": np.pad(tree.inertia[leaves], padding),
            "n_iter_": n_iter,
            "_tree_": tree._asdict(),
        }

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Take each row down the tree, to the nearer centre of every split.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """

        def labels(predictor: Predictor, view: DataView) -> NDArray[np.int32]:
            tree, n_threads = self.tree_, predictor.n_threads
            try:
                leaves = native.find_leaves(view.rows, tree.centers, tree.children, n_threads)
            except native.NotFiniteError:
                as_centers(tree.centers, "tree_.centers")  # raises if the tree is at fault
                raise
            return tree.labels[leaves]

        return self._query(labels, X)
