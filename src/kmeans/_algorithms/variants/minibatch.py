"""Mini-batch k-means by moving averages, after Sculley (2010) and faiss's e-means.

A fit has two phases. In the search phase the centres are exponential moving averages of about a
dozen rows each. Their noise helps them out of poor local optima, and centres of little use are
reassigned to split other clusters. Once the cost stops falling, the averaging phase makes them
plain means of all the batches that follow. With `init="auto"`, a divisive hierarchy takes the
place of the search phase on large, dense data.

A round is the number of rows over which the moving averages lose half their weight. It is also the
default batch size.
"""

import math
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from kmeans_core import native

from ..._data.view import DataView, Float64Array, FloatArray
from ..._validation.parameters import RandomSource
from ..divisive import MINI_BATCH, DivisiveResult, divisive_centers
from ..driver import fit_best_of
from ..fit_data import FitData
from ..initializer import Initializer
from ..lloyd import tolerance_scale
from ..progress import progress_counter
from ..refine.merges import ward_factor
from ..result import RunInfo
from .base import nearest_center_result

_ROUND_PER_CLUSTER, _MIN_ROUND = 12, 4096
_ROUND_PER_SPARSE_COLUMN = 8  # since a step passes over every column of the centres

# As in scikit-learn, seeding takes three rows a cluster, and at least three batches of 1,024.
_MIN_INIT_SIZE = 3072

# The reassignment threshold halves in this many rounds, since late moves have no time to settle.
_THRESHOLD_HALF_LIFE = 20

# In many dimensions a removed centre's rows scatter to several others, which then adapt. So the
# estimated cost of removing a centre that is under the threshold is divided by this.
_REMOVAL_DISCOUNT = 4

# The search ends when the cost has not fallen by this share in so many rounds.
_MIN_IMPROVEMENT, _DEFAULT_PATIENCE = 0.003, 10

# The mean of m rows has an inertia about 1 / m above the optimum. The weight of the search phase
# is reduced before the averaging, so that its noise counts for little.
_AVERAGED_ROWS_PER_CLUSTER, _MIN_AVERAGED_ROWS, _SEARCH_WEIGHT = 2000, 50_000, 0.3

# A divisive hierarchy takes about 20 passes, and more only while it is finding missed clusters.
_MAX_DIVISIVE_PASSES = 50
# With fewer values in the centres, a search of them all is cheap, and moving averages are quicker.
_MIN_DIVISIVE_VALUES = 1 << 16


class MiniBatchParams(NamedTuple):
    """The checked parameters of a fit. A size of None is chosen from the problem."""

    batch_size: int | None
    init_size: int | None
    max_iter: int  # in passes over the rows
    patience: int | None  # in rounds
    tol: float
    reassignment_ratio: float


class MiniBatchResult(NamedTuple):
    """Centres for which no row has been labelled. The weights and the inertia are estimates."""

    centers: FloatArray
    weights: Float64Array
    inertia: float
    n_steps: int
    run_info: RunInfo


def best_start(data: FitData, k: int, initializer: Initializer, size: int | None) -> FloatArray:
    """Seed on a sample of `size` rows, and return the start of least inertia on that sample."""
    size = size or max(3 * k, _MIN_INIT_SIZE)
    if size < data.n_positive_weight:
        data = data.sample(data.draw_stratified_rows(initializer.rng.random(size)), None, k)
    elif initializer.has_named_init:
        data = data.derive(data.view, k)
    starts = list(initializer.starts(data))
    if len(starts) == 1:
        return starts[0]
    return fit_best_of(starts, lambda start: nearest_center_result(data, start)).centers


