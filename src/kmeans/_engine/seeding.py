"""Starting centres."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._checks.data import Floats
from .._checks.parameters import Random
from .source import Source

# Gives `count` centres that are to stand beside the fixed ones.
Seeder = Callable[[Source, int, Floats, Random], Floats]


def plusplus_rows(
    source: Source, count: int, fixed: Floats | None, random: Random, trials: int | None = None
) -> NDArray[np.int64]:
    """The rows that greedy k-means++ picks."""
    if fixed is not None and len(fixed):
        rows, given = np.empty(0, np.int64), fixed
    else:
        rows = source.draw_rows(random.random(1))
        given = source.take(rows)
    if len(rows) < count:
        trials = trials or 2 + int(math.log(len(given) + count - len(rows)))
        more = source.extend_seeds(given, random.random((count - len(rows), trials)))
        rows = np.concatenate([rows, more])
    if len(rows) < count:  # there are too few distinct rows
        rows = np.concatenate([rows, source.draw_rows(random.random(count - len(rows)), rows)])
    return rows


def plusplus(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    return source.take(plusplus_rows(source, count, fixed, random))


def forgy(source: Source, count: int, fixed: Floats, random: Random) -> Floats:
    return source.take(source.draw_rows(random.random(count)))


SEEDERS: dict[str, Seeder] = {"k-means++": plusplus, "random": forgy}
