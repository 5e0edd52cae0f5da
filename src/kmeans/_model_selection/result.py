"""The results of `choose_k` and of its scoring methods."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Float64Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class KScores(NamedTuple):
    """The result of a scoring method. `KChoice` documents the fields."""

    best_k: int | None
    verdict: str
    scores: Float64Array
    errors: Float64Array


@dataclass(frozen=True, eq=False, repr=False)
class KChoice:
    """The result of `choose_k`. It prints as a table.

    Attributes
    ----------
    method : str
    best_k : int or None
        None where the data shows no clear k.
    verdict : str
        The reason, in a sentence or two.
    ks, scores, errors, inertia : ndarray
        By k, ascending. A higher score is better, and one that is not defined is NaN. The errors
        are standard errors, and 0 where nothing was sampled.
    models : dict
        The fitted estimator for each k.
    """

    method: str
    best_k: int | None
    verdict: str
    ks: NDArray[np.int64]
    scores: Float64Array
    errors: Float64Array
    inertia: Float64Array
    models: dict[int, Any]

    @property
    def candidates(self) -> list[int]:
        """`best_k`, if there is one, and then the other ks that have a score, best first."""
        ranked = (-self.scores).argsort(kind="stable")[: np.count_nonzero(~np.isnan(self.scores))]
        return sorted(self.ks[ranked].tolist(), key=lambda k: k != self.best_k)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the scores with their errors, or for the elbow the inertia, and return the axes."""
        from ..plot._curve import plot_choice  # Matplotlib is an optional dependency.

        return plot_choice(self, ax)

    def __repr__(self) -> str:
        with_errors = bool(np.nan_to_num(self.errors).any())
        lines = [f"{'k':>5}{'inertia':>14}{self.method:>12}" + f"{'error':>9}" * with_errors]
        rows = zip(self.ks, self.inertia, self.scores, self.errors, strict=True)
        for k, inertia, score, error in rows:
            numbers = "" if np.isnan(score) else f"{score:12.3f}" + f"{error:9.3f}" * with_errors
            lines.append(f"{k:5}{inertia:14.6g}{numbers}" + "  <- best" * bool(k == self.best_k))
        return "\n".join([*lines, self.verdict])
