"""The silhouette plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._analysis.grouping import as_grouping
from .._analysis.layout import printable
from .._analysis.sample import sample_by_cluster
from .._float_mode import in_default_mode
from .._validation.parameters import as_count, as_rng
from ..metrics import silhouette_samples
from . import _style
from ._projection import read_rows

TOTAL_GAP = 0.12  # The gaps between clusters add up to this share of the height of all rows.


@in_default_mode
def silhouette(
    X: Any,
    labels: Any,
    *,
    ax: Axes | None = None,
    metric: Any = "euclidean",
    sample_weight: Any = None,
    max_rows: int = 20_000,
    random_state: Any = 0,
    n_threads: int | None = None,
    **kwds: Any,
) -> Axes:
    """Draw every row's silhouette, sorted within its cluster, and the mean of them all.

    A row near 1 lies well inside its cluster, one near 0 on a border, and one below 0 nearer to
    another cluster. Outliers (label -1) are left out.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Or the distances between all rows, for ``metric="precomputed"``.
    labels : array-like of shape (n_samples,)
        Numbers or text.
    ax : matplotlib Axes, default=None
        None makes a new figure.
    metric : str or callable, default="euclidean"
        As in `kmeans.metrics.silhouette_samples`.
    sample_weight : array-like of shape (n_samples,), default=None
        A row's bar is as thick as its weight.
    max_rows : int, default=20_000
        The time grows with the square of the rows. Beyond this, the silhouettes are those of a
        proportional sample of about this size that keeps every cluster.
    random_state : int, RandomState, Generator or None, default=0
    n_threads : int, default=None
    **kwds
        Parameters of the metric.

    Returns
    -------
    ax : matplotlib Axes
    """
    _style.check_axes(ax)
    max_rows, rng = as_count("max_rows", max_rows), as_rng(random_state)
    view = read_rows(X, sample_weight)
    n_rows = view.shape[0]
    if metric == "precomputed" and view.shape != (n_rows, n_rows):
        raise ValueError(f"Precomputed distances must be square. X is {view.shape}.")
    grouping = as_grouping(labels, n_rows)
    weights = np.ones(n_rows) if view.weights is None else view.weights / view.weights.max()
    included = np.flatnonzero(grouping.is_clustered & (weights > 0))
    totals = np.bincount(grouping.codes[included], weights[included])
    present = np.flatnonzero(totals)
    if len(present) < 2:
        raise ValueError(f"A silhouette needs at least 2 clusters, and labels has {len(present)}.")

    shown = included[sample_by_cluster(grouping.codes[included], max_rows, rng)[0]]
    rows, codes = view.matrix, grouping.codes[shown]
    if len(shown) < n_rows:
        rows = rows[np.ix_(shown, shown)] if metric == "precomputed" else rows[shown]
    shown_weights = None if view.weights is None else view.weights[shown]
    values = silhouette_samples(
        rows, codes, metric=metric, sample_weight=shown_weights, n_threads=n_threads, **kwds
    )

    ax = _style.axes_or_new(ax)
    colors, names = _style.palette(grouping.n_clusters), list(map(printable, grouping.names))
    # Each cluster has its share of the whole data, whatever its share of the sample.
    shares = totals[present] / totals.sum()
    starts = shares.cumsum() - shares + np.linspace(0, TOTAL_GAP, len(present))
    means = []
    for code, start, share in zip(present, starts, shares, strict=True):
        members = np.flatnonzero(codes == code)
        members = members[np.argsort(-values[members])]
        thickness = weights[shown[members]] / weights[shown[members]].sum()
        edges = start + share * np.append(0, thickness.cumsum())
        widths = np.append(values[members], values[members[-1]])
        ax.fill_betweenx(edges, widths, step="post", color=colors[code], linewidth=0.5)
        means.append(values[members] @ thickness)
    mean = shares @ means
    ax.axvline(0, color=_style.DARK, linewidth=0.6)
    ax.axvline(mean, color=_style.DARK, linewidth=1, linestyle="dashed")
    ax.set(xlim=(min(values.min(), 0) - 0.05, 1), ylim=(1 + TOTAL_GAP + 0.02, -0.02))
    if len(present) <= _style.MAX_LABELLED:
        ticks = [f"{names[j]} ({value:z.2f})" for j, value in zip(present, means, strict=True)]
        ax.set_yticks(starts + shares / 2, ticks, parse_math=False)
        _style.label_axes(ax, "silhouette", "cluster (mean)")
    else:
        ax.set_yticks([])
        _style.label_axes(ax, "silhouette", f"{len(present):,} clusters")
    n_outliers = (~grouping.is_clustered).sum()
    outliers = f"outliers left out ({n_outliers:,})" if n_outliers else ""
    sample = _style.sample_remark(len(shown), len(included))
    _style.caption(ax, f"mean {mean:z.2f} (dashed)", sample, outliers)
    return ax
