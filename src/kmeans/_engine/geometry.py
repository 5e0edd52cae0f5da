"""What "near" means to a fitted model, and what a row costs it."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._checks.data import Floats, Table, as_table
from .metric import Metric, row_blocks

Ranking = tuple[NDArray[np.float64], NDArray[np.int32]]


class Geometry:
    """Distances in a metric, and a row costs its distance."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    def _views(self, table: Table, centers: Floats, threads: int) -> tuple[Table, Table]:
        return self.metric.view(table, threads), self.metric.view(as_table(centers), threads)

    def labels(self, table: Table, centers: Floats, threads: int) -> NDArray[np.int32]:
        return self.ranked(table, centers, threads, 1)[1].ravel()

    def distances(self, table: Table, centers: Floats, threads: int, narrow: bool) -> Floats:
        return self.metric.distances(*self._views(table, centers, threads), threads, narrow)

    def ranked(self, table: Table, centers: Floats, threads: int, n: int) -> Ranking:
        """The distances and indices of each row's n nearest centres."""
        views = self._views(table, centers, threads)
        if n > 1:
            return self.metric.ranked(*views, threads, n)
        distances, labels = self.metric.closest(*views, threads)
        return distances[:, None], labels[:, None]

    def costs(self, table: Table, centers: Floats, threads: int) -> native.Costs:
        distances, labels = self.ranked(table, centers, threads, 1)
        return native.tally_costs(
            table.rows, labels.ravel(), distances.ravel(), len(centers), threads
        )

    def nearest_rows(
        self, table: Table, centers: Floats, threads: int, n: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The distances and indices of the n rows nearest each centre."""
        table, targets = self._views(table, centers, threads)
        k = len(centers)
        least, nearest = np.full((k, n), np.inf), np.zeros((k, n), np.int64)
        for rows in row_blocks(table.shape[0], k):
            block = self.metric.distances(table.pick(rows, None), targets, threads)
            if rows[0] == 0 and len(rows) > n:
                limits = np.partition(block, n - 1, axis=0)[n - 1]
            else:
                limits = np.nextafter(least[:, -1], -1)
            at, of = np.divmod(np.flatnonzero(block <= limits), k)
            of = np.concatenate([np.arange(k).repeat(n), of])
            distances = np.concatenate([least.ravel(), block[at, of[k * n :]]])
            order = np.lexsort((distances, of))
            kept = order[np.searchsorted(of[order], np.arange(k))[:, None] + np.arange(n)]
            least, nearest = distances[kept], np.concatenate([nearest.ravel(), rows[at]])[kept]
        return least, nearest


class Euclidean(Geometry):
    """Nearest centres come through the screens, and a row costs the square of its distance."""

    def labels(self, table: Table, centers: Floats, threads: int) -> NDArray[np.int32]:
        return native.nearest_labels(table.rows, centers, threads)

    def distances(self, table: Table, centers: Floats, threads: int, narrow: bool) -> Floats:
        return native.all_distances(table.rows, centers, narrow, threads)

    def ranked(self, table: Table, centers: Floats, threads: int, n: int) -> Ranking:
        squared, indices = native.nearest_ranked(table.rows, centers, n, threads)
        return np.sqrt(squared, out=squared), indices

    def costs(self, table: Table, centers: Floats, threads: int) -> native.Costs:
        return native.label_costs(
            table.rows, centers, self.labels(table, centers, threads), threads
        )


class Spherical(Geometry):
    """Cosine distances, through the screens, to centres that have length 1 as they are."""

    def _views(self, table: Table, centers: Floats, threads: int) -> tuple[Table, Table]:
        return table.at_unit_length(threads), as_table(centers)

    def ranked(self, table: Table, centers: Floats, threads: int, n: int) -> Ranking:
        unit = table.at_unit_length(threads)
        distances, indices = native.nearest_ranked(unit.rows, centers, n, threads)
        distances /= 2
        distances[unit.scales == 0], indices[unit.scales == 0] = 1, np.arange(n)
        return distances, indices

    def costs(self, table: Table, centers: Floats, threads: int) -> native.Costs:
        return super().costs(table.weighted(directed(table, threads).weights), centers, threads)


def directed(table: Table, threads: int) -> Table:
    """The rows at unit length. Those of zeros have no direction, and lose their weight."""
    unit = table.at_unit_length(threads)
    assert unit.scales is not None
    if unit.scales.all():
        return unit
    return unit.weighted((unit.scales > 0) * unit.weights_or_ones)


class Columns(Geometry):
    """X holds the distances to the training rows, of which some are the centres."""

    def __init__(self, columns: NDArray[np.int64]) -> None:
        super().__init__(Metric("precomputed"))
        self._columns = columns

    def _views(self, table: Table, centers: Floats, threads: int) -> tuple[Table, Table]:
        training_rows = as_table(np.broadcast_to(0.0, (table.shape[1], 1)))
        return self.metric.view(table, threads), training_rows.pick(self._columns, None)


EUCLIDEAN = Euclidean(Metric("euclidean"))
MANHATTAN = Geometry(Metric("manhattan"))
SPHERICAL = Spherical(Metric("cosine"))
