"""Questions to a fitted model whose answers need all the parts."""

import operator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import FloatArray
from .._distances.predictor import EUCLIDEAN
from .partial_results import Tally
from .partition import Partition
from .partitioned_data import Runner, check_parts
from .stats import places_of, weight_range

Nearest = tuple[NDArray[np.float64], NDArray[np.int64]]  # distances and rows, [centre][rank]


def _costs(centers: FloatArray, part: Partition) -> Tally:
    return Tally.of(EUCLIDEAN.costs(part.view, centers, part.n_threads), 0)


def total_cost(runner: Runner, centers: FloatArray, columns: list[Any] | None) -> float:
    check_parts(runner, columns)
    weight_range(runner.surveys)
    questions = dict.fromkeys(runner.surveys, partial(_costs, centers))
    tally: Tally = runner.ask(questions, operator.add)
    return tally.rounded().total


def _nearest_in(centers: FloatArray, n: int, rows_before: int, part: Partition) -> Nearest:
    n = min(n, part.view.shape[0])
    distances, rows = EUCLIDEAN.nearest_rows(part.view, centers, part.n_threads, n)
    return distances, rows_before + rows


def _nearest_of(n: int, *answers: Nearest) -> Nearest:
    distances, rows = (np.hstack(each) for each in zip(*answers, strict=True))
    kept = np.lexsort((rows, distances))[:, :n]
    return np.take_along_axis(distances, kept, 1), np.take_along_axis(rows, kept, 1)


def nearest_rows(
    runner: Runner, centers: FloatArray, n: int, columns: list[Any] | None
) -> NDArray[np.int64]:
    check_parts(runner, columns)
    places = places_of(runner.surveys)
    if n > (n_rows := sum(place.n_rows for place in places.values())):
        raise ValueError(f"n={n} should be <= n_samples={n_rows}.")
    questions = {
        index: partial(_nearest_in, centers, n, place.rows_before)
        for index, place in places.items()
    }
    nearest: Nearest = runner.ask(questions, partial(_nearest_of, n))
    return nearest[1]
