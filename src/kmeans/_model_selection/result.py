"""What `choose_k` found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Doubles = NDArray[np.float64]


class Judgement(NamedTuple):
    """A method's answer."""

    scores: Doubles
    errors: Doubles
    best_k: int | None
    verdict: str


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
    scores: Doubles
    errors: Doubles
    inertia: Doubles
    models: dict[int, Any]

    @property
    def candidates(self) -> list[int]:
        """`best_k`, if there is one, and then the other ks that have a score, best first."""
        ranked = (-self.scores).argsort(kind="stable")[: np.count_nonzero(~np.isnan(self.scores))]
        return sorted(self.ks[ranked].tolist(), key=lambda k: k != self.best_k)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the scores with their errors, or for the elbow the inertia, and return the axes."""
        from ..plot._curve import curve  # Matplotlib is an extra

        if self.method == "elbow":
            return curve(
                self.ks,
                self.inertia,
                self.errors,
                "inertia",
                self.best_k,
                self.verdict,
                ax,
                log=True,
            )
        name = {"silhouette": "mean silhouette", "gap": "gap statistic"}[self.method]
        return curve(self.ks, self.scores, self.errors, name, self.best_k, self.verdict, ax)

    def __repr__(self) -> str:
        with_errors = bool(np.nan_to_num(self.errors).any())
        lines = [f"{'k':>5}{'inertia':>14}{self.method:>12}" + f"{'error':>9}" * with_errors]
        for k, inertia, score, error in zip(
            self.ks, self.inertia, self.scores, self.errors, strict=True
        ):
            numbers = "" if np.isnan(score) else f"{score:12.3f}" + f"{error:9.3f}" * with_errors
            lines.append(f"{k:5}{inertia:14.6g}{numbers}" + "  <- best" * bool(k == self.best_k))
        return "\n".join([*lines, self.verdict])