def fit_minibatch(
    data: FitData, k: int, initializer: Initializer, params: MiniBatchParams, *, verbose: bool
) -> MiniBatchResult:
    """Run the search phase and then the averaging phase."""
    n, weights, rng = data.n_positive_weight, data.view.weights, initializer.rng
    with progress_counter("k-means", "batches", None, verbose) as on_step:
        found = None
        is_default_start = initializer.is_auto and initializer.n_runs == 1
        if (
            is_default_start
            and k * data.n_features > _MIN_DIVISIVE_VALUES
            and _leaves_search_open(params)
        ):
            found = divisive_centers(data, k, MINI_BATCH, rng, lambda _: on_step())
        start = found.centers if found else best_start(data, k, initializer, params.init_size)
        run = _MiniBatchRun(data, start, params, rng, on_step)
        reason, last_step = "max_iter", params.max_iter * n // run.batch_size
        averaged_rows = min(n, max(_AVERAGED_ROWS_PER_CLUSTER * k, _MIN_AVERAGED_ROWS))
        averaged_steps = min(-(-averaged_rows // run.batch_size), last_step // 2)
        if found:
            run.resume(found)
            reason, last_step = "no_improvement", 0 if found.is_complete else averaged_steps
        elif run.search(last_step - averaged_steps) and params.patience is not None:
            reason, last_step = "no_improvement", run.n_steps + averaged_steps
        if run.average(last_step):
            reason = "centers_stable"
    n_steps, n_visits = run.n_steps, run.n_steps * run.batch_size
    if found:
        n_steps, n_visits = n_steps + found.n_batches, n_visits + found.n_visits
    total_weight = n if weights is None else math.fsum(weights)
    return MiniBatchResult(
        centers=run.means.astype(data.center_dtype),
        weights=run.weights * (total_weight / run.weights.sum()),
        inertia=run.mean_cost * total_weight,
        n_steps=n_steps,
        run_info=RunInfo(reason, min(-(-n_visits // n), params.max_iter)),
    )


def _leaves_search_open(params: MiniBatchParams) -> bool:
    """Tell whether no parameter asks for a search by moving averages, or limits its passes."""
    has_sizes = params.batch_size is not None or params.init_size is not None
    has_limits = params.max_iter < _MAX_DIVISIVE_PASSES or not params.reassignment_ratio
    return not has_sizes and not has_limits and params.patience is not None


def _half_life_rows(view: DataView, k: int) -> int:
    """Return the rows in a round, adjusted so that rounds divide the data about evenly."""
    n, size = view.n_positive_weight, max(_ROUND_PER_CLUSTER * k, _MIN_ROUND)
    if view.is_sparse:
        stored = view.stored_rows(np.flatnonzero(view.weights_or_ones))
        values_per_row = np.diff(view.matrix.indptr)[stored].mean()
        size = max(size, int(_ROUND_PER_SPARSE_COLUMN * view.shape[1] / (values_per_row + 1)))
    return -(-n // max(1, round(n / size)))


def _batches(data: FitData, size: int, rng: RandomSource) -> Iterator[DataView]:
    """Yield stratified samples without end. Successive ones take each stratum's rows in turn."""
    n = data.n_positive_weight
    if size >= n:
        yield from repeat(data.view.drop_zero_weights())
    while True:
        phases = rng.random(size)
        for step in range(-(-n // size)):
            offsets = phases + step * size / n
            yield data.view.select(data.draw_stratified_rows(offsets - (offsets >= 1)), None)


class _MiniBatchRun:
    """The moving averages of one fit, and the two phases that update them."""

    def __init__(
        self,
        data: FitData,
        start: FloatArray,
        params: MiniBatchParams,
        rng: RandomSource,
        on_step: Callable[[], object],
    ) -> None:
        self._data, self._params, self._rng, self._on_step = data, params, rng, on_step
        self.means, self.weights = start.astype(np.float64, order="C"), np.zeros(len(start))
        # Each cluster's principal axis and its inertia along it are tracked, to split it later.
        self._axes, self._axis_inertia = np.zeros_like(self.means), np.zeros(len(start))
        self.n_steps, self.mean_cost = 0, math.nan
        round_size = _half_life_rows(data.view, len(start))
        self.batch_size = min(data.n_positive_weight, params.batch_size or round_size)
        self._rounds_per_step = self.batch_size / round_size
        # A batch of all the rows replaces the means, as an iteration of Lloyd's algorithm does.
        self._is_sampled = self.batch_size < data.n_positive_weight
        self._decay = self._is_sampled / (1 + self._rounds_per_step)

    def resume(self, found: DivisiveResult) -> None:
        """Take over from a divisive hierarchy, which has done the work of the search phase."""
        self.weights, self.mean_cost = found.weights * found.n_rows, found.mean_cost

    def search(self, last_step: int) -> bool:
        """Run the search phase, and return whether the cost stopped falling."""
        patience = self._params.patience or _DEFAULT_PATIENCE
        threshold = min(1.0, 6 * math.sqrt(self._params.reassignment_ratio))  # 0.6 by default
        steps_per_round, costs = math.ceil(1 / self._rounds_per_step), []
        for _ in self._steps(last_step, self._decay, self._axes):
            if self.n_steps % steps_per_round:
                continue
            costs.append(self.mean_cost)
            earlier, recent = costs[:-patience], costs[-patience:]
            if earlier and min(recent) >= (1 - _MIN_IMPROVEMENT) * min(earlier):
                return True
            # One round is too little to judge a centre by, and a move needs one round to settle.
            if threshold and len(costs) > 1 and self.n_steps + steps_per_round <= last_step:
                age = len(costs) / _THRESHOLD_HALF_LIFE
                self._reassign(threshold / (1 + age * age), self._is_sampled / len(costs))
        return False

    def average(self, last_step: int) -> bool:
        """Run the averaging phase, and return whether the centres converged."""
        self.weights *= _SEARCH_WEIGHT
        tol = self._params.tol * tolerance_scale(len(self.means))
        shift = native.CenterShift(self.means, self._data.n_threads) if tol else None
        return any(
            shift and (not shift.update(self.means).any_moved or shift.has_converged(tol))
            for _ in self._steps(last_step, float(self._is_sampled), None)
        )

    def _steps(self, last_step: int, decay: float, axes: Float64Array | None) -> Iterator[None]:
        """Add one batch at each step, after multiplying the earlier weights by `decay`."""
        batches, n_threads = _batches(self._data, self.batch_size, self._rng), self._data.n_threads
        while self.n_steps < last_step:
            batch = next(batches)
            labels = native.CenterIndex(self.means, copy=False).labels(batch.rows, n_threads)
            costs = native.minibatch_update(
                batch.rows,
                labels,
                self.means,
                self.weights,
                n_threads,
                decay=decay,
                distance_scale=self._data.distance_scale,
                axes=axes,
                axis_inertia=self._axis_inertia,
            )
            weight = len(labels) if batch.weights is None else batch.weights.sum()
            cost = math.fsum(costs) / weight
            smoothed = self._decay * self.mean_cost + (1 - self._decay) * cost
            self.mean_cost = smoothed if self.n_steps else cost
            self.n_steps += 1
            self._on_step()
            yield

    def _reassign(self, threshold: float, prior_weight: float) -> None:
        """Move centres that are cheap to remove, to split the clusters that gain most by it.

        Removal costs under `threshold` times the median are discounted. Every centre is credited
        with `prior_weight`, since its rows may be too rare to have been drawn.
        """
        means, weights, k = self.means, self.weights, len(self.means)
        if k < 2:
            return
        squared, neighbors = native.CenterIndex(means, copy=False).neighbors(
            1, self._data.n_threads
        )
        neighbors, own = neighbors[:, 0], weights + prior_weight
        losses = own * squared[:, 0]  # if the rows went to the neighbour, and it did not move
        merge_costs = losses * ward_factor(own, own[neighbors])
        is_discounted = losses < threshold * np.sort(losses)[k // 2]
        costs = np.minimum(merge_costs, np.where(is_discounted, losses / _REMOVAL_DISCOUNT, np.inf))
        gains = self._axis_inertia * (2 / math.pi)  # for a Gaussian that is cut across its axis
        costs[losses[neighbors] < np.minimum(gains, losses)] = np.inf  # Its neighbour should go.
        by_gain = iter((-gains).argsort(kind="stable").tolist())
        used: set[int] = set()
        for moved in costs.argsort(kind="stable")[: 2 + k // 6].tolist():
            neighbor = int(neighbors[moved])
            if moved in used or neighbor in used:
                continue
            # The neighbour may itself be split if that pays without the discount. In text, the
            # neighbour of every stray row is often the one cluster that holds all the others.
            used |= {moved} if losses[moved] < gains[neighbor] else {moved, neighbor}
            split = next((j for j in by_gain if j not in used), None)
            if split is None or not costs[moved] < gains[split]:
                break
            used |= {split, neighbor}
            offset = self._axes[split] * math.sqrt(gains[split] / weights[split])
            means[moved] = means[split] + offset
            means[split] -= offset
            weights[moved] = weights[split] = weights[split] / 2
            self._axis_inertia[moved] = self._axis_inertia[split] = 0
