"""The plot of rows and their centres."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._analysis.assignment import assigned_labels
from .._analysis.grouping import OUTLIER, Grouping, as_grouping
from .._analysis.sample import sample_by_cluster
from .._data.view import DataView, Float64Array
from .._float_mode import in_default_mode
from .._validation.parameters import as_count, as_rng
from . import _style
from ._projection import fit_projection, group_means, read_rows


@in_default_mode
def clusters(
    model: Any, X: Any, *, ax: Axes | None = None, max_rows: int = 10_000, random_state: Any = 0
) -> Axes:
    """Draw rows in the colours of their clusters, with the centres.

    One feature gives a histogram, and two a scatter plot. More are projected on their first two
    principal components, where clusters that are far apart may overlap. Outliers (label -1) are
    grey.

    Parameters
    ----------
    model : fitted estimator or array-like of shape (n_samples,)
        Anything with `predict` and `cluster_centers_`; or the labels themselves, numbers or text,
        and then the centres are the clusters' means. A model's training rows take the colours of
        `labels_`, and other rows those of `predict`.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        A frame's column names go on the axes.
    ax : matplotlib Axes, default=None
        None makes a new figure.
    max_rows : int, default=10_000
        Beyond this, a scatter plot shows a sample of about this size that keeps every cluster.
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    ax : matplotlib Axes
    """
    _style.check_axes(ax)
    max_rows, rng = as_count("max_rows", max_rows), as_rng(random_state)
    view = read_rows(X)
    grouping, centers = _clusters_of(model, X, view)
    projection = fit_projection(view, grouping.is_clustered, rng)
    colors, centers = _style.palette(grouping.n_clusters), projection.transform(centers)
    n_outliers = (~grouping.is_clustered).sum()

    ax = _style.axes_or_new(ax)
    if len(projection.axis_names) == 1:
        shown = np.arange(len(grouping.codes))
        height = _draw_histogram(ax, projection.transform(view.matrix)[:, 0], grouping, colors)
        ax.vlines(centers[:, 0], 0, 1.06 * height, _style.DARK, "dotted", linewidth=0.8)
        centers = np.insert(centers, 1, 1.06 * height, axis=1)
        _style.label_axes(ax, projection.axis_names[0], "rows")
    else:
        shown = sample_by_cluster(grouping.codes, max_rows, rng)[0]
        # Without a shuffle, the last cluster of sorted data would cover the others.
        shown = shown[np.argsort(rng.random(len(shown)))]
        points = projection.transform(view.matrix[shown])
        _style.scatter_rows(ax, points, colors[grouping.codes[shown]], alpha=0.7)
        _style.label_axes(ax, *projection.axis_names)
    _style.draw_centers(ax, centers, grouping.names, colors)
    outliers = f"outliers in grey ({n_outliers:,})" if n_outliers else ""
    _style.caption(ax, _style.sample_remark(len(shown), len(grouping.codes)), outliers)
    return ax


def _clusters_of(model: Any, X: Any, view: DataView) -> tuple[Grouping, Float64Array]:
    """Return the grouping and the centres, from a fitted model or from labels."""
    n_rows, n_features = view.shape
    if not (hasattr(model, "predict") or hasattr(model, "fit")):
        grouping = as_grouping(model, n_rows)
        return grouping, group_means(view, grouping.codes)[: grouping.n_clusters]

    labels = assigned_labels(model, X, view) if hasattr(model, "predict") else None
    centers = np.asarray(getattr(model, "cluster_centers_", None), np.float64)
    if labels is None or centers.shape[1:] != (n_features,):
        raise TypeError(
            f"This {type(model).__name__} lacks `predict`, or `cluster_centers_` with the "
            f"{n_features} features of X. Pass its labels in its place."
        )
    # The model's numbering lets a cluster with no row in X keep its centre and colour.
    k = len(centers)
    codes = np.where(np.asarray(labels) == OUTLIER, k, labels).astype(np.intp)
    return Grouping(np.append(np.arange(k), OUTLIER), codes, k), centers


def _draw_histogram(
    ax: Axes, values: Float64Array, grouping: Grouping, colors: Float64Array
) -> float:
    """Draw a histogram with the clusters stacked, and return the height of the tallest bar."""
    n_bins = int(np.clip(2 * np.sqrt(len(values)), 10, 120))
    low, high = values.min(), values.max()
    edges = np.histogram_bin_edges(values, n_bins)
    if (values == values.round()).all():
        # Bins that span unequal numbers of integers would give a jagged outline.
        width = max(1, np.ceil((high - low) / n_bins))
        edges = low - 0.5 + width * np.arange((high - low) // width + 2)
    counts = np.histogram2d(grouping.codes, values, (np.arange(len(colors) + 1), edges))[0]
    tops = counts.cumsum(axis=0)
    for top, count, color in zip(tops, counts, colors, strict=True):
        if count.any():
            ax.stairs(top, edges, baseline=top - count, fill=True, color=color, linewidth=0)
    return float(tops.max())
