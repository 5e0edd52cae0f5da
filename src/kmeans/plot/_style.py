"""What the pictures share: colours, marks and captions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_rgba_array

from .._validation.parameters import refuse
from ._view import Doubles

INK = "0.15"
OUTLIER_GREY = (0.6, 0.6, 0.6)
MAX_NAMED = 30  # more names would hide the picture
GOLDEN_TURN = (5**0.5 - 1) / 2  # hues this far apart never repeat
FIRST_COLORS = [
    *("tab:blue", "tab:orange", "tab:green", "tab:red", "tab:purple", "tab:brown", "tab:pink"),
    *("tab:olive", "tab:cyan", "navy", "gold", "teal", "darkmagenta", "darkolivegreen", "salmon"),
]


def check_axes(ax: Any) -> None:
    if not (ax is None or isinstance(ax, Axes)):
        refuse("ax", ax, "one Matplotlib Axes, or None")


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # a caller with its own axes may do without pyplot

    return plt.subplots(layout="constrained")[1]


def palette(n_clusters: int) -> Doubles:
    """A colour for each cluster, and then grey, which is kept for outliers."""
    j = np.arange(max(0, n_clusters - len(FIRST_COLORS)))
    saturation, value = np.array([[0.85, 0.5, 0.9], [0.8, 0.9, 0.55]])[:, j % 3]
    more = hsv_to_rgb(np.column_stack([j * GOLDEN_TURN % 1, saturation, value]))
    return np.vstack([to_rgba_array(FIRST_COLORS)[:n_clusters, :3], more, OUTLIER_GREY])


def draw_rows(ax: Axes, points: Doubles, colors: Doubles, alpha: float) -> None:
    x, y = points.T
    area = float(np.clip(800 / np.sqrt(len(points)), 4, 30))
    ax.scatter(x, y, s=area, c=colors, alpha=alpha, linewidths=0, rasterized=len(points) > 2000)


def draw_centers(ax: Axes, points: Doubles, names: list[str], colors: Doubles) -> None:
    ax.scatter(
        points[:, 0], points[:, 1], s=14, c=INK, edgecolors="white", linewidths=0.5, zorder=4
    )
    if len(points) > MAX_NAMED:
        return
    for (x, y), name, color in zip(points, names, colors, strict=False):
        shape = "circle,pad=0.2" if len(name) <= 2 else "round,pad=0.25"
        box = {"boxstyle": shape, "facecolor": "white", "edgecolor": color, "linewidth": 1.6}
        mark = ax.text(x, y, name, size=8, color=INK, ha="center", va="center", bbox=box, zorder=5)
        mark.set_parse_math(False)  # "$$" is a fair label for a price band


def name_axes(ax: Axes, x_name: str, y_name: str) -> None:
    # Dollar signs in a column's name are not mathematics.
    ax.set_xlabel(x_name, parse_math=False)
    ax.set_ylabel(y_name, parse_math=False)


def caption(ax: Axes, *remarks: str) -> None:
    """Under the x axis's name, where it hides no row and leaves the title to the caller."""
    if text := "; ".join(filter(None, remarks)):
        style: dict[str, Any] = {"ha": "center", "va": "top", "size": 8, "color": "0.35"}
        ax.annotate(text, (0.5, 0), (0, -3), ax.xaxis.label, "offset points", **style)


def sample_remark(n_shown: int, n_rows: int) -> str:
    return f"a sample of {n_shown:,} of {n_rows:,} rows" if n_shown < n_rows else ""
