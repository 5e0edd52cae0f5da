"""Rows that partitions send to the client."""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._algorithms.sampling import smallest_keys
from .partition import PartitionFitState


class RowSample(NamedTuple):
    """Some rows of X, in ascending order."""

    rows: NDArray[np.int64]  # Their indices in X, of shape (n,).
    matrix: Any  # Their values as stored, of shape (n, n_features).
    fields: dict[str, NDArray[Any]]  # Arrays of shape (n,), such as "weights" and "keys".
    max_size: int | None = None  # If it is set, a merge keeps this many rows of smallest key.

    @classmethod
    def of(cls, state: PartitionFitState, rows: NDArray[np.int64], **fields: NDArray[Any]) -> Self:
        """Copy rows by their index in a partition. The "weights" default to the rows' own."""
        view = state.data.view
        weights = np.ones(len(rows)) if view.weights is None else view.weights[rows]
        return cls(state.row_range.start + rows, view.matrix[rows], {"weights": weights, **fields})

    def merge(self, other: Self) -> Self:
        """Return the union of the samples, with the fields that this one has."""
        rows, matrices = np.concatenate([self.rows, other.rows]), [self.matrix, other.matrix]
        fields = {name: np.r_[values, other.fields[name]] for name, values in self.fields.items()}
        kept = np.unique(rows, return_index=True)[1]
        if self.max_size is not None:
            kept = kept[smallest_keys(fields["keys"][kept], self.max_size)]
        matrix = sp.vstack(matrices, "csr") if sp.issparse(self.matrix) else np.vstack(matrices)
        fields = {name: values[kept] for name, values in fields.items()}
        return self._replace(rows=rows[kept], matrix=matrix[kept], fields=fields)
