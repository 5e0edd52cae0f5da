"""Hierarchical k-means: very many centres, grouped in cells so that rows need not try them all."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, Float64Array, FloatArray, as_data_view
from .._distances.cells import Cells
from .._distances.metric import normalize_centers
from .._validation.parameters import RandomSource
from .divisive import HIERARCHICAL, PassObserver, divisive_centers, sample_size
from .fit_data import FitData
from .lloyd import StoppingCriteria, fit_lloyd
from .plan import has_tree
from .refine.missed import cover_missed_clusters
from .result import FitResult
from .seeding.direct import kmeans_plusplus

# Up to this many centres, exact iterations cost no more than the passes of a divisive hierarchy.
_MAX_FLAT_CLUSTERS = 512
_FLAT_CRITERIA = StoppingCriteria(max_iter=15, tol=1e-3)
_FLAT_ROWS_PER_CLUSTER, _MIN_FLAT_ROWS = 256, 1 << 16

# Labels are promised to cost at most 1% more than the nearest centres. The rest is left for the
# error of the estimate, which is about a fifth of it with this many rows.
_MAX_EXCESS, _N_TRIAL_ROWS = 0.006, 2048
_PILOT_SHARE, _MIN_PILOT_ROWS, _MIN_PROBES = 1 / 16, 1 << 13, 3

# A row is dominant if its cost would earn its cell more than this many centres. Costs are capped
# once such rows have this share of the inertia.
_DOMINANT_CENTERS, _MAX_DOMINANT_SHARE = 2, 0.1

_MAX_RELOCATION_ROUNDS = 3
_DRAWS_PER_EMPTY_CLUSTER = 16  # Some of them may be copies of one row.


class Hierarchy(NamedTuple):
    """The `details` of a result."""

    cells: Cells
    n_probe: int


def fit_hierarchical(
    data: FitData, k: int, n_probe: int | None, rng: RandomSource, on_pass: PassObserver | None
) -> FitResult:
    """Find k centres, group them, and label every row. `n_probe=None` is chosen from the rows."""
    result, squared = _label_rows(data, _find_centers(data, k, rng, on_pass), n_probe, rng)
    for _ in range(_MAX_RELOCATION_ROUNDS):
        if result.weights.all() or not result.costs.total:
            break
        centers = _reseed_empty_clusters(data, result, squared, rng)
        del result, squared  # Two results at once would be the peak of the whole fit.
        result, squared = _label_rows(data, centers, n_probe, rng)
        del centers
    if data.n_positive_weight <= sample_size(data, k, HIERARCHICAL):
        return result
    if (moved := cover_missed_clusters(data, result, squared)) is None:
        return result
    covering = _label_rows(data, moved, n_probe, rng)[0]
    return covering if covering.costs.total < result.costs.total else result


def _label_rows(
    data: FitData, centers: FloatArray, n_probe: int | None, rng: RandomSource
) -> tuple[FitResult, Float64Array]:
    """Group the centres and search their cells. Also return each row's squared distance."""
    k = len(centers)
    if data.spherical:
        centers = _directions(centers, data, rng)
    cells = group_centers(centers, rng, data.n_threads)
    del centers
    n_probe = min(n_probe or _choose_n_probe(data, cells, rng), len(cells.cell_centers))
    squared, labels = cells.search(data.view, n_probe, data.n_threads)
    for attempt in range(_MAX_RELOCATION_ROUNDS + 1):
        costs = native.sum_costs(data.view.rows, labels, squared, k, data.n_threads)
        weights = native.sum_weights(data.view.rows, labels, k, data.n_threads).value()
        if attempt == _MAX_RELOCATION_ROUNDS or not len(
            moved := _relocate_empty_clusters(data, cells, costs, weights)
        ):
            break
        # Only rows that were on a moved centre, or are now as near to one, can change.
        to_moved = native.CenterIndex(cells.centers[moved]).search(
            data.view.rows, 1, data.n_threads
        )
        rows = np.flatnonzero((to_moved.distances[:, 0] <= squared) | (weights == 0)[labels])
        if len(rows):
            squared[rows], labels[rows] = cells.search(
                data.view.subset(rows), n_probe, data.n_threads
            )
    details = Hierarchy(cells, n_probe)
    return FitResult(cells.centers, costs, weights, costs.total, details=details), squared


