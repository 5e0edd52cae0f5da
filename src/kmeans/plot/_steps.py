"""The plot of the centres' paths during a fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._analysis.sample import sample_by_cluster
from .._data.view import Float64Array
from .._float_mode import in_default_mode
from .._validation.parameters import as_count, as_rng, raise_invalid
from . import _style
from ._projection import Projection, fit_projection, group_means, read_rows


@in_default_mode
def steps(
    model: Any,
    X: Any,
    *,
    ax: Axes | None = None,
    sample_weight: Any = None,
    max_rows: int = 10_000,
    random_state: Any = 0,
) -> Axes:
    """Fit a clone of the model, and draw the path of each centre over the rows.

    A path has a dot for each iteration. It begins at the starting centre if `init` is an array,
    and else after the first iteration. A dashed line shows where refinement then took the centre.
    Of several runs, the one that was kept is drawn. Rows have the colours of their final clusters.
    More than two features are projected as in `clusters`; one is drawn against the iteration.

    Parameters
    ----------
    model : KMeans
        Fitted or not. It is left as it is.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
    ax : matplotlib Axes, default=None
        None makes a new figure.
    sample_weight : array-like of shape (n_samples,), default=None
        For the fit. Rows of weight 0 are not drawn.
    max_rows : int, default=10_000
        The fit uses every row. Beyond this many, a sample that keeps every cluster is drawn.
    random_state : int, RandomState, Generator or None, default=0
        For the sample. The fit uses the model's own.

    Returns
    -------
    ax : matplotlib Axes
    """
    _style.check_axes(ax)
    max_rows, rng = as_count("max_rows", max_rows), as_rng(random_state)
    if not has_fit_parameter(model, "callback"):
        raise_invalid("model", model, "an estimator whose `fit` takes a callback, such as KMeans")
    view = read_rows(X, sample_weight)
    group_means(view, np.zeros(view.shape[0], np.intp))  # It raises for NaN, before PCA would.
    has_weight = view.weights_or_ones > 0
    projection = fit_projection(view, has_weight, rng)
    fitted = clone(model)
    path, first = _fit_and_trace(fitted, view.matrix, view.weights, projection)
    final = projection.transform(fitted.cluster_centers_)
    is_refined = (final != path[-1]).any(axis=1)

    included = np.flatnonzero(has_weight)
    shown = included[sample_by_cluster(fitted.labels_[included], max_rows, rng)[0]]
    points = projection.transform(view.matrix[shown])
    ax = _style.axes_or_new(ax)
    if len(projection.axis_names) == 1:  # Iterations run down the page, to a band of the rows.
        iterations = np.arange(first, fitted.n_iter_ + 1)
        band = max(1.0, 0.15 * len(path))
        path = np.insert(path, 1, iterations[:, None], axis=2)
        final = np.insert(final, 1, fitted.n_iter_ + is_refined.any() * band / 2, axis=1)
        heights = final[0, 1] + band * (0.4 + rng.random(len(points)))
        points = np.column_stack([points, heights])
        ticks = np.asarray(MaxNLocator(integer=True).tick_values(0, fitted.n_iter_))
        ax.set_yticks(ticks[np.isin(ticks, iterations)])
        ax.yaxis.set_inverted(True)
        _style.label_axes(ax, projection.axis_names[0], "iteration")
    else:
        _style.label_axes(ax, *projection.axis_names)
    colors = _style.palette(len(final))
    _style.scatter_rows(ax, points, colors[fitted.labels_[shown]], alpha=0.25)
    _draw_paths(ax, path, final, 0.7 * colors[:-1])
    _style.draw_centers(ax, final, [str(j) for j in range(len(final))], colors)
    _draw_legend(ax, "after iteration 1" if first else "start", is_refined=bool(is_refined.any()))
    fit = f"{fitted.n_iter_} iteration{'s' * (fitted.n_iter_ > 1)}, inertia {fitted.inertia_:,.7g}"
    _style.caption(ax, fit, _style.sample_remark(len(shown), len(included)))
    return ax


def _fit_and_trace(
    model: Any, X: Any, weights: Float64Array | None, projection: Projection
) -> tuple[Float64Array, int]:
    """Fit the model, and return the projected centres of the run that was kept.

    They have shape (n_steps, n_clusters, n_axes). The iteration of the first step comes with them.
    """
    positions, records = [], []

    def record_step(centers: Float64Array, record: tuple[Any, ...]) -> None:
        # The centres are projected at once, because wide ones could fill the memory.
        positions.append(projection.transform(centers))
        records.append(tuple(record))

    model.fit(X, sample_weight=weights, callback=record_step)
    # The callback sees every run, and `history_` tells which was kept.
    kept = model.history_.tolist()
    offset = next(i for i in range(len(records)) if records[i : i + len(kept)] == kept)
    path = positions[offset : offset + len(kept)]
    if isinstance(model.init, str) or callable(model.init):
        return np.array(path), 1
    start = path[0].copy()
    n_fixed = 0 if model.fixed_centers is None else np.shape(model.fixed_centers)[0]
    if n_free := len(start) - n_fixed:
        start[n_fixed:] = projection.transform(read_rows(model.init).matrix)[-n_free:]
    return np.array([start, *path]), 0


def _draw_paths(ax: Axes, path: Float64Array, final: Float64Array, colors: Float64Array) -> None:
    scale = 1.0 if len(final) <= _style.MAX_LABELLED else 0.5
    paths, swaps = list(path.swapaxes(0, 1)), list(np.stack([path[-1], final], axis=1))
    ax.add_collection(LineCollection(paths, colors=colors, linewidths=1.4 * scale))
    ax.add_collection(LineCollection(swaps, colors=colors, linewidths=scale, linestyles="dashed"))
    x, y = path[..., 0], path[..., 1]
    ax.scatter(x, y, s=14 * scale**2, c=np.tile(colors, (len(path), 1)), linewidths=0, zorder=2)
    ax.scatter(x[0], y[0], s=36 * scale**2, c="white", marker="s", edgecolors=[*colors], zorder=3)


def _draw_legend(ax: Axes, start_name: str, *, is_refined: bool) -> None:
    styles: dict[str, dict[str, Any]] = {
        start_name: {"ls": "none", "marker": "s", "mfc": "white"},
        "iterations": {"marker": "."},
    }
    if is_refined:
        styles["refinement"] = {"lw": 1, "ls": "dashed"}
    handles = [Line2D([], [], color=_style.DARK, label=name, **styles[name]) for name in styles]
    ax.legend(handles=handles, fontsize=7.5, loc="best")
