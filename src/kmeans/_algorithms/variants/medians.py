"""K-medians uses Manhattan distances, and the weighted median of each feature as the centre."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import FloatArray
from ..._distances.metric import MANHATTAN
from ..._distances.predictor import Predictor
from ..._validation.parameters import RandomSource
from ..driver import fit_best_of
from ..fit_data import FitData
from ..kmeans import fit_default_kmeans
from ..lloyd import StoppingCriteria
from .base import VARIANT_SEEDERS, VariantClustering
from .medoids import FasterPAM, random_medoids

# The medoids are only a start, so a small sample and two passes suffice.
_MIN_SAMPLE_SIZE, _SAMPLE_PER_CLUSTER, _SWAP_PASSES = 600, 10, 2


class MedianClustering(VariantClustering):
    """Medians are recomputed only for the clusters that gained or lost a row."""

    def set_centers(self, centers: FloatArray, *, reset: bool) -> None:
        super().set_centers(centers, reset=reset)
        self._previous_labels = self.labels

    def assign(self) -> native.AssignStats:
        nearest = Predictor(self.centers(), self.n_threads, MANHATTAN).search(self.view)
        self.row_costs = nearest.distances.ravel()
        return self.set_labels(nearest.indices.ravel())

    def next_centers(self, labels: NDArray[np.int32]) -> FloatArray:
        previous, self._previous_labels = self._previous_labels, labels
        moved = np.flatnonzero(labels != previous)
        is_changed = np.zeros(self.k + 1, bool)  # the last entry is for the label -1
        is_changed[labels[moved]] = is_changed[previous[moved]] = True
        if not is_changed[: self.k].all():
            labels = np.where(is_changed[labels], labels, -1)
        return native.cluster_medians(self.view.rows, labels, self.centers(), self.n_threads)


def _seed_by_kmeans_or_medoids(
    data: FitData, count: int, fixed: FloatArray, rng: RandomSource
) -> FloatArray:
    """Take the better, after one iteration, of the k-means centres and a sample's medoids.

    K-means finds rare groups, but gives centres to outliers. A sample's medoids do neither.
    """
    sample = data.sample_by_weight(max(_MIN_SAMPLE_SIZE, _SAMPLE_PER_CLUSTER * count), rng)
    means = fit_default_kmeans(data, count, rng).centers
    search = FasterPAM(sample, MANHATTAN, _SWAP_PASSES, data.n_threads)
    medoids = sample.take(search.run(random_medoids(sample, count, rng), rng).rows)
    run = partial(MedianClustering(data).fit, criteria=StoppingCriteria(1, 0))
    return fit_best_of([means, medoids], run).centers


MEDIAN_SEEDERS = {**VARIANT_SEEDERS, "auto": _seed_by_kmeans_or_medoids}