def _relocate_empty_clusters(
    data: FitData, cells: Cells, costs: native.Costs, weights: Float64Array
) -> NDArray[np.int64]:
    """Move centres without weight, in place, to the farthest rows of their cells. Return which."""
    moved, rows, starts = [], [], cells.starts
    for cell in np.unique(cells.parents[weights == 0]).tolist():
        members = np.arange(starts[cell], starts[cell + 1])
        empty = members[weights[members] == 0]
        donors = members[(costs.sizes[members] > 1) & (costs.farthest[members] > 0)]
        donors = donors[(-costs.farthest[donors]).argsort(kind="stable")[: len(empty)]]
        moved += empty[: len(donors)].tolist()
        rows += costs.farthest_row[donors].tolist()
    if moved:
        cells.centers[moved] = data.take(np.array(rows))
    return np.array(moved, np.int64)


def _reseed_empty_clusters(
    data: FitData, result: FitResult, squared: Float64Array, rng: RandomSource
) -> FloatArray:
    """Seed the centres that no row of their cell could fill among all rows, in place."""
    centers, empty = result.centers, np.flatnonzero(result.weights == 0)
    drawn = data.draw_rows(rng.random(_DRAWS_PER_EMPTY_CLUSTER * len(empty)), squared)
    drawn = np.sort(drawn[drawn >= 0])
    if len(drawn):
        candidates = FitData(data.view.select(drawn, None), data.n_threads)
        own_centers = centers[np.unique(result.costs.labels[drawn])]
        rows = candidates.extend_maximin(own_centers, min(len(empty), len(drawn)))
        centers[empty[: len(rows)]] = candidates.take(rows)
    return centers


def group_centers(centers: FloatArray, rng: RandomSource, n_threads: int) -> Cells:
    """Cluster the centres into about the square root of their number, and sort them by cell."""
    data = FitData(as_data_view(centers), n_threads)
    cell_centers = _find_centers(data, math.isqrt(len(centers)), rng, None)
    labels = native.CenterIndex(cell_centers).labels(centers, n_threads)
    order = labels.argsort(kind="stable")
    used, parents = np.unique(labels[order], return_inverse=True)
    return Cells(centers[order], parents.astype(np.int32), cell_centers[used])


def _directions(centers: FloatArray, data: FitData, rng: RandomSource) -> FloatArray:
    """Scale the centres to length 1. One whose rows cancel out is replaced by a row."""
    zeros = np.flatnonzero(~centers.any(axis=1))
    if len(zeros):
        centers[zeros] = data.take(data.draw_rows(rng.random(len(zeros))))
    return normalize_centers(centers, "the centres")


def _find_centers(
    data: FitData, k: int, rng: RandomSource, on_pass: PassObserver | None
) -> FloatArray:
    """Return k centres, in time that grows slowly with k."""
    if found := divisive_centers(data, k, HIERARCHICAL, rng, on_pass):
        return found.centers
    if k > _MAX_FLAT_CLUSTERS and not has_tree(data.view):
        return _divide_by_cells(data, k, rng, on_pass)
    return _fit_flat(data, k, rng)


def _fit_flat(data: FitData, k: int, rng: RandomSource) -> FloatArray:
    sample = data.sample_to_cluster(max(_FLAT_ROWS_PER_CLUSTER * k, _MIN_FLAT_ROWS), rng)
    data = data.derive(sample, k)
    start = kmeans_plusplus(data, k, np.empty((0, data.n_features)), rng)
    return fit_lloyd(data.clustering(k, 0), start, _FLAT_CRITERIA).centers


def _divide_by_cells(
    data: FitData, k: int, rng: RandomSource, on_pass: PassObserver | None
) -> FloatArray:
    """Cluster coarsely, and then each coarse cluster on its own.

    This serves sparse rows, very skewed weights, and rows that 8 bits cannot resolve from afar.
    """
    view, n_threads = data.view.drop_zero_weights(), data.n_threads
    index = native.CenterIndex(_find_centers(data, math.isqrt(k), rng, None))
    labels = index.labels(view.rows, n_threads)
    costs = index.costs(view.rows, labels, n_threads)
    counts = _apportion(k, _demands(view, index, costs, k, n_threads), costs.sizes)
    members = np.split(labels.argsort(kind="stable"), costs.sizes.cumsum()[:-1])
    parts, n_found = [], 0
    for rows, count in zip(members, counts.tolist(), strict=True):
        if not count:
            continue
        cell = FitData(view.subset(rows), n_threads, spherical=data.spherical)
        # If one cell holds nearly everything, dividing it again would not end soon.
        is_smaller = count < 0.9 * k
        parts.append(
            _find_centers(cell, count, rng, None) if is_smaller else _fit_flat(cell, count, rng)
        )
        n_found += count
        if on_pass:
            on_pass(n_found)
    return np.concatenate(parts)


