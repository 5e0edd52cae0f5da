"""A Dask array or frame as blocks of whole rows."""

import math
import operator
import uuid
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NoReturn

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.utils import key_split

from kmeans_core import native

from .._data.convert import as_numbers
from .._data.values import check_values
from .._data.view import DataView, as_data_view, raise_for_bad_values


def _unwrap(collection: Any) -> Any:
    """Return the Dask array inside an xarray object, or else the argument."""
    is_wrapper = dask.is_dask_collection(collection) and hasattr(type(collection), "dims")
    return collection.data if is_wrapper and hasattr(collection, "ndim") else collection


def _match_columns(partition: Any, columns: list[Any]) -> Any:
    """Put a partition's columns in the frame's order, which Dask does not enforce."""
    if (found := list(partition.columns)) == columns:
        return partition
    if Counter(found) != Counter(columns):
        raise ValueError(
            f"A partition of X has the columns {found}, but X declares {columns}. Give every "
            "partition the same columns."
        )
    return partition[columns]


def _as_floats(weights: Any) -> Any:
    return as_numbers(weights, "sample_weight").astype(np.float64, copy=False)


def _to_blocks(
    collection: Any, *, optimize: bool = True
) -> tuple[list[Delayed], tuple[float, ...]]:
    """Return the blocks and their lengths, which are NaN if unknown.

    Dask may join a frame's partitions as it optimises, so their number is known only now.
    """
    blocks = collection.to_delayed(optimize_graph=optimize)
    if isinstance(collection, da.Array):
        return list(blocks.flat), collection.chunks[0]
    return blocks, (math.nan,) * len(blocks)


def _known_lengths(blocks: list[Delayed], lengths: tuple[float, ...]) -> tuple[float, ...]:
    """Return the lengths of the blocks, which takes a pass over them if any is unknown."""
    if not math.isnan(sum(lengths)):
        return lengths
    return tuple(dask.compute(*(block.shape[0] for block in blocks)))


def _map_blocks(
    functions: list[Any], blocks: list[Delayed], lengths: tuple[float, ...], empty: Any
) -> da.Array:
    """Return the lazy array of each function's result on its block, with `empty` as its meta."""
    name = f"kmeans-{uuid.uuid4().hex}"
    keys = [(name, index, *[0] * (empty.ndim - 1)) for index in range(len(blocks))]
    layer = {
        key: Task(key, function, TaskRef(block.key))
        for key, function, block in zip(keys, functions, blocks, strict=True)
    }
    graph = HighLevelGraph.from_collections(name, layer, dependencies=blocks)
    return da.Array(graph, name, (lengths, *((width,) for width in empty.shape[1:])), meta=empty)


def _apply_to_block(
    function: Callable[[DataView], Any], empty: Any, index: int, row_offset: float, block: Any
) -> Any:
    """Return `function` of a block, or `empty` if it has no rows. An unknown offset is NaN."""
    if not block.shape[0]:
        return empty
    view = as_data_view(block)
    try:
        return function(view)
    except native.NotFiniteError:
        if not math.isnan(row_offset):
            raise_for_bad_values(view, int(row_offset))
        check_values(view.matrix, f"X (block {index})", view.columns)
        raise_for_bad_values(view)


def _raise_for_row_order(*_: object) -> NoReturn:
    raise ValueError(
        "X comes from Dask's shuffle on disk (as in a merge, sort or groupby), which orders the "
        "rows differently each time, so they cannot be matched by position. Pass X.persist(), or "
        "build X under dask.config.set({'dataframe.shuffle.method': 'tasks'})."
    )


