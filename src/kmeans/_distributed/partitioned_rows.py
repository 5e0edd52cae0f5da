"""Map and reduce over the partitions of a fit, and access to their rows by index."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import methodcaller
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._data.view import DataView, as_data_view, center_dtype_for
from .executor import Executor, Result, check_partitions
from .partition import FitConfig, PartitionFitState
from .row_sample import RowSample
from .stats import GlobalStats


class PartitionedRows:
    """The checked partitions of one fit, and a cache of the rows that they have sent."""

    def __init__(
        self, executor: Executor, columns: list[Any] | None, k: int, algorithm: str
    ) -> None:
        self.row_ranges = check_partitions(executor, columns)
        self.stats = GlobalStats.of(executor.stats, columns)
        self.algorithm = algorithm  # After an assignment, the one that the largest partition used.
        self._executor, self._config = executor, FitConfig(self.stats, k, algorithm)
        no_rows = next(iter(executor.stats.values())).first_row[:0]
        self._cache = RowSample(np.empty(0, np.int64), no_rows, {"weights": np.empty(0)})

    def map_reduce(self, function: Callable[..., Result], **arguments: Any) -> Result:
        """Merge `function(state, **arguments)` over the `PartitionFitState` of every partition."""
        return self.map_reduce_each(dict.fromkeys(self.row_ranges, partial(function, **arguments)))

    def map_reduce_each(
        self, functions: Mapping[int, Callable[[PartitionFitState], Result]]
    ) -> Result:
        """Apply each function to the state of the partition of its index, and merge the results."""
        tasks = {
            index: methodcaller("apply", function, self._config, self.row_ranges[index])
            for index, function in functions.items()
        }
        return cast(Result, self._executor.map_reduce(tasks))

    def cache(self, sample: RowSample) -> None:
        self._cache = self._cache.merge(sample)

    def fetch(self, rows: NDArray[np.int64]) -> DataView:
        """Return a view of a copy of these rows of X, with their weights."""
        missing, functions = np.setdiff1d(rows, self._cache.rows), {}
        for index, (start, stop, _) in self.row_ranges.items() if len(missing) else ():
            if len(local_rows := missing[slice(*missing.searchsorted([start, stop]))] - start):
                functions[index] = partial(RowSample.of, rows=local_rows)
        if functions:
            self.cache(self.map_reduce_each(functions))
        positions = self._cache.rows.searchsorted(rows)
        matrix, weights = self._cache.matrix[positions], self._cache.fields["weights"][positions]
        # If the partitions differ in dtype, these rows may be narrower than X is.
        if center_dtype_for(matrix.dtype) is not self.stats.center_dtype:
            matrix = matrix.astype(self.stats.center_dtype)
        return as_data_view(matrix).with_weights(weights if self.stats.is_weighted else None)
