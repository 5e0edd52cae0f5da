"""What one pass finds out about each part, and what follows for the whole."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._algorithms.fit_data import Extent
from .._data.view import check_range
from .._data.weights import WeightRange


class PartitionStats(NamedTuple):
    n_rows: int
    n_positive_weight: int
    n_bytes: int
    first_row: Any  # as a matrix of one row
    first_weight: float
    extents: tuple[Extent, Extent] | None  # None if a value is not finite, or too large
    weights: WeightRange | None


class RowRange(NamedTuple):
    """Of a part in the whole."""

    n_rows: int
    rows_before: int
    weighty_before: int


def places_of(surveys: Mapping[int, PartitionStats]) -> dict[int, RowRange]:
    places, rows, weighty = {}, 0, 0
    for index, survey in surveys.items():
        places[index] = RowRange(survey.n_rows, rows, weighty)
        rows, weighty = rows + survey.n_rows, weighty + survey.n_positive_weight
    return places


def weight_range(surveys: Mapping[int, PartitionStats]) -> WeightRange | None:
    """Checked, and None if every weight is 1."""
    places = places_of(surveys)
    spans = [
        span._replace(lightest_row=span.lightest_row + places[index].rows_before)
        for index, survey in surveys.items()
        if (span := survey.weights)
    ]
    if not spans:
        return None
    whole = min(spans)._replace(
        min_positive=min(span.min_positive for span in spans),
        heaviest=max(span.heaviest for span in spans),
    )
    whole.check()
    return None if whole.is_all_ones else whole


def _widest(extents: list[Extent]) -> Extent:
    magnitudes, spreads, finest = zip(*extents, strict=True)
    return max(magnitudes), max(spreads), min(finest)


@dataclass(frozen=True, slots=True)
class GlobalStats:
    shape: tuple[int, int]
    n_positive_weight: int
    center_dtype: type[np.floating[Any]]
    columns: list[Any] | None
    extents: tuple[Extent, Extent]
    is_weighted: bool

    @classmethod
    def of(cls, surveys: Mapping[int, PartitionStats], columns: list[Any] | None) -> "GlobalStats":
        """Of parts whose values are sound. It checks what no part can check alone."""
        weights, parts = weight_range(surveys), surveys.values()
        first_rows = [part.first_row for part in parts]
        if len({(row.shape, isinstance(row, np.ndarray)) for row in first_rows}) > 1:
            raise ValueError("The blocks of X must have the same columns, and all be dense or not.")
        shape = sum(part.n_rows for part in parts), first_rows[0].shape[1]
        of_values, of_weights = zip(*(part.extents for part in parts if part.extents), strict=True)
        extents = _widest(list(of_values)), _widest(list(of_weights))
        spread = extents[0][1]
        if isinstance(first_rows[0], np.ndarray):  # a part measures its spread from its own middle
            spread = max(spread, np.ptp(np.concatenate(first_rows, dtype=np.float64), axis=0).max())
        check_range(shape, float(spread), weights.heaviest if weights else 1)
        is_narrow = all(row.dtype.char in "ef" for row in first_rows)
        return cls(
            shape,
            sum(part.n_positive_weight for part in parts),
            np.float32 if is_narrow else np.float64,
            columns,
            extents,
            weights is not None,
        )
