"""Trimmed k-means (Cuesta-Albertos et al., 1997) leaves the farthest rows out of the clusters."""

import math
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView, Float64Array, FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from ..kmeans import fit_default_kmeans
from ..lloyd import StoppingCriteria
from ..result import FitResult
from .base import VariantClustering

_MIN_SAMPLE_SIZE, _SAMPLE_PER_CLUSTER = 3000, 60
_LANDMARKS_PER_CLUSTER, _EXTRA_LANDMARKS = 40, 100

# Each pair is the number of neighbours that measure a row's density, as a share of an average
# cluster, and the share of rows that are dropped, as a multiple of `trim`. Few neighbours keep
# small clusters, and many expose groups of outliers.
DENSITY_FILTERS = ((0.25, 1.25), (0.05, 1.0), (0.6, 1.1))


def _farthest_rows(
    squared: Float64Array, weights: Float64Array | None, share: float
) -> NDArray[np.int64]:
    """Find the farthest rows that together have at most this share of the weight, ascending.

    Among rows that are equally far, later ones are taken first.
    """
    share *= 1 + 1e-12  # so that 0.29 of 100 rows is 29
    if weights is None:
        n = len(squared)
        count = min(int(share * n), n - 1)
        limit = np.partition(squared, n - count - 1)[n - count - 1]
        rows = np.flatnonzero(squared > limit)
        if len(rows) == count:
            return rows
        ties = np.flatnonzero(squared == limit)[len(rows) - count :]
        return np.sort(np.concatenate([rows, ties]))
    positive = np.flatnonzero(weights)
    squared, weights = squared[positive], weights[positive]
    n, max_weight = len(positive), share * weights.sum()
    count = int(1.5 * share * n) + 16
    while True:  # Only the farthest rows are sorted, so find enough of them.
        first = max(0, n - count)
        rows = np.flatnonzero(squared >= np.partition(squared, first)[first])
        if first == 0 or weights[rows].sum() > max_weight:
            break
        count *= 4
    rows = rows[squared[rows].argsort(kind="stable")[::-1]][: n - 1]
    return positive.take(np.sort(rows[weights[rows].cumsum() <= max_weight]))


def _trim_labels(
    view: DataView, squared: Float64Array, labels: NDArray[np.int32], share: float
) -> float:
    """Label the outliers -1, in place, and return the greatest squared distance of the others."""
    labels[_farthest_rows(squared, view.weights, share)] = -1
    if view.weights is None:
        return float(squared.max(initial=0, where=labels >= 0))
    limit = float(squared.max(initial=0, where=(labels >= 0) & (view.weights > 0)))
    labels[squared > limit] = -1
    return limit


def trimmed_inertia(view: DataView, centers: FloatArray, share: float, n_threads: int) -> float:
    """Sum the rows' costs at their nearest centres, without the farthest share."""
    nearest = native.CenterIndex(centers, copy=False).search(view.rows, 1, n_threads)
    squared, labels = nearest.distances.ravel(), nearest.indices.ravel()
    _trim_labels(view, squared, labels, share)
    return native.sum_costs(view.rows, labels, squared, len(centers), n_threads).total


class TrimmedClustering(VariantClustering):
    """An ordinary clustering finds the nearest centres, and its update leaves out the outliers."""

    def __init__(self, data: FitData, k: int, share: float) -> None:
        super().__init__(data)
        self._share, self._kmeans = share, data.clustering(k, 0)

    def set_centers(self, centers: FloatArray, *, reset: bool) -> None:
        super().set_centers(centers, reset=reset)
        self._kmeans.set_centers(centers, reset=reset)

    def assign(self) -> native.AssignStats:
        self._kmeans.assign()
        costs = self._kmeans.measure(with_labels=True, with_distances=True)
        assert costs.squared is not None
        self._nearest, self.row_costs, labels = costs.labels, costs.squared, costs.labels.copy()
        self._max_squared = _trim_labels(self.view, self.row_costs, labels, self._share)
        return self.set_labels(labels)

    def next_centers(self, labels: NDArray[np.int32]) -> FloatArray:
        rows = np.flatnonzero(labels != self._nearest)
        self._kmeans.update(np.column_stack([rows, self._nearest[rows], labels[rows]]))
        return self._kmeans.centers()

    def fit(self, start: FloatArray, criteria: StoppingCriteria) -> FitResult:
        """The result's `details` is the greatest distance of a row that was kept."""
        return super().fit(start, criteria)._replace(details=math.sqrt(self._max_squared))


class DensitySeeder:
    """Clusters the rows of a sample that have near neighbours among some random landmark rows.

    Any seeding that favours distant rows would give centres to outliers. Successive calls use
    successive entries of `DENSITY_FILTERS`.
    """

    def __init__(self, share: float) -> None:
        self._share, self._filters = share, cycle(DENSITY_FILTERS)

    def __call__(
        self, data: FitData, count: int, fixed: FloatArray, rng: RandomSource
    ) -> FloatArray:
        neighbor_share, trim_factor = next(self._filters)
        sample = data.sample_by_weight(max(_MIN_SAMPLE_SIZE, _SAMPLE_PER_CLUSTER * count), rng)
        n_landmarks = _LANDMARKS_PER_CLUSTER * count + _EXTRA_LANDMARKS
        landmarks = data.view.select(data.draw_stratified_rows(rng.random(n_landmarks)), None)
        rank = 2 + int(neighbor_share * n_landmarks / count)
        rank += n_landmarks // data.n_positive_weight  # the row itself may be drawn this often
        squared = _squared_to_neighbor(sample, landmarks, min(rank, n_landmarks), data.n_threads)
        share = min(self._share * trim_factor, (1 + self._share) / 2)
        kept = np.delete(np.arange(len(squared)), _farthest_rows(squared, sample.weights, share))
        if len(kept) >= count:
            data = data.derive(sample.subset(kept), count)
        return fit_default_kmeans(data, count, rng).centers


def _squared_to_neighbor(
    view: DataView, landmarks: DataView, rank: int, n_threads: int
) -> Float64Array:
    """Return each row's squared distance to its `rank`-th nearest landmark."""
    if not view.is_sparse and rank <= 32:
        return (
            native.CenterIndex(landmarks.rows).search(view.rows, rank, n_threads).distances[:, -1]
        )
    # Sparse landmarks are made dense to be measured, so they are taken a block at a time.
    n_landmarks, block_size = landmarks.shape[0], max(32, (1 << 23) // max(view.shape))
    nearest = np.empty((view.shape[0], 0))
    for rows in np.split(np.arange(n_landmarks), range(block_size, n_landmarks, block_size)):
        block = native.CenterIndex(landmarks.select(rows, None).rows)
        nearest = np.hstack([nearest, block.distances(view.rows, n_threads)])
        if nearest.shape[1] > rank:
            nearest = np.partition(nearest, rank - 1)[:, :rank]
    farthest: Float64Array = nearest.max(axis=1)
    return farthest
