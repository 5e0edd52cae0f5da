"""The plot of a score against the number of clusters."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from . import _style

if TYPE_CHECKING:
    from .._model_selection.result import KChoice


def plot_choice(choice: "KChoice", ax: Axes | None) -> Axes:
    """Draw the scores with their errors, or for the elbow the inertia on a logarithmic axis."""
    is_elbow = choice.method == "elbow"
    values = choice.inertia if is_elbow else choice.scores
    names = {"silhouette": "mean silhouette", "gap": "gap statistic", "elbow": "inertia"}
    _style.check_axes(ax)
    ax = _style.axes_or_new(ax)
    shown = np.isfinite(values) & ((values > 0) | (not is_elbow))
    bars = np.nan_to_num(choice.errors[shown])
    yerr = bars if bars.any() else None
    ax.errorbar(choice.ks[shown], values[shown], yerr, marker="o", markersize=4, capsize=3)
    if choice.best_k is not None:
        ax.axvline(choice.best_k, color=_style.DARK, linewidth=1, linestyle="dashed")
    if is_elbow and shown.any():
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _style.label_axes(ax, "clusters (k)", names[choice.method])
    _style.caption(ax, textwrap.fill(choice.verdict, 60))
    return ax
