"""What parts answer. Each kind merges in any order, to the bits that all the rows would give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from kmeans_core import native

from .._algorithms.sampling import least


@dataclass(frozen=True, slots=True)
class Assignment:
    sums: NDArray[np.float64]
    work: NDArray[np.int64]  # as native.Clustering.assign counts it
    largest: tuple[int, str]  # the rows and the algorithm of the largest part

    def __add__(self, other: "Assignment") -> "Assignment":
        return Assignment(
            self.sums + other.sums, self.work + other.work, max(self.largest, other.largest)
        )


@dataclass(frozen=True, slots=True)
class Tally:
    """`native.Costs`, before any rounding."""

    digits: dict[int, NDArray[np.int64]]
    sizes: NDArray[np.int64]
    farthest: NDArray[np.float64]
    farthest_row: NDArray[np.int64]

    @classmethod
    def of(cls, costs: native.Costs, first_row: int) -> "Tally":
        rows = np.where(costs.farthest_row < 0, -1, first_row + costs.farthest_row)
        return cls(costs.digits(), costs.sizes, costs.farthest, rows)

    def __add__(self, other: "Tally") -> "Tally":
        digits = self.digits | {
            power: multiples + self.digits.get(power, 0)
            for power, multiples in other.digits.items()
        }
        is_farther = (other.farthest > self.farthest) | (
            (other.farthest == self.farthest) & (other.farthest_row < self.farthest_row)
        )
        return Tally(
            digits,
            self.sizes + other.sizes,
            np.maximum(self.farthest, other.farthest),
            np.where(is_farther, other.farthest_row, self.farthest_row),
        )

    def rounded(self) -> native.Costs:
        """Each multiple of a power is exactly a double, so the core can sum them like rows."""
        k = len(self.sizes)
        terms = np.concatenate(
            [np.zeros(k), *(np.ldexp(each, power) for power, each in self.digits.items())]
        )
        clusters = np.arange(len(terms), dtype=np.int32) % k
        costs = native.tally_costs(native.Rows(terms[:, None]), clusters, terms, k, 1)
        costs.sizes[:], costs.farthest[:] = self.sizes, self.farthest
        costs.farthest_row[:] = self.farthest_row
        return costs


@dataclass(frozen=True, slots=True)
class Extract:
    """Some rows, ascending, with their stored values and some numbers about each."""

    rows: NDArray[np.int64]
    matrix: Any
    notes: tuple[NDArray[Any], ...] = ()
    room: int | None = None  # if set, it keeps this many: those whose first note is least

    def __add__(self, other: "Extract") -> "Extract":
        rows = np.concatenate([self.rows, other.rows])
        notes = [np.concatenate(pair) for pair in zip(self.notes, other.notes, strict=True)]
        kept = np.unique(rows, return_index=True)[1]
        if self.room is not None:
            kept = kept[least(notes[0][kept], self.room)]
        matrices = [self.matrix, other.matrix]
        is_sparse = any(map(sp.issparse, matrices))
        matrix = sp.vstack(matrices, "csr") if is_sparse else np.concatenate(matrices)
        return Extract(rows[kept], matrix[kept], tuple(note[kept] for note in notes), self.room)
