"""Fuzzy c-means and k-harmonic means, which differ in three exponents and a step."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_core import native

from ..._data.view import FloatArray
from ..._distances.predictor import EUCLIDEAN
from ..fit_data import FitData
from ..lloyd import Relocations
from .base import VariantClustering, counts_and_weights_of

_ROUNDING, _CUT = 1e-6, 8


class Softness(NamedTuple):
    """With r a row's least squared distance over that to a centre, and S the sum of r**sharpness,
    the row pulls with a force of r**(sharpness + 1) * S**-crowding * (that least one)**reach."""

    ratio_exponent: float
    sum_exponent: float
    reach: float
    step: float  # the share of the way to the mean of its pulls that a centre goes
    factor: float  # from the sum of forces times squared distances to the objective
    membership: float  # memberships are in proportion to r to this power

    @classmethod
    def fuzzy(cls, m: float) -> "Softness":
        """Bezdek (1981): the force is the membership to the power m."""
        return cls(1 / (m - 1), m, 0, 1, 1, 1 / (m - 1))

    @classmethod
    def harmonic(cls, p: float, k: int) -> "Softness":
        """Zhang (2000). Full steps overshoot, without end from p = 3 on a line; 2 / p is the step
        that errs equally along a cluster and across it."""
        return cls(p / 2, 2, p / 2 - 1, 2 / p, k, p / 2 + 1)


class Soft(VariantClustering):
    """Every row has a share in every cluster, so labels are only taken at the end."""

    def __init__(self, data: FitData, softness: Softness) -> None:
        super().__init__(data)
        self._softness = softness
        self._rows = data.view.weighty().rows
        self._unit = data.unit**2  # keeps powers of distances in range

    def _pull(self, centers: FloatArray) -> tuple[NDArray[np.float64], float]:
        """Where the rows move these centres to, and the objective before."""
        ratio_exponent, sum_exponent, reach, step = self._softness[:4]
        rule = ratio_exponent, sum_exponent, reach, self._unit
        return native.soft_step(self._rows, centers, rule, step, self.n_threads)

    def set_centers(self, centers: FloatArray, reset: bool) -> None:
        super().set_centers(centers, reset)
        self._moved, self._objective = self._pull(centers)

    def assign(self) -> tuple[int, int, int]:
        self._costs: native.Costs | None = None
        return self.data.n_positive_weight, 0, 0

    def next_centers(self, relocations: Relocations | None) -> FloatArray:
        """The longest moves are cut short until the objective does not rise.

        With p above 2, a row on a centre does not pull at all, so far rows would fling it away.
        """
        old, target, before = self.centers(), self._moved, self._objective
        lengths = np.abs(target - old).max(axis=1, keepdims=True)
        limit, new = lengths.max(), target.astype(old.dtype)
        while True:
            self._moved, self._objective = self._pull(new)
            if self._objective <= before * (1 + _ROUNDING) or np.array_equal(new, old):
                return new
            limit /= _CUT
            shares = np.divide(limit, lengths, out=np.ones_like(lengths), where=lengths > limit)
            new = (old + shares * (target - old)).astype(old.dtype)

    def empty_clusters(self) -> list[int]:
        return []

    def measure(self, with_labels: bool = False, for_splits: bool = False) -> native.Costs:
        self._costs = self._costs or EUCLIDEAN.costs(self.view, self.centers(), self.n_threads)
        return self._costs

    def counts_and_weights(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        return counts_and_weights_of(self.view, self.measure().labels, self.k, self.n_threads)

    def objective(self) -> float:
        return self._objective

    def findings(self) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            units = np.float64(self._unit) ** -self._softness.reach
            return {
                "objective_": self._objective
                and float(self._objective * self._softness.factor * units)
            }
