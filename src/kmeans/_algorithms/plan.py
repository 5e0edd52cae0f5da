"""Chooses the algorithm of a fit, and whether it screens in 8 bits. No choice changes a result.

The thresholds come from bench/sweep.py. Sizes in bytes and the 8-bit cost model come from the core.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmeans_core import native

from .._data.view import DataView
from . import memory

Algorithm = native.Algorithm

ALGORITHMS = ("auto", "lloyd", "filtering", "hamerly", "elkan", "yinyang")

# Every plan needs labels, their copies, and the state of seeding or refinement.
_BASE_BYTES_PER_ROW = 24

# By number of features: the rows from which the tree is faster at any k, and the k from which it is
# faster at any number of rows. A fifth of the one with a sixteenth of the other is also enough.
_TREE_THRESHOLDS = {1: (0, 0), 2: (100_000, 128), 3: (200_000, 1024), 4: (1_000_000, 4096)}


class Plan(NamedTuple):
    """How the rows are assigned to centres."""

    strategy: Algorithm
    group_size: int = 0  # centres that share a lower bound; only Yinyang reads it
    uses_int8: bool = False
    caches_int8: bool = False  # whether the quantised rows are kept between passes
    tries_head: bool = False  # whether leading principal components screen first, if they suit X

    @property
    def algorithm(self) -> str:
        return "elkan" if self.strategy is Algorithm.UNSCREENED else self.strategy.name.lower()


PLAIN_LLOYD = Plan(Algorithm.LLOYD)


@dataclass(frozen=True, slots=True)
class ProblemShape:
    """What a plan depends on."""

    n_rows: int
    n_features: int
    k: int
    values_per_row: float  # stored values in a typical row
    is_sparse: bool
    is_weighted: bool
    item_bytes: int
    is_read_in_place: bool  # whether kernels read the rows without converting them
    is_float64: bool = False  # whether the core reads the values as doubles, as it does int32
    share: float = 1  # of all of X, where these rows are a partition

    @classmethod
    def of(cls, view: DataView, k: int) -> "ProblemShape":
        matrix, is_sparse = view.matrix, view.is_sparse
        n, d = view.shape
        length = matrix.nnz / matrix.shape[0] if is_sparse else d
        size = matrix.dtype.itemsize
        in_place = not is_sparse and matrix.dtype.char in "fd" and size in matrix.strides
        in_place &= view.scales is None and matrix.dtype.isnative
        if view.scales is not None:  # Scaled rows are read in the centres' type, if it is wider.
            size = size if view.center_dtype is np.float32 else 8
        is_weighted = view.weights is not None
        return cls(n, d, k, length, is_sparse, is_weighted, size, in_place, view.rows.is_float64)

    @property
    def data_bytes(self) -> int:
        return int(self.n_rows * self.values_per_row * self.item_bytes)

    def tree_bytes(self) -> float:
        return native.tree_bytes(self.n_rows, self.n_features, self.is_float64, self.is_weighted)

    def bounds_bytes(self, plan: Plan) -> float:
        return native.bounds_bytes(self.n_rows, self.k, plan.strategy, plan.group_size)

    def int8_bytes(self) -> float:
        return native.int8_cache_bytes(self.n_rows, self.n_features)

    def int8_is_faster(self, *, is_cached: bool) -> bool:
        problem = self.n_rows, self.n_features, self.k, self.item_bytes, self.is_read_in_place
        return not self.is_sparse and native.int8_is_faster(*problem, is_cached=is_cached)

    def head_bytes(self) -> float:
        """Return the most that the heads of the rows and centres take, with the centres' copy."""
        heads = native.head_cache_bytes(self.n_rows + self.k, self.n_features)
        return heads + native.int8_cache_bytes(self.k, self.n_features)

    def head_may_pay(self) -> bool:
        return native.head_may_pay(self.n_rows, self.n_features, self.k)

    def within_budget(self, n_bytes: float) -> bool:
        n_bytes += _BASE_BYTES_PER_ROW * self.n_rows
        budget = memory.budget(self.n_rows, self.data_bytes, self.share)
        return n_bytes <= budget and memory.fits(n_bytes)


def _tree_is_faster(shape: ProblemShape) -> bool:
    n, k = shape.n_rows, shape.k
    if shape.is_sparse or n > native.MAX_TREE_ROWS or shape.n_features not in _TREE_THRESHOLDS:
        return False
    min_rows, min_k = _TREE_THRESHOLDS[shape.n_features]
    return n >= min_rows or k >= min_k or (n >= min_rows / 5 and k >= min_k / 16)


