"""The search of an inverted file: a row is compared with the centres of its nearest cells."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, Float64Array, FloatArray
from .kept_index import index_for
from .metric import EUCLIDEAN

# These keep a block's probes and 8-bit rows, and a group's prepared centres, near 200 MB each.
_PROBES_PER_BLOCK, _VALUES_PER_BLOCK, _VALUES_PER_GROUP = 1 << 24, 1 << 27, 1 << 24

# In the time of measuring one value of a centre: the calls for one row, the calls for a group of
# cells, and preparing one value. They were measured with 4,096 to 65,536 centres.
_ROW_COST, _GROUP_COST, _PREPARING_COST = 300_000, 2_500_000, 20


class Cells(NamedTuple):
    """Centres that are grouped in cells, none of which is empty."""

    centers: FloatArray  # of shape (k, n_features), in the order of their cells
    parents: NDArray[np.int32]  # each centre's cell, ascending
    cell_centers: FloatArray  # of shape (n_cells, n_features)

    @property
    def starts(self) -> NDArray[np.int64]:
        """The index of each cell's first centre, and then k."""
        return self.parents.searchsorted(np.arange(len(self.cell_centers) + 1, dtype=np.int32))

    def search(
        self, view: DataView, n_probe: int, n_threads: int
    ) -> tuple[Float64Array, NDArray[np.int32]]:
        """Return each row's least squared distance in its `n_probe` nearest cells, and the centre.

        Ties go to the lowest index.
        """
        (n, n_features), n_probe = view.shape, min(n_probe, len(self.cell_centers))
        squared, labels = np.full(n, np.inf), np.zeros(n, np.int32)
        coarse = index_for(self.cell_centers, EUCLIDEAN.spec, n, n_threads)
        values = 1 if view.is_sparse else n_features
        block_rows = max(1, min(_PROBES_PER_BLOCK // n_probe, _VALUES_PER_BLOCK // values))
        for first in range(0, n, block_rows):
            rows = slice(first, min(first + block_rows, n))
            block = view if n <= block_rows else view.slice_rows(rows)
            probes = coarse.search(block.rows, n_probe, n_threads, squared=True).indices
            if self._is_quicker_by_row(block, probes):
                squared[rows], labels[rows] = self._search_by_row(block, probes, n_threads)
                continue
            for group in self._groups(probes):
                found, found_labels = self._search_group(block, group, probes, n_threads)
                np.copyto(labels[rows], found_labels, where=found < squared[rows])
                np.minimum(squared[rows], found, out=squared[rows])
        return squared, labels

    def _is_quicker_by_row(self, view: DataView, probes: NDArray[np.int32]) -> bool:
        """Tell whether so few rows share each cell that preparing the cells would not be repaid."""
        n_cells = len(self.cell_centers)
        cell_values = self.centers.size / n_cells
        direct = len(probes) * _ROW_COST + probes.size * cell_values
        prepared = _GROUP_COST + _PREPARING_COST * min(probes.size, n_cells) * cell_values
        return direct < prepared and not view.is_sparse

    def _search_by_row(
        self, view: DataView, probes: NDArray[np.int32], n_threads: int
    ) -> tuple[Float64Array, NDArray[np.int32]]:
        """Measure each row directly against the centres of its cells, where they lie."""
        squared, labels = np.empty(len(probes)), np.empty(len(probes), np.int32)
        starts, centers = self.starts, native.Rows(self.centers)
        for row, cells in enumerate(np.sort(probes)):
            firsts = starts[cells]
            sizes = starts[cells + 1] - firsts
            ends = sizes.cumsum()
            members = np.arange(ends[-1]) + (firsts + sizes - ends).repeat(sizes)
            index = native.CenterIndex(centers.view(members, None, None))
            found = index.search(view.slice_rows(slice(row, row + 1)).rows, 1, n_threads)
            squared[row], labels[row] = found.distances[0, 0], members[found.indices[0, 0]]
        return squared, labels

    def _groups(self, probes: NDArray[np.int32]) -> Iterator[NDArray[np.int64]]:
        """Yield the cells that need preparing, in order. A few rows need only a few."""
        n_cells = len(self.cell_centers)
        cells: NDArray[Any]
        cells = np.unique(probes) if probes.size < 8 * n_cells else np.arange(n_cells)
        values = np.diff(self.starts)[cells].cumsum() * self.centers.shape[1]
        yield from np.split(cells, 1 + np.flatnonzero(np.diff(values // _VALUES_PER_GROUP)))

    def _search_group(
        self, view: DataView, group: NDArray[np.int64], probes: NDArray[np.int32], n_threads: int
    ) -> tuple[Float64Array, NDArray[np.int32]]:
        """Search the probes that are in this group of cells. A row with none is infinitely far."""
        firsts, ends = self.starts[group], self.starts[group + 1]
        # Each cell is padded with copies of its last centre.
        sizes = ends - firsts + (firsts - ends) % native.CELL_ALIGNMENT
        starts = np.concatenate([[0], sizes.cumsum()])
        members = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)
        members = np.minimum(members, (ends - 1).repeat(sizes))
        if len(group) < len(self.cell_centers):
            renumbered = np.full(len(self.cell_centers), -1, np.int32)
            renumbered[group] = np.arange(len(group))
            probes = renumbered[probes]
        index = native.CenterIndex(native.Rows(self.centers).view(members, None, None))
        squared, labels = index.search_cells(view.rows, starts.astype(np.int32), probes, n_threads)
        return squared.ravel(), members.astype(np.int32)[labels.ravel()]
