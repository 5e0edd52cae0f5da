"""Trimmed k-means (Cuesta-Albertos et al., 1997): the farthest rows are set aside."""

import math
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import DataView, FloatArray
from ..._validation.parameters import RandomSource
from ..driver import fit_default
from ..fit_data import FitData
from ..lloyd import Relocations
from .base import VariantClustering


def farthest_share(
    squared: NDArray[np.float64], weights: NDArray[np.float64] | None, share: float
) -> NDArray[np.int64]:
    """The farthest rows that together weigh at most this share. Among equals, later rows go
    first."""
    share *= 1 + 1e-12  # so that 0.29 of 100 rows is 29
    n = len(squared)
    if weights is None:
        count = min(int(share * n), n - 1)
        limit = np.partition(squared, n - count - 1)[n - count - 1]
        rows = np.flatnonzero(squared > limit)
        if len(rows) == count:
            return rows
        return np.sort(
            np.concatenate([rows, np.flatnonzero(squared == limit)[len(rows) - count :]])
        )
    weighty = np.flatnonzero(weights)
    squared, weights = squared[weighty], weights[weighty]
    n, allowed = len(weighty), share * weights.sum()
    count = int(1.5 * share * n) + 16
    while True:  # only the far end is sorted
        at = max(0, n - count)
        rows = np.flatnonzero(squared >= np.partition(squared, at)[at])
        if at == 0 or weights[rows].sum() > allowed:
            break
        count *= 4
    rows = rows[squared[rows].argsort(kind="stable")[::-1]][: n - 1]
    return weighty.take(np.sort(rows[weights[rows].cumsum() <= allowed]))


def trim_labels(
    view: DataView, squared: NDArray[np.float64], labels: NDArray[np.int32], share: float
) -> float:
    """Label the outliers -1, in place, and return the greatest squared distance of the others."""
    labels[farthest_share(squared, view.weights, share)] = -1
    if view.weights is None:
        return float(squared.max(initial=0, where=labels >= 0))
    limit = float(squared.max(initial=0, where=(labels >= 0) & (view.weights > 0)))
    labels[squared > limit] = -1
    return limit


class Trimmed(VariantClustering):
    """An ordinary clustering finds the nearest centres, and lends the outliers to nobody."""

    def __init__(self, data: FitData, k: int, share: float) -> None:
        super().__init__(data)
        self._share, self._plain = share, data.clustering(k, 0)

    def set_centers(self, centers: FloatArray, reset: bool) -> None:
        super().set_centers(centers, reset)
        self._plain.set_centers(centers, reset)

    def assign(self) -> tuple[int, int, int]:
        self._plain.assign()
        costs = self._plain.measure(True, True)
        assert costs.squared is not None
        self._nearest, self._squared, labels = costs.labels, costs.squared, costs.labels.copy()
        self._limit = trim_labels(self.view, self._squared, labels, self._share)
        return self.relabel(labels)

    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        return native.tally_costs(
            self.view.rows, self.labels, self._squared, self.k, self.n_threads
        )

    def next_centers(self, relocations: Relocations | None) -> FloatArray:
        labels = self.labels_with(relocations)
        rows = np.flatnonzero(labels != self._nearest)
        self._plain.update(np.column_stack([rows, self._nearest[rows], labels[rows]]))
        return self._plain.centers()

    def findings(self) -> dict[str, Any]:
        return {"threshold_": math.sqrt(self._limit)}


_MIN_SAMPLE, _SAMPLE_PER_CLUSTER = 3000, 60
_LANDMARKS_PER_CLUSTER = 40

# The neighbours by which a row is judged, as shares of an average cluster, and the rows that are
# left out, as multiples of `trim`. Few neighbours spare small clusters; many expose clumps of
# outliers.
_SCREENINGS = ((0.25, 1.25), (0.05, 1.0), (0.6, 1.1))
N_SCREENINGS = len(_SCREENINGS)


class DenseSeeder:
    """Clusters the rows of a sample that have near neighbours, since any seeding that favours far
    rows would give outliers a centre. Each call judges the rows in another way."""

    def __init__(self, share: float) -> None:
        self._share, self._screenings = share, cycle(_SCREENINGS)

    def __call__(
        self, data: FitData, count: int, fixed: FloatArray, random: RandomSource
    ) -> FloatArray:
        neighborhood, excess = next(self._screenings)
        sample = data.sample_by_weight(max(_MIN_SAMPLE, _SAMPLE_PER_CLUSTER * count), random)
        landmarks = data.stratified_sample(random.random(_LANDMARKS_PER_CLUSTER * count + 100))
        rank = 2 + int(neighborhood * len(landmarks) / count)
        rank += len(landmarks) // data.n_positive_weight  # a row may be drawn this often itself
        squared = _squared_to_neighbor(
            sample, data.view.select(landmarks, None), min(rank, len(landmarks)), data.n_threads
        )
        share = min(self._share * excess, (1 + self._share) / 2)
        kept = np.delete(np.arange(len(squared)), farthest_share(squared, sample.weights, share))
        if len(kept) < count:
            return fit_default(data, count, random).centers
        return fit_default(data.derived(sample.subset(kept), count), count, random).centers


def _squared_to_neighbor(
    view: DataView, landmarks: DataView, rank: int, n_threads: int
) -> NDArray[np.float64]:
    """To each row's rank-th nearest landmark."""
    if not view.is_sparse and rank <= 32:
        return native.nearest_ranked(view.rows, landmarks.rows, rank, n_threads)[0][:, -1]
    # Sparse landmarks become dense to be measured, so a few go at a time.
    at_once = max(32, (1 << 23) // max(view.shape))
    least = np.empty((view.shape[0], 0))
    for rows in np.split(
        np.arange(landmarks.shape[0]), range(at_once, landmarks.shape[0], at_once)
    ):
        more = native.all_distances(
            view.rows, landmarks.select(rows, None).rows, False, n_threads, ("squared", 2)
        )
        least = np.hstack([least, more])
        if least.shape[1] > rank:
            least = np.partition(least, rank - 1)[:, :rank]
    farthest: NDArray[np.float64] = least.max(axis=1)
    return farthest
