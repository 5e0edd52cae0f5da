"""Fuzzy c-means and k-harmonic means, which differ only in their exponents and step size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import Float64Array, FloatArray
from ..._distances.predictor import Predictor
from ..fit_data import FitData
from ..lloyd import StoppingCriteria
from ..result import FitResult
from .base import VariantClustering

# A step may raise the objective by rounding. Beyond that, it is shortened by this factor.
_OBJECTIVE_RTOL, _BACKTRACKING_FACTOR = 1e-6, 8

# Two centres have run together if they are nearer than this share of the distance between the means
# of the rows that they label. In k-means the share is 1, and in a collapse it tends to 0.
_MIN_SEPARATION = 1 / 3

# The values that "auto" chooses from, the default first. Eight steps halve m - 1, or double p.
_STEPS_PER_OCTAVE = 8
M_VALUES = tuple(1 + float(f"{2 ** (-i / _STEPS_PER_OCTAVE):.2g}") for i in range(97))
P_VALUES = tuple(float(f"{3.5 * 2 ** (i / _STEPS_PER_OCTAVE):.2g}") for i in range(57))


class SoftParams(NamedTuple):
    """The weight that a row has in the update of each centre.

    Let D be the row's least squared distance, r be D over its squared distance to a centre, and S
    be the sum of r**ratio_exponent over the centres. Its weight for that centre is
    r**(ratio_exponent + 1) * S**-sum_exponent * D**distance_exponent.
    """

    ratio_exponent: float
    sum_exponent: float
    distance_exponent: float
    step_size: float  # the share of the way to its weighted mean that a centre moves
    objective_factor: float  # turns the weighted sum of squared distances into the objective
    membership_exponent: float  # memberships are in proportion to r to this power

    @classmethod
    def fuzzy(cls, m: float) -> Self:
        """In fuzzy c-means (Bezdek, 1981), the weight is the membership to the power m."""
        return cls(1 / (m - 1), m, 0, 1, 1, 1 / (m - 1))

    @classmethod
    def harmonic(cls, p: float, k: int) -> Self:
        """In k-harmonic means (Zhang, 2000), full steps overshoot, and on a line diverge from p=3.

        A step of 2 / p has equal errors along a cluster and across it.
        """
        return cls(p / 2, 2, p / 2 - 1, 2 / p, k, p / 2 + 1)


class SoftClustering(VariantClustering):
    """Every row belongs partly to every cluster, so labels are computed only for the result."""

    def __init__(self, data: FitData, params: SoftParams) -> None:
        super().__init__(data)
        view = data.view.drop_zero_weights()
        self._params, self._rows = params, view.rows
        # The rows' diameter is scaled to about 1, which keeps high powers of distances in range.
        first_row = Predictor(view.take(np.zeros(1, np.int64)), self.n_threads)
        radius = math.sqrt(first_row.costs(view).farthest[0])
        self._scale = 0.25 ** math.frexp(radius)[1]
        self._exponents = native.SoftExponents(*params[:3], self._scale)

    def _step(self, centers: FloatArray) -> tuple[Float64Array, float]:
        """Return the centres after a full step, and the scaled objective before it."""
        step_size = self._params.step_size
        return native.soft_step(self._rows, centers, self._exponents, step_size, self.n_threads)

    def set_centers(self, centers: FloatArray, *, reset: bool) -> None:
        super().set_centers(centers, reset=reset)
        self._proposal, self._objective = self._step(centers)

    def assign(self) -> native.AssignStats:
        return native.AssignStats(self.data.n_positive_weight, 0, 0)

    def next_centers(self, labels: NDArray[np.int32]) -> FloatArray:
        """Take the proposed step, with its longest moves shortened until the objective falls.

        With p above 2, a row on a centre has no weight, so distant rows would drag the centre away.
        """
        old, target, objective = self.centers(), self._proposal, self._objective
        lengths = np.abs(target - old).max(axis=1, keepdims=True)
        limit, new = lengths.max(), target.astype(old.dtype)
        while True:
            self._proposal, self._objective = self._step(new)
            if self._objective <= objective * (1 + _OBJECTIVE_RTOL) or np.array_equal(new, old):
                return new
            limit /= _BACKTRACKING_FACTOR
            shares = np.divide(limit, lengths, out=np.ones_like(lengths), where=lengths > limit)
            new = (old + shares * (target - old)).astype(old.dtype)

    def empty_clusters(self) -> list[int]:
        return []

    def costs(self) -> native.Costs:
        costs = Predictor(self.centers(), self.n_threads).costs(self.view)
        self.labels = costs.labels
        return costs

    def fit(self, start: FloatArray, criteria: StoppingCriteria) -> FitResult:
        """Runs are compared by the scaled objective. `details` has it in the units of X."""
        result, params = super().fit(start, criteria), self._params
        with np.errstate(over="ignore"):
            units = np.float64(self._scale) ** -params.distance_exponent
            unscaled = self._objective and float(self._objective * params.objective_factor * units)
        return result._replace(objective=self._objective, details=unscaled)


def count_collapsed_centers(data: FitData, result: FitResult) -> int:
    """Count the centres that have run together with another."""
    k, means = len(result.centers), result.centers.astype(np.float64)
    if k == 1 or not result.costs.total:  # Too few distinct rows have a warning of their own.
        return 0
    squared, neighbors = native.CenterIndex(means).neighbors(1, data.n_threads)
    squared, neighbors = squared[:, 0], neighbors[:, 0]
    native.minibatch_update(data.view.rows, result.costs.labels, means, np.zeros(k), data.n_threads)
    between_means = np.square(means - means[neighbors]).sum(axis=1)
    return int(np.count_nonzero(squared <= _MIN_SEPARATION**2 * between_means))


class SoftFit(NamedTuple):
    value: float  # of m or p
    result: FitResult
    n_collapsed: int


def fit_apart(data: FitData, values: Sequence[float], fit: Callable[[float], FitResult]) -> SoftFit:
    """Fit at the first of the values that keeps the centres apart, or else at the very first.

    It strides an octave at a time, and then bisects the last stride.
    """

    def fit_at(index: int) -> SoftFit:
        result = fit(values[index])
        return SoftFit(values[index], result, count_collapsed_centers(data, result))

    best = default = fit_at(high := 0)
    while best.n_collapsed:
        high += _STEPS_PER_OCTAVE
        if high >= len(values):
            return default
        best = fit_at(high)
    low = max(0, high - _STEPS_PER_OCTAVE)
    while high - low > 1:
        trial = fit_at(middle := (low + high) // 2)
        low, high, best = (middle, high, best) if trial.n_collapsed else (low, middle, trial)
    return best
