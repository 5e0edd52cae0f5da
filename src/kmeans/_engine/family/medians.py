"""K-medians: Manhattan distances, and the weighted median in each feature."""

import numpy as np

from kmeans_core import native

from ..._checks.data import Floats
from ..._checks.parameters import Random
from ..geometry import MANHATTAN
from ..lloyd import Loans, Rules
from ..search import default_search
from ..source import Source
from .medoids import Swaps, draw
from .steps import Steps, best_run

_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER, _SWAP_PASSES = 600, 10, 2


class Medians(Steps):
    def place(self, centers: Floats, afresh: bool) -> None:
        super().place(centers, afresh)
        self._summarised = self.labels  # whose medians the centres are

    def assign(self) -> tuple[int, int, int]:
        self._distances, labels = native.closest(
            self.table.rows, self.centers(), MANHATTAN.metric.spec, self.threads
        )
        return self.relabel(labels)

    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        return native.tally_costs(
            self.table.rows, self.labels, self._distances, self.k, self.threads
        )

    def next_centers(self, loans: Loans | None) -> Floats:
        labels, before = self.labels_with(loans), self._summarised
        moved = np.flatnonzero(labels != before)
        is_changed = np.zeros(self.k + 1, bool)
        is_changed[labels[moved]] = is_changed[before[moved]] = True
        self._summarised = labels
        if not is_changed[: self.k].all():
            labels = np.where(is_changed[labels], labels, -1)
        return native.medians(self.table.rows, labels, self.centers(), self.threads)


def by_better_of_two(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    """K-means finds rare groups, but gives outliers centres. A sample's medoids do neither."""
    size = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * count)
    sample = source.sample_by_weight(size, random)
    swaps = Swaps(sample, MANHATTAN.metric, _SWAP_PASSES, source.threads)
    starts = [
        default_search(source, count, random).centers,
        sample.take(swaps.run(draw(sample, count, random), random).rows),
    ]
    return best_run(Medians(source), starts, Rules(1, 0))[0].centers
