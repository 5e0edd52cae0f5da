"""Mini-batch k-means by moving averages, after Sculley (2010) and faiss's e-means.

While the search goes on, the centres are averages that forget, over about a dozen rows each. That
noise shakes them out of poor places, and those that are of little use are moved to split others.
Once the cost has stopped falling, they become plain averages of all that follows.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._checks.data import Floats, Table
from ..._checks.parameters import Random
from ..plan import Shape
from ..source import Source

# A round is the rows over which the averages lose half their memory, and the default batch.
_ROUND_PER_CLUSTER, _LEAST_ROUND = 12, 4096
_ROUND_PER_SPARSE_COLUMN = 8  # a step passes over every column of the centres

_ROUNDS_BETWEEN_REVIVALS = 3

# The share by which the cost must fall to count as progress.
_PROGRESS = 0.005

# A mean of this many rows has an inertia about 1 / this above the best.
_CLOSING_ROWS_PER_CLUSTER, _LEAST_CLOSING_ROWS = 2000, 50_000


def default_batch_size(table: Table, k: int) -> int:
    """It divides the rows about evenly."""
    shape, n = Shape.of(table, k), table.n_weighty
    size = max(_ROUND_PER_CLUSTER * k, _LEAST_ROUND)
    if shape.is_sparse:
        size = max(size, int(_ROUND_PER_SPARSE_COLUMN * shape.d / (shape.row_length + 1)))
    return -(-n // max(1, round(n / size)))


@dataclass(frozen=True, slots=True)
class Schedule:
    batch_size: int
    most_steps: int
    patience: int | None  # in rounds
    tol: float
    eagerness: float  # a centre may be moved if it is this share as useful as the median one


class Averages:
    def __init__(self, source: Source, start: Floats) -> None:
        self._unit, self._threads = source.unit, source.threads
        self.means = start.astype(np.float64, order="C")
        self.masses = np.zeros(len(start))
        self._axes: NDArray[np.float64] | None = np.zeros_like(self.means)
        self._spreads = np.zeros(len(start))

    def take_in(self, batch: Table, keep: float) -> float:
        """Returns the batch's cost for each unit of weight."""
        labels = native.nearest_labels(batch.rows, self.means, self._threads)
        costs = native.blend(
            batch.rows,
            labels,
            keep,
            self._unit,
            self.means,
            self.masses,
            self._axes,
            self._spreads,
            self._threads,
        )
        return math.fsum(costs) / (len(labels) if batch.weights is None else batch.weights.sum())

    def close(self, keep: float) -> None:
        self._axes = None
        self.masses *= keep

    def revive(self, eagerness: float, unseen_mass: float) -> int:
        """Move centres that are of little use to split those with the longest axes.

        A centre is taken to have `unseen_mass` more than it has met, since its rows may be rare.
        Returns how many of the moves were sure to pay.
        """
        means, masses, k = self.means, self.masses, len(self.means)
        assert self._axes is not None
        squared, nearest = native.nearest_ranked(means, means, 2, self._threads)
        neighbors = np.where(nearest[:, 0] == np.arange(k), nearest[:, 1], nearest[:, 0]).tolist()
        losses = (masses + unseen_mass) * squared[:, 1]  # if its rows all went to its neighbour
        gains = self._spreads * (2 / math.pi)  # for a Gaussian cut across its axis
        useless = eagerness * np.sort(losses)[k // 2]
        donors = iter((-gains).argsort(kind="stable").tolist())
        busy: set[int] = set()
        n_sure = 0
        for freed in losses.argsort(kind="stable")[: 2 + k // 6].tolist():
            if freed in busy or neighbors[freed] in busy:
                continue
            busy |= {freed, neighbors[freed]}
            donor = next((j for j in donors if j not in busy), None)
            if donor is None:
                break
            # Rows scatter to several centres and those adapt, so the true loss is far less.
            is_sure = losses[freed] < gains[donor] * SURE
            if not (is_sure or losses[freed] < min(useless, gains[donor] * HOPE)):
                break
            busy.add(donor)
            n_sure += is_sure
            offset = self._axes[donor] * math.sqrt(gains[donor] / masses[donor])
            means[freed] = means[donor] + offset
            means[donor] -= offset
            masses[freed] = masses[donor] = masses[donor] / 2
            self._spreads[freed] = self._spreads[donor] = 0
        return n_sure


SURE, HOPE, CLOSE, HALF = 1.0, 4.0, 0.3, 0.5


def _batches(source: Source, size: int, random: Random) -> Iterator[Table]:
    """Each takes a row from every stretch of the data, and together they take each row in turn."""
    n = source.n_weighty
    while size >= n:
        yield source.table
    while True:
        phases = random.random(size)
        for step in range(-(-n // size)):
            places = phases + step * size / n
            yield source.table.pick(source.spaced_rows(places - (places >= 1)), None)


class Descent(NamedTuple):
    centers: Floats
    masses: Floats
    mean_cost: float
    n_steps: int
    stop_reason: str


def descend(
    source: Source, start: Floats, schedule: Schedule, random: Random, on_step: Callable[[], object]
) -> Descent:
    k, n, size = len(start), source.n_weighty, schedule.batch_size
    rounds_per_step = size / default_batch_size(source.table, k)
    steps_per_round = math.ceil(1 / rounds_per_step)
    keep = 0.0 if size >= n else _halving(rounds_per_step)
    closing_rows = min(n, max(_CLOSING_ROWS_PER_CLUSTER * k, _LEAST_CLOSING_ROWS))
    closing_steps = min(-(-closing_rows // size), schedule.most_steps // 2)
    row_weight = 1.0 if size < n or source.table.weights is None else source.table.weights.sum() / n

    averages, batches = Averages(source, start), _batches(source, size, random)
    n_steps = idle_rounds = 0
    cost = record = math.inf
    while idle_rounds < (schedule.patience or 10) and n_steps < schedule.most_steps - closing_steps:
        latest = averages.take_in(next(batches), keep)
        cost = latest if n_steps == 0 else keep * cost + (1 - keep) * latest
        n_steps += 1
        on_step()
        n_rounds, within_round = divmod(n_steps, steps_per_round)
        if within_round:
            continue
        idle_rounds += 1
        if cost < record * (1 - _PROGRESS):
            record, idle_rounds = cost, 0
        if k > 2 and schedule.eagerness and n_rounds % _ROUNDS_BETWEEN_REVIVALS == 0:
            if averages.revive(schedule.eagerness, row_weight * (size < n) / n_rounds * UNSEEN):
                idle_rounds = min(idle_rounds, IDLE)
        if VERB:
            print(n_steps, cost, idle_rounds)

    reason = "max_iter"
    if schedule.patience is not None and idle_rounds >= schedule.patience:
        reason, last_step = "no_improvement", n_steps + closing_steps
    else:
        last_step = schedule.most_steps
    averages.close(CLOSE)
    track = native.Track(averages.means, source.threads) if schedule.tol else None
    batches = _batches(source, size, random)
    while n_steps < last_step:
        cost = keep * cost + (1 - keep) * averages.take_in(next(batches), float(size < n))
        n_steps += 1
        on_step()
        if track and (not track.move(averages.means)[1] or track.has_settled(schedule.tol)):
            reason = "centers_stable"
            break
    return Descent(
        averages.means.astype(source.center_dtype), averages.masses, cost, n_steps, reason
    )


UNSEEN, IDLE, VERB = 1.0, 10, 0


def _halving(rounds: float) -> float:
    """About 2**-rounds, by arithmetic that is the same on every processor."""
    return 1 / (1 + rounds * (1 / HALF - 1))
