"""Which speed structures a fit uses. No choice made here can change a result."""

import math
from dataclasses import dataclass

from kmeans_core import native

from .._data.view import DataView
from . import memory

ALGORITHMS = ("auto", "lloyd", "filtering", "hamerly", "elkan", "yinyang")

NO_BOUNDS, ONE_GROUP = 0, 1 << 30

# Labels, their copies, and the state of seeding or refinement, none of which a plan can do without.
_BASE_BYTES_PER_ROW = 24
_BYTES_PER_CENTER_VALUE = 40


@dataclass(frozen=True, slots=True)
class ProblemShape:
    n: int
    d: int
    k: int
    row_length: float  # stored values in a typical row
    is_sparse: bool
    is_weighted: bool
    item_bytes: int
    is_read_in_place: bool  # whether kernels take its rows without converting them
    share: float = 1  # of all the rows, where these are a part

    @classmethod
    def of(cls, view: DataView, k: int) -> "ProblemShape":
        matrix, is_sparse = view.matrix, view.is_sparse
        n, d = view.shape
        length = matrix.nnz / matrix.shape[0] if is_sparse else d
        size = matrix.dtype.itemsize
        in_place = not is_sparse and matrix.dtype.char in "fd" and size in matrix.strides
        in_place &= view.scales is None and matrix.dtype.isnative
        if view.scales is not None and matrix.dtype.char not in "ef":
            size = 8
        return cls(n, d, k, length, is_sparse, view.weights is not None, size, in_place)

    @property
    def data_bytes(self) -> int:
        return int(self.n * self.row_length * self.item_bytes)

    def tree_bytes(self) -> float:
        """At the peak of building, with a typical number of nodes."""
        width = 4 if self.item_bytes <= 2 else self.item_bytes
        node = 16 + 16 * self.d + 8 * (2 + self.d * (5 if self.is_weighted else 3))
        return self.n * (width * (self.d + 1) + 12 + 8 * self.is_weighted + node / 16)

    def bounds_bytes(self, group_size: int) -> float:
        return 4.0 * self.n * (1 + math.ceil(self.k / group_size)) if group_size else 0

    def byte_rows_bytes(self) -> float:
        return 4.0 * self.n * (math.ceil(self.d / 4) + 3)

    def affords(self, n_bytes: float) -> bool:
        n_bytes += _BASE_BYTES_PER_ROW * self.n
        return n_bytes <= memory.budget(self.n, self.data_bytes, self.share) and memory.fits(
            n_bytes
        )


@dataclass(frozen=True, slots=True)
class Plan:
    algorithm: str
    group_size: int  # as native.Clustering takes it
    uses_bytes: bool = False
    keeps_bytes: bool = False


PLAIN = Plan("lloyd", NO_BOUNDS)


# The rules below come from bench/sweep.py.

# By number of features: the rows from which the tree pays at any k, and the k from which it pays
# at any number of rows. It also pays with a fifth of the one and a sixteenth of the other.
_TREE_THRESHOLDS = {1: (0, 0), 2: (100_000, 128), 3: (200_000, 1024), 4: (1_000_000, 4096)}


def _tree_pays(shape: ProblemShape) -> bool:
    if shape.is_sparse or shape.n > native.MAX_TREE_ROWS or shape.d not in _TREE_THRESHOLDS:
        return False
    rows, centers = _TREE_THRESHOLDS[shape.d]
    return (
        shape.n >= rows or shape.k >= centers or (shape.n >= rows / 5 and shape.k >= centers / 16)
    )


def _bytes_pay(shape: ProblemShape) -> bool:
    """Whether the cycles saved on a row, in products and in reading, pass those of verifying."""
    if shape.is_sparse or shape.d < 8 or not native.simd_has_bytes():
        return False
    is_large = shape.n * shape.d * shape.item_bytes > 32 * memory.MEGABYTE
    reading = (0.03 * shape.item_bytes if is_large else 0) + (0 if shape.is_read_in_place else 1)
    return shape.k * (0.75 * shape.d - 3) / 32 + reading * shape.d > 30 + 0.1 * shape.d


def _yinyang_group_size(shape: ProblemShape) -> int:
    """Balances the upkeep of many bounds against the scanning of large groups."""
    balance = 11 * math.sqrt(shape.k / (shape.row_length + 20))
    return max(16, 1 << round(math.log2(max(balance, 1))))


def _groups_pay(shape: ProblemShape) -> bool:
    if shape.k > 256:
        return shape.n >= 6 * shape.k
    return shape.k >= 48 and shape.k * shape.row_length >= 24_000 and shape.n >= 40 * shape.k


def _scanning(shape: ProblemShape, algorithm: str, group_size: int) -> Plan:
    if not _bytes_pay(shape):
        return Plan(algorithm, group_size)
    keeps = shape.affords(shape.byte_rows_bytes() + shape.bounds_bytes(group_size))
    return Plan(algorithm, group_size, keeps or shape.k >= 64, keeps)


def _automatic(shape: ProblemShape) -> Plan:
    if _tree_pays(shape) and shape.affords(shape.tree_bytes()):
        return Plan("filtering", native.FILTERING)
    keeps_bytes = _bytes_pay(shape) and shape.affords(shape.byte_rows_bytes())
    taken = shape.byte_rows_bytes() if keeps_bytes else 0
    group_size = _yinyang_group_size(shape)
    while group_size < shape.k and _groups_pay(shape):
        # The centres and their sums cannot be spared, but where they are large, bounds give way.
        centers = _BYTES_PER_CENTER_VALUE * shape.k * shape.d if shape.k > 16 * group_size else 0
        if shape.affords(taken + centers + shape.bounds_bytes(group_size)):
            return _scanning(shape, "yinyang", group_size)
        group_size *= 2
    if shape.affords(taken + shape.bounds_bytes(ONE_GROUP)):
        return _scanning(shape, "hamerly", ONE_GROUP)
    return _scanning(shape, "lloyd", NO_BOUNDS)


def _require(algorithm: str, n_bytes: float, shape: ProblemShape) -> None:
    if not memory.fits(n_bytes):
        raise memory.NotEnoughMemoryError(
            f"algorithm={algorithm!r} needs {n_bytes / 1e9:.1f} GB of memory for {shape.n} rows "
            f"and {shape.k} clusters, and {memory.free_bytes() / 1e9:.1f} GB is free. "
            "algorithm='auto' gives the same result within the memory that there is."
        )


def choose_plan(shape: ProblemShape, algorithm: str) -> Plan:
    if algorithm == "auto":
        return _automatic(shape)
    if algorithm == "filtering":
        if shape.is_sparse or shape.n > native.MAX_TREE_ROWS:
            raise ValueError(
                f"algorithm='filtering' takes dense data of up to {native.MAX_TREE_ROWS} rows. "
                "algorithm='auto' gives the same result on any data."
            )
        _require(algorithm, shape.tree_bytes(), shape)
        return Plan(algorithm, native.FILTERING)
    group_size = {
        "lloyd": NO_BOUNDS,
        "hamerly": ONE_GROUP,
        "elkan": 1,
        "yinyang": min(_yinyang_group_size(shape), 1 << max(0, (shape.k // 3).bit_length() - 1)),
    }[algorithm]
    _require(algorithm, shape.bounds_bytes(group_size), shape)
    return _scanning(shape, algorithm, group_size)
