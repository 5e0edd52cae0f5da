"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000) splits one cluster after another."""

import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView, Float64Array, FloatArray
from ..._validation.parameters import RandomSource, as_count
from ..driver import fit_best_of
from ..fit_data import FitData
from ..initializer import Initializer
from ..lloyd import StoppingCriteria, fit_lloyd
from ..plan import ProblemShape, choose_plan
from ..progress import progress_counter
from ..result import FitResult

# A large cluster is first split on a sample, from the given start and some random ones. The best
# of those runs leaves few iterations for all the rows.
_SAMPLE_SIZE, _MAX_ROWS_WITHOUT_SAMPLE, _N_RANDOM_STARTS = 1024, 4096, 5

# In many dimensions, a start near the mean takes every row but the other start. So a split that
# leaves one side under this share of the weight is compared with one across the principal axis.
_LOPSIDED_SHARE, _N_POWER_ITERATIONS = 0.05, 8


class SplitTree(NamedTuple):
    """The hierarchy of a bisecting fit. Each array has one entry for each node.

    Node 0 is all the rows, and split i made nodes 2i + 1 and 2i + 2.
    """

    centers: FloatArray
    children: NDArray[np.int32]  # of shape (n_nodes, 2), and -1 for a leaf
    labels: NDArray[np.int32]  # the cluster that a leaf is, and -1 for other nodes
    sizes: NDArray[np.int64]
    weights: Float64Array
    inertia: Float64Array

    def cut(self, n_clusters: int) -> NDArray[np.int32]:
        """Map each cluster to the one that it was part of when there were `n_clusters`.

        ``tree.cut(3)[labels]`` are the labels that a fit with three clusters gives.
        """
        if as_count("n_clusters", n_clusters) > (n_leaves := (len(self.children) + 1) // 2):
            raise ValueError(
                f"n_clusters={n_clusters} should be <= the {n_leaves} leaves of the tree."
            )
        nodes, last_node = _preorder(self.children), 2 * n_clusters - 2
        right = self.children[nodes, 1]
        is_leaf_of_cut = (nodes <= last_node) & ((right < 0) | (right > last_node))
        groups = np.empty(n_leaves, np.int32)
        groups[self.labels[nodes[right < 0]]] = is_leaf_of_cut.cumsum()[right < 0] - 1
        return groups


def _preorder(children: NDArray[np.int32]) -> NDArray[np.int64]:
    """List the nodes depth first, each before its children."""
    order, stack = [], [0]
    while stack:
        order.append(stack.pop())
        left, right = children[order[-1]].tolist()
        if left >= 0:
            stack += [right, left]
    return np.array(order)


class BisectingResult(NamedTuple):
    """A tree, with the rows' labels. It has fewer than k leaves if no more could be split."""

    tree: SplitTree
    leaves: NDArray[np.int64]  # each cluster's node
    labels: NDArray[np.int32]
    n_iter: int  # of the split that took the most iterations


@dataclass(slots=True)
class _Node:
    center: FloatArray
    size: int
    weight: float
    inertia: float
    rows: NDArray[np.int64] | None  # None once the node is split
    children: tuple[int, int] = (-1, -1)


# The leaf with the greatest value is split next.
BISECTING_STRATEGIES: dict[str, Callable[[_Node], float]] = {
    "biggest_inertia": lambda node: node.inertia,
    "largest_cluster": lambda node: node.weight,
}


def fit_bisecting(
    view: DataView,
    k: int,
    initializer: Initializer,
    criteria: StoppingCriteria,
    *,
    strategy: str,
    algorithm: str,
    n_threads: int,
    verbose: bool,
) -> BisectingResult:
    """Split leaves until there are k. The initializer gives the two centres that start a split."""
    data = FitData.from_input(view, 2, n_threads, algorithm=algorithm)
    mean = _best_run(data, [data.take(np.zeros(1, np.int64))], 1, StoppingCriteria(1, 0))
    nodes, queue, n_iter = _nodes_of(mean, np.arange(data.n_rows)), [(0.0, 0)], 1
    with progress_counter("bisecting", "splits", k - 1, verbose) as on_split:
        while queue and len(nodes) < 2 * k - 1:
            node = nodes[heapq.heappop(queue)[1]]
            assert node.rows is not None
            if node.inertia == 0:
                continue
            if node is not nodes[0]:
                # Two steps, so that the last plan's structures are freed before more are built.
                data = FitData(view.subset(node.rows), n_threads)
                data.use_plan(choose_plan(ProblemShape.of(data.view, 2), algorithm))
            if (split := _split(data, initializer, criteria)) is None:
                continue
            assert split.run_info is not None
            nodes += _nodes_of(split, node.rows)
            node.children, node.rows = (len(nodes) - 2, len(nodes) - 1), None
            for child in node.children:
                heapq.heappush(queue, (-BISECTING_STRATEGIES[strategy](nodes[child]), child))
            n_iter = max(n_iter, split.run_info.n_iter)
            on_split()
    return _as_result(nodes, n_iter)


def _best_run(
    data: FitData, starts: Iterable[FloatArray], k: int, criteria: StoppingCriteria
) -> FitResult:
    return fit_best_of(starts, partial(fit_lloyd, data.clustering(k, 0), criteria=criteria))


def _split(data: FitData, initializer: Initializer, criteria: StoppingCriteria) -> FitResult | None:
    """Divide the rows into two clusters of positive weight, or return None if that fails."""
    if data.n_positive_weight < 2:
        return None
    starts, rng = initializer.starts(data), initializer.rng

    def improve_on_sample(start: FloatArray) -> FloatArray:
        others = [sample.take(sample.draw_rows(rng.random(2))) for _ in range(_N_RANDOM_STARTS)]
        return _best_run(sample, [start, *others], 2, criteria).centers

    if initializer.has_named_init and data.n_positive_weight > _MAX_ROWS_WITHOUT_SAMPLE:
        sample = data.sample(data.draw_stratified_rows(rng.random(_SAMPLE_SIZE)), None, 2)
        starts = map(improve_on_sample, starts)
    best = _best_run(data, starts, 2, criteria)
    if initializer.has_named_init and best.weights.min() < _LOPSIDED_SHARE * best.weights.sum():
        other = _best_run(data, [_principal_start(data, best, rng)], 2, criteria)
        best = other if other.objective < best.objective else best
    return best if best.weights.all() else None


def _principal_start(data: FitData, split: FitResult, rng: RandomSource) -> FloatArray:
    """Return two centres on the rows' principal axis, on either side of the mean (Boley, 1998)."""
    sample = data.sample_by_weight(_MAX_ROWS_WITHOUT_SAMPLE, rng)
    mean, weight = split.centers[[split.weights.argmax()]].astype(np.float64), np.zeros(1)
    axis, axis_inertia = np.zeros_like(mean), np.zeros(1)
    for _ in range(_N_POWER_ITERATIONS):
        native.minibatch_update(
            sample.rows,
            np.zeros(sample.shape[0], np.int32),
            mean,
            weight,
            data.n_threads,
            decay=0,
            distance_scale=data.distance_scale,
            axes=axis,
            axis_inertia=axis_inertia,
        )
    offset = axis * math.sqrt(axis_inertia[0] / weight[0])
    return np.concatenate([mean - offset, mean + offset], dtype=data.center_dtype)


def _nodes_of(result: FitResult, rows: NDArray[np.int64]) -> list[_Node]:
    """Make a leaf of each cluster. `rows` holds the positions in X of the clustered rows."""
    members = (rows.compress(result.costs.labels == j) for j in range(len(result.centers)))
    return [
        _Node(result.centers[j], len(own), result.weights[j], result.costs.inertia[j], own)
        for j, own in enumerate(members)
    ]


def _as_result(nodes: list[_Node], n_iter: int) -> BisectingResult:
    tree = SplitTree(
        centers=np.array([node.center for node in nodes]),
        children=np.array([node.children for node in nodes], np.int32),
        labels=np.full(len(nodes), -1, np.int32),
        sizes=np.array([node.size for node in nodes], np.int64),
        weights=np.array([node.weight for node in nodes]),
        inertia=np.array([node.inertia for node in nodes]),
    )
    order = _preorder(tree.children)
    leaves, labels = order[tree.children[order, 0] < 0], np.empty(nodes[0].size, np.int32)
    for label, leaf in enumerate(leaves):
        tree.labels[leaf] = labels[nodes[leaf].rows] = label
    return BisectingResult(tree, leaves, labels, n_iter)
