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

from ..._data.view import DataView, FloatArray
from ..._validation.parameters import RandomSource
from ..fit_data import FitData
from ..plan import ProblemShape

# A round is the rows over which the averages lose half their memory, and the default batch.
_ROUND_PER_CLUSTER, _MIN_ROUND = 12, 4096
_ROUND_PER_SPARSE_COLUMN = 8  # a step passes over every column of the centres

_ROUNDS_OF_EAGERNESS = 20  # it has halved by then, since late moves have no time to pay

# In many dimensions a removed centre's rows scatter to several others, which then adapt. So one
# that is far less useful than most is moved even if it seems to lose this many times the gain.
_HOPE = 4

# The share by which the cost must fall to count as progress.
_PROGRESS = 0.003
_PATIENCE = 10

# A mean of this many rows has an inertia about 1 / this above the best.
_CLOSING_ROWS_PER_CLUSTER, _MIN_CLOSING_ROWS = 2000, 50_000


def default_batch_size(view: DataView, k: int) -> int:
    """It divides the rows about evenly."""
    shape, n = ProblemShape.of(view, k), view.n_positive_weight
    size = max(_ROUND_PER_CLUSTER * k, _MIN_ROUND)
    if shape.is_sparse:
        size = max(size, int(_ROUND_PER_SPARSE_COLUMN * shape.d / (shape.row_length + 1)))
    return -(-n // max(1, round(n / size)))


@dataclass(frozen=True, slots=True)
class Schedule:
    batch_size: int
    max_steps: int
    patience: int | None  # in rounds
    tol: float
    eagerness: float  # a centre may be moved if it is this share as useful as the median one


class Averages:
    def __init__(self, data: FitData, start: FloatArray) -> None:
        self._unit, self._threads = data.unit, data.n_threads
        self.means = start.astype(np.float64, order="C")
        self.masses = np.zeros(len(start))
        self._axes: NDArray[np.float64] | None = np.zeros_like(self.means)
        self._spreads = np.zeros(len(start))

    def take_in(self, batch: DataView, keep: float) -> float:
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

    def close(self) -> None:
        """The search's last batches count for little in the averages that follow."""
        self._axes = None
        self.masses *= 0.3

    def revive(self, eagerness: float, unseen_mass: float) -> None:
        """Move centres that are of little use to split those with the longest axes.

        A centre is taken to have `unseen_mass` more than it has met, since its rows may be rare.
        """
        means, masses, k = self.means, self.masses, len(self.means)
        if k < 3:
            return
        assert self._axes is not None
        squared, nearest = native.nearest_ranked(means, means, 2, self._threads)
        neighbors = np.where(nearest[:, 0] == np.arange(k), nearest[:, 1], nearest[:, 0])
        own, other = masses + unseen_mass, masses[neighbors] + unseen_mass
        losses = own * squared[:, 1]  # if its rows all went to its neighbour
        merges = losses * np.divide(other, own + other, out=np.zeros(k), where=own > 0)
        gains = self._spreads * (2 / math.pi)  # for a Gaussian cut across its axis
        # The least gain for which each centre goes.
        prices = np.where(losses < eagerness * np.sort(losses)[k // 2], losses / _HOPE, merges)
        prices = np.minimum(prices, merges)
        donors = iter((-gains).argsort(kind="stable").tolist())
        busy: set[int] = set()
        for freed in prices.argsort(kind="stable")[: 2 + k // 6].tolist():
            pair = {freed, int(neighbors[freed])}
            if not busy.isdisjoint(pair):
                continue
            busy |= pair
            donor = next((j for j in donors if j not in busy), None)
            if donor is None or not prices[freed] < gains[donor]:
                break
            busy.add(donor)
            offset = self._axes[donor] * math.sqrt(gains[donor] / masses[donor])
            means[freed] = means[donor] + offset
            means[donor] -= offset
            masses[freed] = masses[donor] = masses[donor] / 2
            self._spreads[freed] = self._spreads[donor] = 0


def _batches(data: FitData, size: int, random: RandomSource) -> Iterator[DataView]:
    """Each takes a row from every stretch of the data, and together they take each row in turn."""
    n = data.n_positive_weight
    while size >= n:
        yield data.view
    while True:
        phases = random.random(size)
        for step in range(-(-n // size)):
            places = phases + step * size / n
            yield data.view.select(data.stratified_sample(places - (places >= 1)), None)


class Descent(NamedTuple):
    centers: FloatArray
    masses: FloatArray
    mean_cost: float
    n_steps: int
    stop_reason: str


class _Run:
    def __init__(
        self,
        data: FitData,
        start: FloatArray,
        schedule: Schedule,
        random: RandomSource,
        on_step: Callable[[], object],
    ) -> None:
        self._source, self._schedule = data, schedule
        self._random, self._on_step = random, on_step
        self.averages = Averages(data, start)
        self.n_steps, self.cost = 0, math.nan
        self._is_sampled = schedule.batch_size < data.n_positive_weight
        self._rounds_per_step = schedule.batch_size / default_batch_size(data.view, len(start))
        self._keep = self._is_sampled / (1 + self._rounds_per_step)

    def _steps(self, last_step: int, keep: float) -> Iterator[None]:
        batches = _batches(self._source, self._schedule.batch_size, self._random)
        while self.n_steps < last_step:
            latest = self.averages.take_in(next(batches), keep)
            self.cost = (
                self._keep * self.cost + (1 - self._keep) * latest if self.n_steps else latest
            )
            self.n_steps += 1
            self._on_step()
            yield

    def search(self, last_step: int) -> bool:
        """Returns whether the cost stopped falling."""
        patience, eagerness = self._schedule.patience or _PATIENCE, self._schedule.eagerness
        steps_per_round, costs = math.ceil(1 / self._rounds_per_step), []
        for _ in self._steps(last_step, self._keep):
            if self.n_steps % steps_per_round:
                continue
            costs.append(self.cost)
            if len(costs) > patience and min(costs[-patience:]) >= (1 - _PROGRESS) * min(
                costs[:-patience]
            ):
                return True
            # One round is too little to judge a centre by, and a move needs one to settle.
            if eagerness and len(costs) > 1 and self.n_steps + steps_per_round <= last_step:
                age = len(costs) / _ROUNDS_OF_EAGERNESS
                self.averages.revive(eagerness / (1 + age * age), self._is_sampled / len(costs))
        return False

    def close(self, last_step: int) -> bool:
        """Returns whether the centres came to rest."""
        averages, tol = self.averages, self._schedule.tol
        averages.close()
        track = native.Track(averages.means, self._source.n_threads) if tol else None
        return any(
            track and (not track.move(averages.means)[1] or track.has_converged(tol))
            for _ in self._steps(last_step, self._is_sampled)
        )


def descend(
    data: FitData,
    start: FloatArray,
    schedule: Schedule,
    random: RandomSource,
    on_step: Callable[[], object],
) -> Descent:
    closing_rows = min(
        data.n_positive_weight, max(_CLOSING_ROWS_PER_CLUSTER * len(start), _MIN_CLOSING_ROWS)
    )
    closing_steps = min(-(-closing_rows // schedule.batch_size), schedule.max_steps // 2)
    run = _Run(data, start, schedule, random, on_step)
    reason, last_step = "max_iter", schedule.max_steps
    if run.search(last_step - closing_steps) and schedule.patience is not None:
        reason, last_step = "no_improvement", run.n_steps + closing_steps
    if run.close(last_step):
        reason = "centers_stable"
    centers = run.averages.means.astype(data.center_dtype)
    return Descent(centers, run.averages.masses, run.cost, run.n_steps, reason)
