"""A Dask array or frame as blocks of whole rows."""

import math
import operator
import uuid
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from kmeans_core import native

from .._data.view import DataView, as_data_view, check_values, raise_for_bad_values


def _split(collection: Any, may_optimize: bool = True) -> tuple[list[Delayed], tuple[float, ...]]:
    """The blocks and their lengths, which are NaN if unknown.

    Dask may join a frame's partitions as it optimises, so their number is known only now.
    """
    blocks = collection.to_delayed(optimize_graph=may_optimize)
    if isinstance(collection, da.Array):
        return list(blocks.flat), collection.chunks[0]
    return blocks, (math.nan,) * len(blocks)


def _measured(blocks: list[Delayed], lengths: tuple[float, ...]) -> tuple[float, ...]:
    if not math.isnan(sum(lengths)):
        return lengths
    return tuple(dask.compute(*(block.shape[0] for block in blocks)))


def _array(
    functions: list[Any], blocks: list[Delayed], lengths: tuple[float, ...], empty: Any
) -> da.Array:
    """Of each function applied to its block, with the type and width of `empty`."""
    name = f"kmeans-{uuid.uuid4().hex}"
    keys = [(name, index, *[0] * (empty.ndim - 1)) for index in range(len(blocks))]
    layer = {
        key: Task(key, function, TaskRef(block.key))
        for key, function, block in zip(keys, functions, blocks, strict=True)
    }
    graph = HighLevelGraph.from_collections(name, layer, dependencies=blocks)
    return da.Array(graph, name, (lengths, *((width,) for width in empty.shape[1:])), meta=empty)


def _on_rows(
    function: Callable[[DataView], Any], index: int, rows_before: float, block: Any
) -> Any:
    view = as_data_view(block)
    try:
        return function(view)
    except native.NotFiniteError:
        if not math.isnan(rows_before):
            raise_for_bad_values(view, int(rows_before))
        check_values(view.matrix, f"X (block {index})", view.columns)
        raise_for_bad_values(view)


def _unless_empty(function: Callable[[Any], Any], instead: Any, block: Any) -> Any:
    return function(block) if block.shape[0] else instead


class Blocks:
    def __init__(self, X: Any, sample_weight: Any = None) -> None:
        if not hasattr(X, "ndim") or isinstance(X, Delayed):
            raise TypeError(f"X must be a Dask array or frame, not a {type(X).__name__}.")
        if X.ndim != 2:
            raise ValueError(
                f"Expected 2D array, got {X.ndim}D instead. Give X one row for each sample, and "
                "one column for each feature."
            )
        self.is_frame = not isinstance(X, da.Array)
        if not self.is_frame and math.isnan(X.shape[1]):
            X = X.copy().compute_chunk_sizes()
        self._X = X if self.is_frame or X.numblocks[1] == 1 else X.rechunk({1: -1})
        # Optimised apart, a frame and its column of weights would each run any shuffle behind them,
        # and their rows would come out in different orders.
        is_series = dask.is_dask_collection(sample_weight) and hasattr(sample_weight, "divisions")
        self._sample_weight, self._may_optimize = sample_weight, not (self.is_frame and is_series)
        self.delayed, self.lengths = _split(self._X, self._may_optimize)

    @property
    def example(self) -> Any:
        """One row, with the columns and types that X declares."""
        if not self.is_frame:
            return np.zeros((1, self._X.shape[1]), self._X.dtype)
        from dask.dataframe.utils import meta_nonempty  # arrays do without pandas

        return meta_nonempty(self._X._meta).iloc[:1]

    def weights(self, may_guess: bool) -> list[Any]:
        """For each block.

        If it `may_guess`, as many blocks of unknown lengths are taken to match, which saves a pass.
        """
        sample_weight = self._sample_weight
        if not dask.is_dask_collection(sample_weight):
            if sample_weight is None or np.ndim(sample_weight) == 0:
                return [sample_weight] * len(self.lengths)
            sample_weight = da.from_array(np.asarray(sample_weight), -1, name=False)
        if sample_weight.ndim != 1:
            raise ValueError(f"sample_weight must have 1 dimension, not {sample_weight.ndim}.")
        blocks, lengths = _split(sample_weight, self._may_optimize)
        is_unknown = math.isnan(sum(self.lengths)) and math.isnan(sum(lengths))
        if may_guess and is_unknown and len(lengths) == len(self.lengths):
            return blocks
        self.lengths, lengths = _measured(self.delayed, self.lengths), _measured(blocks, lengths)
        if sum(lengths) != sum(self.lengths):
            raise ValueError(
                f"sample_weight.shape == {(sum(lengths),)}, expected {(sum(self.lengths),)}."
            )
        if lengths == self.lengths:
            return blocks
        floats = _array(
            [partial(np.asarray, dtype=float)] * len(blocks), blocks, lengths, np.empty(0)
        )
        return _split(floats.rechunk((self.lengths,)))[0]

    def map(self, function: Callable[[DataView], Any], example: Any) -> Any:
        """The lazy array, or tuple of them, that `function` gives block by block.

        `example` is what it gives for one row.
        """
        is_tuple = isinstance(example, tuple)
        empty = tuple(each[:0] for each in example) if is_tuple else example[:0]
        functions = [
            partial(_unless_empty, partial(_on_rows, function, index, rows_before), empty)
            for index, rows_before in enumerate(accumulate(self.lengths[:-1], initial=0))
        ]
        if not is_tuple:
            return _array(functions, self.delayed, self.lengths, empty)
        both = _split(_array(functions, self.delayed, self.lengths, np.empty(0)))[0]
        return tuple(
            _array([operator.itemgetter(place)] * len(both), both, self.lengths, each)
            for place, each in enumerate(empty)
        )
