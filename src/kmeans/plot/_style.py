"""The colours, markers and captions that the plots share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_rgba_array

from .._analysis.layout import printable
from .._data.view import Float64Array
from .._validation.parameters import raise_invalid

DARK = "0.15"
OUTLIER_GREY = (0.6, 0.6, 0.6)
MAX_LABELLED = 30  # Labels on more clusters would hide the picture.
HUE_STEP = (5**0.5 - 1) / 2  # Steps of the golden ratio never repeat a hue.
FIRST_COLORS = [
    *("tab:blue", "tab:orange", "tab:green", "tab:red", "tab:purple", "tab:brown", "tab:pink"),
    *("tab:olive", "tab:cyan", "navy", "gold", "teal", "darkmagenta", "darkolivegreen", "salmon"),
]


def check_axes(ax: Any) -> None:
    if not (ax is None or isinstance(ax, Axes)):
        raise_invalid("ax", ax, "one Matplotlib Axes, or None")


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # A caller with its own axes may do without pyplot.

    return plt.subplots(layout="constrained")[1]


def palette(n_clusters: int) -> Float64Array:
    """Return RGB of shape (n_clusters + 1, 3). The last is grey, which only outliers get."""
    j = np.arange(max(0, n_clusters - len(FIRST_COLORS)))
    saturation, value = np.array([[0.85, 0.5, 0.9], [0.8, 0.9, 0.55]])[:, j % 3]
    more = hsv_to_rgb(np.column_stack([j * HUE_STEP % 1, saturation, value]))
    return np.vstack([to_rgba_array(FIRST_COLORS)[:n_clusters, :3], more, OUTLIER_GREY])


def scatter_rows(ax: Axes, points: Float64Array, colors: Float64Array, alpha: float) -> None:
    x, y = points.T
    area = float(np.clip(800 / np.sqrt(len(points)), 4, 30))
    ax.scatter(x, y, s=area, c=colors, alpha=alpha, linewidths=0, rasterized=len(points) > 2000)


def draw_centers(ax: Axes, points: Float64Array, names: list[str], colors: Float64Array) -> None:
    x, y = points.T
    ax.scatter(x, y, s=14, c=DARK, edgecolors="white", linewidths=0.5, zorder=4)
    if len(points) > MAX_LABELLED:
        return
    for (x, y), name, color in zip(points, map(printable, names), colors, strict=False):
        shape = "circle,pad=0.2" if len(name) <= 2 else "round,pad=0.25"
        box = {"boxstyle": shape, "facecolor": "white", "edgecolor": color, "linewidth": 1.6}
        mark = ax.text(x, y, name, size=8, color=DARK, ha="center", va="center", bbox=box, zorder=5)
        mark.set_parse_math(False)  # A label such as "$$" is not mathematics.


def label_axes(ax: Axes, x_name: str, y_name: str) -> None:
    # Dollar signs in a column's name are not mathematics.
    ax.set_xlabel(printable(x_name), parse_math=False)
    ax.set_ylabel(printable(y_name), parse_math=False)


def caption(ax: Axes, *remarks: str) -> None:
    """Write under the x label, where the text hides no row and leaves the title to the caller."""
    if text := "; ".join(filter(None, remarks)):
        style: dict[str, Any] = {"ha": "center", "va": "top", "size": 8, "color": "0.35"}
        ax.annotate(text, (0.5, 0), (0, -3), ax.xaxis.label, "offset points", **style)


def sample_remark(n_shown: int, n_rows: int) -> str:
    return f"a sample of {n_shown:,} of {n_rows:,} rows" if n_shown < n_rows else ""
