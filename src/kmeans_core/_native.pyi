from collections.abc import Container
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

_Array: TypeAlias = NDArray[Any]
_Float64: TypeAlias = NDArray[np.float64]
_Int32: TypeAlias = NDArray[np.int32]
_Int64: TypeAlias = NDArray[np.int64]
_Matrix: TypeAlias = Rows | _Array
_Metric: TypeAlias = tuple[str, float]

MAX_VALUE: float
CELL_ALIGNMENT: int
MAX_TREE_ROWS: int

class FloatMode: ...
class NotFiniteError(ValueError): ...
class UnsupportedArrayError(TypeError): ...
class UnsortedIndicesError(ValueError): ...

def usable_threads() -> int: ...
def limit_threads(limit: int) -> None: ...
def before_fork() -> None: ...
def after_fork_in_child() -> None: ...
def set_float_mode(mode: FloatMode | None) -> None: ...
def has_default_float_mode() -> bool: ...
def has_openmp() -> bool: ...
def simd_levels() -> dict[str, bool]: ...
def simd_level() -> str: ...
def simd_has_int8() -> bool: ...
def use_simd_level(name: str) -> None: ...

class Rows:
    @property
    def is_float64(self) -> bool: ...
    def __init__(self, matrix: Any, weights: _Float64 | None = None) -> None: ...
    def view(
        self, row_indices: _Int64 | None, weights: _Float64 | None, scales: _Float64 | None
    ) -> Rows: ...

def are_compatible_arrays(X: object, centers: object) -> bool: ...
def relabel_as_unsigned(capsule: object, type_codes: Container[int]) -> int: ...
def unit_scales(rows: Rows, n_threads: int) -> _Float64: ...

class ExactSum:
    def merge(self, other: ExactSum) -> ExactSum: ...
    def value(self) -> _Float64: ...
    def total(self) -> float: ...

class Costs:
    total: float
    inertia: _Float64
    exact_inertia: ExactSum
    sizes: _Int64
    farthest: _Float64
    farthest_row: _Int64
    labels: _Int32
    squared: _Float64 | None
    def merge(self, other: Costs) -> Costs: ...

def sum_costs(rows: Rows, labels: _Int32, distances: _Float64, k: int, n_threads: int) -> Costs: ...
def sum_weights(rows: Rows, labels: _Int32, k: int, n_threads: int) -> ExactSum: ...

class Neighbors(NamedTuple):
    distances: _Float64
    indices: _Int32

SearchPath = IntEnum("SearchPath", "AUTO DIRECT FLOAT32 INT8")

class CenterIndex:
    last_path: int
    def __init__(self, centers: _Matrix, metric: _Metric = ..., *, copy: bool = True) -> None: ...
    def labels(self, rows: _Matrix, n_threads: int, *, path: SearchPath = ...) -> _Int32: ...
    def search(
        self,
        rows: _Matrix,
        n: int,
        n_threads: int,
        *,
        squared: bool = False,
        path: SearchPath = ...,
    ) -> Neighbors: ...
    def distances(self, rows: _Matrix, n_threads: int, *, dtype: DTypeLike = ...) -> _Array: ...
    def costs(self, rows: _Matrix, labels: _Int32, n_threads: int) -> Costs: ...
    def search_cells(
        self, rows: Rows, cell_starts: NDArray[np.int32], cells: NDArray[np.int32], n_threads: int
    ) -> Neighbors: ...
    def neighbors(self, n: int, n_threads: int) -> Neighbors: ...

def product_distance_count() -> int: ...
def silhouette_distances(
    rows: Rows, metric: _Metric, labels: _Int32, cluster_weights: _Float64, n_threads: int
) -> tuple[_Float64, _Float64]: ...

Algorithm = IntEnum("Algorithm", "LLOYD HAMERLY ELKAN YINYANG FILTERING UNSCREENED")

class ValueRange(NamedTuple):
    max_abs: float
    spread: float
    lowest_bit: float

class Ranges(NamedTuple):
    values: ValueRange
    weights: ValueRange

class AssignStats(NamedTuple):
    n_moved: int
    n_distances: int
    n_node_pairs: int

class Shift(NamedTuple):
    total: float
    any_moved: bool

def tree_bytes(n_rows: int, n_features: int, is_float64: bool, is_weighted: bool) -> float: ...
def bounds_bytes(n_rows: int, k: int, strategy: Algorithm, group_size: int) -> float: ...
def clustering_bytes(k: int, n_features: int) -> float: ...
def is_too_wide_to_screen(n_rows: int, n_features: int, k: int) -> bool: ...
def int8_cache_bytes(n_rows: int, n_features: int) -> float: ...
def int8_is_faster(
    n_rows: int,
    n_features: int,
    k: int,
    item_bytes: int,
    is_read_in_place: bool,
    *,
    is_cached: bool = True,
) -> bool: ...

class Dataset:
    ranges: Ranges
    def __init__(self, rows: Rows, n_threads: int) -> None: ...
    def set_global_ranges(self, n_rows: int, ranges: Ranges) -> None: ...
    def build_tree(self) -> None: ...
    def enable_int8(self, *, cache: bool) -> None: ...
    def cluster_means(self, labels: _Int32, k: int) -> _Float64: ...
    def kmeans_plusplus(self, centers: _Array, uniforms: _Float64) -> _Int64: ...
    def maximin(self, centers: _Array, count: int) -> _Int64: ...

def draw_rows(
    rows: Rows,
    uniforms: _Float64,
    n_threads: int,
    *,
    distinct: bool = False,
    squared: _Float64 | None = None,
) -> _Int64: ...