def _demands(
    view: DataView, index: native.CenterIndex, costs: native.Costs, k: int, n_threads: int
) -> Float64Array:
    """Return each cell's inertia, in which no dominant row counts for more than one centre."""
    limit, n_cells = _DOMINANT_CENTERS * (costs.total / k), len(costs.sizes)
    if view.weights is None and costs.farthest.max() <= limit:
        return costs.inertia
    squared, labels = index.search(view.rows, 1, n_threads)
    row_costs = squared[:, 0] * view.weights_or_ones
    if math.fsum(row_costs[row_costs > limit]) <= _MAX_DOMINANT_SHARE * costs.total:
        return costs.inertia
    # The cap is the cost for each centre that is left once the rows above it have one each.
    n_shared = k - n_cells
    cap = (np.sort(row_costs).cumsum()[-n_shared:] / np.arange(1, n_shared + 1)).min()
    capped = np.minimum(row_costs, cap) if cap else np.sign(row_costs)
    return np.bincount(labels[:, 0], capped, n_cells).astype(np.float64)


def _apportion(k: int, inertia: Float64Array, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Share k centres by inertia, giving each cell with rows at least one and at most its rows."""
    counts = np.minimum(sizes, 1)
    while n_left := k - int(counts.sum()):
        has_room = counts < sizes
        shares = inertia * has_room if inertia[has_room].any() else has_room.astype(np.float64)
        edges = shares.cumsum()
        extra = np.diff(np.rint(edges / edges[-1] * n_left).astype(np.int64), prepend=0)
        counts = np.minimum(counts + extra, sizes)
    return counts


def _choose_n_probe(data: FitData, cells: Cells, rng: RandomSource) -> int:
    """Return the fewest probes whose labels cost nearly as little as the nearest centres do.

    A few rows that miss their cell can hold all of the excess. So rows are drawn by their cost
    with the least probes, and only those are searched in full.
    """
    n_cells, n_threads = len(cells.cell_centers), data.n_threads
    if n_cells <= _MIN_PROBES:
        return n_cells
    n_pilot = max(_MIN_PILOT_ROWS, int(_PILOT_SHARE * data.n_positive_weight))
    pilot = data.sample_to_cluster(n_pilot, rng)
    pilot_costs = cells.search(pilot, _MIN_PROBES, n_threads)[0]
    drawn = native.draw_rows(pilot.rows, rng.random(_N_TRIAL_ROWS), n_threads, squared=pilot_costs)
    drawn, repeats = np.unique(drawn[drawn >= 0], return_counts=True)
    if not len(drawn):  # Every row lies on a centre.
        return _MIN_PROBES
    costs = _costs_by_n_probe(pilot.select(drawn, None), cells, n_threads)[:, _MIN_PROBES - 1 :]
    totals = (costs * (repeats / pilot_costs[drawn])[:, None]).cumsum(axis=0)[-1]
    return _MIN_PROBES + int((totals <= (1 + _MAX_EXCESS) * totals[-1]).argmax())


def _costs_by_n_probe(view: DataView, cells: Cells, n_threads: int) -> Float64Array:
    """Return each row's squared distance with 1, 2, ... probes, of shape (n_rows, n_cells)."""
    by_cell = np.column_stack(
        [
            native.CenterIndex(centers, copy=False).search(view.rows, 1, n_threads).distances
            for centers in np.split(cells.centers, cells.starts[1:-1])
        ]
    )
    to_cells = native.CenterIndex(cells.cell_centers).distances(view.rows, n_threads)
    in_order = np.take_along_axis(by_cell, to_cells.argsort(kind="stable"), axis=1)
    return np.minimum.accumulate(in_order, axis=1)
