"""K-medians: Manhattan distances, and the weighted median in each feature."""

import numpy as np

from kmeans_core import native

from ..._checks.data import Floats
from ..geometry import MANHATTAN
from ..lloyd import Loans
from .steps import Steps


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