class ClusterSums:
    def merge(self, other: ClusterSums) -> ClusterSums: ...
    def add(self, rows: _Matrix, labels: _Int32) -> None: ...
    def subtract(self, rows: _Matrix, labels: _Int32) -> None: ...
    def counts(self) -> _Int64: ...
    def weights(self) -> _Float64: ...
    def means(self, centers: _Array) -> _Array: ...

class CenterShift:
    def __init__(self, centers: _Array, n_threads: int) -> None: ...
    def update(self, centers: _Array) -> Shift: ...
    def has_converged(self, tolerance: float) -> bool: ...

class Clustering:
    k: int
    n_fixed: int
    def __init__(
        self,
        dataset: Dataset,
        k: int,
        strategy: Algorithm,
        *,
        group_size: int = 0,
        n_fixed: int = 0,
        float32_centers: bool = False,
        spherical: bool = False,
    ) -> None: ...
    def set_centers(self, centers: _Array, *, reset: bool) -> None: ...
    def assign(self) -> AssignStats: ...
    def update(self, relocations: _Int64 | None = None) -> Shift: ...
    def has_converged(self, tolerance: float) -> bool: ...
    def empty_clusters(self) -> list[int]: ...
    def counts_and_weights(self) -> tuple[_Int64, _Float64]: ...
    def sums(self) -> ClusterSums: ...
    def centers(self) -> _Array: ...
    def measure(self, *, with_labels: bool = False, with_distances: bool = False) -> Costs: ...

class Coresets(NamedTuple):
    rows: _Int64
    clusters: _Int32
    weights: _Float64
    squared: _Float64

def sample_coresets(
    rows: Rows, costs: Costs, inertia: _Float64, weights: _Float64, offsets: _Int64
) -> Coresets: ...

class Splits:
    gains: _Float64
    def __init__(
        self,
        rows: Rows,
        centers: _Array,
        n_fixed: int,
        coresets: Coresets,
        inertia: _Float64,
        n_threads: int,
    ) -> None: ...
    def split_centers(self, cluster: int) -> _Float64: ...

def hartigan(
    dataset: Dataset, centers: _Array, n_fixed: int, weights: _Float64
) -> _Float64 | None: ...

class SoftExponents(NamedTuple):
    ratio_exponent: float
    sum_exponent: float
    distance_exponent: float
    distance_scale: float

class MedoidSearch(NamedTuple):
    medoids: _Int64
    cost: float
    n_passes: int
    converged: bool

def optimal_boundaries(values: _Float64, weights: _Float64, k: int) -> _Int64: ...
def cluster_medians(rows: Rows, labels: _Int32, centers: _Array, n_threads: int) -> _Float64: ...
def soft_step(
    rows: Rows, centers: _Array, exponents: SoftExponents, step: float, n_threads: int
) -> tuple[_Float64, float]: ...
def memberships(
    rows: Rows, centers: _Array, ratio_exponent: float, n_threads: int, *, dtype: DTypeLike = ...
) -> _Array: ...
def swap_medoids(
    rows: Rows,
    metric: _Metric,
    medoids: _Int64,
    candidates: _Int64,
    max_passes: int,
    n_threads: int,
) -> MedoidSearch: ...
def find_leaves(rows: Rows, centers: _Array, children: _Int32, n_threads: int) -> _Int32: ...
def min_cost_flow_bytes(n_rows: int, n_features: int, k: int, n_threads: int) -> float: ...
def min_cost_flow(
    rows: Rows,
    centers: _Array,
    min_sizes: _Int64,
    max_sizes: _Int64,
    prices: _Float64,
    n_threads: int,
) -> tuple[_Int32, _Float64]: ...
def minibatch_update(
    rows: Rows,
    labels: _Int32,
    means: _Float64,
    weights: _Float64,
    n_threads: int,
    *,
    decay: float = 1,
    distance_scale: float = 1,
    axes: _Float64 | None = None,
    axis_inertia: _Float64 | None = None,
) -> _Float64: ...
def approximate_bytes(n_rows: int, n_features: int, k: int) -> float: ...

class ApproximateClustering:
    sums: NDArray[np.float32]
    clusters: NDArray[Any]
    row_steps: NDArray[np.float32]
    center_steps: NDArray[np.float32]
    def __init__(
        self,
        rows: Rows,
        positions: NDArray[np.int64],
        origin: NDArray[np.float64],
        scale: float,
        capacity: int,
        n_active: int,
        n_threads: int,
    ) -> None: ...
    def hartigan(
        self, n_active: int, batch_size: int, *, scan: bool = False, own_factor: float = 1
    ) -> None: ...
    def find_splits(self, slots: NDArray[np.int32]) -> None: ...
    def split(self, slots: NDArray[np.int32]) -> None: ...
    def remove(self, slots: NDArray[np.int32], max_removed: int) -> None: ...

def fit_many(
    rows: Rows,
    bounds: NDArray[np.int64],
    k: int,
    fixed: NDArray[np.float64],
    seed: int,
    passes: float,
    float32_centers: bool,
    labels: NDArray[np.int32],
    n_threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def improve_centers(
    rows: Rows,
    start: NDArray[np.float64],
    n_fixed: int,
    seed: int,
    passes: float,
    population: int,
    n_threads: int,
) -> tuple[NDArray[np.float64], float]: ...

class Encoder:
    def __init__(self, codebooks: NDArray[np.float64]) -> None: ...
    def encode(self, matrix: Rows | NDArray[Any], n_threads: int) -> NDArray[Any]: ...
