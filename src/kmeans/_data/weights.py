"""Checks of sample weights."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .convert import as_numbers

# Beyond this many powers of two between weights, products in the exact sums underflow.
_MAX_EXPONENT_RANGE = 1100


class WeightRange(NamedTuple):
    """The extremes of some weights. Those of several partitions can be merged, and then checked."""

    min_weight: float
    min_row: int
    min_positive: float
    max_weight: float

    @classmethod
    def of(cls, weights: NDArray[np.float64]) -> "WeightRange":
        row = int(weights.argmin())
        minimum = float(weights[row])
        min_positive = minimum if minimum > 0 else weights[weights > 0].min(initial=math.inf)
        return cls(minimum, row, float(min_positive), float(weights.max()))

    def check(self) -> None:
        """Raise if the weights are negative, all zero, or too far apart to be summed exactly."""
        if self.min_weight < 0:
            raise ValueError(
                f"Negative values in data passed to sample_weight, the least at row {self.min_row}."
            )
        if self.max_weight == 0:
            raise ValueError("sample_weight must have a weight that is not zero.")
        if self.min_positive < math.ldexp(self.max_weight, -_MAX_EXPONENT_RANGE):
            raise ValueError(
                f"sample_weight has weights under 2**-{_MAX_EXPONENT_RANGE} of the greatest, too "
                "small to be summed with it. Set them to zero."
            )

    @property
    def is_all_ones(self) -> bool:
        return self.min_weight == self.max_weight == 1


def weight_array(sample_weight: Any, n_samples: int) -> NDArray[np.float64]:
    """Return finite weights of shape (n_samples,). Their range is not checked."""
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_samples,)}.")
    weights = np.require(weights, np.float64, ["C", "A"])
    if not np.isfinite(weights).all():
        problem = "NaN (a missing or masked value)" if np.isnan(weights).any() else "infinity"
        raise ValueError(
            f"Input sample_weight contains {problem}. Give every row a finite weight, or 0 to "
            "leave it out."
        )
    return weights


def as_weights(sample_weight: Any, n_samples: int) -> NDArray[np.float64] | None:
    """Return checked weights of shape (n_samples,), or None if every weight is 1."""
    if sample_weight is None:
        return None
    weights = weight_array(sample_weight, n_samples)
    weight_range = WeightRange.of(weights)
    weight_range.check()
    return None if weight_range.is_all_ones else weights
