"""Checks of sample weights."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

# Beyond this many powers of two between weights, products in the exact sums underflow.
WIDEST_WEIGHTS = 1100


class WeightRange(NamedTuple):
    lightest: float
    lightest_row: int
    min_positive: float
    heaviest: float

    @classmethod
    def of(cls, weights: NDArray[np.float64]) -> "WeightRange":
        row = int(weights.argmin())
        lightest = float(weights[row])
        positive = lightest if lightest > 0 else weights[weights > 0].min(initial=math.inf)
        return cls(lightest, row, float(positive), float(weights.max()))

    def check(self) -> None:
        if self.lightest < 0:
            raise ValueError(
                "Negative values in data passed to sample_weight, the least at row "
                f"{self.lightest_row}."
            )
        if self.heaviest == 0:
            raise ValueError("sample_weight must have a weight that is not zero.")
        if self.min_positive < math.ldexp(self.heaviest, -WIDEST_WEIGHTS):
            raise ValueError(
                f"sample_weight has weights under 2**-{WIDEST_WEIGHTS} of the greatest, too small "
                "to be summed with it. Set them to zero."
            )

    @property
    def is_all_ones(self) -> bool:
        return self.lightest == self.heaviest == 1


def weight_array(sample_weight: Any, n_samples: int) -> NDArray[np.float64]:
    """One finite number for each row. Their range is not checked."""
    if np.ndim(np.asarray(sample_weight)) == 0:
        sample_weight = np.full(n_samples, sample_weight)
    weights: NDArray[np.float64] = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_samples,)}.")
    return np.require(weights, requirements="A")


def as_weights(sample_weight: Any, n_samples: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    weights = weight_array(sample_weight, n_samples)
    span = WeightRange.of(weights)
    span.check()
    return None if span.is_all_ones else weights
