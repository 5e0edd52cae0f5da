"""K-medians: Manhattan distances, and the weighted median in each feature."""

import numpy as np

from kmeans_core import native

from ..._data.view import FloatArray
from ..._distances.predictor import MANHATTAN
from ..._validation.parameters import RandomSource
from ..driver import fit_default
from ..fit_data import FitData
from ..lloyd import Relocations, StoppingCriteria
from .base import VariantClustering, best_run
from .medoids import Swaps, draw

_MIN_SAMPLE, _SAMPLE_PER_CLUSTER, _SWAP_PASSES = 600, 10, 2


class Medians(VariantClustering):
    def set_centers(self, centers: FloatArray, reset: bool) -> None:
        super().set_centers(centers, reset)
        self._summarised = self.labels  # whose medians the centres are

    def assign(self) -> tuple[int, int, int]:
        self._distances, labels = native.closest(
            self.view.rows, self.centers(), MANHATTAN.metric.spec, self.n_threads
        )
        return self.relabel(labels)

    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        return native.tally_costs(
            self.view.rows, self.labels, self._distances, self.k, self.n_threads
        )

    def next_centers(self, relocations: Relocations | None) -> FloatArray:
        labels, before = self.labels_with(relocations), self._summarised
        moved = np.flatnonzero(labels != before)
        is_changed = np.zeros(self.k + 1, bool)
        is_changed[labels[moved]] = is_changed[before[moved]] = True
        self._summarised = labels
        if not is_changed[: self.k].all():
            labels = np.where(is_changed[labels], labels, -1)
        return native.medians(self.view.rows, labels, self.centers(), self.n_threads)


def by_better_of_two(
    data: FitData, count: int, fixed: FloatArray, random: RandomSource
) -> FloatArray:
    """K-means finds rare groups, but gives outliers centres. A sample's medoids do neither."""
    size = max(_MIN_SAMPLE, _SAMPLE_PER_CLUSTER * count)
    sample = data.sample_by_weight(size, random)
    swaps = Swaps(sample, MANHATTAN.metric, _SWAP_PASSES, data.n_threads)
    starts = [
        fit_default(data, count, random).centers,
        sample.take(swaps.run(draw(sample, count, random), random).rows),
    ]
    return best_run(Medians(data), starts, StoppingCriteria(1, 0))[0].centers