def _yinyang_is_faster(shape: ProblemShape) -> bool:
    if shape.k > 256:
        return shape.n_rows >= 6 * shape.k
    return (
        shape.k >= 48 and shape.k * shape.values_per_row >= 24_000 and shape.n_rows >= 40 * shape.k
    )


def _yinyang_group_size(shape: ProblemShape) -> int:
    """Balance the cost of updating many bounds against that of scanning large groups."""
    best = 11 * math.sqrt(shape.k / (shape.values_per_row + 20))
    return max(16, 1 << round(math.log2(max(best, 1))))


def _with_int8(shape: ProblemShape, plan: Plan) -> Plan:
    """Add 8-bit screening to the plan, if that is faster."""
    if not shape.int8_is_faster(is_cached=True):
        return plan
    n_bytes = shape.int8_bytes() + shape.bounds_bytes(plan)
    if shape.within_budget(n_bytes):
        tries_head = shape.head_may_pay() and shape.within_budget(n_bytes + shape.head_bytes())
        return plan._replace(uses_int8=True, caches_int8=True, tries_head=tries_head)
    return plan._replace(uses_int8=shape.int8_is_faster(is_cached=False))


def _fastest_plan(shape: ProblemShape) -> Plan:
    """Choose the fastest plan that stays within the memory budget."""
    if _tree_is_faster(shape) and shape.within_budget(shape.tree_bytes()):
        return Plan(Algorithm.FILTERING)
    if not shape.is_sparse and native.is_too_wide_to_screen(
        shape.n_rows, shape.n_features, shape.k
    ):
        return Plan(Algorithm.UNSCREENED)
    caches_int8 = shape.int8_is_faster(is_cached=True) and shape.within_budget(shape.int8_bytes())
    reserved = shape.int8_bytes() if caches_int8 else 0
    k, group_size = shape.k, _yinyang_group_size(shape)
    while group_size < k and _yinyang_is_faster(shape):
        plan = Plan(Algorithm.YINYANG, group_size)
        # Every plan needs the centres and their sums, but where they are large, bounds must shrink.
        centers = native.clustering_bytes(k, shape.n_features) if k > 16 * group_size else 0
        if shape.within_budget(reserved + centers + shape.bounds_bytes(plan)):
            return _with_int8(shape, plan)
        group_size *= 2
    plan = Plan(Algorithm.HAMERLY)
    fits = shape.within_budget(reserved + shape.bounds_bytes(plan))
    return _with_int8(shape, plan if fits else PLAIN_LLOYD)


def _require_memory(algorithm: str, n_bytes: float, shape: ProblemShape) -> None:
    if not memory.fits(n_bytes):
        raise memory.NotEnoughMemoryError(
            f"algorithm={algorithm!r} needs {n_bytes / 1e9:.1f} GB of memory for {shape.n_rows} "
            f"rows and {shape.k} clusters, and {memory.free_bytes() / 1e9:.1f} GB is free. "
            "algorithm='auto' gives the same result within the memory that there is."
        )


def choose_plan(shape: ProblemShape, algorithm: str) -> Plan:
    """Return the plan for one of `ALGORITHMS`, or raise if that algorithm cannot run."""
    if algorithm == "auto":
        return _fastest_plan(shape)
    plan = Plan(native.Algorithm[algorithm.upper()])
    if algorithm == "filtering":
        if shape.is_sparse or shape.n_rows > native.MAX_TREE_ROWS:
            raise ValueError(
                f"algorithm='filtering' takes dense data of up to {native.MAX_TREE_ROWS} rows. "
                "algorithm='auto' gives the same result on any data."
            )
        _require_memory(algorithm, shape.tree_bytes(), shape)
        return plan
    if algorithm == "yinyang":
        for_three_groups = 1 << max(0, (shape.k // 3).bit_length() - 1)
        plan = plan._replace(group_size=min(_yinyang_group_size(shape), for_three_groups))
    _require_memory(algorithm, shape.bounds_bytes(plan), shape)
    return _with_int8(shape, plan)


def has_tree(view: DataView) -> bool:
    """Tell whether a kd-tree serves these rows at large k, so that no step takes every pair."""
    return not view.is_sparse and view.shape[1] in _TREE_THRESHOLDS
