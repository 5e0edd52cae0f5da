"""The statistics that one pass collects from each partition, and their totals over X."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from kmeans_core import native

from .._data.values import check_range
from .._data.view import center_dtype_for
from .._data.weights import WeightRange


class PartitionStats(NamedTuple):
    n_rows: int
    n_positive_weight: int
    n_bytes: int
    first_row: Any  # A dense or sparse matrix of shape (1, n_features).
    ranges: native.Ranges | None  # None if a value is not finite, or is too large.
    weight_range: WeightRange | None  # None if no weights were given.


class RowRange(NamedTuple):
    """The rows of X that a partition holds."""

    start: int
    stop: int
    n_positive_before: int  # The number of rows of positive weight in earlier partitions.


def row_ranges(stats: Mapping[int, PartitionStats]) -> dict[int, RowRange]:
    ranges, start, n_positive = {}, 0, 0
    for index, partition in stats.items():
        ranges[index] = RowRange(start, start + partition.n_rows, n_positive)
        start, n_positive = ranges[index].stop, n_positive + partition.n_positive_weight
    return ranges


def check_weights(stats: Mapping[int, PartitionStats]) -> WeightRange | None:
    """Check the weights of all partitions, and return their range, or None if all are 1."""
    ranges = [
        weights._replace(min_row=rows.start + weights.min_row)
        for index, rows in row_ranges(stats).items()
        if (weights := stats[index].weight_range)
    ]
    if not ranges:
        return None
    merged = min(ranges)._replace(
        min_positive=min(weights.min_positive for weights in ranges),
        max_weight=max(weights.max_weight for weights in ranges),
    )
    merged.check()
    return None if merged.is_all_ones else merged


def _merge_ranges(ranges: Sequence[native.ValueRange]) -> native.ValueRange:
    max_abs, spread, lowest_bit = zip(*ranges, strict=True)
    return native.ValueRange(max(max_abs), max(spread), min(lowest_bit))


class GlobalStats(NamedTuple):
    """The `DataInfo` of all of X, and the ranges that determine the layout of its exact sums."""

    shape: tuple[int, int]
    n_positive_weight: int
    center_dtype: type[np.floating[Any]]
    columns: list[Any] | None
    ranges: native.Ranges
    is_weighted: bool

    @classmethod
    def of(cls, stats: Mapping[int, PartitionStats], columns: list[Any] | None) -> Self:
        """Total the statistics of valid partitions, and check what none can check alone."""
        weights, partitions = check_weights(stats), stats.values()
        first_rows = [partition.first_row for partition in partitions]
        if len({(row.shape, isinstance(row, np.ndarray)) for row in first_rows}) > 1:
            raise ValueError("The blocks of X must have the same columns, and all be dense or not.")
        shape = sum(partition.n_rows for partition in partitions), first_rows[0].shape[1]
        all_ranges = [partition.ranges for partition in partitions if partition.ranges]
        ranges = native.Ranges(*map(_merge_ranges, zip(*all_ranges, strict=True)))
        spread = ranges.values.spread
        if isinstance(first_rows[0], np.ndarray):
            # A partition measures its spread from its own origin, so add that between partitions.
            spread = max(spread, np.ptp(np.concatenate(first_rows, dtype=np.float64), axis=0).max())
        check_range(shape, float(spread), weights.max_weight if weights else 1)
        dtype = np.result_type(*{center_dtype_for(row.dtype) for row in first_rows}).type
        n_positive_weight = sum(partition.n_positive_weight for partition in partitions)
        return cls(shape, n_positive_weight, dtype, columns, ranges, weights is not None)
