"""A score against the number of clusters."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from . import _style


def curve(
    ks: NDArray[np.int64],
    values: NDArray[Any],
    errors: NDArray[Any],
    name: str,
    best_k: int | None,
    verdict: str,
    ax: Axes | None,
    log: bool = False,
) -> Axes:
    _style.check_axes(ax)
    ax = _style.axes_or_new(ax)
    shown = np.isfinite(values) & ((values > 0) | (not log))
    bars = np.nan_to_num(errors[shown])
    ax.errorbar(
        ks[shown], values[shown], bars if bars.any() else None, marker="o", markersize=4, capsize=3
    )
    if best_k is not None:
        ax.axvline(best_k, color=_style.INK, linewidth=1, linestyle="dashed")
    if log and shown.any():
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _style.name_axes(ax, "clusters (k)", name)
    _style.caption(ax, textwrap.fill(verdict, 60))
    return ax
