"""What the distributed layer needs from a scheduler."""

from collections.abc import Callable, Mapping
from operator import methodcaller
from typing import Any, Protocol, Self, TypeVar

from .partition import Partition
from .stats import PartitionStats, RowRange, row_ranges


class Mergeable(Protocol):
    """A partial result. `merge` is associative and commutative, and changes neither operand."""

    def merge(self, other: Self, /) -> Self: ...


Result = TypeVar("Result", bound=Mergeable)

# The function to apply to each partition, by the partition's index.
MapFunctions = Mapping[int, Callable[[Partition], Result]]


class Executor(Protocol):
    """Holds the partitions, and runs functions where they are."""

    @property
    def stats(self) -> dict[int, PartitionStats]:
        """The statistics of the partitions that have rows, by index, in the order of the rows."""

    def map_reduce(self, functions: MapFunctions[Result]) -> Result:
        """Apply each function to its partition, and merge the results in any order."""


def check_partitions(executor: Executor, columns: list[Any] | None) -> dict[int, RowRange]:
    """Raise for the first value that is not finite or is too large, or return the row ranges."""
    ranges = row_ranges(executor.stats)
    for index, stats in executor.stats.items():
        if stats.ranges is None:
            report = methodcaller("raise_for_bad_values", ranges[index].start, columns)
            executor.map_reduce({index: report})
    return ranges
