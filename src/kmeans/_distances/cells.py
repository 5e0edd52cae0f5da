"""The search of an inverted file: a row is compared with the centres of its nearest cells."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from .._data.view import DataView, Float64Array, FloatArray

# A block's lists take about 100 MB. Each cell's centres are prepared once for a block.
_PROBES_PER_BLOCK = 1 << 22


class Cells(NamedTuple):
    """Centres that are grouped in cells, none of which is empty. Distances are squared."""

    centers: FloatArray  # of shape (k, n_features), in the order of their cells
    parents: NDArray[np.int32]  # each centre's cell, ascending
    cell_centers: FloatArray  # of shape (n_cells, n_features)

    def nearest_cells(self, view: DataView, n_probe: int, n_threads: int) -> NDArray[np.int32]:
        """Return each row's nearest cells in order, of shape (n_rows, n_probe)."""
        index = native.CenterIndex(self.cell_centers, copy=False)
        return index.search(view.rows, n_probe, n_threads).indices

    def search_cell(
        self, view: DataView, cell: int, n_threads: int
    ) -> tuple[Float64Array, NDArray[np.int32]]:
        """Return each row's distance to the nearest centre in one cell, and that centre."""
        first, end = self.parents.searchsorted(np.array([cell, cell + 1], np.int32)).tolist()
        index = native.CenterIndex(self.centers[first:end], copy=False)
        squared, labels = index.search(view.rows, 1, n_threads)
        return squared.ravel(), labels.ravel() + first

    def search(
        self, view: DataView, n_probe: int, n_threads: int
    ) -> tuple[Float64Array, NDArray[np.int32]]:
        """Return the same for each row's `n_probe` nearest cells. Ties go to the lowest index."""
        n, n_cells = view.shape[0], len(self.cell_centers)
        n_probe = min(n_probe, n_cells)
        squared, labels = np.full(n, np.inf), np.zeros(n, np.int32)
        block_rows = max(1, _PROBES_PER_BLOCK // n_probe)
        for first in range(0, n, block_rows):
            rows = slice(first, min(first + block_rows, n))
            block, best, best_labels = view.slice_rows(rows), squared[rows], labels[rows]
            probes = self.nearest_cells(block, n_probe, n_threads).ravel()
            # NumPy's stable sort of 16-bit keys is a radix sort.
            by_cell = probes.astype(np.min_scalar_type(n_cells)).argsort(kind="stable")
            by_cell //= n_probe
            counts = np.bincount(probes)
            ends = counts.cumsum()
            for cell in np.flatnonzero(counts).tolist():
                members = by_cell[ends[cell] - counts[cell] : ends[cell]]
                found, found_labels = self.search_cell(block.select(members, None), cell, n_threads)
                nearer = np.flatnonzero(found < best[members])
                members = members[nearer]
                best[members], best_labels[members] = found[nearer], found_labels[nearer]
        return squared, labels
