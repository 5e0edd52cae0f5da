"""What "near" means to a fitted model, and what a row costs it."""

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, FloatArray, as_data_view
from .metric import Metric, row_blocks

Ranking = tuple[NDArray[np.float64], NDArray[np.int32]]


class Geometry:
    """Distances in a metric, and a row costs its distance."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric

    def _views(
        self, view: DataView, centers: FloatArray, n_threads: int
    ) -> tuple[DataView, DataView]:
        return self.metric.view(view, n_threads), self.metric.view(as_data_view(centers), n_threads)

    def labels(self, view: DataView, centers: FloatArray, n_threads: int) -> NDArray[np.int32]:
        return self.ranked(view, centers, n_threads, 1)[1].ravel()

    def distances(
        self, view: DataView, centers: FloatArray, n_threads: int, narrow: bool
    ) -> FloatArray:
        return self.metric.distances(*self._views(view, centers, n_threads), n_threads, narrow)

    def ranked(self, view: DataView, centers: FloatArray, n_threads: int, n: int) -> Ranking:
        """The distances and indices of each row's n nearest centres."""
        views = self._views(view, centers, n_threads)
        if n > 1:
            return self.metric.ranked(*views, n_threads, n)
        distances, labels = self.metric.closest(*views, n_threads)
        return distances[:, None], labels[:, None]

    def costs(self, view: DataView, centers: FloatArray, n_threads: int) -> native.Costs:
        distances, labels = self.ranked(view, centers, n_threads, 1)
        return native.tally_costs(
            view.rows, labels.ravel(), distances.ravel(), len(centers), n_threads
        )

    def nearest_rows(
        self, view: DataView, centers: FloatArray, n_threads: int, n: int
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The distances and indices of the n rows nearest each centre."""
        view, targets = self._views(view, centers, n_threads)
        k = len(centers)
        least, nearest = np.full((k, n), np.inf), np.zeros((k, n), np.int64)
        for rows in row_blocks(view.shape[0], k):
            block = self.metric.distances(view.select(rows, None), targets, n_threads)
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

    def labels(self, view: DataView, centers: FloatArray, n_threads: int) -> NDArray[np.int32]:
        return native.nearest_labels(view.rows, centers, n_threads)

    def distances(
        self, view: DataView, centers: FloatArray, n_threads: int, narrow: bool
    ) -> FloatArray:
        return native.all_distances(view.rows, centers, narrow, n_threads)

    def ranked(self, view: DataView, centers: FloatArray, n_threads: int, n: int) -> Ranking:
        squared, indices = native.nearest_ranked(view.rows, centers, n, n_threads)
        return np.sqrt(squared, out=squared), indices

    def costs(self, view: DataView, centers: FloatArray, n_threads: int) -> native.Costs:
        return native.label_costs(
            view.rows, centers, self.labels(view, centers, n_threads), n_threads
        )


class Spherical(Geometry):
    """Cosine distances, through the screens, to centres that have length 1 as they are."""

    def _views(
        self, view: DataView, centers: FloatArray, n_threads: int
    ) -> tuple[DataView, DataView]:
        return view.normalized(n_threads), as_data_view(centers)

    def ranked(self, view: DataView, centers: FloatArray, n_threads: int, n: int) -> Ranking:
        unit = view.normalized(n_threads)
        distances, indices = native.nearest_ranked(unit.rows, centers, n, n_threads)
        distances /= 2
        distances[unit.scales == 0], indices[unit.scales == 0] = 1, np.arange(n)
        return distances, indices

    def costs(self, view: DataView, centers: FloatArray, n_threads: int) -> native.Costs:
        return super().costs(
            view.with_weights(directed(view, n_threads).weights), centers, n_threads
        )


def directed(view: DataView, n_threads: int) -> DataView:
    """The rows at unit length. Those of zeros have no direction, and lose their weight."""
    unit = view.normalized(n_threads)
    assert unit.scales is not None
    if unit.scales.all():
        return unit
    return unit.with_weights((unit.scales > 0) * unit.weights_or_ones)


class Columns(Geometry):
    """X holds the distances to the training rows, of which some are the centres."""

    def __init__(self, columns: NDArray[np.int64]) -> None:
        super().__init__(Metric("precomputed"))
        self._columns = columns

    def _views(
        self, view: DataView, centers: FloatArray, n_threads: int
    ) -> tuple[DataView, DataView]:
        training_rows = as_data_view(np.broadcast_to(0.0, (view.shape[1], 1)))
        return self.metric.view(view, n_threads), training_rows.select(self._columns, None)


EUCLIDEAN = Euclidean(Metric("euclidean"))
MANHATTAN = Geometry(Metric("manhattan"))
SPHERICAL = Spherical(Metric("cosine"))
