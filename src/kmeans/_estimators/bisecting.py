"""The BisectingKMeans estimator."""

import math
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from kmeans_core import native

from .._algorithms.fit_data import FitData
from .._algorithms.initializer import Initializer, check_enough_rows
from .._algorithms.lloyd import StoppingCriteria
from .._algorithms.plan import ALGORITHMS, ProblemShape, choose_plan
from .._algorithms.progress import counting
from .._algorithms.variants.bisecting import STRATEGIES, Bisector, Node
from .._data.view import DataView, FloatArray, as_centers
from .._validation.parameters import (
    as_count,
    as_flag,
    as_n_threads,
    as_nonnegative,
    as_option,
    as_verbose,
    refuse,
)
from .attributes import warn_of_too_few
from .base import CenterModel


class SplitTree(NamedTuple):
    """Node 0 is all the rows, and split i made nodes 2i + 1 and 2i + 2. Each array is by node."""

    centers: FloatArray
    children: NDArray[np.int32]  # of shape (n_nodes, 2), and -1 for a leaf
    labels: NDArray[np.int32]  # the cluster that a leaf is, and -1 for other nodes
    sizes: NDArray[np.int64]
    weights: NDArray[np.float64]
    inertia: NDArray[np.float64]

    def cut(self, n_clusters: int) -> NDArray[np.int32]:
        """What each cluster was part of when there were `n_clusters`.

        ``tree.cut(3)[labels]`` are the labels that a fit with three clusters gives.
        """
        if as_count("n_clusters", n_clusters) > (n_leaves := (len(self.children) + 1) // 2):
            raise ValueError(
                f"n_clusters={n_clusters} should be <= the {n_leaves} leaves of the tree."
            )
        groups, group = np.empty(n_leaves, np.int32), -1
        waiting = [0]
        while waiting:
            node = waiting.pop()
            last_node, (left, right) = 2 * n_clusters - 2, self.children[node].tolist()
            group += node <= last_node and not 0 < right <= last_node
            if left < 0:
                groups[self.labels[node]] = group
            else:
                waiting += [right, left]
        return groups


def _leaves_in_order(nodes: list[Node]) -> list[int]:
    leaves, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        if nodes[node].rows is None:
            waiting += nodes[node].children[::-1]
        else:
            leaves.append(node)
    return leaves


class BisectingKMeans(CenterModel):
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
        all equal is passed over.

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
        """Not for this estimator, whose labels come from its tree."""
        raise TypeError(
            "BisectingKMeans predicts by its tree, so centres do not suffice. Pickle the model, "
            "or use KMeans.from_centers."
        )

    @property
    def tree_(self) -> SplitTree:
        check_is_fitted(self, "_tree_")
        return SplitTree(**self._tree_)

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. The parameters are those of `KMedians.fit`."""
        k, n_threads = as_count("n_clusters", self.n_clusters), as_n_threads(self.n_threads)
        criteria = StoppingCriteria(
            as_count("max_iter", self.max_iter), as_nonnegative("tol", self.tol)
        )
        algorithm = as_option("algorithm", self.algorithm, ALGORITHMS)
        priority = STRATEGIES[as_option("bisecting_strategy", self.bisecting_strategy, STRATEGIES)]
        verbose = as_verbose(self.verbose)
        as_flag("copy_x", self.copy_x)
        if not (isinstance(self.init, str) or callable(self.init)):
            refuse(
                "init",
                self.init,
                "the name of a method or a callable, since each split needs its own start",
            )
        view, features = self._table_to_fit(X, sample_weight)
        check_enough_rows(view, k)
        starts = Initializer(view, min(k, 2), self.init, self.n_init, self.random_state)

        def source_of(rows: DataView, is_sample: bool) -> FitData:
            return FitData(
                rows, choose_plan(ProblemShape.of(rows, 2), algorithm), n_threads, is_sample
            )

        bisector = Bisector(
            source_of(view, False),
            lambda rows: source_of(view.subset(rows), True),
            starts.each,
            criteria,
            starts.random,
            starts.is_named,
        )
        with counting("bisecting", "splits", k - 1, verbose) as on_split:
            nodes = bisector.grow(k, priority, on_split)
        self._set_fitted({**_describe(nodes, k, view.shape[0]), **features})
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Take each row down the tree, to the nearer centre of every split.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """

        def labels(view: DataView, _: FloatArray, n_threads: int) -> NDArray[np.int32]:
            tree = self.tree_
            try:
                return tree.labels[
                    native.descend(view.rows, tree.centers, tree.children, n_threads)
                ]
            except native.NotFiniteError:
                as_centers(tree.centers, "tree_.centers")
                raise

        return self._ask(labels, X)


def _describe(nodes: list[Node], k: int, n_rows: int) -> dict[str, Any]:
    leaves = _leaves_in_order(nodes)
    warn_of_too_few(len(leaves), k)
    tree = SplitTree(
        np.array([node.center for node in nodes]),
        np.array([node.children for node in nodes], np.int32),
        np.full(len(nodes), -1, np.int32),
        np.array([node.size for node in nodes], np.int64),
        np.array([node.weight for node in nodes]),
        np.array([node.inertia for node in nodes]),
    )
    tree.labels[leaves] = range(len(leaves))
    labels = np.empty(n_rows, np.int32)
    for label, leaf in enumerate(leaves):
        labels[nodes[leaf].rows] = label
    spare = (0, k - len(leaves))  # these repeat the last centre, and have no rows
    return {
        "cluster_centers_": tree.centers[np.pad(leaves, spare, "edge")],
        "labels_": labels,
        "inertia_": math.fsum(tree.inertia[leaves]),
        "cluster_sizes_": np.pad(tree.sizes[leaves], spare),
        "cluster_weights_": np.pad(tree.weights[leaves], spare),
        "cluster_inertia_": np.pad(tree.inertia[leaves], spare),
        "n_iter_": max(1, *(node.n_iter for node in nodes)),
        "_tree_": tree._asdict(),
    }