class Blocks:
    """The blocks of X as `delayed` objects, and their `lengths`, which are NaN if unknown."""

    def __init__(self, X: Any, sample_weight: Any = None) -> None:
        X, sample_weight = _unwrap(X), _unwrap(sample_weight)
        if not hasattr(X, "ndim") or isinstance(X, Delayed):
            raise TypeError(f"X must be a Dask array or frame, not a {type(X).__name__}.")
        if X.ndim != 2:
            raise ValueError(
                f"Expected 2D array, got {X.ndim}D instead. Give X one row for each sample, and "
                "one column for each feature."
            )
        self.is_frame = not isinstance(X, da.Array)
        if self.is_frame:
            X = X.map_partitions(
                _match_columns, list(X.columns), meta=X._meta, enforce_metadata=False
            )
        elif math.isnan(X.shape[1]):
            X = X.copy().compute_chunk_sizes()
        self._X = X if self.is_frame or X.numblocks[1] == 1 else X.rechunk({1: -1})
        # Optimised apart, a frame and its column of weights would each run any shuffle behind them,
        # and their rows would come out in different orders.
        is_series = dask.is_dask_collection(sample_weight) and hasattr(sample_weight, "divisions")
        self._sample_weight, self._optimize = sample_weight, not (self.is_frame and is_series)
        self.delayed, self.lengths = _to_blocks(self._X, optimize=self._optimize)

    @cached_property
    def example(self) -> Any:
        """A row of shape (1, n_features), with the columns and types that X declares."""
        if not self.is_frame:
            return np.zeros((1, self._X.shape[1]), self._X.dtype)
        from dask.dataframe.utils import has_known_categories, meta_nonempty  # It needs pandas.

        # Dask makes up text for these columns. Only the partitions show whether they hold numbers.
        undeclared = {
            name: np.float64
            for name, column in self._X._meta.items()
            if column.dtype == object
            or (column.dtype == "category" and not has_known_categories(column))
        }
        return meta_nonempty(self._X._meta.astype(undeclared)).iloc[:1]

    @cached_property
    def _is_shuffled_on_disk(self) -> bool:
        """Whether the graph has the store of the one Dask shuffle that keeps no order."""
        return any(key_split(key) == "zpartd" for key in self.delayed[0].dask)

    def check_row_order(self) -> None:
        """Raise ValueError if a row's position may change each time that X is computed."""
        if self._is_shuffled_on_disk:
            _raise_for_row_order()

    def weights(self, *, assume_aligned: bool) -> list[Any]:
        """Return the weights of each block: a delayed array, a scalar or None.

        With `assume_aligned`, equally many blocks of unknown lengths are taken to match those of X,
        which saves a pass.
        """
        sample_weight = self._sample_weight
        if not dask.is_dask_collection(sample_weight):
            weights = None if sample_weight is None else _as_floats(sample_weight)
            if weights is None or weights.ndim == 0:
                return [weights] * len(self.lengths)
            self.check_row_order()
            sample_weight = da.from_array(weights, -1, name=False)
        if sample_weight.ndim != 1:
            raise ValueError(f"sample_weight must have 1 dimension, not {sample_weight.ndim}.")
        blocks, lengths = _to_blocks(sample_weight, optimize=self._optimize)
        is_unknown = math.isnan(sum(self.lengths)) and math.isnan(sum(lengths))
        if assume_aligned and is_unknown and len(lengths) == len(self.lengths):
            return blocks
        self.lengths, lengths = (
            _known_lengths(self.delayed, self.lengths),
            _known_lengths(blocks, lengths),
        )
        if sum(lengths) != sum(self.lengths):
            raise ValueError(
                f"sample_weight.shape == {(sum(lengths),)}, expected {(sum(self.lengths),)}."
            )
        if lengths == self.lengths:
            return blocks
        floats = _map_blocks([_as_floats] * len(blocks), blocks, lengths, np.empty(0))
        return _to_blocks(floats.rechunk((self.lengths,)))[0]

    def map(self, function: Callable[[DataView], Any], example: Any) -> Any:
        """Apply `function` to each block, and return a lazy array or a tuple of them.

        `example` is the function's result for one row.
        """
        is_tuple = isinstance(example, tuple)
        empty = tuple(each[:0] for each in example) if is_tuple else example[:0]
        functions = [
            partial(_apply_to_block, function, empty, index, row_offset)
            for index, row_offset in enumerate(accumulate(self.lengths[:-1], initial=0))
        ]
        if self._is_shuffled_on_disk:  # The fit itself is sound, so only its labels may fail.
            functions = [partial(_raise_for_row_order)] * len(functions)
        if not is_tuple:
            return _map_blocks(functions, self.delayed, self.lengths, empty)
        tuples = _to_blocks(_map_blocks(functions, self.delayed, self.lengths, np.empty(0)))[0]
        return tuple(
            _map_blocks([operator.itemgetter(position)] * len(tuples), tuples, self.lengths, each)
            for position, each in enumerate(empty)
        )
